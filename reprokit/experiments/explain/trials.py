"""The further trials of an explanation, each in the measured trial's environment and within the time left."""

from dataclasses import replace

from reprokit.bugs.explaining import Recorded, StopWhen
from reprokit.cases.case import Case
from reprokit.experiments.ask.lengthening import lengthen, like
from reprokit.experiments.ask.moved_loops import followed, moved_key
from reprokit.experiments.explain import tools
from reprokit.frameworks import Remedy
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples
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
        if trial.outcome == "stopped":  # the user asked for speed
            return trial
        with budget.share(SHARE_TO_MEASURE):
            return lengthen(self._runner, plan_of(self._runner, trial), trial)

    def repeat(self, trial: Trial, change: Remedy, stop_when: StopWhen | None, seconds: float) -> Recorded:
        plan = self._with_tool(under(plan_of(self._runner, trial), change), change.tool, trial)
        counter = trial.step_counter
        moved = moved_key(counter, self.case, plan.case)

        def comparable(samples: Samples) -> Samples:
            """The steps keep their key if an edit moved their line."""
            if not counter or not moved or moved == counter or not len(samples):
                return samples
            return Samples.of({name: samples[name] for name in samples.names} | {counter: samples[moved]})

        plan = like(plan, followed(trial, self.case, plan.case))
        # A changed case may be slower than the measured trial, which may itself have run to the timeout.
        timeout = min(max(plan.case.config.limits.timeout, 2 * seconds), max(budget.left(), 1.0))
        plan = replace(plan, case=budget.with_limits(plan.case, timeout=timeout))
        if stop_when:
            plan = replace(plan, stop_when=lambda samples, notes: stop_when(comparable(samples), notes))
        new = self._runner.trial_or_untested(plan)
        return Recorded(new, comparable(self.stored.samples(new)), self.stored.notes(new))

    def _with_tool(self, plan: Plan, tool: str | None, trial: Trial) -> Plan:
        platform = self._runner.engine.facts.platform
        if tool == tools.MEMRAY_FOLDER:
            return replace(plan, extra_files=tools.memray(trial.python or "", platform))
        library = tools.allocator(tool, platform) if tool else {}
        return replace(plan, extra_files=library, preload=list(library))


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
