"""All that one `reprokit run` does: each of its cases, here or on a cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reprokit.bugs.kinds import baseline_of
from reprokit.cases.case import Case
from reprokit.cases.loading import SCRIPT_SUFFIXES
from reprokit.engines.choose import EngineChoice
from reprokit.errors import InputError
from reprokit.experiments.run.measure import carry_out, require_a_measurement
from reprokit.experiments.run.resuming import unfinished_run
from reprokit.experiments.run.tests import run_tests
from reprokit.runs.store import StoredRun
from reprokit.trials.lab import open_lab
from reprokit.trials.plan import Plan


@dataclass(frozen=True)
class CasePlans:
    """The trials that are wanted of one case."""

    plans: list[Plan]
    repeat_command: list[str]

    @property
    def case(self) -> Case:
        return self.plans[0].case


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
    from reprokit.experiments.run.cluster import Batch, connected, measure_on

    if choice.interpreter:
        raise InputError("Workers do not have your own interpreter.", "Give --python a version.")
    if any(planned.case.data for planned in cases):
        raise InputError(
            "Workers do not have your data or a project's large files.", "Leave out --scheduler."
        )
    if any(baseline_of(planned.case) for planned in cases):
        raise InputError("A slowdown must be timed on one machine.", "Leave out --scheduler.")
    with connected(address) as client:
        batches = [
            Batch(
                unfinished_run(planned.case, planned.repeat_command)
                or StoredRun.create(planned.case, "run", planned.repeat_command),
                planned.plans,
            )
            for planned in cases
        ]
        measure_on(client, choice, batches)
    if len(batches) == 1:
        require_a_measurement(batches[0].stored.run)
    return [batch.stored for batch in batches]
