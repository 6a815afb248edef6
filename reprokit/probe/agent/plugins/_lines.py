"""Follows the case line by line for a few steps, to see which of its lines changes something."""

import ctypes
import sys
from collections import Counter
from contextlib import suppress
from itertools import takewhile
from types import FrameType
from typing import Any, Callable, Dict, Iterator, List, Optional

from ._objects import is_a
from ._script import case_file

_MOST_CALLERS = 12
_PendingCall = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
_pending: List[Any] = []
"""Python calls these later, so they must stay alive."""


class Gauge:
    """Something that the case's lines may change."""

    def __init__(self, read: Callable[[], Any]) -> None:
        """`read` gives a number, whose rises count, or any other value, whose changes count."""
        self._read, self._value = read, read()
        self.by_line: "Counter[str]" = Counter()
        self.stacks: Dict[str, List[str]] = {}
        """For each of those lines, itself and the case's lines that called it."""
        self.changes = 0

    @property
    def line(self) -> Optional[str]:
        """The line that changed it most."""
        return commonest(self.by_line)

    def after(self, line: Optional[str], frame: Optional[FrameType]) -> None:
        """A line of the case has just run in this frame, or else it is not known what has."""
        before, self._value = self._value, self._read()
        change = self._value - before if type(before) is type(self._value) is int else before != self._value
        if line and frame and change > 0:
            self.by_line[line] += change
            self.stacks[line] = [line, *map(line_of, case_frames(frame.f_back))][:_MOST_CALLERS]
            self.changes += 1
            self.changed(line, frame)

    def changed(self, line: str, frame: FrameType) -> None:
        """For a subclass that wants to see the line's variables."""


class LineWatch:
    """Within its `with`, it follows the running thread if that runs the case, and else the main thread."""

    def __init__(self, gauges: List[Gauge], on_call: Optional[Callable[[FrameType], None]] = None) -> None:
        self._gauges, self._on_call = gauges, on_call
        self._is_on = False
        self._frame: Optional[FrameType] = None
        self._line: Optional[str] = None

    def __enter__(self) -> None:
        self._is_on = True
        if next(case_frames(sys._getframe()), None):
            self._attach()
        else:
            _pending.append(_PendingCall(self._attach))
            ctypes.pythonapi.Py_AddPendingCall(_pending[-1], None)

    def __exit__(self, *_: object) -> None:
        self._is_on, self._frame, self._gauges = False, None, []  # traced frames go on referring to this

    def _attach(self, _: object = None) -> int:
        if not self._is_on or not is_a(
            getattr(sys.gettrace(), "__self__", sys.gettrace()), LineWatch, type(None)
        ):
            return 0  # the script has a tracer of its own
        for frame in case_frames(sys._getframe()):
            frame.f_trace = self._follow
        sys.settrace(self._follow)
        return 0

    def _follow(self, frame: FrameType, event: str, argument: object) -> Any:
        if not self._is_on:
            sys.settrace(None)
            return None
        with suppress(Exception):  # it would be raised in the script
            if event != "call":
                for gauge in self._gauges:
                    gauge.after(self._line, self._frame)
            elif self._on_call:
                self._on_call(frame)
        if event != "call":
            running = next(case_frames(frame.f_back), None) if event == "return" else frame
            self._frame, self._line = running, running and line_of(running)
        return self._follow if case_file(frame.f_code.co_filename) else None


def find_lines(gauges: List[Gauge], wait: Iterator[None], changes: int = 3) -> Iterator[None]:
    """Until each gauge has been seen to change so often, or the wait is over."""
    with LineWatch(gauges):
        yield from takewhile(lambda _: any(each.changes < changes for each in gauges), wait)


def stack(frame: Optional[FrameType]) -> Iterator[FrameType]:
    """The frame and those that called it, the innermost first."""
    while frame:
        yield frame
        frame = frame.f_back


def case_frames(frame: Optional[FrameType]) -> Iterator[FrameType]:
    return (each for each in stack(frame) if case_file(each.f_code.co_filename))


def line_of(frame: FrameType) -> str:
    return f"{case_file(frame.f_code.co_filename)}:{frame.f_lineno}"


def commonest(lines: "Counter[str]") -> Optional[str]:
    return max(lines, key=lines.__getitem__, default=None)
