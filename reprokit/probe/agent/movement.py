"""Whether the main thread gets anywhere between two of the supervisor's questions. It is traced only meanwhile."""

import sys
from time import monotonic
from types import FrameType
from typing import Any, List, Optional

from .loop_syntax import WhileLoop

_SECONDS = 0.5


class Movement:
    def __init__(
        self, stack: List[FrameType], looping: Optional[FrameType], loop: Optional[WhileLoop]
    ) -> None:
        """`loop` runs in the frame `looping`."""
        self._stack, self._looping, self._loop = stack, looping, loop
        self._until = monotonic() + _SECONDS
        self._is_tracing = sys.gettrace() is None  # a debugger's or a coverage tool's own is left alone
        self.has_moved = not self._is_tracing
        self.went_round = self.has_left = False
        if self._is_tracing:
            for frame in stack:
                frame.f_trace = self._on_event
            sys.settrace(self._on_event)

    def stop(self) -> None:
        if self._is_tracing:
            self._is_tracing = False
            sys.settrace(None)
            for frame in self._stack:
                del frame.f_trace
        self._stack, self._looping = [], None

    def _on_event(self, frame: FrameType, event: str, _: object) -> Any:
        if event != "call":
            self.has_moved = True
            if self._loop and frame is self._looping and event == "line":
                self.went_round |= frame.f_lineno in self._loop.own_lines
                self.has_left = frame.f_lineno not in self._loop.lines
            if self.has_left or self._looping is None:
                self.stop()
        if monotonic() > self._until:
            self.stop()
        return self._on_event if self._is_tracing and event != "call" else None
