"""The trials with the `trace` and `mechanisms` plugins: which process traces and when, and whose note is the answer."""

from typing import Any, TypeVar

from reprokit.analysis.steps import Notes
from reprokit.analysis.timeline import LATE_IMPORTS
from reprokit.experiments.explain import tools
from reprokit.experiments.explain.baseline import Baseline
from reprokit.experiments.explain.notes import (
    MechanismsNote,
    NodeTrace,
    PythonTrace,
    Trace,
    has_note,
    read_notes,
)
from reprokit.experiments.explain.trials import ExtraTrials
from reprokit.experiments.explain.window import Window
from reprokit.frameworks.keeping import placed
from reprokit.frameworks.sighting import Sighting
from reprokit.runs.samples import Samples
from reprokit.trials.lab import Lab

# Of a worker's even share of the growth. One that saw less may not be the worker that grows.
_LEAST_SHARE_OF_A_WORKER = 1 / 4

Note = TypeVar("Note", bound=Trace)


class Tracer:
    def __init__(self, lab: Lab, baseline: Baseline, extra: ExtraTrials) -> None:
        self._lab, self._baseline, self._extra = lab, baseline, extra

    def python(self, window: Window, keep_garbage: bool) -> PythonTrace | None:
        options = self._python_options(window, keep_garbage)
        if trace := self._trace("tracemalloc", "python-trace", PythonTrace, window, options):
            trace.keepers = [placed(each, self._lab.case.files) for each in trace.keepers]
        return trace

    def lines(self, window: Window) -> Trace | None:
        return self._trace("tracemalloc", "lines", Trace, window, {"only_lines": True})

    def native(self, window: Window, keep_garbage: bool) -> Trace | None:
        options = {"memray": tools.MEMRAY_FOLDER, **self._python_options(window, keep_garbage)}
        return self._trace("memray", "native-trace", Trace, window, options)

    def mechanisms(self, window: Window) -> list[Sighting]:
        """What the frameworks do at every step. One worker's answer stands for all."""

        def has_answer(_: Samples, notes: Notes) -> bool:
            return has_note(notes, "mechanisms") or has_note(notes, "agent-error")

        options = _bounds(window) | self._python_options(window, keep_garbage=False)
        result = self._extra.look("mechanisms", {"mechanisms": options}, has_answer)
        notes = list(read_notes(result.notes, "mechanisms", MechanismsNote)) if result else []
        if result and not notes:
            self._extra.leave_out("mechanisms", result.trial, "its trial ended without a result")
        return next((note.seen for note in notes if note.seen), [])

    def in_node(self, window: Window, what: str) -> NodeTrace | None:
        trace = self._trace("trace", "js-trace", NodeTrace, window, {"what": what})
        # It is one worker's, which had its share of the steps.
        return trace and trace.model_copy(update={"span": trace.span / self._processes(window)})

    def _python_options(self, window: Window, keep_garbage: bool) -> dict[str, Any]:
        options: dict[str, Any] = {"keep_garbage": keep_garbage}
        if self._baseline.steady and not window.sums_children:
            options["rate"] = self._baseline.rate
        if not window.counter:
            # Seconds do not carry over from one trial to another, but imports and bytes do.
            samples, processes = self._baseline.samples, self._processes(window)
            options["imports"] = (
                window.most(samples, "imports") - LATE_IMPORTS
                if window.is_in_children
                else window.first(samples, "imports")
            )
            options["rise"] = (window.level(samples) - window.first(samples, window.column)) / processes
            if window.follows_other_phases and not window.process:
                options["level"] = window.first(samples, "held") - window.first(samples, "shared")
        return options

    def _processes(self, window: Window) -> int:
        """How many share the window's growth."""
        return max(len(window.prefixes(self._baseline.samples)), 1)

    def _trace(
        self, label: str, kind: str, shape: type[Note], window: Window, options: dict[str, Any]
    ) -> Note | None:
        """The trial is stopped once it has a note of this kind. Of several workers', the one that saw most."""

        def largest(notes: Notes) -> Note | None:
            return max(read_notes(notes, kind, shape), key=lambda note: note.growth, default=None)

        def has_answer(samples: Samples, notes: Notes) -> bool:
            note = largest(notes)
            if note is None or not window.is_in_children:
                return has_note(notes, kind) or has_note(notes, "agent-error")
            if not window.counter:
                return bool(note.growth >= _LEAST_SHARE_OF_A_WORKER * options["rise"])
            share = (self._baseline.rate or 0) * note.span / self._processes(window)
            return note.growth >= _LEAST_SHARE_OF_A_WORKER * share or window.covered(samples) >= 1

        python = self._baseline.trial.python or ""
        result = self._extra.look(
            label,
            {"trace": _bounds(window) | options},
            has_answer,
            lambda: tools.memray(python, self._lab.engine.facts.platform) if "memray" in options else {},
        )
        if result and not has_note(result.notes, kind):
            self._extra.leave_out(label, result.trial, "its trial ended without a result")
        return largest(result.notes) if result else None


def _bounds(window: Window) -> dict[str, Any]:
    return {**window.plugin_options, "start": window.start, "stop": window.stop}
