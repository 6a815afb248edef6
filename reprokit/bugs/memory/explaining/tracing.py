"""The trials with the `trace` and `mechanisms` plugins: which process traces and when, and whose note is the answer."""

from typing import Any, TypeVar

from reprokit.analysis.plugin_notes import MechanismsNote, PythonTrace, Trace, has_note, read_notes
from reprokit.analysis.steps import Notes
from reprokit.analysis.timeline import LATE_IMPORTS
from reprokit.bugs.memory.explaining.inquiry import Inquiry
from reprokit.bugs.memory.explaining.window import Window
from reprokit.frameworks.keeping import placed
from reprokit.frameworks.sighting import MechanismSeen
from reprokit.runs.samples import Samples

# Of a worker's even share of the growth. One that saw less may not be the worker that grows.
_LEAST_SHARE_OF_A_WORKER = 1 / 4

Note = TypeVar("Note", bound=Trace)


def python(inquiry: Inquiry, window: Window, keep_garbage: bool) -> PythonTrace | None:
    if trace := _trace(
        inquiry, window, "tracemalloc", "python-trace", PythonTrace, keep_garbage=keep_garbage
    ):
        trace.keepers = [placed(each, inquiry.files) for each in trace.keepers]
    return trace


def lines(inquiry: Inquiry, window: Window) -> Trace | None:
    return _trace(inquiry, window, "tracemalloc", "lines", Trace, only_lines=True)


def native(inquiry: Inquiry, window: Window, keep_garbage: bool) -> Trace | None:
    return _trace(
        inquiry, window, "memray", "native-trace", Trace, memray="memray", keep_garbage=keep_garbage
    )


def in_node(inquiry: Inquiry, window: Window, of_tensors: bool) -> Trace | None:
    if trace := _trace(inquiry, window, "trace", "js-trace", Trace, what="tensors" if of_tensors else "heap"):
        trace.span /= _processes(inquiry, window)  # it is one worker's, which had its share of the steps
    return trace


def sightings(inquiry: Inquiry) -> list[MechanismSeen]:
    """What the frameworks do at every step. One worker's answer stands for all."""
    window, can_look = inquiry.window, inquiry.is_python and any(each.cures for each in inquiry.frameworks)
    if not (window and can_look and inquiry.has_time_for_two("mechanisms")):
        return []
    plugins = {"mechanisms": _options(inquiry, window)}
    result = inquiry.look(
        "mechanisms", plugins, lambda _, notes: has_note(notes, "mechanisms", "agent-error")
    )
    notes = list(read_notes(result.notes, "mechanisms", MechanismsNote)) if result else []
    if result and not notes:
        inquiry.leave_out(result.trial)
    return next((note.seen for note in notes if note.seen), [])


def _options(inquiry: Inquiry, window: Window) -> dict[str, Any]:
    options = window.plugin_options | {"start": window.start, "stop": window.stop}
    samples = inquiry.baseline.samples
    if inquiry.baseline.steady and not window.sums_children:
        options["rate"] = inquiry.baseline.rate
    if not window.counter:
        # Seconds do not carry over from one trial to another, but imports and bytes do.
        late = window.most(samples, "imports") - LATE_IMPORTS
        options["imports"] = late if window.is_in_children else window.first(samples, "imports")
        rise = window.level(samples) - window.first(samples, window.column)
        options["rise"] = rise / _processes(inquiry, window)
        if window.follows_other_phases and not window.process:
            options["level"] = window.first(samples, "held") - window.first(samples, "shared")
    return options


def _processes(inquiry: Inquiry, window: Window) -> int:
    """How many share the window's growth."""
    return max(len(window.prefixes(inquiry.baseline.samples)), 1)


def _trace(
    inquiry: Inquiry, window: Window, label: str, kind: str, shape: type[Note], **own: Any
) -> Note | None:
    """The trial is stopped once it has a note of this kind. Of several workers', the one that saw most."""
    options = _options(inquiry, window) | own

    def largest(notes: Notes) -> Note | None:
        return max(read_notes(notes, kind, shape), key=lambda note: note.growth, default=None)

    def has_answer(samples: Samples, notes: Notes) -> bool:
        note = largest(notes)
        if note is None or not window.is_in_children:
            return has_note(notes, kind, "agent-error")
        if not window.counter:
            return bool(note.growth >= _LEAST_SHARE_OF_A_WORKER * options["rise"])
        share = inquiry.baseline.rate * note.span / _processes(inquiry, window)
        return note.growth >= _LEAST_SHARE_OF_A_WORKER * share or window.covered(samples) >= 1

    result = inquiry.look(label, {"trace": options}, has_answer, tool=own.get("memray"))
    if result and not has_note(result.notes, kind):
        inquiry.leave_out(result.trial)
    return largest(result.notes) if result else None
