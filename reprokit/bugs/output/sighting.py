"""Whether a transcript has the reported output or warning, or fails the signature's criterion."""

import re

from reprokit.bugs import sightings
from reprokit.bugs.frames import is_of_another_api
from reprokit.bugs.messages import place_that_says
from reprokit.bugs.output import values
from reprokit.bugs.sightings import unknown
from reprokit.bugs.wording import error_text, in_brief
from reprokit.cases.model import Conditions
from reprokit.runs.findings.output import Printed, excerpt
from reprokit.runs.model import Trial
from reprokit.runs.transcript import ScriptEvent, Sighting, Transcript

Row = tuple[str, ScriptEvent]
"""A line of output, and the event that wrote it."""


def sight(trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
    if (signature.raises or signature.holds) and trial.node:
        return unknown("hidden", "`raises` and `holds` can be tried only in Python.")
    if signature.raises:
        return _of_a_missing_error(trial, signature, transcript)
    if signature.holds:
        return _of_what_should_hold(trial, signature, transcript)
    return (_of_a_warning if signature.warning else _of_output)(trial, signature, transcript)


def _of_a_missing_error(trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
    line, place = signature.line, transcript.at(signature.line)
    if not place or not place.acts or (transcript.passed and place.reached is False):
        return sightings.not_called(transcript, line)
    wanted = signature.raises.rpartition(".")[2] if isinstance(signature.raises, str) else None
    raised = [each for each in transcript.events_at(line) if each.error]
    if transcript.passed and (transcript.raised or raised):
        return unknown("needs-line", f"Line {line} raises at some times and not at others.")
    if transcript.passed:
        if place.line not in sightings.behaved(transcript) and place.uses_library and place.reached:
            return sightings.cleared(trial, signature, transcript)
        did = f"line {line} runs, and does not raise {f'`{wanted}`' if wanted else 'an error'}"
        return Sighting(shows=True, line=place.line, did=did)
    for each in raised:
        assert each.error
        if each.origin == "library" and (
            each.error.is_a(wanted) if wanted else not is_of_another_api(each.error)
        ):
            did = f"line {line} raises {in_brief(error_text(each.error), 80)}, as it should"
            return Sighting(shows=False, line=place.line, error=each.error, did=did)
    return _unless_no(sightings.cleared(trial, signature, transcript), f"Line {line} was not seen to end.")


def _of_what_should_hold(trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
    said, place = in_brief(signature.holds or ""), transcript.at(signature.line)
    if not transcript.holds_tests_library:
        return unknown("library-not-called", f"{said} does not test a result of {transcript.library}.")
    where = f"after line {signature.line}" if place else "at the end"
    cleared = sightings.cleared(trial, signature, transcript)
    if "nan" in transcript.holds:
        return unknown("own-doing", f"{said} compares NaN with NaN, and those are never equal.")
    if "false" in transcript.holds:
        # After a step that failed or never ran, it is false for another reason.
        is_spoilt = set(transcript.holds_needs) & {
            each.lines[0]
            for each in transcript.events
            if each.error and each.lines and (each.origin != "library" or is_of_another_api(each.error))
        }
        if not is_spoilt:
            return Sighting(shows=True, line=place and place.line, did=f"{said} is false {where}")
        return unknown("other-failure", f"{said} is false, but line {min(is_spoilt)} had failed.")
    if transcript.holds == ["true"]:
        is_no = trial.outcome == "completed" and (cleared.shows is False or not place)
        return Sighting(shows=False, did=f"{said} is true {where}") if is_no else cleared
    if failed := [each for each in transcript.holds if each != "true"]:
        return unknown("other-failure", f"{said} raises `{failed[0][:40]}` {where}.")
    return _unless_no(cleared, f"The script left before {said} could be tried.")


def _unless_no(cleared: Sighting, why: str) -> Sighting:
    return unknown("not-reached", why) if cleared.shows is False else cleared


def _of_a_warning(trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
    quoted = signature.warning or ""
    category, message = (
        found.groups() if (found := re.match(r"(?s)(\w*Warning): (.*)", quoted)) else ("", quoted)
    )
    told = [each for each in transcript.events_at(signature.line) if place_that_says(each.text, message)]
    for each in sightings.written_by_library(told, message):
        if category in each.text:
            return Sighting(shows=True, line=next(iter(each.lines), None))
    if told:
        return sightings.own_doing("That text", transcript)
    if any(place_that_says(each.text, message) for each in transcript.events):
        return sightings.elsewhere("That warning, which Python may show only once,", signature.line)
    return sightings.unless_hidden(sightings.cleared(trial, signature, transcript), transcript, "warnings")


def _of_output(trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
    here = [each for each in transcript.events_at(signature.line) if "Traceback (most" not in each.text]
    printed = [each for each in here if each.kind == "output"]
    shown = [each for each in here if each.kind in ("output", "value")]
    found = [_in_rows(_rows(events), signature, transcript) for events in (printed, shown)]
    answer, trial.printed = next((each for each in found if each[0].shows is not None), found[not printed])
    if answer.shows:
        return answer
    cleared = sightings.cleared(trial, signature, transcript)
    if cleared.shows is None:
        is_telling = answer.why and answer.why.code == "own-doing" and trial.outcome == "completed"
        return answer if is_telling else cleared
    return answer


def _in_rows(rows: list[Row], signature: Conditions, transcript: Transcript) -> tuple[Sighting, Printed]:
    """The library's rows are tried alone, and then among the script's labels and inputs."""
    wrong, right = signature.output or "", signature.expected_output or ""
    results = [row for row in rows if _is_result(row, row[0])]
    for tried in (results, rows):
        text = "\n".join(line for line, _ in tried)
        printed, found = values.compare(text, wrong, right)
        matched = [tried[number] for number in sorted(found.lines)] if found else []
        quoted = wrong if printed.is_reported else right
        witnesses = [row for row in matched if row in results and _is_result(row, quoted)]
        if witnesses:
            break
    else:
        neither = Printed(text=printed.text)
        if not any(each.uses_library for each in transcript.statements):
            return sightings.not_called(transcript), neither
        if matched:
            return sightings.own_doing("That output", transcript), neither
        return unknown("other-output", "That is neither the reported nor the expected output."), neither
    line = next(iter(witnesses[-1][1].lines), None)
    if _lacks_rows(matched, tried, quoted, fewest=2 if printed.is_reported else 1):
        why = "The quotation has only some of the rows that the script prints."
        return unknown("other-output", why), Printed(text=excerpt(text))
    if transcript.is_about_marks and quoted.strip("\n") not in text:
        why = (
            "The report is about spacing or punctuation, and the output differs from its quotation in those."
        )
        return unknown("other-output", why), Printed(text=excerpt(text))
    others = {(*each.lines,) for _, each in results if each.lines} - {(*each.lines,) for _, each in matched}
    if not signature.line and others and (printed.is_expected or values.is_commonplace(quoted)):
        why = (
            f"The script prints several results, and {in_brief(quoted, 40)} may be that of another statement."
        )
        needs_line = unknown("needs-line", f"{why} `line` in the signature would settle it.")
        needs_line.behaved = [line] if line and printed.is_expected else []
        return needs_line, Printed(text=excerpt(text))
    is_criterion = all(each.origin == "check" for _, each in witnesses)
    return Sighting(shows=printed.is_reported, line=line, is_criterion=is_criterion), printed


def _rows(events: list[ScriptEvent]) -> list[Row]:
    pieces: list[list[Row]] = [[]]
    for event in events:
        first, *others = event.text.split("\n")
        pieces[-1].append((first, event))
        pieces += [[(line, event)] for line in others]
    rows = (_joined([piece for piece in row if piece[0]]) for row in pieces if any(text for text, _ in row))
    return [row for row in rows if values.without_noise(row[0])]


def _joined(pieces: list[Row]) -> Row:
    """Where several statements wrote one row, the script's own parts count as its literals."""
    event = next(
        (each for text, each in pieces[::-1] if each.origin == "library" and text.strip()), pieces[0][1]
    )
    if own := "".join(text for text, each in pieces if each.origin != event.origin):
        event = event.model_copy(update={"literals": f"{event.literals}\n{own}"})
    return "".join(text for text, _ in pieces), event


def _is_result(row: Row, text: str) -> bool:
    """A word that the script prints only if the library does something is as good as an `assert`."""
    line, event = row
    if event.origin == "check":
        return not values.has_values(line)
    return event.origin == "library" and not values.is_among(text, event.literals)


def _lacks_rows(matched: list[Row], rows: list[Row], quoted: str, fewest: int) -> bool:
    """Whether a statement printed more rows like the `fewest` or more that were quoted of it, with no mark of a cut."""
    if re.search(r"\.\.\.|\u2026", quoted):
        return False
    forms = {(*each.lines[:1], values.form(line)) for line, each in matched}
    places = [each.lines[:1] for _, each in matched]
    return any(
        (*each.lines[:1], values.form(line)) in forms and places.count(each.lines[:1]) >= fewest
        for line, each in rows
        if (line, each) not in matched
    )
