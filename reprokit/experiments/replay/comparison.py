"""Comparing a run of a report's case with what the report says."""

from typing import Literal

from reprokit.bugs.kinds import bug_in, signature_of
from reprokit.bugs.tolerance import REPLAY
from reprokit.cases.model import Conditions
from reprokit.experiments.replay.source import CaseSource
from reprokit.reports.finding import results_of
from reprokit.reports.manifest import RecordedResult
from reprokit.runs.findings.replay import Comparison, PackageChange, Replay, VariantResult
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun


def compare(source: CaseSource, stored: StoredRun) -> None:
    """Set `stored.run.replay`, if the case came from a report. A matrix is not a replay, and keeps only the notes."""
    report, run = source.report, stored.run
    if report is None:
        return
    groups = results_of(stored).groups
    if not groups or any(group.label for group in groups):
        run.warnings += [note for note in source.notes if note not in run.warnings]
        stored.save()
        return
    signature = signature_of(source.case.config)
    comparisons = [
        compared(report.results[group.variant.name], group.typical, signature)
        for group in groups
        if group.variant.name in report.results
    ]
    answers, trial = {each.matches for each in comparisons}, groups[0].typical
    then = {"python": report.python, "node": report.node, **report.packages}
    now = {"python": trial.python, "node": trial.node, **trial.packages}
    environment, notes = _origin(source, stored, trial)
    run.replay = Replay(
        matches=False if False in answers else True if answers == {True} else None,
        environment=environment,
        engine=report.engine,
        comparisons=comparisons,
        changes=[
            PackageChange(name=name, reported=then.get(name), replayed=now.get(name))
            for name in sorted(then | now)
            if then.get(name) != now.get(name) and trial.environment and report.results
        ],
        edited=report.edited,
        notes=[*source.notes, *notes],
    )
    stored.save()


def compared(reported: RecordedResult, replayed: Trial, signature: Conditions | None = None) -> Comparison:
    """A variant with no bug, such as a control, is compared in the same way by what it did."""
    then = reported.as_trial()
    bug = bug_in(then, signature if then.shows_bug else None)
    match = bug.compare(replayed, REPLAY)
    return Comparison(
        variant=reported.variant,
        reported=_result(then),
        replayed=_result(replayed),
        matches=match.same,
        difference=match.difference,
    )


def _result(record: object) -> VariantResult:
    return VariantResult.model_validate(record, from_attributes=True)


def _origin(
    source: CaseSource, stored: StoredRun, trial: Trial
) -> tuple[Literal["lock", "date", "options"], list[str]]:
    """Where the packages came from, judged by the lock that was in fact installed."""
    assert source.report
    ours, theirs = stored.lock(trial.environment), source.report.lock
    asked, typed = source.case.config.environment, stored.case().config.environment
    if ours and theirs and ours.digest == theirs.digest:
        return "lock", []
    if ours is None or asked.model_dump(exclude={"env"}) != typed.model_dump(exclude={"env"}):
        return "options", ["The options change the environment, so the report's lock was not used."]
    if theirs and theirs.platform != ours.platform:
        return "date", [
            f"The report's lock is for {theirs.platform} and this machine is {ours.platform}, "
            f"so packages are resolved {f'as of {ours.as_of}' if ours.as_of else 'afresh'}."
        ]
    return "date", []
