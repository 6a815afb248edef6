"""What every kind asks of a transcript: whose doing a thing was, and whether its place was reached and behaved."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from reprokit.bugs.messages import fixed_words, says
from reprokit.bugs.wording import error_text, in_brief, raised_at
from reprokit.cases.model import Conditions
from reprokit.runs.evidence import Frame, Raised
from reprokit.runs.findings.unknown import UnknownCode, WhyUnknown
from reprokit.runs.model import Trial
from reprokit.runs.transcript import ScriptEvent, Sighting, Statement, Transcript, is_of


def unknown(code: UnknownCode, message: str, error: Raised | None = None) -> Sighting:
    return Sighting(shows=None, why=WhyUnknown(code=code, message=message), error=error)


def unless_hidden(found: Sighting, transcript: Transcript, what: Literal["errors", "warnings"]) -> Sighting:
    if found.shows is False and {f"hides-{what}", "hides-output"} & {*transcript.habits}:
        why = f"The script turns off, catches or diverts {what}, so this one may not have shown."
        found.why = WhyUnknown(code="hidden", message=why)
    return found


def own_doing(what: str, transcript: Transcript) -> Sighting:
    return unknown(
        "own-doing", f"{what} comes from the script itself, so it says nothing of {transcript.library}."
    )


def not_called(transcript: Transcript, line: int | None = None) -> Sighting:
    what = f"Line {line} does not call" if line else "The script never calls"
    return unknown("library-not-called", f"{what} {transcript.library}, so it proves nothing about it.")


def elsewhere(what: str, line: int | None) -> Sighting:
    return unknown("other-place", f"{what} is not at line {line}, which is the reported place.")


def is_echo(quoted: str, literals: str) -> bool:
    """Whether the script's own strings hold the words of a message, whole or in pieces."""
    words = fixed_words(quoted)
    return bool(words) and ("".join(words) in "".join(fixed_words(literals)) or _is_one_of(quoted, literals))


def _is_one_of(quoted: str, literals: str) -> bool:
    count = len(fixed_words(quoted))
    if count > 1 and re.sub(r"[\W_]", "", quoted).lower() in re.sub(r"[\W_]", "", literals).lower():
        return True
    return any(len(fixed_words(line)) >= count and says(line, quoted) for line in literals.split("\n"))


def written_by_library(events: list[ScriptEvent], quoted: str) -> Iterator[ScriptEvent]:
    """The warnings and logs that the script neither wrote nor dictated."""
    for each in events:
        if each.origin == "library" and not each.is_relayed and not is_echo(quoted, each.literals):
            yield each


def statements_in(frames: list[Frame], transcript: Transcript) -> list[Statement]:
    """The script's, of a stack."""
    own = (transcript.at(each.line) for each in frames if each.file == transcript.script)
    return list(filter(None, own))


def is_at(line: int | None, frames: list[Frame], transcript: Transcript) -> bool:
    place = transcript.at(line)
    found = statements_in(frames, transcript)
    return not line or any(place and place.line <= each.line <= place.last_line for each in found)


def library_frames(frames: list[Frame], transcript: Transcript) -> list[Frame]:
    """Those that were called from the script's innermost frame."""
    inner = takewhile(lambda each: each.file != transcript.script, frames)
    return [each for each in inner if is_of(each, transcript.modules)]


def behaved(transcript: Transcript) -> list[int]:
    """The statements that ran with no exception, and rest on none that had one."""
    failed = {line for each in _failures(transcript, None) for line in each.lines}
    ran = (each for each in transcript.statements if each.reached and each.uses_library)
    return [each.line for each in ran if failed.isdisjoint([each.line, *each.needs])]


def cleared(trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
    """For a trial without the bug: a no, if the bug had its chance."""
    line, place = signature.line, transcript.at(signature.line)
    if place and place.reached is False:
        return unknown("not-reached", f"Line {line} never ran, and it is the reported place.")
    if failure := next(_failures(transcript, line), None):
        assert failure.error
        said = f"{in_brief(error_text(failure.error), 80)}{raised_at(failure.error)}"
        how = "" if failure.fate == "fatal" else f"The script went on after {said}. "
        if place and failure in transcript.events_at(line):
            return unknown("other-error", f"{how}The reported line raises another error.", failure.error)
        return unknown("other-failure", f"{how}That is not what was reported.", failure.error)
    if trial.outcome != "completed":
        return Sighting(shows=None)
    if not transcript.has_ended:
        return unknown("not-reached", "The script's process left before the script had ended.")
    if place and not (place.uses_library or place.acts):
        return not_called(transcript, line)
    if place and place.reached is None and not transcript.passed and not trial.node:
        return unknown("not-reached", f"Line {line} was not seen to run, and it is the reported place.")
    acting = [each for each in transcript.statements if each.acts]
    if place:
        acting = [
            each for each in acting if each.line in place.needs or place.line <= each.line <= place.last_line
        ]
    if skipped := [each.line for each in acting if each.reached is False and not each.is_optional]:
        return unknown("not-reached", f"Line {skipped[0]}, which calls {transcript.library}, never ran.")
    return Sighting(shows=False, line=place and place.line) if place or acting else not_called(transcript)


def _failures(transcript: Transcript, line: int | None) -> Iterator[ScriptEvent]:
    """The exceptions at this line and then at those that it depends on, or else wherever the library was at work."""
    place = transcript.at(line)
    needed = [each for each in transcript.events if place and set(each.lines[:1]) & {*place.needs}]
    for each in [*transcript.events_at(line), *needed]:
        inner = transcript.at(each.lines[0]) if each.lines else None
        matters = place or each.origin in ("library", "check") or (inner and inner.uses_library)
        if each.error and matters and each.error.type not in ("StopIteration", "StopAsyncIteration"):
            yield each
