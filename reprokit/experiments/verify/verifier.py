"""Runs a bug until it has shown, and then the fix until chance is ruled out."""

from dataclasses import replace

from reprokit.bugs.base import Bug
from reprokit.bugs.fixes import Effect
from reprokit.bugs.kinds import baseline_of, signature_of
from reprokit.cases.model import Conditions
from reprokit.experiments.ask.asker import Asker, Length, Question
from reprokit.experiments.verify import drivers, reaching
from reprokit.experiments.verify.differences import describe_sides, is_same_code
from reprokit.experiments.verify.fixes import Fix, require_installable, with_fix
from reprokit.runs.findings.verification import Side, Verification
from reprokit.runs.model import Trial
from reprokit.text import listed
from reprokit.trials.plan import Change, Plan
from reprokit.trials.runner import Runner


def verify(runner: Runner, fix: Fix, variant: str | None = None, stop_early: bool = False) -> None:
    """Sets `runner.run.verification`."""
    require_installable(runner, fix)
    _Verifier(runner, fix, variant or runner.case.config.variants[0].name, stop_early).run()


def _label(when: str, side: Side) -> str:
    return f"{when}: {side.name}" if side.name else when


class _Verifier:
    def __init__(self, runner: Runner, fix: Fix, variant: str, stop_early: bool) -> None:
        self._runner, self._asker = runner, Asker(runner)
        self._plan = Plan(runner.case, runner.case.variant(variant))
        self._first = Length.SETTLED if stop_early and not baseline_of(runner.case) else Length.FULL
        runner.prepare.require_room(runner.case.config.limits)
        self._fixed = with_fix(runner, fix, runner.prepare.environment(runner.case))
        self._found = runner.run.verification = Verification()
        self._findings: dict[int, Effect] = {}
        describe_sides(self._found, runner, fix, self._fixed)

    def run(self) -> None:
        found = self._found
        before = Question(replace(self._plan, label=_label("before", found.before)), least=self._first)
        before.judge = lambda bug, trial: trial.shows_bug
        fix = Change(_label("after", found.after), lambda _: self._fixed)
        after = Question(replace(self._plan.under(fix), purpose="verify"), judge=self._judge)
        try:
            is_shown = self._shows_before(before, after)
        finally:
            self._record(found.before, before)
        try:
            self._conclude(
                *self._try_the_fix(after) if is_shown else (before.trials[-1], Effect("not-shown"))
            )
        finally:
            self._record(found.after, after)

    def _record(self, side: Side, question: Question) -> None:
        counted = self._asker.counted(question)
        side.trials, side.answers = [trial.number for trial, _ in counted], [seen for _, seen in counted]

    def _shows_before(self, before: Question, after: Question) -> bool:
        asker = self._asker
        asker.ask(before, "first")
        if signature := self._own_word_for_the_bug(before.trials[0]):
            self._runner.look_for(signature)
            for each in (before, after):
                each.plan = replace(each.plan, case=each.plan.case.with_config(signature=signature))
        asker.take_as_reference(before.trials)
        before.least = Length.SETTLED if asker.bug else self._first
        if asker.bug:  # on both sides, in case that changes the timing of a race
            before.plan = reaching.watching(before.plan, asker.bug)
        answer = asker.ask(before)
        asker.take_as_reference(before.trials)
        return bool(answer.shows_bug and asker.bug)

    def _own_word_for_the_bug(self, trial: Trial) -> Conditions | None:
        """With no signature, that is an assertion or a test that fails."""
        runner = self._runner
        error = trial.error if trial.outcome == "failed" else None
        if trial.shows_bug is not None or not error or signature_of(runner.case.config):
            return None
        in_a_test = any(
            note["kind"] == "test-failed" and note.get("in_call") for note in runner.stored.notes(trial)
        )
        lacks_a_module = "ImportError" in (error.type, *error.bases)
        if error.type != "AssertionError" and (not in_a_test or lacks_a_module):
            return None
        return Conditions(error=error.type)

    def _try_the_fix(self, after: Question) -> tuple[Trial, Effect]:
        """The finding, and the trial that it is about."""
        bug = self._asker.bug
        assert bug
        is_held_back = self._hold_back_drivers(after, bug)
        after.plan = reaching.watching(after.plan, bug)
        answer = self._asker.ask(after, "gone", self._first)
        counted = [trial for trial, _ in self._asker.counted(after)]
        for trial in reversed(after.trials):
            found = self._findings[trial.number]
            if is_held_back and found.shows_bug and trial in counted:
                return trial, Effect("changes-the-script")
            # Lengthening a loop that the fix has cut does not give the script its work back.
            if found.finding == "less-work" or (found.finding != "gone" and trial in counted):
                return trial, found
        if is_same_code(self._runner, after.plan.case):
            return counted[0], Effect("same-code")
        if answer.is_sure and not baseline_of(self._runner.case):  # pairs have an interval of their own
            self._found.confidence = round(answer.confidence, 3)
        return counted[0], self._findings[counted[0].number] if answer.is_sure else Effect("too-rare")

    def _hold_back_drivers(self, after: Question, bug: Bug) -> bool:
        """Give the fix the case's own script and tests, unless its own cure a leak and do the same work."""
        case, fixed = self._runner.case, after.plan.case
        if not (names := listed([f"`{name}`" for name in drivers.changed_drivers(case, fixed)])):
            return False
        if bug.is_about_resources and drivers.does_the_same_work(case, fixed):
            self._runner.warn(
                f"The fix changes {names} and keeps every call there, so each side ran its own."
            )
            return False
        self._runner.warn(f"Both sides ran {names} as before the fix, so its changes there were not tried.")
        after.plan = replace(after.plan, case=drivers.with_drivers_of(case, fixed))
        return True

    def _judge(self, bug: Bug, trial: Trial) -> bool | None:
        if trial.timing or trial.number not in self._findings:  # each later pair narrows a time's interval
            runner = self._runner
            effect = bug.after_fix(runner.stored, trial)
            if effect.finding == "gone" and (
                why := reaching.why_not_past(runner.stored, runner.case, bug, trial)
            ):
                effect = Effect("less-work", why)
            self._findings[trial.number] = effect
        return self._findings[trial.number].shows_bug

    def _conclude(self, trial: Trial, answer: Effect) -> None:
        found = self._found
        found.finding, found.trial, found.detail = answer.finding, trial.number, answer.detail
        found.fixed = None if answer.shows_bug is None else not answer.shows_bug
        if answer.finding != "not-shown":
            self._runner.run.reproduced = True  # a lengthened trial hides the sighting that it stands for
