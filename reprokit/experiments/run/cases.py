"""All that one `reprokit run` does: each of its cases, here or on a cluster."""

from collections.abc import Iterator
from pathlib import Path

from reprokit.bugs.kinds import baseline_of
from reprokit.cases.loading import SCRIPT_SUFFIXES
from reprokit.engines.choose import EngineChoice
from reprokit.errors import InputError
from reprokit.experiments.run.measure import CasePlans, carry_out, require_a_measurement
from reprokit.experiments.run.resuming import unfinished_run
from reprokit.experiments.run.tests import run_tests
from reprokit.runs.store import StoredRun
from reprokit.trials.lab import open_lab


def references_in(reference: str) -> list[str]:
    """The reference itself or, for a folder that only holds case folders, each of those."""
    folder = Path(reference)
    if not folder.is_dir() or any(p.suffix.lower() in (".toml", *SCRIPT_SUFFIXES) for p in folder.iterdir()):
        return [reference]
    return [str(path.parent) for path in sorted(folder.glob("*/case.toml"))] or [reference]


def run_here(choice: EngineChoice, cases: list[CasePlans]) -> Iterator[StoredRun]:
    for planned in cases:
        may_resume = planned.plans[0].label and not baseline_of(planned.case)
        resume = unfinished_run(planned.case, planned.repeat_command) if may_resume else None
        cells = [plan.case for plan in planned.plans]
        with open_lab(choice, planned.case, "run", planned.repeat_command, resume, cells) as lab:
            if planned.case.config.test and not planned.plans[0].label:
                run_tests(lab, planned.plans)
            else:
                carry_out(lab, planned.plans, go_on=len(cases) > 1)
        if len(cases) == 1:
            require_a_measurement(lab.run)
        yield lab.stored


def run_on_cluster(address: str, choice: EngineChoice, cases: list[CasePlans]) -> list[StoredRun]:
    from reprokit.experiments.run.cluster_trials import measure_on

    if choice.interpreter:
        raise InputError("Workers do not have your own interpreter.", "Give --python a version.")
    if any(planned.case.data for planned in cases):
        raise InputError(
            "Workers do not have your data or a project's large files.", "Leave out --scheduler."
        )
    if any(baseline_of(planned.case) for planned in cases):
        raise InputError("A slowdown must be timed on one machine.", "Leave out --scheduler.")
    runs = measure_on(address, choice, cases)
    if len(runs) == 1:
        require_a_measurement(runs[0].run)
    return runs
