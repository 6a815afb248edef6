"""Notes which of the case's variables grow, early in a loop whose memory rises.

It runs in a measured trial, so it must cost little: it traces no allocations, walks only near the case's own
variables, and does nothing until memory has risen. It stops in a forked process, where a walk would copy pages.
With the option `serves`, each route of a server stands for a loop, and forked workers look too.
"""

from time import monotonic
from typing import Any, Dict, Iterable, Iterator, NamedTuple, Optional, Set

from ..board import Board
from ..memory import MallocGauge, own_bytes
from ..patching import HOOK
from ._keeper import find_keepers, follow, walk_now
from ._script import published
from ._walk import Tree

_MOST_WALKS = 8
# Of a loop, before a walk. Two walks that have at least `_PASSES_TO_COMPARE` between them give its rate.
_SECONDS, _RISE, _PASSES_TO_BEGIN, _PASSES_TO_COMPARE = 0.25, 1 << 20, 3, 8
_SECONDS_BETWEEN_CHECKS, _SECONDS_TO_FIND_LINES = 0.05, 1.0
# A walk takes about 150 bytes for each object, so this keeps it to a few hundredths of the process's memory.
_BYTES_AN_OBJECT, _FEWEST_OBJECTS, _MOST_OBJECTS = 5000, 10_000, 200_000
_MOST_TYPES = 8


class _Moment(NamedTuple):
    time: float
    in_use: float
    passes: Dict[str, int]
    """Of each loop that has begun, or of the route that is being driven."""


class _Look:
    def __init__(self, board: Board, serves: bool) -> None:
        self._board, self._serves, self._malloc = board, serves, MallocGauge()
        self._requests: Dict[str, int] = {}
        self._route: Dict[str, int] = {}
        self.begin()

    def begin(self) -> None:
        self._rest = self._looks()

    def advance(self) -> Dict[str, float]:
        next(self._rest, None)
        return {}

    def end(self) -> None:
        self._rest = iter(())

    def _now(self) -> _Moment:
        passes = {key: each.passes for key, each in list(getattr(..., HOOK).items()) if each.entries}
        if self._serves:
            counts = published(self._board, by_supervisor=True)
            moved = {key: n for key, n in counts.items() if "." not in key and n > self._requests.get(key, n)}
            self._requests.update(counts)
            passes = self._route = moved or self._route
        return _Moment(monotonic(), self._malloc.read()["in_use"] if passes else 0, passes)

    def _looks(self) -> Iterator[None]:
        before: Optional[Tree] = None
        done: Set[str] = set()
        then = self._now()
        for _ in range(_MOST_WALKS):
            yield
            yield from self._wait_for_a_rise(then, done)
            now = self._now()
            most = min(max(own_bytes() // _BYTES_AN_OBJECT, _FEWEST_OBJECTS), _MOST_OBJECTS)
            walk = walk_now(None, near=most)
            if walk is None:
                return
            made = {key: now.passes.get(key, 0) - count for key, count in then.passes.items()}
            passes = {key: count for key, count in made.items() if count >= _PASSES_TO_COMPARE}
            is_new = bool(passes.keys() - done)
            kept = find_keepers(before, walk, now.in_use - then.in_use) if is_new else []
            after = walk.tree
            del walk  # it refers to objects that the script is about to drop
            if before and kept:
                types = dict((after.types - before.types).most_common(_MOST_TYPES))
                tensor_bytes = max(after.tensor_bytes - before.tensor_bytes, 0)
                keepers = yield from follow(kept, self._a_while(passes))
                kept.clear()  # up to Python 3.10, a frame that was traced keeps a copy of its variables
                self._board.note(
                    "first-look", passes=passes, keepers=keepers, types=types, tensor_bytes=tensor_bytes
                )
            before, then = after, now
            done.update(passes)

    def _wait_for_a_rise(self, walked: _Moment, done: Set[str]) -> Iterator[None]:
        """In a loop that is running and has had no look."""
        starts, now = dict.fromkeys(walked.passes, walked), walked
        while True:
            while monotonic() < now.time + _SECONDS_BETWEEN_CHECKS:
                yield
            last, now = now, self._now()
            starts = {key: starts.get(key, now) for key in now.passes}
            for key in now.passes.keys() - done:
                start = starts[key]
                fewest = _PASSES_TO_COMPARE if start is walked else _PASSES_TO_BEGIN
                has_moved = now.passes[key] > max(last.passes.get(key, 0), start.passes[key] + fewest - 1)
                if has_moved and now.time > start.time + _SECONDS and now.in_use > start.in_use + _RISE:
                    return

    def _a_while(self, keys: Iterable[str]) -> Iterator[None]:
        """A second, or two passes of these loops. It ends with them, since the script may then drop what it kept."""
        counters = [getattr(..., HOOK)[key] for key in keys if not self._serves]
        until, firsts = monotonic() + _SECONDS_TO_FIND_LINES, [each.passes for each in counters]
        while (self._serves and monotonic() < until) or any(
            each.is_running and (monotonic() < until or each.passes < first + 2)
            for each, first in zip(counters, firsts)
        ):
            yield


def start(board: Board, options: Dict[str, Any]) -> None:
    look = _Look(board, bool(options.get("serves")))
    board.readers.append(look.advance)
    board.after_fork.append(look.begin if options.get("serves") else look.end)
    board.at_end.append(look.end)
