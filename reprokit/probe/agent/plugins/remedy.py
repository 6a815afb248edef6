"""Makes a call between steps, as a line added to the main loop would, and publishes `remedy_calls`.

Options: `call`, a key of `_CALLS`, and `counter`, the key of the main loop's counter.
"""

import gc
import sys
from time import monotonic
from typing import Any, Callable, Dict, Optional

from ..board import Board
from ._script import is_main_thread, position

# A call that is slow is made less often, so that it takes at most about this share of the time.
_TIME_SHARE = 1 / 5


def _malloc_trim() -> None:
    from . import _glibc

    _glibc.trim()


def _clear_session() -> None:
    sys.modules["tensorflow"].keras.backend.clear_session()


_CALLS: Dict[str, Callable[[], object]] = {
    "gc.collect": gc.collect,
    "malloc_trim": _malloc_trim,
    "clear_session": _clear_session,
}


class _Caller:
    def __init__(self, call: Callable[[], object], counter: Optional[str]) -> None:
        self._call, self._counter = call, counter
        self._calls = 0
        self._position = self._due = 0.0

    def read(self) -> Dict[str, float]:
        now, began = position(self._counter), monotonic()
        if is_main_thread() and now > self._position and began >= self._due:
            self._call()
            self._calls += 1
            # The first call may import what it needs.
            self._due = began + (monotonic() - began) / _TIME_SHARE if self._calls > 1 else 0.0
        self._position = now
        return {"remedy_calls": self._calls}


def start(board: Board, options: Dict[str, Any]) -> None:
    board.readers.append(_Caller(_CALLS[options["call"]], options["counter"]).read)
