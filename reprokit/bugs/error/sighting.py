"""Whether a transcript has the reported error, from the library, at the reported place."""

from reprokit.analysis.tracebacks import split_error
from reprokit.bugs import sightings
from reprokit.bugs.error.quotations import comes_from, is_plain, is_quoted, printed_in
from reprokit.bugs.frames import is_of_another_api
from reprokit.bugs.messages import lacks_its_twins, says
from reprokit.bugs.sightings import unknown
from reprokit.cases.model import Conditions
from reprokit.runs.evidence import Raised
from reprokit.runs.model import Trial
from reprokit.runs.transcript import ScriptEvent, Sighting, Transcript

OF_OTHER_FUNCTIONS = "The message is the reported one, but it comes from other functions than in the report."


def sight(trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
    line = signature.line
    matches = [(each, error) for each in transcript.events if (error := _quoted_in(each, signature))]
    here = transcript.events_at(line)
    found = [_weigh(each, error, signature, transcript) for each, error in matches if each in here]
    if found:
        return next((each for each in found if each.shows), found[-1])
    if not matches and (logged := _logged(trial, signature, here)):
        return Sighting(shows=True, line=next(iter(logged.lines), None))
    cleared = sightings.cleared(trial, signature, transcript)
    if matches and trial.outcome != "completed" and not (cleared.why and cleared.why.code == "other-error"):
        return sightings.elsewhere("That error", line)
    if cleared.shows is False and not matches and _logged(trial, signature, here, by_anyone=True):
        return unknown("own-doing", "The script prints the words of the error, but no such error was raised.")
    return sightings.unless_hidden(cleared, transcript, "errors")


def _quoted_in(event: ScriptEvent, signature: Conditions) -> Raised | None:
    """A cause that came through the script has an event of its own."""
    if not event.error:
        return None
    causes = [each for each in event.error.causes if not any(frame.in_case for frame in each.frames)]
    for each in [event.error, *causes]:
        has_message = signature.message is None or signature.message in f"{each.type}: {each.message}"
        if has_message and (not signature.error or is_quoted(each, signature.error, each is event.error)):
            return each
    return None


def _weigh(event: ScriptEvent, error: Raised, signature: Conditions, transcript: Transcript) -> Sighting:
    quoted = signature.error or signature.message or ""
    message = split_error(quoted)[1]
    earlier = transcript.events[: transcript.events.index(event)]
    # What the script raised may come back through a pool, or wrapped in an error of the library's.
    own = [each.error for each in earlier if each.error and each.origin == "script"]
    is_own = any(says(each.message, message) if message else each.type == error.type for each in own)
    # A missing key is all that its error says.
    is_echo = "LookupError" not in error.bases and sightings.is_echo(message, event.literals)
    if event.origin == "script" or is_own or (is_echo and event.origin != "check"):
        return sightings.own_doing("That error", transcript)
    if event.origin == "other":
        return unknown("library-not-called", f"That error does not come from {transcript.library}.")
    if event.origin == "check" and quoted and error.type not in quoted:
        return sightings.own_doing("That message", transcript)
    if not quoted and is_of_another_api(error):
        why = f"`{error.type}` may mean that the script does not fit this release, and no error is quoted."
        return unknown("other-failure", why, error)
    if not comes_from(error, signature.frames, quoted):
        return unknown("other-functions", OF_OTHER_FUNCTIONS, error)
    if lacks_its_twins(error.message, message):
        return unknown(
            "other-output", "The reported message has one figure twice, where this has two.", error
        )
    if not signature.line and (doubt := _needs_its_line(event, error, quoted, transcript)):
        return unknown("needs-line", f"{doubt} `line` in the signature would settle it.")
    place = transcript.at(signature.line or next(iter(event.lines), None))
    is_criterion = not quoted
    return Sighting(shows=True, line=place and place.line, error=error, is_criterion=is_criterion)


def _needs_its_line(event: ScriptEvent, error: Raised, quoted: str, transcript: Transcript) -> str | None:
    same = [each for each in transcript.events if each.error and each.error.message == error.message]
    if any(each.fate == "fatal" for each in same):
        return None
    is_shown = any(error.type in each.text for each in transcript.events)
    if is_plain(quoted) and not is_shown:
        return "The script catches an error of that type, but the report quotes too little to know it by."
    failed = {line for each in same for line in each.lines}
    calls = {name for line in failed if (each := transcript.at(line)) for name in each.calls[:1]}
    later = (each for each in transcript.statements if each.line > max(failed, default=1 << 30))
    for each in later:
        if each.reached and calls & {*each.calls[:1]} and each.line in sightings.behaved(transcript):
            return (
                f"That error is caught, and the same call works on line {each.line}, so it may be a control."
            )
    return None


def _logged(
    trial: Trial, signature: Conditions, events: list[ScriptEvent], by_anyone: bool = False
) -> ScriptEvent | None:
    """The output that has the error, where the library or another process caught and wrote it."""
    quoted = signature.error or signature.message
    if not quoted:
        return None
    message = split_error(quoted)[1] or quoted
    unproven = [each for each in events if not sightings.is_echo(message, each.literals)]
    for each in unproven if by_anyone else sightings.written_by_library(events, message):
        is_one = each.kind == "output" or (each.kind == "warning" and not signature.error)
        if is_one and (printed_in(each.text, quoted, None) if signature.error else quoted in each.text):
            return each
    return None
