"""What makes an error, crash, hang, wrong output or slowdown go away: each usual switch by itself."""

from dataclasses import replace

from reprokit import frameworks
from reprokit.bugs.kinds import bug_in, kind_named, signature_of
from reprokit.bugs.tolerance import BISECT
from reprokit.cases.case import Case
from reprokit.cases.signals import signal_name
from reprokit.deadline import OutOfTime
from reprokit.experiments.ask.asker import Asker, Question
from reprokit.experiments.ask.reference import Reference
from reprokit.experiments.explain import remedies
from reprokit.experiments.explain.trials import plan_of
from reprokit.frameworks.switches import Switch, setting
from reprokit.runs.findings.explanation import Explanation, Workaround
from reprokit.runs.model import Trial
from reprokit.text import counted, listed
from reprokit.trials import budget
from reprokit.trials.budget import with_limits
from reprokit.trials.lab import Lab
from reprokit.trials.plan import Change, Plan

_SECONDS_TO_PREPARE = 2.0
# Eager mode is often several times slower.
_TIMES_AS_LONG, _LEAST_TIMEOUT = 10, 30.0


def usual_switches(case: Case, trial: Trial) -> list[Switch]:
    """The case's own fixes, then the switches of its libraries that would change something."""
    installed = frameworks.installed(trial.packages)
    found = [switch for each in installed for switch in each.switches(case.source, trial.packages)]
    if "numba" in trial.packages:
        found.append(setting("no-numba", "Numba off", NUMBA_DISABLE_JIT="1"))
    threads = [name for each in installed for name in each.thread_variables]
    if threads or "numpy" in trial.packages:
        found.append(setting("one-thread", "one thread", **dict.fromkeys([*threads, "OMP_NUM_THREADS"], "1")))
    fixes = [
        Switch(each.name, f"the variant `{each.name}`", remedies.of_variant(each).how, variant=each.name)
        for each in case.config.variants
        if each.role == "fix" and each.name != trial.variant
    ]
    return fixes + [
        switch
        for switch in found
        if switch.env.items() - trial.env.items() or (switch.edit and switch.edit(case.source) != case.source)
    ]


class SwitchTrials:
    def __init__(self, lab: Lab, trial: Trial, explanation: Explanation) -> None:
        self._lab, self._trial, self._found = lab, trial, explanation
        signature = signature_of(lab.case.config) or kind_named(explanation.bug).signature_from(trial)
        plan = plan_of(lab, trial)
        self._plan = replace(plan, case=plan.case.with_config(signature=signature), purpose="explain")
        self._bug, self._asker = bug_in(trial, signature), Asker(lab)
        self._asker.reference = Reference(self._plan.case, self._bug)
        self._asker.resume(self._question(replace(self._plan, label="no switch")), [trial])

    def conclude(self) -> None:
        found, trial = self._found, self._trial
        if trial.shows_bug is False:
            found.cause, found.reason = "none", "The bug did not show, so no switch was tried."
        elif not trial.shows_bug and signature_of(self._lab.case.config):
            found.reason = "It is not known whether the bug showed, so no switch was tried."
        else:
            switches = usual_switches(self._lab.case, trial)
            tried = [(switch, result) for switch in switches if (result := self._try(switch))]
            found.recommended = next((each.name for each in found.workarounds if each.works), None)
            found.reason = _reason(tried) if switches else "reprokit knows no switch for its libraries."

    def _try(self, switch: Switch) -> Workaround | None:
        def edit(case: Case) -> Case:
            return case.with_source(switch.edit(case.source)) if switch.edit else case

        change, asker = Change(switch.name, edit, switch.variant, switch.env), self._asker
        question = self._question(self._plan.under(change))
        try:
            budget.require(_SECONDS_TO_PREPARE + (self._trial.seconds or 0))
            asker.ask(question, "gone")
        except OutOfTime:
            self._found.out_of_time = True
        if not question.trials:
            self._found.skipped.append(f"`{switch.name}`: there was no time left for it.")
            return None
        answer, trial = asker.answer(question), question.trials[-1]
        seen, note = self._judge(trial)
        result = Workaround(name=switch.name, how=switch.how, trial=trial.number, note=note)
        if answer.shows_bug or (answer.is_sure and seen is False):
            result.works = not answer.shows_bug
        elif seen is not None:
            clean = f"{answer.seen.count(False)} of {counted(len(answer.seen), 'trial')}"
            result.note = f"The bug stayed away in {clean}, which does not rule out luck."
        self._found.workarounds.append(result)
        self._lab.stored.save()
        return result

    def _judge(self, trial: Trial) -> tuple[bool | None, str | None]:
        """Whether it shows the bug, and a note. A switch that trades it for another ending gives no answer."""
        same, difference = self._bug.compare(trial, BISECT)
        if trial.timing and trial.timing.ratio:
            return same, f"It takes {trial.timing.ratio:.2f} times as long."
        if same or trial is self._trial:
            return True, None
        if instead := _other_ending(trial):
            return None, instead
        if same is False:
            return False, None
        return None, "It prints something else." if trial.printed else f"{(difference or '').capitalize()}."

    def _question(self, plan: Plan) -> Question:
        enough = max(_TIMES_AS_LONG * (self._trial.seconds or 0), _LEAST_TIMEOUT)
        case = with_limits(plan.case, timeout=min(plan.case.config.limits.timeout, enough))
        return Question(replace(plan, case=case), judge=lambda bug, trial: self._judge(trial)[0])


def _other_ending(trial: Trial) -> str | None:
    if trial.crash:
        return f"It crashes in another way, with {signal_name(trial.crash.signal)}."
    if trial.error:
        return f"It raises `{trial.error.type}` instead."
    return None if trial.outcome == "completed" else trial.reason


def _reason(tried: list[tuple[Switch, Workaround]]) -> str:
    gone, stays, unclear = (
        [switch for switch, result in tried if result.works is answer] for answer in (True, False, None)
    )
    sentences = [f"It goes away with {switch.title}: {switch.how}." for switch in gone[:1]]
    for opening, switches, word in (
        ("It also goes away", gone[1:], "or"),
        ("It stays", stays, "and"),
        ("The result was unclear", unclear, "and"),
    ):
        if switches:
            sentences.append(f"{opening} {listed([f'with {each.title}' for each in switches], word)}.")
    return " ".join(sentences) or "There was no time left to try a switch."
