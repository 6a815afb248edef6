"""All that one `reprokit run` does: each of its cases, here or on a cluster."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from reprokit.bugs.kinds import baseline_of
from reprokit.cases.loading import SCRIPT_SUFFIXES
from reprokit.engines.choose import EngineChoice
from reprokit.errors import BuildError
from reprokit.experiments.run.measure import CasePlans, carry_out
from reprokit.experiments.run.resuming import unfinished_run
from reprokit.experiments.run.tests import run_tests
from reprokit.runs.store import StoredRun
from reprokit.trials.runner import open_runner


def references_in(reference: str) -> list[str]:
    """The reference itself or, for a folder that only holds case folders, each of those."""
    folder = Path(reference)
    if not folder.is_dir() or any(p.suffix.lower() in (".toml", *SCRIPT_SUFFIXES) for p in folder.iterdir()):
        return [reference]
    return [str(path.parent) for path in sorted(folder.glob("*/case.toml"))] or [reference]


def run_cases(choice: EngineChoice, cases: list[CasePlans], scheduler: str | None) -> Iterator[StoredRun]:
    if scheduler:
        from reprokit.experiments.run.cluster_trials import measure_on

        runs: Iterable[StoredRun] = measure_on(scheduler, choice, cases)
    else:
        runs = (_run_here(choice, planned, go_on=len(cases) > 1) for planned in cases)
    for stored in runs:
        trials = stored.run.trials
        if len(cases) == 1 and all(trial.outcome == "untested" for trial in trials):
            reasons = "\n".join(dict.fromkeys(f"{t.label or t.variant}: {t.reason}" for t in trials))
            raise BuildError(
                f"Nothing could be tested.\n{reasons}", "Run one of them alone to get its advice."
            )
        yield stored


def _run_here(choice: EngineChoice, planned: CasePlans, go_on: bool) -> StoredRun:
    case, plans, command = planned.case, planned.plans, planned.repeat_command
    resume = unfinished_run(case, command) if plans[0].label and not baseline_of(case) else None
    with open_runner(choice, case, "run", command, resume, [plan.case for plan in plans]) as runner:
        if case.config.test and not plans[0].label:
            run_tests(runner, plans)
        else:
            carry_out(runner, plans, go_on)
    return runner.stored
