"""Trials that are compared with one measured trial, and so add up to no answer of their own."""

from dataclasses import replace

from reprokit.bugs.base import StopWhen
from reprokit.bugs.explaining import Recorded
from reprokit.experiments.ask.moved_loops import followed, moved_key
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples
from reprokit.trials import budget
from reprokit.trials.lengthening import lengthen, like
from reprokit.trials.plan import Plan
from reprokit.trials.runner import Runner


def longer(runner: Runner, plan: Plan, trial: Trial) -> Trial:
    """The trial's test for a cache, unless it has had one or was stopped on purpose."""
    signature = plan.case.config.signature
    # More steps would change a peak, or a comparison with a control, and with it the answer.
    is_about_a_peak = signature and (signature.min_peak or signature.control)
    was_tried = any(each.lengthened and each.lengthened.of == trial.number for each in runner.run.trials)
    return (
        trial if is_about_a_peak or was_tried or trial.outcome == "stopped" else lengthen(runner, plan, trial)
    )


def repeat(runner: Runner, plan: Plan, trial: Trial, stop_when: StopWhen | None, seconds: float) -> Recorded:
    """A trial of the plan, as long as this one of the runner's case. Its steps keep their key if their line moved."""
    counter = trial.step_counter
    moved = moved_key(counter, runner.case, plan.case)

    def comparable(samples: Samples) -> Samples:
        if not counter or not moved or moved == counter or not len(samples):
            return samples
        return Samples.of({name: samples[name] for name in samples.names} | {counter: samples[moved]})

    plan = like(plan, followed(trial, runner.case, plan.case))
    # A changed case may be slower than the measured trial, which may itself have run to the timeout.
    timeout = min(max(plan.case.config.limits.timeout, 2 * seconds), max(budget.left(), 1.0))
    plan = replace(plan, case=budget.with_limits(plan.case, timeout=timeout))
    if stop_when:
        plan = replace(plan, stop_when=lambda samples, notes: stop_when(comparable(samples), notes))
    new = runner.trial_or_untested(plan)
    return Recorded(new, comparable(runner.stored.samples(new)), runner.stored.notes(new))
