"""Trials as a report counts them: the repeats of one variant in one environment are one group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reprokit.cases.model import CaseConfig, Variant
from reprokit.runs.model import Run, Trial

_MOST_DOUBTS = 3


class Summary(NamedTuple):
    """What a headline says of the trials that it is about."""

    behaviour: str
    why: str = ""
    """The sentences that a no, or the lack of an answer, rests on."""
    remarks: Sequence[str] = ()


class Details(NamedTuple):
    """What a kind adds to a reply, below the headline."""

    has_curves: bool = False
    """They take the place of its `evidence`."""
    settings: Mapping[str, str] = {}
    """Fields for the environment block."""
    caveats: Sequence[str] = ()
    lines: Sequence[tuple[str | None, str]] = ()
    """The places in a project that are worth quoting, each with its role. A stack has its own."""


@dataclass(frozen=True)
class Group:
    variant: Variant
    label: str | None
    trials: list[Trial]
    shows_bug: bool | None
    """What the trials add up to."""

    @property
    def hits(self) -> int:
        return sum(trial.shows_bug is True for trial in self.trials)

    @property
    def misses(self) -> int:
        return sum(trial.shows_bug is False for trial in self.trials)

    @property
    def flaky(self) -> bool:
        return bool(self.hits and self.misses)

    @property
    def typical(self) -> Trial:
        """The trial whose figures stand for the group: of those that give its answer, the median by growth."""
        agreeing = [trial for trial in self.trials if trial.shows_bug is self.shows_bug] or self.trials
        ranked = sorted(agreeing, key=lambda trial: trial.growth_bytes_per_step or 0)
        return ranked[(len(ranked) - 1) // 2]


@dataclass(frozen=True)
class Groups:
    """All that a kind needs to describe a run."""

    run: Run
    config: CaseConfig
    groups: list[Group]
    doubts: list[str]
    """Why a trial without the bug does not clear the report, each as a clause."""

    @property
    def not_ruled_out(self) -> str | None:
        found = "; ".join(self.doubts[:_MOST_DOUBTS])
        return f"That does not rule the bug out: {found}." if found else None

    @property
    def trials(self) -> list[Trial]:
        """Those of the groups, or else all."""
        return [trial for group in self.groups for trial in group.trials] or self.run.trials

    @property
    def cells(self) -> list[Group]:
        """The case's first variant, or else the first that ran, in each environment. A matrix has several."""
        ran, first = [group.variant.name for group in self.groups], self.config.variants[0].name
        chosen = [first] if first in ran else ran[:1]
        return [group for group in self.groups if group.variant.name in chosen]

    @property
    def judges_the_peak(self) -> bool:
        signature = self.config.signature
        return bool(
            signature and (signature.min_peak or (signature.control and signature.ratio_of == "peak"))
        )

    @property
    def main(self) -> Group | None:
        """The first cell that shows the bug, or else the first that could be tested."""
        return min(self.cells, key=lambda group: _rank(group.typical), default=None)

    @property
    def subject(self) -> Trial | None:
        """The trial whose environment the report gives."""
        return self.main.typical if self.main else min(self.run.trials, key=_rank, default=None)

    def beside(self, group: Group, role: str) -> list[Group]:
        """The controls or the fixes that ran in the same environment as this group."""
        named = self.config.signature.control if self.config.signature and role == "control" else None
        return [
            other
            for other in self.groups
            if other is not group
            and other.label == group.label
            and (other.variant.role == role or other.variant.name == named)
        ]


def _rank(trial: Trial) -> tuple[bool, bool]:
    return not trial.shows_bug, trial.outcome == "untested"
