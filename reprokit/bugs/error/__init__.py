"""An exception, a message in the output, or a script that fails."""

import re
from collections.abc import Iterator, Sequence

from reprokit.analysis.tracebacks import exceptions_in
from reprokit.bugs import sightings, stand_ins, wording
from reprokit.bugs.base import Bug, CallsAt, Match, Watched, Written
from reprokit.bugs.conditions import Check
from reprokit.bugs.error import sighting
from reprokit.bugs.error.quotations import comes_from, printed_in, raised_as_quoted
from reprokit.bugs.evidence import Evidence, cut, of_error, of_failure
from reprokit.bugs.frames import is_of_another_api, library_path
from reprokit.bugs.messages import fixed_words, says
from reprokit.bugs.tolerance import Tolerance
from reprokit.cases.model import Conditions
from reprokit.runs.evidence import Raised
from reprokit.runs.findings.output import Printed, excerpt
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.runs.transcript import Sighting, Transcript
from reprokit.text import printable

_TELLING_WORDS = 3
"""With no frame in the library, a shorter message could come from anywhere."""
_PRINTED_LINES = 6


class Error(Bug):
    kind = "error"
    one_sighting_is_proof = names_a_line = may_be_the_script = True
    watched = Watched.OUTPUT
    completes = "the script completes without an error"
    question_on_failure = "Is this the very script that gives your error?"

    @classmethod
    def claims(cls, signature: Conditions | None, trial: Trial | None) -> bool:
        if not signature:
            return False
        has_a_text = bool(signature.error) or signature.message is not None
        is_only_a_line = signature.model_dump(exclude_defaults=True).keys() == {"line"}
        return has_a_text or signature.outcome == ["failed"] or is_only_a_line

    @classmethod
    def sight(cls, trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
        found = sighting.sight(trial, signature, transcript)
        found.behaved = [] if found.shows else sightings.behaved(transcript)
        if trial.printed and (not found.shows or (found.error and trial.error)):
            trial.printed.is_reported = trial.printed.has_other_error = False
        return found

    @classmethod
    def observe(cls, trial: Trial, signature: Conditions | None, written: Written) -> None:
        if signature and signature.error and not raised_as_quoted(trial, signature.error):
            streams = (printable(stream) for stream in (written.stdout, written.stderr))
            place = next(
                filter(None, (printed_in(each, signature.error, trial.error) for each in streams)), None
            )
            others = [] if place else exceptions_in(printable(f"{written.stdout}\n{written.stderr}"))
            trial.printed = Printed(
                text=excerpt(place or (others[-1].text if others else written.stdout)),
                is_reported=bool(place),
                has_other_error=bool(others),
            )

    @classmethod
    def checks(cls, trial: Trial, wanted: Conditions, trials: Sequence[Trial]) -> Iterator[Check]:
        yield from super().checks(trial, wanted, trials)
        if not wanted.error:
            return
        expected = f"Expected the error '{wanted.error.splitlines()[0][:200]}'"
        if raised := raised_as_quoted(trial, wanted.error):
            is_same = comes_from(raised, wanted.frames, wanted.error)
            yield Check(is_same or None, f"{expected}; it was raised, but from other functions.")
        elif trial.printed and trial.printed.is_reported:
            yield Check(True, f"{expected}; it was printed.")
        elif trial.error:
            yield Check(None, f"{expected}; another was raised: {trial.error.type}.")
        elif trial.printed and trial.printed.has_other_error:
            yield Check(None, f"{expected}; another was printed.")
        else:
            holds = False if trial.outcome == "completed" else None
            yield Check(holds, f"{expected}; the outcome was {trial.outcome}.")

    def meets_signature(self, trial: Trial) -> Match:
        # Releases rename their functions, so between releases the frames do not count.
        if trial.sighting and trial.shows_bug is None:
            why = trial.sighting.why
            is_moved = why and why.code == "other-functions" and self._is_like_reference(trial)
            return Match(True) if is_moved else super().meets_signature(trial)
        if self.signature and self.signature.error and trial.shows_bug is None:
            is_moved = bool(raised_as_quoted(trial, self.signature.error)) and self._is_like_reference(trial)
            return Match(True) if is_moved else Match(None, "it ended in another way")
        if trial.shows_bug and not self._is_like_reference(trial, by_type_alone=True):
            return Match(None, "it raises another error")
        return super().meets_signature(trial)

    def other_error_in(self, trial: Trial) -> Raised | None:
        then, now = self.reference.raised, trial.raised
        if not then or not now or is_of_another_api(now):
            return None
        places = [[frame.place for frame in each.frames if frame.in_case] for each in (then, now)]
        return now if places[0] and places[0][-1:] == places[1][-1:] else None

    def resembles(self, trial: Trial, tolerance: Tolerance) -> Match:
        if trial.shows_bug and not self._is_like_reference(trial):
            return Match(False, "it raises another error")
        return Match(trial.shows_bug, "it does not meet the signature")

    @classmethod
    def signature_from(cls, trial: Trial) -> Conditions | None:
        return Conditions(error=f"{trial.error.type}: {trial.error.message}") if trial.error else None

    @classmethod
    def why_no_proof(cls, trial: Trial, is_imported: bool) -> str | None:
        if is_imported and stand_ins.lacked_a_download(trial):
            return "That is the reported error, but a case has no network, which could be its cause here."
        if is_imported and stand_ins.lacked_a_gpu(trial):
            return "That is the reported error, but this ran with no GPU, which could be its cause here."
        return stand_ins.why_they_may_have_raised(trial)

    @classmethod
    def behaviour(cls, run: Run, trial: Trial) -> str:
        if trial.shows_bug and trial.printed and trial.printed.is_reported:
            return "the script prints the reported error"
        if trial.shows_bug and (error := trial.raised):
            then = "" if trial.error else ", and goes on"
            is_unquoted = trial.sighting and trial.sighting.is_criterion
            what = wording.in_brief(wording.error_text(error)) if is_unquoted else "the reported error"
            return f"the script raises {what}{wording.raised_at(error)}{then}"
        return super().behaviour(run, trial)

    @classmethod
    def why_not(cls, signature: Conditions, trial: Trial) -> str:
        if not signature.error or not trial.error:
            return super().why_not(signature, trial)
        if raised_as_quoted(trial, signature.error):
            return sighting.OF_OTHER_FUNCTIONS
        return "That is not the reported error."

    @classmethod
    def evidence(cls, stored: StoredRun, trial: Trial, signature: Conditions) -> Evidence:
        if trial.shows_bug and trial.printed and trial.printed.is_reported:
            return Evidence(cut(trial.printed.text, _PRINTED_LINES))
        if not trial.shows_bug and (trial.crash or trial.hang):
            return of_failure(trial, signature)
        quoted = raised_as_quoted(trial, signature.error) if signature.error else None
        return of_error(trial, signature, trial.raised if trial.sighting else quoted or trial.error)

    def origin(self, run: Run, calls_at: CallsAt) -> object:
        error = self.reference.raised
        if not error or not error.frames:
            return None
        path, raiser = library_path(error.frames), error.frames[0]
        said = [(each.type, fixed_words(each.message)) for each in (error, *error.causes)]
        if not path:
            is_its_own = re.match(r"\s*(?:raise|assert|throw)\b", raiser.source or "")
            calls = calls_at(raiser)
            return (said, calls) if calls and not is_its_own and len(said[0][1]) >= _TELLING_WORDS else None
        # A helper for tests fails in the same words whatever made the value wrong.
        is_a_test = any(re.match(r"_*assert", function or "") or "testing" in file for file, function in path)
        return None if is_a_test else (said, path, raiser.source)

    def _is_like_reference(self, trial: Trial, by_type_alone: bool = False) -> bool:
        """A signature may be loose, such as a type alone. The first trial then says which error is meant."""
        then, now = self.reference.raised, trial.raised
        if not then or not now or (self.reference.printed and self.reference.printed.is_reported):
            return True
        signature = self.signature or Conditions()
        if by_type_alone:
            return then.type == now.type or bool(signature.error or signature.message)
        return then.type == now.type and says(now.message, then.message) and _line(then) == _line(now)


def _line(raised: Raised) -> str | None:
    """Assertions with no message are told apart by their text."""
    is_bare = raised.type == "AssertionError" and not raised.message
    return re.sub(r"\W", "", raised.own_frame.source or "") if is_bare and raised.own_frame else None
