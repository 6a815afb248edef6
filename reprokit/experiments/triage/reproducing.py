"""The first stage: the reporter's script, on the nearest to their versions that can be had."""

import contextlib
from collections.abc import Callable

from reprokit import progress
from reprokit.bugs.kinds import baseline_of, kind_named
from reprokit.deadline import OutOfTime
from reprokit.errors import GpuError
from reprokit.experiments.ask.asker import Asker, Need, Question
from reprokit.experiments.ask.lengthening import lengthen, seconds_to_rule_out_a_cache
from reprokit.experiments.triage.building import build
from reprokit.experiments.triage.mending import CaseRepairer
from reprokit.experiments.triage.other_environments import in_another_environment
from reprokit.experiments.triage.sessions import with_other_statements
from reprokit.experiments.triage.work import SHARE_OF_TIME, Work
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.budget import memory_ceiling, with_limits
from reprokit.trials.plan import Plan
from reprokit.units import GIB, format_size

_MEMORY_STEP = 4


def reproduce(work: Work, on_built: Callable[[], None]) -> Trial:
    """Leaves the runner's case as the case that ran, and only its trials as measured ones."""
    runner, request = work.runner, work.request
    _fit_to_this_machine(work)
    if not build(work):
        return runner.trial_or_untested(Plan(runner.case, runner.case.config.variants[0]))
    on_built()
    work.found.needs_gpu = request.report.symptom.on_gpu and request.lacks_gpu(runner.case)
    repairer = CaseRepairer(work)
    repairer.before_running()
    trial = _measured(work, None)
    while repairer.has_mended(trial):
        trial = _measured(work, trial.number)
    if trial.shows_bug:
        return trial
    if other := with_other_statements(work, repairer, trial) or in_another_environment(work, trial):
        runner.use(other)
        return _confirmed(work, _measured(work, trial.number))
    repairer.name_what_is_missing(trial)
    may_have_missed_it = trial.shows_bug is False and kind_named(runner.run.bug).may_be_a_race
    return _repeated(work, trial, "gone") if may_have_missed_it else trial


def _confirmed(work: Work, trial: Trial) -> Trial:
    """For a case that was chosen because it showed the bug. A trial without it then clears nothing."""
    if trial.shows_bug:
        return trial
    work.doubt("an earlier trial of this script showed the bug")
    return _repeated(work, trial, "sure") if kind_named(work.runner.run.bug).one_sighting_is_proof else trial


def _repeated(work: Work, quiet: Trial, need: Need) -> Trial:
    """A repeat that shows the bug, or else the quiet trial."""
    asker, question = Asker(work.runner), Question(work.plan(work.runner.case))
    asker.resume(question, [quiet])
    with contextlib.suppress(OutOfTime), budget.share(SHARE_OF_TIME):
        asker.ask(question, need)
    return next((trial for trial in question.trials if trial.shows_bug), quiet)


def _measured(work: Work, replaces: int | None) -> Trial:
    """A trial of the runner's case, with more memory or more steps where it needs them."""
    runner, found, plan = work.runner, work.found, work.plan(work.runner.case, replaces)
    if baseline_of(plan.case):
        return _timed(work, plan)
    limit, needs = plan.case.config.limits.memory, plan.case.config.reporter.needs_memory or 0
    has_more = not work.request.overrides.memory and max(limit, needs) < _ceiling(work)
    trial = runner.trial(
        plan, filed_as={"oom": ("triage", f"with {format_size(limit)}")} if has_more else None
    )
    found.trial = trial.number
    if trial.outcome == "timeout":  # so that later trials, and a replay, end as this one did
        runner.use(plan.case)
    if trial.outcome == "oom" and has_more:
        more = min(_MEMORY_STEP * limit, _ceiling(work))
        progress.say(f"It died at our limit, which proves nothing. Trying with {format_size(more)}")
        runner.use(with_limits(runner.case, memory=more))
        return _measured(work, replaces)
    if trial.outcome == "oom":
        found.notes.append(_why_no_more(work, trial))
    elif kind_named(work.request.report.bug).builds_up:
        with budget.share(SHARE_OF_TIME, seconds_to_rule_out_a_cache(trial)):
            trial = lengthen(runner, plan, trial)
        found.trial = trial.number
    return trial


def _timed(work: Work, plan: Plan) -> Trial:
    """The budget may end in any pair, and the first trial is the one that counts even then."""
    trials, before = work.runner.run.trials, len(work.runner.run.trials)
    try:
        with budget.share(1 / 2):
            return Asker(work.runner).once(plan)
    finally:
        work.found.trial = next((each.number for each in trials if each.number > before), work.found.trial)


def _ceiling(work: Work) -> int:
    return memory_ceiling(work.request.max_memory, work.runner.engine.facts.memory_bytes)


def _fit_to_this_machine(work: Work) -> None:
    """Give the case the memory that its reporter says it needs, and their GPU, as far as those can be had."""
    runner, config, ceiling = work.runner, work.runner.case.config, _ceiling(work)
    if work.request.overrides.memory:
        runner.prepare.require_room(config.limits)
    else:
        needs = config.reporter.needs_memory or 0
        wanted = max(config.limits.memory, -(-2 * needs // GIB) * GIB if needs < ceiling else 0)
        runner.use(with_limits(runner.case, memory=min(wanted, ceiling)))
    if work.request.lacks_gpu(runner.case) and runner.case.runtime == "python":
        with contextlib.suppress(GpuError):
            runner.engine.require_gpu()
            runner.use(runner.case.with_environment(gpu=True))


def _why_no_more(work: Work, trial: Trial) -> str:
    limit, is_fixed = format_size(trial.limit_bytes), work.request.overrides.memory
    why = "`--memory` set it" if is_fixed else f"{format_size(_ceiling(work))} is the most allowed here"
    if not trial.shows_bug:
        return f"It was not tried with more than {limit}, since {why}."
    return (
        f"The script was still growing at our limit of {limit}, and a buffer that is larger than that would look "
        f"the same. It was not tried with more, since {why}."
    )
