"""The uncaught exception of a trial: from the agent's note, or else from what was printed."""

import builtins
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from reprokit.analysis.places import Places
from reprokit.analysis.tracebacks import Quoted, exceptions_in
from reprokit.runs.evidence import Raised
from reprokit.text import printable

_START = "Traceback (most recent call last):"
_OWNER = re.compile(r"Exception in thread (.+):|Process (\S+):")
_LINK = re.compile(r"During handling of the above exception|The above exception was the direct cause")
_NODE_ERROR = re.compile(
    r"^(?:Uncaught )?([A-Za-z_$][\w$]*)(?: \[\w+\])?(?:: (.*(?:\n(?!    at ).*){0,40}))?((?:\n    at .+)+)",
    re.M,
)
_NODE_FRAME = re.compile(r"    at (?:(.+?) \()?(.+?):(\d+):\d+\)?")
_MOST_FRAMES = 40


def uncaught(
    notes: Sequence[Mapping[str, Any]], stderr: str, places: Places, has_failed: bool, is_node: bool
) -> Raised | None:
    """The main thread's, or else the first of another thread or a child."""
    if is_node:
        return _of_node(stderr, places) if has_failed else None
    noted = [error for note in notes if note["kind"] == "uncaught" and (error := _of_note(note, places))]
    printed = list(_printed(stderr, places))
    main = [error for error in noted if error.process == "main"]
    others = [error for error, has_owner in printed if has_owner] + noted
    # With no note, a traceback that the script printed itself counts only if the script then failed.
    last = [error for error, has_owner in printed[-1:] if has_failed and not has_owner and not noted]
    return next(iter(main + last + others), None)


def _of_note(note: Mapping[str, Any], places: Places) -> Raised | None:
    if error := of_chain(note.get("chain"), places):
        error.process = places.process(note.get("pid"), bool(note.get("is_main")))
    return error


def of_chain(chain: Any, places: Places) -> Raised | None:
    """An exception and its causes, as the agent describes them."""
    try:
        first, *causes = (
            Raised.model_validate(
                each
                | {
                    "module": None if each["module"] == "builtins" else each["module"],
                    "message": printable(each["message"]),
                    "frames": places.frames(map(tuple, each["frames"])),
                }
            )
            for each in chain
        )
    except (AttributeError, LookupError, TypeError, ValueError):  # the case can write any note
        return None
    first.causes = causes
    return first


def _printed(stderr: str, places: Places) -> Iterator[tuple[Raised, bool]]:
    """Each chain of tracebacks, and whether Python said that it ended a thread or a process."""
    lines = stderr.split("\n")
    found = [each for each in exceptions_in(stderr) if each.frames and lines[each.lines.start] == _START]
    starts = [each.lines.start for each in found] + [len(lines)]
    chain: list[Raised] = []
    owner = None
    for each, start, end in zip(found, starts, starts[1:], strict=False):
        if not chain:
            owner = _OWNER.fullmatch(lines[start - 1]) if start else None
        chain.insert(0, _raised(each, places))
        if not any(map(_LINK.match, lines[start:end])):
            error, chain = chain[0].model_copy(update={"causes": chain[1:5]}), []
            if owner:
                error.thread, error.process = owner[1], "child" if owner[2] else "main"
            yield error, bool(owner)


def _raised(printed: Quoted, places: Places) -> Raised:
    known = None if printed.module else getattr(builtins, printed.type, None)
    return Raised(
        type=printed.type,
        module=printed.module or None,
        bases=[base.__name__ for base in getattr(known, "__mro__", ())[1:-1]],
        message=printed.indented_message[:4000],
        frames=places.frames(printed.frames)[:_MOST_FRAMES],
    )


def _of_node(stderr: str, places: Places) -> Raised | None:
    # Node shows the line that threw and a caret, and then the error.
    after_caret = re.split(r"(?m)^ *\^+\n", stderr)[-1]
    found = _NODE_ERROR.search(after_caret)
    if not found:
        return None
    frames = [(each[2], int(each[3]), each[1], None) for each in _NODE_FRAME.finditer(found[3])]
    return Raised(
        type=found[1],
        bases=[] if found[1] == "Error" else ["Error"],
        message=(found[2] or "").strip()[:4000],
        frames=places.frames(frames)[:_MOST_FRAMES],
    )
