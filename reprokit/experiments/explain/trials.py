"""The extra trials of one explanation, each in the measured trial's environment and within the time left."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from reprokit import frameworks
from reprokit.analysis.steps import Notes
from reprokit.bugs.base import StopWhen
from reprokit.environments.recipe import Files
from reprokit.experiments.ask.moved_loops import followed, moved_key
from reprokit.experiments.explain import tools
from reprokit.experiments.explain.baseline import Baseline
from reprokit.experiments.explain.notes import AllocatorNote, has_note, read_notes
from reprokit.frameworks import Remedy
from reprokit.frameworks.editing import Edit
from reprokit.runs.findings.explanation import Explanation, Workaround
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples
from reprokit.trials import budget
from reprokit.trials.lab import UNTESTABLE, Lab
from reprokit.trials.lengthening import like
from reprokit.trials.plan import Change, Plan

_SECONDS_TO_PREPARE = 2.0
# Of the measured trial's time.
_SHARE_OF_A_LOOK, _SHARE_OF_A_REMEDY = 0.7, 1.0
_MOST_SECONDS_TO_FINISH = 120


@dataclass(frozen=True)
class Recorded:
    trial: Trial
    samples: Samples
    notes: Notes


def plan_of(lab: Lab, trial: Trial) -> Plan:
    """The plan that repeats a measured trial in its environment, as the case is written."""
    case = lab.case.with_config(environment=lab.run.environments[trial.environment or ""].spec)
    return Plan(case, case.variant(trial.variant), label=trial.label, lock=lab.stored.lock(trial.environment))


def as_written(lab: Lab, trial: Trial) -> Trial:
    """The trial that this one makes longer, or else itself."""
    shorter = trial.lengthened and lab.run.numbered(trial.lengthened.of)
    return as_written(lab, shorter) if shorter else trial


class ExtraTrials:
    def __init__(self, lab: Lab, baseline: Baseline, explanation: Explanation) -> None:
        self._lab, self._baseline, self._explanation = lab, baseline, explanation
        self._plan = like(replace(plan_of(lab, baseline.trial), purpose="explain"), baseline.trial)

    def look(
        self,
        label: str,
        plugins: Mapping[str, Any],
        stop_when: StopWhen,
        files: Callable[[], Files] = dict,
        share: float = _SHARE_OF_A_LOOK,
    ) -> Recorded | None:
        """A trial with instruments, or None if it was skipped. It takes about `share` of the measured time."""
        plan = replace(
            self._plan, label=label, agent={**self._plan.agent, "plugins": plugins}, stop_when=stop_when
        )
        return self._run(plan, files, share)

    def try_remedy(self, remedy: Remedy) -> Workaround | None:
        """Adds the remedy to the explanation's workarounds, unless it was skipped."""
        baseline, window, plan = self._baseline, self._baseline.window, self._remedy_plan(remedy)
        counter = window.counter if window else None
        if remedy.edit:
            plan = _edited(plan, remedy.edit)
            plan = like(plan, followed(baseline.trial, self._plan.case, plan.case))
        moved = moved_key(counter, self._plan.case, plan.case)

        def comparable(samples: Samples) -> Samples:
            """With the steps under the key that they have in the measured trial."""
            if not counter or not moved or moved == counter or not len(samples):
                return samples
            return Samples.of({name: samples[name] for name in samples.names} | {counter: samples[moved]})

        # A change that stops the growth may still break a line after the loop.
        written = as_written(self._lab, baseline.trial)
        is_quick = (written.seconds or 0) < min(_MOST_SECONDS_TO_FINISH, budget.left() / 3)
        can_finish = bool(remedy.edit) and written.outcome == "completed" and is_quick

        def is_decided(samples: Samples, notes: Notes) -> bool:
            if can_finish and written is baseline.trial:
                return baseline.is_hopeless(comparable(samples))
            return baseline.is_decided(comparable(samples), notes)

        plan = replace(plan, stop_when=is_decided)
        result = self._measured(remedy) or self._run(
            plan, lambda: self._allocator(remedy), _SHARE_OF_A_REMEDY, preload=True
        )
        if result is None:
            return None
        workaround = Workaround(
            name=remedy.name, how=remedy.how, diff=remedy.edit.diff if remedy.edit else None
        )
        baseline.judge(workaround, result.trial, comparable(result.samples))
        calls = window.most(result.samples, "remedy_calls") if window else 0
        if result.trial.outcome != "untested" and (problem := _not_applied(remedy, result, calls)):
            workaround.works, workaround.note = None, problem
        elif remedy.call and window and calls and not workaround.note:
            every = round(window.reached(result.samples) / calls)
            workaround.note = f"Called every {every:,} steps or so." if every > 1 else "Called at every step."
        elif remedy.edit and workaround.works and result.trial.outcome != "completed":
            self._run_to_the_end(workaround, remedy.edit, can_finish)
        self._explanation.workarounds.append(workaround)
        return workaround

    def _run_to_the_end(self, workaround: Workaround, edit: Edit, can_finish: bool) -> None:
        ending, label = None, f"{workaround.name}, to the end"
        if can_finish:
            plan = replace(plan_of(self._lab, self._baseline.trial), purpose="explain", label=label)
            result = self._run(_edited(plan, edit), dict, _SHARE_OF_A_REMEDY)
            ending = result.trial.outcome if result else None
        if ending in ("failed", "crashed", "oom"):
            workaround.works, workaround.note = False, "The growth stops, but the script no longer finishes."
            workaround.breaks_script = ending != "oom"
        elif ending != "completed":
            workaround.note = "The script was not run to its end with it."

    def leave_out(self, label: str, trial: Trial, why: str) -> None:
        """Says why a trial gave no answer."""
        if trial.outcome == "timeout":
            is_budget = budget.left() <= 0
            self._explanation.out_of_time |= is_budget
            why = "there was no time left to finish it" if is_budget else "its trial timed out with no result"
        elif trial.outcome == "untested" and trial.reason:
            why = trial.reason.rstrip(".")
        self._explanation.skipped.append(f"`{label}`: {why}.")

    def note_no_time(self, name: str | None) -> None:
        self._explanation.skipped.append(f"`{name}`: there was no time left for it.")
        self._explanation.out_of_time = True

    def is_variant(self, remedy: Remedy, name: str) -> bool:
        """Whether a remedy does just what the case's variant of this name does."""
        own, other = self._plan.variant, self._plan.case.variant(name)
        return bool(remedy.env) and (other.args, other.env) == (own.args, own.env | dict(remedy.env))

    def _measured(self, remedy: Remedy) -> Recorded | None:
        """A trial of the same thing that the run has already."""
        for trial in self._lab.run.measured:
            is_same = (
                trial.variant == remedy.variant if remedy.variant else self.is_variant(remedy, trial.variant)
            )
            if (
                is_same
                and trial.environment == self._baseline.trial.environment
                and trial.outcome != "interrupted"
                and _factor(trial) >= _factor(self._baseline.trial)
            ):
                return self._result(trial)
        return None

    def _remedy_plan(self, remedy: Remedy) -> Plan:
        window = self._baseline.window
        plugins: dict[str, Any] = {"allocator": {}} if remedy.allocator else {}
        if remedy.call and window:
            plugins["remedy"] = {"call": remedy.call, **window.plugin_options}
        for framework in frameworks.installed(self._baseline.trial.packages):
            if remedy.shrink and framework.buffers:
                plugins[framework.buffers.plugin] = {"shrink": remedy.shrink}
        env = dict(remedy.env)
        if "GLIBC_TUNABLES" in env and (earlier := self._baseline.trial.env.get("GLIBC_TUNABLES")):
            env["GLIBC_TUNABLES"] = f"{earlier}:{env['GLIBC_TUNABLES']}"
        plan = self._plan.under(Change(remedy.name, variant=remedy.variant, env=env))
        return replace(plan, agent={**plan.agent, "plugins": plugins})

    def _allocator(self, remedy: Remedy) -> Files:
        return tools.allocator(remedy.allocator, self._lab.engine.facts.platform) if remedy.allocator else {}

    def _run(
        self, plan: Plan, files: Callable[[], Files], share: float, preload: bool = False
    ) -> Recorded | None:
        name = plan.label if plan.variant == self._plan.variant else plan.variant.name
        needed = self._seconds_for(share)
        if budget.left() < needed:
            self.note_no_time(name)
            return None
        try:
            extra = files()
        except UNTESTABLE as error:
            self._explanation.skipped.append(f"`{name}`: {error.message}")
            return None
        # A remedy may be slower than the measured trial, which may itself have run to the timeout.
        timeout = min(max(plan.case.config.limits.timeout, 2 * needed), max(budget.left(), 1.0))
        case = budget.with_limits(plan.case, timeout=timeout)
        plan = replace(plan, case=case, extra_files=extra, preload=list(extra) if preload else [])
        return self._result(self._lab.trial_or_untested(plan))

    def _seconds_for(self, share: float) -> float:
        return _SECONDS_TO_PREPARE + share * self._baseline.seconds

    def has_time_for_a_remedy_and_a_look(self) -> bool:
        needed = self._seconds_for(_SHARE_OF_A_REMEDY) + self._seconds_for(_SHARE_OF_A_LOOK)
        return budget.left() >= needed

    def _result(self, trial: Trial) -> Recorded:
        return Recorded(trial, self._lab.stored.samples(trial), self._lab.stored.notes(trial))


def _edited(plan: Plan, edit: Edit) -> Plan:
    return replace(plan, case=replace(plan.case, files={**plan.case.files, edit.file: edit.after.encode()}))


def _factor(trial: Trial) -> int:
    return trial.lengthened.factor if trial.lengthened else 1


def _not_applied(remedy: Remedy, result: Recorded, calls: float) -> str | None:
    """Why the trial says nothing of the remedy, going by what was seen from inside."""
    if remedy.allocator:
        serving = next(read_notes(result.notes, "allocator", AllocatorNote), None)
        if serving is None or serving.name != remedy.allocator:
            return f"{remedy.allocator} did not take over from the process's own malloc."
    if remedy.call and not calls:
        return "The call could not be made."
    if remedy.shrink and not has_note(result.notes, "shrunk"):
        return "The buffer could not be changed."
    return None
