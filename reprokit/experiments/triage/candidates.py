"""Running a report as a session, to find the statements that show its bug where the imported script does not.

The session only proposes. Each candidate is a plain script with a signature, and the judge picks among their trials.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from reprokit.analysis.tracebacks import split_error
from reprokit.bugs.messages import fixed_words, says
from reprokit.cases.case import Case
from reprokit.cases.model import Conditions
from reprokit.importing.code.habits import AS_TYPED
from reprokit.importing.code.repairs import ADDED, complete
from reprokit.importing.rules.readings import Claims, Reading
from reprokit.runs.evidence import Raised
from reprokit.runs.transcript import Transcript

_TELLING_WORDS = 4
OF_A_SKETCH = ("NameError", "ImportError", "ModuleNotFoundError")
_DRAWS = "plt.gcf().canvas.draw()"


@dataclass(frozen=True)
class Seen:
    """What one statement did in the session."""

    printed: str
    error: Raised | None


def session_script(claims: Claims) -> str:
    """Every statement in order, each going on after an error. A comment gives its place."""
    session, parts = claims.session, []
    said = " ".join(each.text for each in session.passages if each.kind == "log")
    if "in draw" in said and "matplotlib" in said and session.entries[-1].text != _DRAWS:
        # A window or a notebook draws after the last line.
        session.name(_DRAWS, max(session.blocks, default=0))
    forms = claims.echoes(claims.wrong)
    for place in session.in_order(range(len(session.entries))):
        entry = session.entries[place]
        text = entry.written(forms.get(place, AS_TYPED))
        if "_" in session.words and entry.has_a_value:
            text = entry.written("_ = {}; " + forms.get(place, AS_TYPED).format("_"))
        if entry.node and "__future__" not in text:
            is_indented = not any(quotes in text for quotes in ('"""', "'''"))
            body = textwrap.indent(text, " ") if is_indented else text
            guarded = f"try:\n{body}\nexcept Exception:\n pass\n" if is_indented else f"{body}\n"
            parts.append(f"# statement {place}\n{guarded}")
    return "".join(parts)


def seen_in(transcript: Transcript, source: str) -> dict[int, Seen]:
    """By place, for each statement that was reached."""
    lines = source.split("\n")
    starts = {int(text.split()[2]): n for n, text in enumerate(lines, 1) if text.startswith("# statement ")}
    found = {}
    for (place, start), end in zip(starts.items(), [*list(starts.values())[1:], len(lines)], strict=False):
        own = [each for each in transcript.events if each.lines and start <= each.lines[-1] < end]
        first = transcript.at(start + 1)
        handler = transcript.at(end - 1) if lines[end - 2] == " pass" else None
        errors = [each.error for each in own if each.kind == "exception" and (handler and handler.reached)]
        if first and first.reached is not False:
            printed = "".join(each.printed for each in own)
            found[place] = Seen(printed, errors[-1] if errors else None)
    return found


def candidates(claims: Claims, seen: dict[int, Seen]) -> Iterator[Reading]:
    """Those that the session bore out, likeliest first: with the blocks that they need, then with all before them."""
    # A block that calls the reporter's own code cannot do without it.
    entries = claims.session.entries
    sketches = {
        entries[n].passage: n
        for n, each in reversed(seen.items())
        if each.error and each.error.type == "NameError"
    }
    failing = [place for place, each in seen.items() if each.error]
    seen = {
        place: each for place, each in seen.items() if place < sketches.get(entries[place].passage, place + 1)
    }
    raised = [
        (place, error)
        for place in seen
        if (error := _as_reported(claims, place, seen[place].error, [place] == failing[:1]))
    ]
    raised.sort(key=lambda pair: claims.session.stance(pair[0]) != "wrong")
    for is_whole in (False, True):
        for place, error in raised[:2]:
            yield claims.raising(place, error, failing, is_whole)
        # Beside an error that did not show, a value is only how the report gets there.
        if (raised or not claims.error) and (reading := _agreeing(claims, seen, failing, is_whole)):
            yield reading


def _as_reported(claims: Claims, place: int, error: Raised | None, is_first: bool) -> dict[str, Any] | None:
    """The signature of what this statement raised, if the report says that it does."""
    name, quoted = split_error(claims.error.get("error", ""))
    if not error or name not in (None, error.type):
        return None
    is_elsewhere = claims.error_lines or claims.session.stance(place) == "right" or error.type in OF_A_SKETCH
    if place not in claims.error_lines and is_elsewhere:
        return None
    if fixed_words(quoted):
        return claims.error if says(error.message, quoted) else None
    message = error.message.partition("\n")[0]
    said = " ".join(fixed_words(claims.contents.said))
    if len(own := fixed_words(message)) >= _TELLING_WORDS and " ".join(own) in said:
        return {"error": f"{error.type}: {message}"}
    entry = claims.session.entries[place]
    is_own_check = entry.asserts and error.type == "AssertionError"
    # A type alone may come from an earlier failure, or from a function's name that a sentence gives as a call.
    is_fair = place in claims.error_lines or (
        is_first and (entry.is_in_a_block or not entry.text.endswith("()"))
    )
    return {"error": error.type} if is_fair and (name or is_own_check) else None


def _agreeing(claims: Claims, seen: dict[int, Seen], failing: list[int], is_whole: bool) -> Reading | None:
    """Every value must agree at its own statement, or else all those that the report blames."""
    met = [
        each
        for each in claims.wrong
        if each.places[-1] in seen
        and each.is_in("".join(seen[place].printed for place in each.places if place in seen))
    ]
    others = [each for each in claims.wrong if each not in met]
    rivals = [each for each in others if any(each.places == own.places for own in met)]
    unmet = [each.stance for each in others if each not in rivals]
    if not met or (unmet and ("wrong" in unmet or all(each.stance != "wrong" for each in met))):
        return None
    reading = claims.showing(met, failing, is_whole)
    if rivals and len(met) == 1:
        reading.signature["expected_output"] = reading.signature["expected_output"] or rivals[0].text
    # A value that the library lacks may be a wish, and so the real complaint.
    return replace(reading, needs_control=reading.needs_control or bool(others))


def as_case(case: Case, code: str, signature: dict[str, Any], library: str | None) -> tuple[Case, list[str]]:
    """The case with another of the report's scripts, and what that lacked. It keeps the set-up of its first lines."""
    set_up = [line for line in case.source.split("\n") if "pathlib" in line and line.endswith(ADDED)]
    finished, repairs = complete("\n".join([*set_up, code]), False, library)
    plain = case.with_config(signature=None).with_source(code).with_reporter(unclear=False)
    signed = plain.with_config(signature=Conditions.model_validate(signature))
    return signed.with_source(finished), repairs
