"""What an experiment asks of one trial, and the changes that it makes before it asks again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from reprokit.bugs.base import StopWhen
from reprokit.cases.case import Case
from reprokit.cases.model import Variant
from reprokit.environments.lock import Lock
from reprokit.environments.recipe import Files
from reprokit.runs.findings.routes import Route
from reprokit.runs.model import Lengthening, Purpose


@dataclass(frozen=True)
class Change:
    """A release, a commit, a fix, a remedy, a switch, a cut, or an environment to fall back on."""

    name: str
    apply: Callable[[Case], Case] = lambda case: case
    variant: str | None = None
    """The case's own variant to run."""
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    case: Case
    """Its script, environment and limits are the trial's. Change them with `Case.with_config`."""
    variant: Variant
    purpose: Purpose = "measure"
    label: str | None = None
    lock: Lock | None = None
    """Install this, instead of resolving the case's environment."""
    stop_when: StopWhen | None = None
    """Asked about once a second, with the samples and notes so far. True ends the trial as `stopped`."""
    on_note: Callable[[Mapping[str, Any]], None] | None = None
    """Given each of the agent's notes as it comes."""
    env: Mapping[str, str] = field(default_factory=dict)
    agent: Mapping[str, Any] = field(default_factory=dict)
    """Options for the agent. It also gets `extra`, the folder that holds `extra_files`."""
    probe: bool = True
    """False is for timing: no agent, no counted loops, and two samples a second, for the limits' sake."""
    shares_machine: bool = False
    """Another environment may be built while it runs. See `background.may_share_machine`."""
    extra_files: Files = field(default_factory=dict)
    preload: list[str] = field(default_factory=list)
    """Those of `extra_files` to put in LD_PRELOAD."""
    may_lengthen: bool = False
    """A longer trial follows if the verdict needs one, even where the bug is a peak."""
    repeats_test: bool = True
    """False runs a case's test only once."""
    replaces: int | None = None
    """The number of the trial that it stands for."""
    route: Route | None = None
    """A server's route, as an earlier trial found it. It gets at least as many requests."""
    lengthening: Lengthening | None = None
    """For the trial's record. `ask.lengthening` sets it, with the agent's options."""

    def under(self, change: Change) -> "Plan":
        """With that change, and labelled by it. The lock stays only while the environment does."""
        case = change.apply(self.case)
        return replace(
            self,
            case=case,
            variant=case.variant(change.variant or self.variant.name),
            label="as a remedy" if change.variant else change.name,
            lock=self.lock if case.config.environment == self.case.config.environment else None,
            env={**self.env, **change.env},
        )
