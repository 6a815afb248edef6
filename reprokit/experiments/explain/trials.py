"""The further trials of an explanation, each in the measured trial's environment and within the time left."""

from dataclasses import replace

from reprokit.bugs.explaining import Recorded, StopWhen
from reprokit.cases.case import Case
from reprokit.experiments.ask import repeating
from reprokit.experiments.explain import tools
from reprokit.frameworks import Remedy
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.plan import Change, Plan
from reprokit.trials.runner import Runner

SHARE_TO_MEASURE = 1 / 3
"""Of the time left. The rest is for the trials that explain the measured one."""


class MoreTrials:
    def __init__(self, runner: Runner) -> None:
        self._runner, self.case, self.stored = runner, runner.case, runner.stored

    def seconds_left(self) -> float:
        return budget.left()

    def longer(self, trial: Trial) -> Trial:
        with budget.share(SHARE_TO_MEASURE):
            return repeating.longer(self._runner, plan_of(self._runner, trial), trial)

    def repeat(self, trial: Trial, change: Remedy, stop_when: StopWhen | None, seconds: float) -> Recorded:
        plan = under(plan_of(self._runner, trial), change)
        if change.tool == tools.MEMRAY_FOLDER:
            plan = replace(
                plan, extra_files=tools.memray(trial.python or "", self._runner.engine.facts.platform)
            )
        elif change.tool:
            library = tools.allocator(change.tool, self._runner.engine.facts.platform)
            plan = replace(plan, extra_files=library, preload=list(library))
        return repeating.repeat(self._runner, plan, trial, stop_when, seconds)


def plan_of(runner: Runner, trial: Trial) -> Plan:
    """The plan that repeats a measured trial in its environment, as the case is written."""
    case = runner.case.with_config(environment=runner.run.environments[trial.environment or ""].spec)
    return Plan(
        case, case.variant(trial.variant), label=trial.label, lock=runner.stored.lock(trial.environment)
    )


def under(plan: Plan, remedy: Remedy) -> Plan:
    def edited(case: Case) -> Case:
        if not (edit := remedy.edit):
            return case
        files = {**case.files, edit.file or case.config.script: edit.after.encode()}
        return replace(case, files=files)

    plan = plan.under(Change(remedy.name, edited, remedy.variant, remedy.env))
    return replace(plan, purpose="explain", agent={"plugins": remedy.plugins})
