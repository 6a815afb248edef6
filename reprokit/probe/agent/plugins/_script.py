"""What several plugins need to know of the script: how far it has come, and which files are its own."""

import ctypes
import json
import os
from _thread import get_ident, start_new_thread
from functools import lru_cache
from time import monotonic, sleep
from typing import Any, Callable, Dict, List, Optional, Tuple

from ..board import CHILD_SLOTS, MOST_BYTES, Board
from ..patching import HOOK

AGENT = os.path.dirname(os.path.dirname(__file__))
EXTRA = os.path.join(os.path.dirname(os.path.dirname(AGENT)), "extra")
"""The folder of a plan's extra files, which lies beside the probe."""

libc = ctypes.CDLL("libc.so.6")

_FOLDER = os.path.join(getattr(..., HOOK).root, "")
_MAIN_THREAD = get_ident()
_STARTED = monotonic()
_SECONDS_BETWEEN_PUBLISHES = 0.05


class StepCount:
    """How far the case has come, for a plugin with these options.

    `counter` is the key of the counter that makes the steps, or None to go by seconds. `in_children` says that
    the plugin acts in the child processes and not in the main one. `follows_main` says that the steps are the
    main process's all the same. A server's requests are counted by the supervisor.
    """

    def __init__(self, board: Board, options: Dict[str, Any]) -> None:
        self._board, self._counter = board, options["counter"]
        self._in_children = bool(options.get("in_children"))
        self._is_route = str(self._counter).startswith("route_")
        self._follows_main = self._is_route or bool(options.get("follows_main"))
        self._mains = 0.0

    @property
    def acts_here(self) -> bool:
        """A server's instruments wait for its client, or they would take its start-up for the growth."""
        waits = self._counter is None and "waiting" in published(self._board, by_supervisor=True)
        return self._board.is_main != self._in_children and not waits

    @property
    def needs_thread(self) -> bool:
        """Whether no loop of this process can be relied on to publish."""
        return self._follows_main or self._counter is None

    def position(self) -> float:
        """The passes of the counter, or the seconds since the start."""
        if self._counter is None:
            return monotonic() - _STARTED
        if not self._follows_main:
            return float(getattr(..., HOOK).passes(self._counter))
        self._mains = float(published(self._board, self._is_route).get(self._counter, self._mains))
        return self._mains


def published(board: Board, by_supervisor: bool) -> Dict[str, Any]:
    """The main process's counters, or the supervisor's. None at all where the read met a write."""
    try:
        place = (1 + CHILD_SLOTS) * MOST_BYTES if by_supervisor else 0
        return dict(
            json.loads(os.pread(board.descriptors[0], MOST_BYTES, place).partition(b"\n")[0].decode())
        )
    except (LookupError, ValueError):
        return {}


def is_main_thread() -> bool:
    return get_ident() == _MAIN_THREAD


def keep_publishing(board: Board, is_wanted: Callable[[], bool] = lambda: True) -> None:
    """Publishes from a thread of its own, since the script may have no loop, or stay in one native call."""
    running = [True]
    board.at_end.append(running.clear)

    def repeat() -> None:
        try:
            while running:
                board.publish()
                sleep(_SECONDS_BETWEEN_PUBLISHES)
        except Exception as error:
            board.note_error(error)

    def begin() -> None:
        if is_wanted():
            start_new_thread(repeat, ())

    begin()
    board.after_fork.append(begin)  # no thread survives a fork


@lru_cache(None)
def case_file(filename: str) -> Optional[str]:
    """The path within the case, for one of its own files."""
    if filename.startswith(_FOLDER):
        return os.path.normpath(filename[len(_FOLDER) :])
    return filename if not os.path.isabs(filename) and os.path.isfile(_FOLDER + filename) else None


def place_of(frames: List[Tuple[str, int]]) -> Tuple[Optional[str], Optional[str]]:
    """Of files and lines, the innermost first: the case's innermost, and the library's if that is further in."""
    own = next((f"{case_file(name)}:{line}" for name, line in frames if case_file(name)), None)
    if not frames or case_file(frames[0][0]):
        return own, None
    # Without the part of its path that belongs to this environment.
    return own, f"{frames[0][0].rpartition('site-packages/')[2].rpartition('/lib/')[2]}:{frames[0][1]}"
