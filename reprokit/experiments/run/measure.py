"""`reprokit run`: each chosen variant in each environment, as often as asked."""

import contextlib
import itertools
from dataclasses import dataclass, replace

from reprokit import progress
from reprokit.bugs.kinds import baseline_of
from reprokit.bugs.signature import judge, reproduced
from reprokit.cases.case import Case
from reprokit.cases.model import Variant
from reprokit.deadline import as_they_end
from reprokit.engines.base import Facts
from reprokit.experiments.ask.measuring import measure_once
from reprokit.experiments.run.edited import weigh_edits
from reprokit.experiments.run.matrix import Cell
from reprokit.experiments.run.resuming import still_to_do
from reprokit.runs.model import Run
from reprokit.runs.store import StoredRun
from reprokit.trials.background import SHARE_OF_MEMORY, may_share_machine
from reprokit.trials.plan import Plan
from reprokit.trials.runner import UNTESTABLE, Runner
from reprokit.units import GIB

_S3_SERVER_MEMORY = 2 * GIB


@dataclass(frozen=True)
class CasePlans:
    """The trials that are wanted of one case."""

    plans: list[Plan]
    repeat_command: list[str]

    @property
    def case(self) -> Case:
        return self.plans[0].case


def plans_for(
    cells: list[Cell],
    variants: list[str] | None = None,
    repeat: int = 1,
    stop_early: bool = False,
    lengthen: bool = False,
) -> list[Plan]:
    """Every trial of a run, in the order that its report lists them."""
    stop_when = None
    if stop_early:
        from reprokit.analysis.assess import is_settled

        stop_when = is_settled
    return [
        Plan(cell.case, variant, label=cell.label, stop_when=stop_when, may_lengthen=lengthen)
        for cell in cells
        for _ in range(repeat)
        for variant in [*map(cell.case.variant, dict.fromkeys(variants or ()))] or cell.case.config.variants
    ]


def measure(runner: Runner, variants: list[Variant], stop_early: bool = False) -> None:
    """Measure these variants of the runner's own case."""
    carry_out(runner, plans_for([Cell(runner.case)], [each.name for each in variants], stop_early=stop_early))


def carry_out(runner: Runner, plans: list[Plan], go_on: bool = False) -> None:
    """Run the plans. Of a matrix, only those that the runner's run does not have yet.

    With `go_on`, as in any matrix, an environment that cannot be had gives untested trials and no error.
    """
    runner.prepare.require_room(runner.case.config.limits)
    is_matrix = go_on or plans[0].label
    if baseline := baseline_of(runner.case):  # in turn, since trials side by side would slow each other
        plans = [plan for plan in plans if plan.variant.name != baseline] or plans
    elif is_matrix:
        _run_matrix(runner, plans)
        return
    # With one environment, its failure is the command's. A variant that it cannot serve is only untested.
    if not is_matrix:
        runner.prepare.data(runner.case, runner.prepare.environment(runner.case))
        if runner.case.config.services.s3 and any(plan.variant.services for plan in plans):
            runner.prepare.s3_server()
    for plan in plans:
        measure_once(runner, plan)
    weigh_edits(runner)


def _run_matrix(runner: Runner, plans: list[Plan]) -> None:
    left = still_to_do(runner.stored, plans)
    at_once = min(side_by_side(runner.case, runner.engine.facts), len(left))
    try:
        if at_once > 1:
            _run_side_by_side(runner, left, at_once)
        else:
            _run_in_turn(runner, left)
    finally:
        put_in_order(runner.stored, plans)


def _run_in_turn(runner: Runner, plans: list[Plan]) -> None:
    """While one environment's trials run, the next is fetched. It is built too if those before allow that."""
    cells = [list(group) for _, group in itertools.groupby(plans, lambda plan: plan.label)]
    may_share = False
    for cell, following in itertools.zip_longest(cells, cells[1:]):
        if following:
            (runner.background.build if may_share else runner.background.fetch)(following[0].case)
        trials = [measure_once(runner, replace(plan, shares_machine=may_share)) for plan in cell]
        may_share = all(may_share_machine(trial, cell[0].case.config) for trial in trials)


def side_by_side(case: Case, facts: Facts) -> int:
    """How many trials fit on a machine at once. One with no limit on its cores may use them all."""
    config = case.config
    if config.environment.gpu or not config.limits.cpus or not facts.shares_cores:
        return 1
    servers = 1 if config.services.s3 else 0
    by_cores = facts.cores / (config.limits.cpus + servers)
    by_memory = SHARE_OF_MEMORY * facts.memory_bytes / (config.limits.memory + servers * _S3_SERVER_MEMORY)
    return max(1, int(min(by_cores, by_memory, facts.cores)))


def _run_side_by_side(runner: Runner, plans: list[Plan], at_once: int) -> None:
    # Building and setting up have no limit on their cores, so they come first.
    for plan in {plan.label: plan for plan in plans}.values():
        with contextlib.suppress(*UNTESTABLE):
            runner.prepare.data(plan.case, runner.prepare.environment(plan.case))
    progress.say(f"Running {at_once} trials at a time")
    list(as_they_end(lambda plan: measure_once(runner, plan), plans, at_once))


def put_in_order(stored: StoredRun, plans: list[Plan]) -> None:
    """List trials by their plans' environments, and conclude from the first, whichever came to run first."""
    run, config = stored.run, plans[0].case.config
    labels = list(dict.fromkeys(plan.label for plan in plans))
    variants = list(dict.fromkeys(plan.variant.name for plan in plans))
    run.trials.sort(key=lambda trial: (labels.index(trial.label), variants.index(trial.variant)))
    judge(run, config, stored.settings())
    first = run.model_copy(update={"trials": [trial for trial in run.trials if trial.label == labels[0]]})
    run.reproduced = reproduced(first, config)
    stored.save()


def failed_checks(case: Case, run: Run) -> list[str]:
    """Why `--check` fails: each expectation that was not met or could not be told, or that there is none."""
    expecting = [trial for trial in run.measured if case.variant(trial.variant).expect]
    if not expecting:
        return ["No variant that ran has an `expect` table, so there is nothing to check."]
    return list(
        dict.fromkeys(
            f"{trial.title} "
            + ("did not do as expected." if trial.expectation_met is False else "could not be checked.")
            for trial in expecting
            if not trial.expectation_met
        )
    )
