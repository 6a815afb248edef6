"""Counts the passes of loops, with no Python code of ours between one pass and the next.

A loop runs in chunks of about 5 ms. Within a chunk it draws from an iterator written in C, and our
code runs only between chunks.
"""

import sys
from _thread import _local
from functools import partial
from itertools import chain, compress, islice, repeat
from operator import length_hint
from time import monotonic
from typing import Any, Dict, Iterable, Iterator, List, Optional

from .board import Board
from .originals import Originals

CHUNK_SECONDS = 0.005
LARGEST_CHUNK = 1 << 16
MOST_PUBLISHED = 32

# A loop that is entered again and again lies inside the main loop. It is left alone from the moment
# that counting it could cost a few parts in a thousand.
ENTRIES_OF_AN_INNER_LOOP = 32
ENTRY_COST = 10e-6
PASS_COST = 20e-9
AFFORDABLE_SHARE = 0.003


class Counter:
    """The passes of one loop, or of one marked point, over all the times that it was entered."""

    def __init__(self, board: Board, originals: Originals, key: str, facts: Dict[str, Any]) -> None:
        self.key, self.facts = key, facts
        self.wanted = True
        self.opens_function = False
        """No loop of its own function surrounds it, so each entry is a call of that function."""
        self.entries = 0
        self.last_active = 0.0
        self._board, self._originals = board, originals
        self._passes = 0
        self._size = 1
        self._first_active = 0.0
        self._ticks: Iterator[None] = repeat(None, 0)
        # An exception from a signal handler can end the chain, and the script must not then see StopIteration.
        self.tick = partial(next, chain.from_iterable(iter(self._more_ticks, None)), None)
        """Counts one pass, where a loop cannot be cut into chunks."""

    @property
    def passes(self) -> int:
        return self._passes - length_hint(self._ticks)

    @property
    def is_brisk(self) -> bool:
        """Whether it makes so many passes, so fast, that no loop inside it can be the main one."""
        return self._size >= 8 and self._passes >= 64

    def chunks(self, source: Optional[Iterable[Any]] = None) -> Iterator[Iterator[Any]]:
        """The items of `source`, or empty tuples without end, as a series of iterators."""
        numbers = source if type(source) is range and _has_length(source) else None
        items = None if source is None or numbers is not None else iter(source)
        del source
        self._enter(None if numbers is None else len(numbers))
        try:
            while True:
                size, began = self._size, monotonic()
                # The gauge runs down as the chunk is used, which keeps the count exact after a `break`.
                gauge: Iterator[Any]
                if numbers is not None:
                    chunk = gauge = iter(numbers[:size])
                    numbers = numbers[size:]
                elif items is None:
                    chunk = gauge = repeat((), size)
                else:
                    gauge = repeat(True, size)
                    chunk = compress(islice(items, size), gauge)
                offered = length_hint(gauge)
                try:
                    yield chunk
                finally:
                    used = offered - length_hint(gauge)
                    self._passes += used
                if used < size:
                    return
                self._pace(size, began)
        finally:
            self.last_active = monotonic()
            if self.entries < ENTRIES_OF_AN_INNER_LOOP:
                self._board.publish()

    def begin(self) -> None:
        """Publishes a count of none, so that a trial which dies in its first step can be known as one."""
        if not self.entries:
            self._enter(None)

    def take_back(self) -> None:
        """A `while` loop's condition was false, so the pass that it began is not one."""
        self._passes -= 1

    def _more_ticks(self) -> Iterator[None]:
        if self.entries:
            self._pace(self._size, self.last_active)
        else:
            self._enter(None)
        self._ticks = ticks = repeat(None, self._size)
        self._passes += length_hint(ticks)
        return ticks

    def _enter(self, length: Optional[int]) -> None:
        self.entries += 1
        self.last_active = now = monotonic()
        if self.entries == 1:
            self._first_active = now
            self._board.note("loop", key=self.key, length=length, **self.facts)
            self._board.publish()
        elif self.entries > ENTRIES_OF_AN_INNER_LOOP and not self.facts.get("marked"):
            cost = self.entries * ENTRY_COST + self._passes * PASS_COST
            if self.wanted and cost > AFFORDABLE_SHARE * (now - self._first_active):
                self.wanted = False
                self._board.note("inner-loop", key=self.key)
                if self.opens_function:
                    self._originals.restore(sys._getframe(2).f_code)
        if now >= self._board.due:
            self._board.publish()

    def _pace(self, size: int, began: float) -> None:
        self.last_active = now = monotonic()
        fitting = int(size * CHUNK_SECONDS / max(now - began, 1e-9))
        self._size = max(1, min(fitting, 2 * size, LARGEST_CHUNK))
        if now >= self._board.due:
            self._board.publish()


def _has_length(numbers: range) -> bool:
    try:
        return len(numbers) >= 0
    except OverflowError:
        return False


class _Handover(_local):
    """Holds a chunk on its way to the inner loop, since a variable would show in `locals()`.

    It is a stack because a signal handler or a finaliser can run a loop of its own in between.
    """

    def __init__(self) -> None:
        self.chunks: List[Iterator[Any]] = []

    chunk = property(fset=lambda self, chunk: self.chunks.append(chunk))


class Counters:
    """What the rewritten script calls. It finds this object among the built-in names."""

    iter = iter
    """The script calls it itself, so that no frame of ours shows when an object's `__iter__` raises."""

    def __init__(self, board: Board) -> None:
        self.all: List[Counter] = []
        self.thread = _Handover()
        self.originals = Originals()
        self._board = board
        board.readers.append(self._read)

    def add(self, key: str, **facts: Any) -> int:
        """Makes a counter and returns its place in `all`. The facts go into a note when it first counts."""
        self.all.append(Counter(self._board, self.originals, key, facts))
        return len(self.all) - 1

    def take(self) -> Any:
        return self.thread.chunks.pop()

    def _read(self) -> Dict[str, float]:
        active = [counter for counter in self.all if counter.entries and counter.wanted]
        if len(active) > MOST_PUBLISHED:
            active.sort(key=lambda counter: (not counter.facts.get("marked"), -counter.last_active))
        return {counter.key: counter.passes for counter in active[:MOST_PUBLISHED]}
