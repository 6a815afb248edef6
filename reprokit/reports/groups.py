"""Trials as a report counts them: the repeats of one variant in one environment are one group."""

from dataclasses import dataclass

from reprokit.bugs.answer import Answer
from reprokit.bugs.kinds import signature_of
from reprokit.cases.model import Case, CaseConfig, Conditions, Variant
from reprokit.errors import InputError
from reprokit.reports import clauses, wording
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun


@dataclass(frozen=True)
class Group:
    variant: Variant
    label: str | None
    trials: list[Trial]
    signature: Conditions | None = None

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
    def shows_bug(self) -> bool | None:
        return Answer.of(self.trials, self.signature).shows_bug

    @property
    def typical(self) -> Trial:
        """The trial whose figures stand for the group: of those that give its answer, the median by growth."""
        agreeing = [trial for trial in self.trials if trial.shows_bug is self.shows_bug] or self.trials
        ranked = sorted(agreeing, key=lambda trial: trial.growth_bytes_per_step or 0)
        return ranked[(len(ranked) - 1) // 2]


@dataclass(frozen=True)
class Results:
    """The groups that a report is about, with the case that they ran."""

    run: Run
    case: Case | None
    """None where the run has lost its case."""
    config: CaseConfig
    groups: list[Group]

    @classmethod
    def of(cls, stored: StoredRun, chosen: list[Trial] | None) -> "Results":
        try:
            case = stored.case("case" if stored.run.minimization is None else "minimized")
        except InputError:
            case = None
        config = case.config if case else CaseConfig()
        variants = {variant.name: variant for variant in config.variants}
        repeats: dict[tuple[str | None, str], list[Trial]] = {}
        trials = stored.run.measured if chosen is None else chosen
        baseline = stored.run.slowdown.baseline if stored.run.slowdown else ""
        for trial in [each for each in trials if baseline not in (each.variant, each.label)] or trials:
            repeats.setdefault((trial.label, trial.variant), []).append(trial)
        groups = [
            Group(
                variants.get(name) or Variant.model_construct(name=name), label, trials, signature_of(config)
            )
            for (label, name), trials in repeats.items()
        ]
        return cls(stored.run, case, config, groups)

    @property
    def cells(self) -> list[Group]:
        """The case's first variant, or else the first that ran, in each environment. A matrix has several."""
        ran, first = [group.variant.name for group in self.groups], self.config.variants[0].name
        chosen = [first] if first in ran else ran[:1]
        return [group for group in self.groups if group.variant.name in chosen]

    @property
    def is_about_memory(self) -> bool:
        """A case with no signature, whose script raises before its first step, has no memory to speak of."""
        trials = [trial for group in self.groups for trial in group.trials]
        has_run = not trials or any(
            trial.outcome != "failed" or not trial.error or trial.steps or trial.verdict == "growing"
            for trial in trials
        )
        return clauses.is_about_memory(self.run, self.config) and (has_run or bool(self.config.signature))

    def behaviour(self, trial: Trial) -> str:
        """What a trial did, as a clause."""
        return wording.behaviour(trial) if self.is_about_memory else clauses.without_memory(self.run, trial)

    @property
    def judges_the_peak(self) -> bool:
        signature = self.config.signature
        return bool(
            signature and (signature.min_peak or (signature.control and signature.ratio_of == "peak"))
        )

    @property
    def other_variant(self) -> str | None:
        """The variant that the cells ran, where that is not the bug as reported."""
        name = self.cells[0].variant.name if self.cells and self.case else None
        return None if name == self.config.variants[0].name else name

    @property
    def main(self) -> Group | None:
        """The first cell that shows the bug, or else the first that could be tested."""
        return min(self.cells, key=lambda group: _rank(group.typical), default=None)

    @property
    def subject(self) -> Trial | None:
        """The trial whose environment the report gives."""
        return self.main.typical if self.main else min(self.run.trials, key=_rank, default=None)

    @property
    def before_and_after(self) -> tuple[Group, Group] | None:
        """A release and a local wheel, where those are the only two cells."""
        wheels = [cell for cell in self.cells if self._has_wheel(cell.typical)]
        releases = [cell for cell in self.cells if cell not in wheels]
        return (releases[0], wheels[0]) if len(wheels) == len(releases) == 1 else None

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

    def _has_wheel(self, trial: Trial) -> bool:
        record = self.run.environments.get(trial.environment or "")
        return bool(record and record.spec.wheels)


def _rank(trial: Trial) -> tuple[bool, bool]:
    return not trial.shows_bug, trial.outcome == "untested"
