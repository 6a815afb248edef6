"""What makes an error, crash, hang, wrong output or slowdown go away: each usual switch by itself."""

from dataclasses import replace

from reprokit.bugs import switches
from reprokit.bugs.explaining import no_time_for
from reprokit.bugs.kinds import bug_in, kind_named, signature_of
from reprokit.deadline import OutOfTime
from reprokit.experiments.ask.asker import Asker, Question
from reprokit.experiments.ask.reference import Reference
from reprokit.experiments.explain.trials import plan_of, under
from reprokit.frameworks import Remedy
from reprokit.runs.findings.explanation import Explanation
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.runner import Runner

_SECONDS_TO_PREPARE = 2.0
# Eager mode is often several times slower.
_TIMES_AS_LONG, _LEAST_TIMEOUT = 10, 30.0


def try_switches(runner: Runner, trial: Trial, found: Explanation) -> None:
    found.trial, stated, seconds = trial.number, signature_of(runner.case.config), trial.seconds or 0
    if trial.shows_bug is False:
        found.cause, found.reason = "none", switches.NOT_SHOWN
        return
    if stated and not trial.shows_bug:
        found.reason = switches.NOT_KNOWN
        return
    signature, plan = stated or kind_named(found.bug).signature_from(trial), plan_of(runner, trial)
    timeout = min(plan.case.config.limits.timeout, max(_TIMES_AS_LONG * seconds, _LEAST_TIMEOUT))
    plan = replace(plan, case=budget.with_limits(plan.case.with_config(signature=signature), timeout=timeout))
    bug, asker = bug_in(trial, signature), Asker(runner)

    def question_of(switch: Remedy) -> Question:
        return Question(under(plan, switch), judge=lambda _, each: switches.judge(bug, each)[0])

    asker.reference = Reference(plan.case, bug)
    asker.resume(question_of(Remedy("no switch")), [trial])
    for switch in (usual := switches.usual_switches(runner.case, trial)):
        question = question_of(switch)
        try:
            budget.require(_SECONDS_TO_PREPARE + seconds)
            asker.ask(question, "gone")
        except OutOfTime:
            found.out_of_time = True
        if question.trials:
            found.workarounds.append(
                switches.result_of(switch, bug, asker.answer(question), question.trials[-1])
            )
        else:
            no_time_for(found, switch.name)
        runner.stored.save()
    found.recommended = next((each.name for each in found.workarounds if each.works), None)
    found.reason = switches.reason(usual, found.workarounds)
