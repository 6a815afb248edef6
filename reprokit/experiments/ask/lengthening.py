"""Settling a verdict by a longer trial. Every command lengthens through `longer_trials`.

An `inconclusive` verdict may only lack steps, and a `growing` one may be a cache that was still filling.
"""

from collections.abc import Iterator
from dataclasses import replace

from reprokit import progress
from reprokit.bugs.growth import may_rest_on_the_peak, was_ended_growing
from reprokit.runs.model import Lengthening, Run, Trial
from reprokit.trials import budget
from reprokit.trials.budget import with_limits
from reprokit.trials.plan import Plan
from reprokit.trials.runner import Runner

_SECONDS_TO_START = 3
_LEAST_FACTOR = 2
_BRIEF_SECONDS = 60
"""A trial that grew for longer has gone about as far as the usual test for a cache goes."""


def lengthen(runner: Runner, plan: Plan, trial: Trial) -> Trial:
    """The trial that counts: a longer one where that was needed and held up, or else this one of the plan."""
    return [trial, *longer_trials(runner, plan, trial)][-1]


def longer_trials(runner: Runner, plan: Plan, trial: Trial) -> Iterator[Trial]:
    """Run those that the trial needs and the budget allows, and give each that held up.

    A plan that is lengthened already, by `like`, says how long the one longer trial is.
    """
    keeps_its_length = may_rest_on_the_peak(plan.case.config.signature) and not plan.may_lengthen
    was_tried = any(each.lengthened and each.lengthened.of == trial.number for each in runner.run.trials)
    if keeps_its_length or was_tried or is_longer(trial) or trial.unreleased or trial.outcome == "untested":
        return
    longer_plan = (
        _as_long_as_the_example(plan, trial) if plan.lengthening else _as_needed(runner, plan, trial)
    )
    if longer_plan and not (longer := runner.trial_or_untested(longer_plan)).is_set_aside:
        yield longer
        if not plan.lengthening:  # given more time, its loop may have ended while memory still grew
            yield from longer_trials(runner, plan, longer)


def is_longer(trial: Trial) -> bool:
    """One that was only given more time, and then ended by itself, ran as it is written."""
    how = trial.lengthened
    return bool(how and (how.loop or how.pause_seconds or trial.outcome != "completed"))


def seconds_to_rule_out_a_cache(trial: Trial) -> float:
    """The least budget for that, where we ended a brief trial as it grew. It is worth more than any later work."""
    seconds = trial.seconds or 0
    is_urgent = was_ended_growing(trial) and seconds <= _BRIEF_SECONDS
    return _LEAST_FACTOR * seconds + _SECONDS_TO_START + 1 if is_urgent else 0


def _as_long_as_the_example(plan: Plan, trial: Trial) -> Plan | None:
    if not plan.lengthening or trial.outcome not in ("completed", "timeout", "stopped"):
        return None
    progress.say("Running it for as long as the trial that it is compared with")
    return replace(plan, lengthening=plan.lengthening.model_copy(update={"of": trial.number}))


def _as_needed(runner: Runner, plan: Plan, trial: Trial) -> Plan | None:
    from reprokit.analysis.lengthening import plan_longer

    left = budget.left() - _SECONDS_TO_START
    timeout = min(plan.case.config.limits.timeout, left)
    how = plan_longer(trial, runner.stored.samples(trial), runner.stored.notes(trial), timeout)
    if how is None or left < _LEAST_FACTOR * (trial.seconds or 0):
        return None
    how.timeout = min(how.timeout, left)
    why = "rule out a cache" if trial.verdict == "growing" else "settle the verdict"
    progress.say(f"Running it for longer, to {why}")
    plan = _focused(plan, trial, how.factor)
    return replace(_lengthened(plan, how), stop_when=None)


def shortest(run: Run, trial: Trial) -> Trial:
    """The trial to repeat in an experiment: the one as written, if the longer one only confirmed it."""
    before = run.numbered(trial.lengthened.of) if trial.lengthened else None
    is_confirmed = before and (before.verdict, before.shows_bug) == (trial.verdict, trial.shows_bug)
    return shortest(run, before) if before and is_confirmed else trial


def like(plan: Plan, trial: Trial) -> Plan:
    """The plan, made as long as a trial that it is to be compared with."""
    plan = _focused(plan, trial, 1)
    return _lengthened(plan, trial.lengthened.model_copy(update={"of": None})) if trial.lengthened else plan


def _focused(plan: Plan, trial: Trial, factor: int) -> Plan:
    """On where the trial grew: a server's route, or a loop within a test, which then needs no repeats."""
    if plan.case.config.test and trial.verdict == "growing" and trial.step_kind not in (None, "test"):
        plan = replace(plan, repeats_test=False)
    for route in trial.routes:
        if route.counter == trial.step_counter:
            counts = {"requests": factor * route.requests, "errors": factor * route.errors}
            return replace(plan, route=route.model_copy(update=counts))
    return plan


def _lengthened(plan: Plan, how: Lengthening) -> Plan:
    timeout = plan.case.config.limits.timeout if how.loop and not how.of else how.timeout
    options = {"loop": how.loop, "factor": how.factor, "step": how.step, "pause": how.pause_seconds}
    return replace(
        plan,
        case=with_limits(plan.case, timeout=timeout),
        agent={**plan.agent, "lengthen": options},
        lengthening=how,
    )
