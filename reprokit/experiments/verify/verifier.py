"""Runs a bug until it has shown, and then the fix until chance is ruled out."""

from dataclasses import replace

from reprokit.bugs.base import Bug
from reprokit.bugs.kinds import bug_in, kind_of, looked_for, signature_of
from reprokit.bugs.tolerance import BISECT
from reprokit.cases.model import Case, Conditions
from reprokit.experiments.bisect.tally import Tally, confidence, is_mixed
from reprokit.experiments.timing import baseline_of, time_pairs
from reprokit.experiments.verify.answers import Answer, answer_of
from reprokit.experiments.verify.differences import describe_sides, is_same_code
from reprokit.experiments.verify.fixes import Fix, require_installable, with_fix
from reprokit.runs.findings.verification import Finding, Side, Verification
from reprokit.runs.model import Purpose, Trial
from reprokit.trials.lab import Lab
from reprokit.trials.lengthening import lengthen, like
from reprokit.trials.plan import Plan

_CONFIDENCE = 0.949
"""Two sightings in two trials and then three clean ones give 95%."""
_MOST_TRIALS_AFTER = 20
_TRIALS_FOR_A_RACE, _SECONDS_FOR_A_RACE = 10, 10
"""A fix may only make a crash or a hang rarer, so quick trials of those go on for longer."""


def verify(lab: Lab, fix: Fix, variant: str | None = None, stop_early: bool = False) -> None:
    """Sets `lab.run.verification`."""
    require_installable(lab, fix)
    _Verifier(lab, fix, variant or lab.case.config.variants[0].name, stop_early).run()


class _Verifier:
    def __init__(self, lab: Lab, fix: Fix, variant: str, stop_early: bool) -> None:
        self._lab, self._variant, self._stop_early = lab, lab.case.variant(variant), stop_early
        lab.prepare.require_room(lab.case.config.limits)
        self._fixed = with_fix(lab, fix, lab.prepare.environment(lab.case))
        self._found = lab.run.verification = Verification()
        describe_sides(self._found, lab, fix, self._fixed)

    def run(self) -> None:
        if bug := self._before():
            self._after(bug)

    def _before(self) -> Bug | None:
        lab, side = self._lab, self._found.before
        trials = [self._first_trial()]
        while True:
            side.trials, side.answers = [t.number for t in trials], [t.shows_bug for t in trials]
            shown = next((trial for trial in trials if trial.shows_bug), None)
            bug = bug_in(shown, signature_of(lab.case.config)) if shown else None
            tally = Tally(side.answers, bool(bug and bug.one_sighting_is_proof), is_mixed(side.answers))
            is_broken = not bug and trials[-1].shows_bug is None and trials[-1].outcome != "completed"
            if is_broken or baseline_of(lab.case) or not tally.wants_another:
                break
            trials.append(self._trial(lab.case, "measure", bug, may_stop=True))
        if not tally.answer:
            self._conclude("not-shown", trials[-1])
            return None
        return bug

    def _first_trial(self) -> Trial:
        """With no signature, an assertion or a test that fails is the case's own word for its bug."""
        lab = self._lab
        trial = self._trial(lab.case, "measure", None)
        error = trial.error if trial.outcome == "failed" else None
        if trial.shows_bug is not None or not error or signature_of(lab.case.config):
            return trial
        in_a_test = any(
            note["kind"] == "test-failed" and note.get("in_call") for note in lab.stored.notes(trial)
        )
        lacks_a_module = "ImportError" in (error.type, *error.bases)
        if error.type != "AssertionError" and (not in_a_test or lacks_a_module):
            return trial
        signature = Conditions(error=error.type)
        lab.look_for(signature)
        self._fixed = self._fixed.with_config(signature=signature)
        return trial

    def _after(self, bug: Bug) -> None:
        lab, found = self._lab, self._found
        seconds = 0.0
        while True:
            trial = self._trial(self._fixed, "verify", bug, may_stop=bool(found.after.trials))
            answer = self._answer(bug, trial)
            if answer.finding == "unclear" and trial.outcome == "stopped":
                trial = self._trial(self._fixed, "verify", bug)
                answer = self._answer(bug, trial)
            found.after.trials.append(trial.number)
            found.after.answers.append(answer.shows_bug)
            if answer.finding != "gone":
                return self._conclude(answer.finding, trial, answer.detail)
            if is_same_code(lab, self._fixed):
                return self._conclude("same-code", trial)
            if baseline_of(lab.case):  # the pairs of trials have an interval of their own
                return self._conclude("gone", trial)
            clean, seconds = len(found.after.trials), seconds + (trial.seconds or 0)
            chance = confidence(found.before.answers, clean)
            may_be_a_race = bug.kind in ("crash", "hang") and clean < _TRIALS_FOR_A_RACE
            if chance >= _CONFIDENCE and not (may_be_a_race and seconds < _SECONDS_FOR_A_RACE):
                found.confidence = round(chance, 3)
                return self._conclude("gone", lab.run.numbered(found.after.trials[0]) or trial)
            if clean >= _MOST_TRIALS_AFTER:
                return self._conclude("too-rare", trial)

    def _answer(self, bug: Bug, trial: Trial) -> Answer:
        if baseline_of(self._lab.case) and trial.timing:
            findings: dict[bool | None, Finding] = {True: "remains", False: "gone", None: "unclear"}
            return Answer(findings[trial.shows_bug])
        return answer_of(self._lab.stored, bug, trial)

    def _trial(self, case: Case, purpose: Purpose, bug: Bug | None, may_stop: bool = False) -> Trial:
        """One trial of the variant, with its control if the signature has one."""
        lab, signature = self._lab, signature_of(case.config)
        side: Side = self._found.before if purpose == "measure" else self._found.after
        label = ("before" if purpose == "measure" else "after") + (f": {side.name}" if side.name else "")
        plan = Plan(case, case.variant(self._variant.name), purpose, label)
        if baseline_of(case):
            return time_pairs(lab, plan)
        if bug and (may_stop or self._stop_early):
            plan = replace(plan, stop_when=bug.stop_when(BISECT))
        elif self._stop_early:
            plan = replace(plan, stop_when=kind_of(signature).stop_at_first_sight(signature))
        for earlier in filter(
            None, [bug.reference if bug else None, *map(lab.run.numbered, side.trials[:1])]
        ):
            plan = like(plan, earlier)
        if signature and signature.control and signature.control != self._variant.name:
            lab.trial_or_untested(replace(plan, variant=case.variant(signature.control)))
        trial = lab.trial_or_untested(plan)
        return lengthen(lab, plan, trial) if self._needs_longer(case, trial, bug) else trial

    def _needs_longer(self, case: Case, trial: Trial, bug: Bug | None) -> bool:
        """A verdict may only lack steps, and a fix may be a cache with a bound that was not reached."""
        if looked_for(case.config, trial) != "memory" or trial.outcome != "completed":
            return False
        if trial.purpose == "measure" or bug is None:
            return trial.shows_bug is None
        return self._answer(bug, trial).finding in ("unclear", "remains", "weaker")

    def _conclude(self, finding: Finding, trial: Trial, detail: str | None = None) -> None:
        found, shows_bug = self._found, Answer(finding).shows_bug
        found.finding, found.trial, found.detail = finding, trial.number, detail
        found.fixed = None if shows_bug is None else not shows_bug
        if finding != "not-shown":
            self._lab.run.reproduced = True  # a flaky bug may lack a majority
