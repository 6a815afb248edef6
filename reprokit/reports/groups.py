"""The trials that a report is about, and the kind of bug in whose terms it speaks."""

from dataclasses import dataclass

from reprokit.bugs.answer import Answer
from reprokit.bugs.base import Bug
from reprokit.bugs.evidence import Evidence
from reprokit.bugs.groups import Details, Group, Groups
from reprokit.bugs.kinds import kind_in, signature_of
from reprokit.bugs.signature import doubts
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig, Conditions, Variant
from reprokit.errors import InputError
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun


@dataclass(frozen=True)
class Results(Groups):
    """The groups that a report is about, with the case that they ran."""

    case: Case | None
    """None where the run has lost its case."""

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
        baseline = stored.run.baseline or ""
        for trial in [each for each in trials if baseline not in (each.variant, each.label)] or trials:
            repeats.setdefault((trial.label, trial.variant), []).append(trial)
        groups = [
            Group(
                variants.get(name) or Variant.model_construct(name=name),
                label,
                trials,
                Answer.of(trials, signature_of(config)).shows_bug,
            )
            for (label, name), trials in repeats.items()
        ]
        return cls(stored.run, config, groups, doubts(stored.run, config), case)

    @property
    def kind(self) -> type[Bug]:
        """With no signature, a script that raises before its first step has had no time to build anything up."""
        kind = kind_in(self.run, self.config)
        has_run = not self.groups or any(
            trial.outcome != "failed" or not trial.error or trial.steps or trial.verdict == "growing"
            for trial in self.trials
        )
        return kind if has_run or self.config.signature or not kind.builds_up else Bug

    @property
    def details(self) -> Details:
        return self.kind.details(self)

    def evidence(self, stored: StoredRun) -> Evidence | None:
        """None where the report has curves."""
        if self.details.has_curves:
            return None
        if self.subject is None or self.subject.outcome == "untested":
            return Evidence()
        return self.kind.evidence(stored, self.subject, self.config.signature or Conditions())

    def behaviour(self, trial: Trial) -> str:
        """What a trial did, as a clause."""
        return self.kind.behaviour(self.run, trial)

    @property
    def other_variant(self) -> str | None:
        """The variant that the cells ran, where that is not the bug as reported."""
        name = self.cells[0].variant.name if self.cells and self.case else None
        return None if name == self.config.variants[0].name else name

    @property
    def before_and_after(self) -> tuple[Group, Group] | None:
        """A release and a local wheel, where those are the only two cells."""
        wheels = [cell for cell in self.cells if self._has_wheel(cell.typical)]
        releases = [cell for cell in self.cells if cell not in wheels]
        return (releases[0], wheels[0]) if len(wheels) == len(releases) == 1 else None

    def _has_wheel(self, trial: Trial) -> bool:
        record = self.run.environments.get(trial.environment or "")
        return bool(record and record.spec.wheels)
