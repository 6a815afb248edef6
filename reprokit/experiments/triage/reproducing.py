"""The first stage: the reporter's script, on the nearest to their versions that can be had."""

import contextlib
import functools
from collections.abc import Callable

from reprokit import progress
from reprokit.bugs.base import StopWhen
from reprokit.bugs.kinds import baseline_of, kind_named, kind_of
from reprokit.cases.case import Case
from reprokit.cases.model import Conditions
from reprokit.deadline import OutOfTime
from reprokit.errors import GpuError
from reprokit.experiments.ask.asker import Asker, Question
from reprokit.experiments.ask.measuring import measure_once
from reprokit.experiments.triage.building import build
from reprokit.experiments.triage.mending import Mender
from reprokit.experiments.triage.other_environments import OtherEnvironments
from reprokit.experiments.triage.request import Request
from reprokit.experiments.triage.sessions import Sessions
from reprokit.runs.findings.triage import Triage
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.budget import FAIR_SECONDS, memory_ceiling, with_limits, within
from reprokit.trials.lab import Lab
from reprokit.trials.lengthening import lengthen
from reprokit.trials.plan import Plan
from reprokit.units import GIB, format_size

_SHARE_OF_TIME, _MOST_SHARE = 1 / 4, 0.8
_LEAST_SECONDS = 20
"""This trial gives the figure that gets quoted, so it runs longer than those of the later stages."""
_MEMORY_STEP = 4


def reproduce(lab: Lab, request: Request, found: Triage, on_built: Callable[[], None]) -> Trial:
    """Leaves `lab.case` as the case that ran, and only its trials as measured ones."""
    lab.use(_with_gpu_if_there_is_one(lab, request, _with_room(lab, request)))
    if not build(lab, request, found):
        trial = lab.trial_or_untested(Plan(lab.case, lab.case.config.variants[0]))
        found.trial = trial.number
        return trial
    on_built()
    found.needs_gpu = request.report.symptom.on_gpu and request.lacks_gpu(lab.case)
    mender = Mender(lab, request, found)
    lab.use(mender.before_running(lab.case))
    trial = _measured(lab, request, found, None)
    while mended := mender.after(trial, lab.case):
        lab.use(mended)
        trial = _measured(lab, request, found, trial.number)
    plan_for = functools.partial(_plan, request=request)
    other = Sessions(lab, request, found, mender, plan_for).with_the_bug(trial)
    if other := other or OtherEnvironments(lab, request, found, plan_for).with_the_bug(trial):
        lab.use(other)
        return _measured(lab, request, found, trial.number)
    mender.name_what_is_missing(trial)
    if trial.shows_bug is False and kind_named(lab.run.bug).may_be_a_race:
        trial = _in_case_of_a_race(lab, request, trial)
        found.trial = trial.number
    return trial


def _in_case_of_a_race(lab: Lab, request: Request, quiet: Trial) -> Trial:
    """A repeat that shows the bug, or else the quiet trial."""
    asker, question = Asker(lab), Question(_plan(lab.case, request))
    asker.resume(question, [quiet])
    with contextlib.suppress(OutOfTime), budget.share(_SHARE_OF_TIME):
        asker.ask(question, "gone")
    return next((trial for trial in question.trials if trial.shows_bug), quiet)


def _plan(case: Case, request: Request, replaces: int | None = None) -> Plan:
    share, left = 0.9 if request.overrides.timeout else _SHARE_OF_TIME, budget.left()
    case = within(case, max(share * left, min(FAIR_SECONDS, _MOST_SHARE * left)))
    return Plan(case, case.config.variants[0], stop_when=_stop_when(case.config.signature), replaces=replaces)


def _measured(lab: Lab, request: Request, found: Triage, replaces: int | None) -> Trial:
    """A trial of the lab's case, with more memory or more steps where it needs them."""
    while True:
        plan = _plan(lab.case, request, replaces)
        case = plan.case
        if baseline_of(case):
            return _timed(lab, found, plan)
        more, label = _more_memory(lab, request), f"with {format_size(case.config.limits.memory)}"
        trial = lab.trial(plan, filed_as={"oom": ("triage", label)} if more else None)
        found.trial = trial.number
        if trial.outcome == "timeout":  # so that later trials, and a replay, end as this one did
            lab.use(case)
        if trial.outcome != "oom":
            if kind_named(request.report.bug).has_curves:
                with budget.share(_SHARE_OF_TIME):
                    trial = lengthen(lab, plan, trial)
                found.trial = trial.number
            return trial
        if not more:
            found.notes.append(_why_no_more(lab, request, trial))
            return trial
        progress.say(f"It died at our limit, which proves nothing. Trying with {format_size(more)}")
        lab.use(with_limits(lab.case, memory=more))


def _timed(lab: Lab, found: Triage, plan: Plan) -> Trial:
    """The budget may end in any pair, so the trial's number is known before the first."""
    before = len(lab.run.trials)
    try:
        with budget.share(1 / 2):
            return measure_once(lab, plan)
    finally:
        found.trial = next((trial.number for trial in lab.run.trials if trial.number > before), found.trial)


def _stop_when(signature: Conditions | None) -> StopWhen | None:
    is_seen = kind_of(signature).stop_at_first_sight(signature)
    if is_seen is None:
        return None
    return lambda samples, notes: bool(samples["t"][-1] >= _LEAST_SECONDS) and is_seen(samples, notes)


def _ceiling(lab: Lab, request: Request) -> int:
    return memory_ceiling(request.max_memory, lab.engine.facts.memory_bytes)


def _with_room(lab: Lab, request: Request) -> Case:
    """The case with room for what its reporter says it needs, where the ceiling has that."""
    config, ceiling = lab.case.config, _ceiling(lab, request)
    if request.overrides.memory:
        lab.prepare.require_room(config.limits)
        return lab.case
    needs = config.reporter.needs_memory or 0
    wanted = max(config.limits.memory, -(-2 * needs // GIB) * GIB if needs < ceiling else 0)
    return with_limits(lab.case, memory=min(wanted, ceiling))


def _more_memory(lab: Lab, request: Request) -> int | None:
    """The limit for another try, should the case run out of its own. None if there is no more to be had."""
    config, ceiling = lab.case.config, _ceiling(lab, request)
    if request.overrides.memory or max(config.limits.memory, config.reporter.needs_memory or 0) >= ceiling:
        return None
    return min(_MEMORY_STEP * config.limits.memory, ceiling)


def _why_no_more(lab: Lab, request: Request, trial: Trial) -> str:
    why = (
        "`--memory` set it"
        if request.overrides.memory
        else f"{format_size(_ceiling(lab, request))} is the most allowed here"
    )
    return (
        f"The script was still growing at our limit of {format_size(trial.limit_bytes)}, and a buffer that is "
        f"larger than that would look the same. It was not tried with more, since {why}."
        if trial.shows_bug
        else f"It was not tried with more than {format_size(trial.limit_bytes)}, since {why}."
    )


def _with_gpu_if_there_is_one(lab: Lab, request: Request, case: Case) -> Case:
    if not request.lacks_gpu(case) or case.runtime != "python":
        return case
    try:
        lab.engine.require_gpu()
    except GpuError:
        return case
    return case.with_environment(gpu=True)
