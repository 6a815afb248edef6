"""Settling a verdict by a longer trial.

An `inconclusive` verdict may only lack steps, and a `growing` one may be a cache that was still filling.
"""

from dataclasses import replace

from reprokit import progress
from reprokit.runs.model import Lengthening, Run, Trial
from reprokit.trials import budget
from reprokit.trials.budget import with_limits
from reprokit.trials.plan import Plan
from reprokit.trials.runner import Runner

_SECONDS_TO_START = 3


def lengthen(runner: Runner, plan: Plan, trial: Trial) -> Trial:
    """The trial that counts: a longer one where that was needed and held up, or else this one of the plan."""
    from reprokit.analysis.lengthening import plan_longer

    if trial.lengthened or trial.unreleased or trial.outcome == "untested":
        return trial
    timeout = plan.case.config.limits.timeout
    left = budget.left() - _SECONDS_TO_START
    how = plan_longer(trial, runner.stored.samples(trial), runner.stored.notes(trial), min(timeout, left))
    if how is None or left < 2 * (trial.seconds or 0):
        return trial
    how.timeout = min(how.timeout, left)
    why = "rule out a cache" if trial.verdict == "growing" else "settle the verdict"
    progress.say(f"Running it for longer, to {why}")
    plan = _on_its_route(_once_if_enough(plan, trial), trial, how.factor)
    longer = runner.trial_or_untested(replace(lengthened(plan, how), stop_when=None))
    return trial if longer.is_set_aside else longer


def shortest(run: Run, trial: Trial) -> Trial:
    """The trial to repeat in an experiment: the one as written, if the longer one only confirmed it."""
    before = run.numbered(trial.lengthened.of) if trial.lengthened else None
    is_confirmed = before and (before.verdict, before.shows_bug) == (trial.verdict, trial.shows_bug)
    return shortest(run, before) if before and is_confirmed else trial


def like(plan: Plan, trial: Trial) -> Plan:
    """The plan, made as long as a trial that it is to be compared with."""
    plan = _on_its_route(_once_if_enough(plan, trial), trial, 1)
    return lengthened(plan, trial.lengthened.model_copy(update={"of": None})) if trial.lengthened else plan


def _on_its_route(plan: Plan, trial: Trial, factor: int) -> Plan:
    for route in trial.routes:
        if route.counter == trial.step_counter:
            counts = {"requests": factor * route.requests, "errors": factor * route.errors}
            return replace(plan, route=route.model_copy(update=counts))
    return plan


def _once_if_enough(plan: Plan, trial: Trial) -> Plan:
    """A leak within one run of a test needs no repeats to be seen again."""
    is_within = plan.case.config.test and trial.verdict == "growing" and trial.step_kind not in (None, "test")
    return replace(plan, repeats_test=False) if is_within else plan


def lengthened(plan: Plan, how: Lengthening) -> Plan:
    timeout = plan.case.config.limits.timeout if how.loop and not how.of else how.timeout
    options = {"loop": how.loop, "factor": how.factor, "step": how.step, "pause": how.pause_seconds}
    return replace(
        plan,
        case=with_limits(plan.case, timeout=timeout),
        agent={**plan.agent, "lengthen": options},
        lengthening=how,
    )
