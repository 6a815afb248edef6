"""`Bug`: how a kind is measured, judged and described. A kind subclasses it, and is listed in `kinds.py`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

from reprokit.bugs import stacks, wording
from reprokit.bugs.conditions import ENDED_BY_US, NOT_RUN, Check, all_hold, check_conditions
from reprokit.bugs.evidence import Evidence, beside, cut, of_failure
from reprokit.bugs.explaining import Explainer, Trials
from reprokit.bugs.explaining import StopWhen as StopWhen
from reprokit.bugs.fixes import Effect, breaks, new_printed_error
from reprokit.bugs.groups import Details, Group, Groups, Summary
from reprokit.bugs.tolerance import VERIFY, Tolerance
from reprokit.cases.model import Conditions
from reprokit.runs.evidence import BugKind, Frame, Raised
from reprokit.runs.findings.unknown import WhyUnknown
from reprokit.runs.findings.verification import Finding
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.runs.transcript import Sighting, Transcript
from reprokit.text import printable

CallsAt = Callable[[Frame | None], list[str]]
"""The library's functions that the script calls on a frame's line."""


class Match(NamedTuple):
    same: bool | None
    """None where it cannot be told."""
    difference: str | None = None
    """If it is not the same: what differs, or why that cannot be told, as a clause."""


class Written(NamedTuple):
    """What a trial left besides its samples. Of a long stream, the middle is left out."""

    stdout: str
    stderr: str
    notes: Sequence[dict[str, Any]]


class Watched(IntEnum):
    """How much a transcript has. Each includes the ones before."""

    NOTHING = 0
    LINES = 1
    """What is reached, and what raises."""
    OUTPUT = 2
    VALUES = 3


def all_of(*matches: Match) -> Match:
    """The first that differs, or else the first that cannot tell."""
    return next((each for same in (False, None) for each in matches if each.same is same), Match(True))


@dataclass(frozen=True)
class Bug:
    """What one trial showed. The class methods serve where there is no such trial.

    This class itself describes a run that looks for nothing.
    """

    signature: Conditions | None
    reference: Trial

    kind: ClassVar[BugKind]
    one_sighting_is_proof: ClassVar[bool] = False
    """No fault of measurement can look like it."""
    watches_for_hang: ClassVar[bool] = False
    """Its trials have their stacks looked at as they run, and end at a sure deadlock."""
    builds_up: ClassVar[bool] = False
    """It is a trend, with a verdict. A short trial may not tell, and a longer one may settle it."""
    is_about_resources: ClassVar[bool] = False
    """The script does its work but takes too much, so no line fails, and an error is beside the point."""
    may_be_a_race: ClassVar[bool] = False
    """It may come and go with the timing of threads, and is known by where their stacks are."""
    names_a_line: ClassVar[bool] = False
    """`behaviour` gives a line of the script."""
    may_be_the_script: ClassVar[bool] = False
    """A faultless library can show it too."""
    watched: ClassVar[Watched] = Watched.NOTHING
    """What its trials note, where the case is held to a transcript."""
    completes: ClassVar[str] = "the script completes"
    """The clause for a trial that ends well."""
    question_on_failure: ClassVar[str] = "The script fails here before it can show the bug."
    """How to start asking the reporter about a script that fails in another way."""
    explainer: ClassVar[Callable[[Trials], Explainer] | None] = None
    """Its own way to find a cause. With none, `explain` tries switches."""

    @classmethod
    def claims(cls, signature: Conditions | None, trial: Trial | None) -> bool:
        """Whether the signature, or else the trial that shows the bug, is of this kind."""
        return False

    @classmethod
    def checks(cls, trial: Trial, wanted: Conditions, trials: Sequence[Trial]) -> Iterator[Check]:
        """A signature or an expectation, tried on a trial. A kind adds the conditions that only it knows."""
        return check_conditions(trial, wanted, trials)

    @classmethod
    def observe(cls, trial: Trial, signature: Conditions | None, written: Written) -> None:
        """Fills in this kind's evidence, before the finished trial is judged and stored.

        Its `error`, `crash`, `hang` and `stack` are already there, whatever the kind.
        """
        return

    @classmethod
    def sight(cls, trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
        """What the transcript shows of a signature. It takes the place of the kind's own `checks`."""
        return Sighting(shows=all_hold(check.holds for check in cls.checks(trial, signature, [])))

    @classmethod
    def conclude(cls, run: Run, signature: Conditions | None) -> None:
        """Computes what takes several trials to know, before they are judged."""
        return

    @classmethod
    def stop_at_first_sight(cls, signature: Conditions | None) -> StopWhen | None:
        """When a trial that has nothing to be compared with may be stopped. None lets it run to its end."""
        return None

    @classmethod
    def plugins(cls, signature: Conditions | None, others: Collection[str]) -> dict[str, object]:
        """The agent's plugins that measure it, beside the others that the trial has."""
        return {}

    @classmethod
    def signature_from(cls, trial: Trial) -> Conditions | None:
        """For a case with no signature: one that says what this trial did, if later trials need it."""
        return None

    @classmethod
    def why_no_proof(cls, trial: Trial, is_imported: bool) -> str | None:
        """For a trial that meets the signature: why that may be our doing, as a sentence."""
        return None

    @classmethod
    def behaviour(cls, run: Run, trial: Trial) -> str:
        """What a trial did, as a clause."""
        if stack := stacks.evidence_of(trial):
            return stack.sentence
        if error := trial.error:
            # The reply shows the message of a measured trial anyway.
            text = error.type if trial.purpose == "measure" else wording.error_text(error).splitlines()[0]
            return f"the script raises {wording.in_brief(text, 80)}{wording.raised_at(error)}"
        if trial.outcome != "completed":
            return wording.ending(trial)
        if trial.sighting and (caught := trial.sighting.error):
            return f"the script completes after `{caught.type}`{wording.raised_at(caught)}"
        if wording.why_unseen(trial):
            return Bug.completes
        has_other_error = trial.printed and trial.printed.has_other_error
        return "the script prints another error" if has_other_error else cls.completes

    @classmethod
    def briefly(cls, run: Run, trial: Trial) -> str:
        """`behaviour`, for a cell of a table."""
        return wording.failure(trial) if trial.outcome == "untested" else cls.behaviour(run, trial)

    @classmethod
    def summary(cls, results: Groups, group: Group) -> Summary:
        trial = group.typical
        remark = cls.remark(results, trial) if trial.outcome != "untested" else ""
        return Summary(cls.behaviour(results.run, trial), remarks=[remark])

    @classmethod
    def remark(cls, results: Groups, trial: Trial) -> str:
        """What the answer rests on, and its limits."""
        signature, printed = results.config.signature, trial.printed
        if signature is None:
            is_unclear = results.config.reporter.imported and results.run.bug is None
            return "The report names no error, crash or output to look for." if is_unclear else ""
        if trial.shows_bug:
            return ""
        if why := wording.why_unseen(trial):
            return why
        is_other = (
            trial.error or trial.crash or (printed and (printed.has_other_error or printed.is_reported))
        )
        is_quiet = (
            trial.sighting.shows is False if trial.sighting else trial.outcome == "completed" and not is_other
        )
        is_only_doubted = trial.shows_bug is None and is_quiet
        return (is_only_doubted and results.not_ruled_out) or cls.why_not(signature, trial)

    @classmethod
    def why_not(cls, signature: Conditions, trial: Trial) -> str:
        """The `remark` on a trial that does not meet the signature."""
        return f"We looked for {wording.conditions(signature)}."

    @classmethod
    def evidence(cls, stored: StoredRun, trial: Trial, signature: Conditions) -> Evidence:
        """What stands under the answer, in place of curves."""
        if trial.outcome != "completed":
            return of_failure(trial, signature)
        return Evidence(beside(None, None, cut(printable(stored.log(trial, "stdout")))))

    @classmethod
    def table_row(cls, results: Groups, group: Group) -> tuple[str, list[str | None]]:
        """A group's verdict, and the notes on it."""
        return wording.verdict(group.typical), []

    @classmethod
    def details(cls, results: Groups) -> Details:
        return Details()

    @classmethod
    def why_unknown(cls, results: Groups, trial: Trial) -> WhyUnknown | None:
        """Why a trial that ran could not tell, where only this kind knows."""
        return None

    @classmethod
    def unlike_the_report(cls, trial: Trial) -> str | None:
        """For a report with this symptom: why the trial may show another bug, as a sentence."""
        return None

    @classmethod
    def blames_the_library(cls, run: Run) -> bool:
        """Whether what the run found is a fault, even with no release that behaves."""
        return not cls.may_be_the_script

    @classmethod
    def beside_a_fix(cls, run: Run, trial: Trial) -> str:
        """`behaviour`, for either side of a verification."""
        return cls.behaviour(run, trial)

    @classmethod
    def left_by_a_fix(cls, finding: Finding, before: Trial, after: Trial) -> str | None:
        """How much of the bug may remain, as a sentence."""
        return None

    def after_fix(self, stored: StoredRun, trial: Trial) -> Effect:
        """What one trial with a fix says. The bug is gone only if nothing else broke."""
        if trial.outcome == "untested":
            return Effect("untested", trial.reason)
        match = self.compare(trial, VERIFY)
        if match.same:
            return Effect("remains")
        if breaks(self.reference, trial):
            return Effect("fails-otherwise")
        if match.same is None:
            return Effect("unclear", match.difference)
        return new_printed_error(stored, self.reference, trial) or Effect("gone")

    def origin(self, run: Run, calls_at: CallsAt) -> object:
        """Where in the library it comes from, to be compared with another script's bug. None if unknown."""
        return None

    def other_error_in(self, trial: Trial) -> Raised | None:
        """For a trial without the bug: an error at the bug's own line, which may be the bug in other words."""
        return None

    def resembles(self, trial: Trial, tolerance: Tolerance) -> Match:
        """Whether the trial has what marks this bug in the reference."""
        return self.meets_signature(trial)

    def stop_when(self, tolerance: Tolerance) -> StopWhen | None:
        """When one trial has run long enough for `seen_in`. None lets it run to its end."""
        return None

    def describe(self) -> str:
        """What counts as the bug in a bisection."""
        return wording.conditions(self.signature)

    @property
    def is_per_step(self) -> bool:
        """Whether it is measured by the steps of a loop, which a smaller script must then keep."""
        return False

    def seen_in(self, trial: Trial, tolerance: Tolerance) -> bool | None:
        return self.compare(trial, tolerance).same

    def compare(self, trial: Trial, tolerance: Tolerance) -> Match:
        """`seen_in`, with its reason."""
        if trial.outcome in NOT_RUN or self.reference.outcome in NOT_RUN:
            return Match(None, "it was not measured both times")
        if tolerance.strict:
            found = all_of(self._answers_alike(trial, tolerance), self.ends_alike(trial, tolerance))
            return self.resembles(trial, tolerance) if found.same else found
        found = self.meets_signature(trial) if self.signature else self.resembles(trial, tolerance)
        if found.same is False and not self.had_its_chance(trial):
            return Match(None, "it may have ended before it reached the bug")
        return found

    def meets_signature(self, trial: Trial) -> Match:
        then, now = self.reference.sighting, trial.sighting
        # The signature may name no line, but the reference has shown which one matters.
        if trial.shows_bug is None and then and now and then.line in now.behaved and not trial.doubt:
            return Match(False, f"line {then.line} behaves")
        return Match(trial.shows_bug, "it does not meet the signature")

    def ends_alike(self, trial: Trial, tolerance: Tolerance) -> Match:
        then = self.reference
        if trial.outcome != then.outcome:
            is_excused = tolerance.may_be_cut_off and bool({then.outcome, trial.outcome} & set(ENDED_BY_US))
            return Match(is_excused, f"its outcome is {trial.outcome}, and was {then.outcome}")
        if then.outcome == "crashed" and trial.signal != then.signal:
            return Match(False, f"signal {trial.signal} ends it, and signal {then.signal} did")
        if then.outcome == "failed" and then.exit_code not in (None, trial.exit_code):
            return Match(False, f"its exit code is {trial.exit_code}, and was {then.exit_code}")
        return Match(True)

    def had_its_chance(self, trial: Trial) -> bool:
        """Whether a trial without the bug went on for long enough to be called good."""
        return trial.outcome == "completed" or (trial.outcome == "timeout" and self.went_as_far(trial, 2))

    def went_as_far(self, trial: Trial, share: float) -> bool:
        then = self.reference
        if then.steps and trial.steps:
            return trial.steps >= share * then.steps
        return (trial.seconds or 0) >= share * (then.seconds or 0)

    def _answers_alike(self, trial: Trial, tolerance: Tolerance) -> Match:
        then, now = self.reference.shows_bug, trial.shows_bug
        if now is None and self.is_per_step and tolerance.enough_steps is not None:
            return Match(True)  # a short trial shows a rate before it can meet a signature
        if then is None and now is None:
            return Match(None, "neither of the two could tell whether it shows the bug")
        if then is None or now is None:
            return Match(None, "one of the two could not tell whether it shows the bug")
        return Match(then == now, "it shows the bug only here" if now else "it does not show the bug here")
