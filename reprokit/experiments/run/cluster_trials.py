"""A run's trials on a cluster. A worker runs some on its own engine, and they are brought home."""

import contextlib
import functools
import itertools
from dataclasses import replace
from pathlib import Path

from reprokit import progress
from reprokit.bugs.kinds import baseline_of
from reprokit.cases.case import Case
from reprokit.engines.choose import EngineChoice
from reprokit.errors import InputError
from reprokit.experiments.ask.measuring import measure_once
from reprokit.experiments.run.cluster import Files, connected, own_turn, spread
from reprokit.experiments.run.measure import CasePlans, put_in_order, side_by_side
from reprokit.experiments.run.resuming import still_to_do, unfinished_run
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun, read_files, write_files
from reprokit.trials.plan import Plan
from reprokit.trials.runner import open_runner


def measure_on(address: str, choice: EngineChoice, cases: list[CasePlans]) -> list[StoredRun]:
    if choice.interpreter:
        raise InputError("Workers do not have your own interpreter.", "Give --python a version.")
    if any(planned.case.data for planned in cases):
        raise InputError(
            "Workers do not have your data or a project's large files.", "Leave out --scheduler."
        )
    if any(baseline_of(planned.case) for planned in cases):
        raise InputError("A slowdown must be timed on one machine.", "Leave out --scheduler.")
    runs, works = [], []
    with connected(address) as client, contextlib.ExitStack() as stack:
        for planned in cases:
            case, command = planned.case, planned.repeat_command
            runs.append(stored := unfinished_run(case, command) or StoredRun.create(case, "run", command))
            stack.enter_context(stored.under_way())
            for plans in group_for_workers(still_to_do(stored, planned.plans)):
                work = functools.partial(_run_trials, choice, plans, _wheels(plans[0].case))
                works.append(((stored, planned, plans), work))
            put_in_order(stored, planned.plans)
        progress.say(f"Sent {sum(len(plans) for (_, _, plans), _ in works)} trials to the cluster")
        for (stored, planned, plans), files in spread(client, works):
            if files is None:
                _give_up(stored, plans, choice)
            else:
                _bring_home(stored, plans, files)
            put_in_order(stored, planned.plans)
    return runs


def group_for_workers(plans: list[Plan]) -> list[list[Plan]]:
    """One trial each. Where a ratio compares variants, a round of them stays together on one machine."""
    groups: list[list[Plan]] = []
    for _, of_cell in itertools.groupby(plans, lambda plan: plan.label):
        group: list[Plan] = []
        for plan in of_cell:
            config = plan.case.config
            conditions = (config.signature, *(variant.expect for variant in config.variants))
            compares = any(each and each.control for each in conditions)
            if not group or not compares or plan.variant in (other.variant for other in group):
                groups.append(group := [])
            group.append(plan)
    return groups


def _wheels(case: Case) -> Files:
    """The user's own wheels, by their paths on the caller's machine."""
    return {name: Path(name).read_bytes() for name in case.config.environment.wheels if Path(name).is_file()}


def _run_trials(choice: EngineChoice, plans: list[Plan], wheels: Files, temporary: Path) -> Files:
    """On a worker: the files of a stored run that holds these trials, which are of one environment."""
    case = _with_wheels_here(plans[0].case, wheels, temporary)
    stored = StoredRun.create(case, "run", [], temporary)
    with (
        open_runner(choice, case, "run", [], stored) as runner,
        own_turn(side_by_side(case, runner.engine.facts)),
    ):
        runner.engine.sweep()  # the turn may have come from a worker that was killed, whose trial still runs
        for plan in plans:
            measure_once(runner, replace(plan, case=case))
    files = read_files(stored.folder)
    return {name: content for name, content in files.items() if not name.startswith(("case/", "files/"))}


def _with_wheels_here(case: Case, wheels: Files, temporary: Path) -> Case:
    moved = {}
    for index, (name, content) in enumerate(wheels.items()):
        path = temporary / f"wheel-{index}" / Path(name).name
        path.parent.mkdir()
        path.write_bytes(content)
        moved[name] = str(path)
    return case.with_config(
        environment=case.config.environment.with_wheels(lambda path: moved.get(path, path))
    )


def _bring_home(stored: StoredRun, plans: list[Plan], files: Files) -> None:
    """Add a worker's trials, with their samples, logs and locks, to the caller's run."""
    run, theirs = stored.run, Run.model_validate_json(files["run.json"])
    run.warnings += [warning for warning in theirs.warnings if warning not in run.warnings]
    for identity, record in theirs.environments.items():
        run.environments[identity] = record.model_copy(update={"spec": plans[0].case.config.environment})
    write_files(stored.folder / "locks", _under("locks/", files))
    numbered = {trial.number: trial for trial in theirs.trials}
    for trial in theirs.trials:
        own = _under(f"trials/{trial.number}/", files)
        stored.add_trial(trial, plans[0].case)
        if trial.lengthened and trial.lengthened.of:
            trial.lengthened.of = numbered[trial.lengthened.of].number
        del own["trial.json"]  # it has the worker's numbers
        write_files(stored.trial_folder(trial), own)
        stored.end_trial(trial)
        where = f" on {trial.machine.name}" if trial.machine else ""
        progress.say(f"{run.case}, {trial.title}: {trial.outcome}{where}")


def _give_up(stored: StoredRun, plans: list[Plan], choice: EngineChoice) -> None:
    for plan in plans:
        trial = Trial(
            number=0,
            variant=plan.variant.name,
            label=plan.label,
            engine=choice.name or "auto",
            limit_bytes=plan.case.config.limits.memory,
            outcome="untested",
            reason="Every worker that took this trial was lost, so Dask gave up on it.",
        )
        stored.add_trial(trial, plan.case)
        stored.end_trial(trial)


def _under(folder: str, files: Files) -> Files:
    return {name.removeprefix(folder): files[name] for name in files if name.startswith(folder)}
