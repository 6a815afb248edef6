"""Makes a call between steps, as a line added to the main loop would, and publishes `remedy_calls`.

Options: `call`, a key of `_CALLS`, and those of `StepCount`.
"""

import gc
import sys
from time import monotonic
from typing import Any, Callable, Dict

from ..board import Board
from ._script import StepCount, is_main_thread, keep_publishing, libc

# A call that is slow is made less often, so that it takes at most about this share of the time.
_TIME_SHARE = 1 / 5


def _clear_session() -> None:
    sys.modules["tensorflow"].keras.backend.clear_session()


_CALLS: Dict[str, Callable[[], object]] = {
    "gc.collect": gc.collect,
    "malloc_trim": lambda: libc.malloc_trim(0),
    "clear_session": _clear_session,
}


class _Caller:
    def __init__(self, call: Callable[[], object], steps: StepCount) -> None:
        self._call, self._steps = call, steps
        self._calls = 0
        self._position = self._due = 0.0

    def read(self) -> Dict[str, float]:
        now, began = self._steps.position(), monotonic()
        # A session cannot be cleared under a step that another thread is making.
        is_safe = self._call is not _clear_session or is_main_thread()
        if self._steps.acts_here and is_safe and now > self._position and began >= self._due:
            self._call()
            self._calls += 1
            # The first call may import what it needs.
            self._due = began + (monotonic() - began) / _TIME_SHARE if self._calls > 1 else 0.0
        self._position = now
        return {"remedy_calls": self._calls}


def start(board: Board, options: Dict[str, Any]) -> None:
    steps = StepCount(board, options)
    board.readers.append(_Caller(_CALLS[options["call"]], steps).read)
    keep_publishing(board, lambda: steps.acts_here and steps.needs_thread)
