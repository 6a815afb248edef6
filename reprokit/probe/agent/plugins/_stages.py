"""Work that is done a little at each publish, over a window of the trial.

Options: those of `StepCount`, and `start` and `stop`, the bounds of the window. With no counter, the work begins
after `imports` imports and with `level` bytes held, and `rise` is how much memory will grow from there.
"""

import sys
from _thread import allocate_lock
from time import monotonic
from typing import Any, Dict, Iterator

from ..board import Board
from ..memory import own_bytes
from ._script import StepCount, keep_publishing

_SECONDS_TO_FIND_A_LINE = 2.0


class Stages:
    """A subclass gives `_stages`, a generator. Once the script has ended, it must run through without a pause."""

    _has_begun = False

    def __init__(self, board: Board, options: Dict[str, Any]) -> None:
        self._board, self._options = board, options
        self._span = options["stop"] - options["start"]
        self._steps = StepCount(board, options)
        self._position = self._steps.position
        self._begin()
        # What the plugins have loaded, the script no longer has to import.
        self._imports = len(sys.modules)

    def install(self) -> None:
        self._board.readers.append(self._advance)
        self._board.at_end.append(self._finish)
        self._board.after_fork.append(self._begin)
        keep_publishing(self._board, lambda: self._steps.acts_here and self._steps.needs_thread)
        if self._options["counter"] is None:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self._imports += 1

    def _stages(self) -> Iterator[None]:
        raise NotImplementedError

    def _begin(self) -> None:
        """A forked child begins anew, wherever its parent had come to."""
        self._rest = self._stages()
        self._has_begun = self._has_ended = False
        self._advancing = allocate_lock()

    def _advance(self) -> Dict[str, float]:
        if not self._has_ended and self._advancing.acquire(False):
            try:
                if self._is_due():
                    next(self._rest, None)
            finally:
                self._advancing.release()
        return {}

    def _finish(self) -> None:
        self._has_ended = True
        # Another thread may be in the middle of a stage, and the process must not end under it.
        with self._advancing:
            if self._is_due():
                next(self._rest, None)

    def _is_due(self) -> bool:
        options = self._options
        if self._steps.acts_here and not self._has_begun:
            if options["counter"]:
                self._has_begun = self._position() >= options["start"]
            else:
                has_imported = self._imports >= options["imports"]
                self._has_begun = has_imported and own_bytes() >= options.get("level", 0)
        return self._has_begun

    def _is_too_large(self) -> bool:
        """Whether the instrument has come to take too much memory."""
        return False

    def _wait(self, length: float, seconds: float, fewest: int) -> Iterator[None]:
        """Until the script has moved on by `length`, or by less where the instrument makes that slow or large."""
        began, until = self._position(), monotonic() + seconds
        # What a function keeps is gone once it returns, so the work must not outlast the loop.
        while not self._has_ended and self._position() < min(began + length, self._options["stop"]):
            if (monotonic() > until or self._is_too_large()) and self._position() >= began + fewest:
                return
            yield

    def _a_while(self) -> Iterator[None]:
        """Long enough to find a line."""
        return self._wait(self._span, _SECONDS_TO_FIND_A_LINE, 2)

    def _wait_for_work(self) -> Iterator[None]:
        """A worker with no counter has yet to load the script and be given its tasks."""
        if not self._options["counter"] and not self._board.is_main:
            level = own_bytes() + self._options["rise"] / 8
            while not self._has_ended and own_bytes() < level:
                yield
