"""The report's section on which of several tests leak."""

from typing import Any

from reprokit.bugs import wording
from reprokit.bugs.growth import is_within_one_run
from reprokit.bugs.wording import in_brief
from reprokit.reports.sections.lead import Lead
from reprokit.runs.findings.tests import MeasuredTest
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.text import counted, listed

_MOST_NAMED, _MOST_SHOWN = 5, 12
_ENDINGS = {"completed": "its verdict is inconclusive", "failed": "it fails", "crashed": "it crashes"}


def lead(stored: StoredRun, tests: list[MeasuredTest]) -> Lead:
    run = stored.run
    leaking, clean = ([each for each in tests if each.leaks is answer] for answer in (True, False))
    unknown = [each for each in tests if each.leaks is None and not each.skipped]
    if leaking:
        verb = "leaks" if len(leaking) == 1 else "leak"
        told = [f"{len(leaking)} of {counted(len(tests), 'test')} {verb}: {_named(run, leaking)}."]
        told += [f"No leak showed in {counted(len(clean), 'other test')}."] * bool(clean)
    else:
        told = [f"No leak showed in {len(clean)} of {counted(len(tests), 'test')}."] * bool(clean)
    if unknown:
        told.append(f"Could not tell for {counted(len(unknown), 'test')}: {_named(run, unknown)}.")
    if skipped := sum(each.skipped for each in tests):
        told.append(f"pytest skipped {counted(skipped, 'test')}.")
    shown = [each.test for each in [*leaking, *unknown, *clean] or tests][:_MOST_SHOWN]
    trials = [trial for name in shown for trial in run.measured if trial.label == name]
    return Lead(opening=" ".join(told), trials=trials)


def context(stored: StoredRun, tests: list[MeasuredTest]) -> dict[str, Any]:
    rows = [(each.test, _result(stored.run, each)) for each in tests]
    return {"results": rows if len(rows) > _MOST_SHOWN else []}


def _named(run: Run, tests: list[MeasuredTest]) -> str:
    names = [f"{in_brief(each.test, 150)} ({_result(run, each)})" for each in tests[:_MOST_NAMED]]
    return listed(names + [f"{len(tests) - _MOST_NAMED} more"] * (len(tests) > _MOST_NAMED))


def _result(run: Run, test: MeasuredTest) -> str:
    trials = [trial for trial in run.measured if trial.label == test.test]
    if test.skipped or not trials:
        return "skipped" if test.skipped else "not reached"
    trial = next((each for each in trials if each.shows_bug is test.leaks), trials[0])
    if test.leaks and trial.verdict == "growing":
        return _leak(trial)
    if test.leaks is False:
        return "no leak"
    return _ENDINGS.get(trial.outcome) or wording.outcome(trial)


def _leak(trial: Trial) -> str:
    rate = wording.rate_of(trial)
    if is_within_one_run(trial):
        return f"{rate or 'it keeps growing'} of {trial.step}, within one run"
    if rate and trial.step_kind == "test" and rate.unit == "step":
        return f"{rate.amount} a run"
    return str(rate or "it keeps growing")
