"""Counts the passes of loops, with no Python code of ours between one pass and the next.

A loop runs in chunks of about 5 ms. Within a chunk it draws from an iterator written in C, and our
code runs only between chunks.
"""

import json
import sys
from _thread import _local, get_ident
from functools import partial
from itertools import chain, compress, islice, repeat
from operator import length_hint
from resource import RUSAGE_SELF, RUSAGE_THREAD, getrusage
from time import monotonic, sleep
from typing import Any, Dict, Iterable, Iterator, List, Optional, Tuple

from .board import Board
from .lengthening import Lengthening
from .memory import own_bytes
from .originals import Originals

CHUNK_SECONDS = 0.005
LARGEST_CHUNK = 1 << 16
MOST_PUBLISHED = 24
# A loop that has stood still for this long leaves the board. The supervisor has seen its count by then.
SECONDS_ON_THE_BOARD = 2.0
# A loop can be over between two samples, so its first few runs are noted with what they added.
NOTED_RUNS = 6
LEAST_NOTED_RISE = 1 << 18
# Memory that rises before each of so many runs of a loop, and hardly in them, is kept by the loop around it.
RUNS_TO_COMPARE = 3

# A loop that is entered again and again lies inside the main loop. It is left alone from the moment
# that counting it could cost a few parts in a thousand.
ENTRIES_OF_AN_INNER_LOOP = 32
ENTRY_COST = 15e-6
PASS_COST = 20e-9
AFFORDABLE_SHARE = 0.003


class Counter:
    """The passes of one loop, or of one marked point, over all the times that it was entered."""

    def __init__(self, board: Board, counters: "Counters", facts: Dict[str, Any]) -> None:
        self.key: str = facts["key"]
        self.facts = facts
        self._board, self._counters = board, counters
        self._pause = counters.lengthening.pause_for(self.key)
        self._size = 1
        self._ticks: Iterator[None] = repeat(None, 0)
        self._faults_at_tick = (0, 0)
        self.reset()
        # An exception from a signal handler can end the chain, and the script must not then see StopIteration.
        self.tick = partial(next, chain.from_iterable(iter(self._more_ticks, None)), None)
        """Counts one pass, where a loop cannot be cut into chunks."""

    def reset(self) -> None:
        self.wanted = self._counters.wants(self.facts)
        self.entries = 0
        self.first = 0
        """Its passes when it was last entered."""
        self.faults = 0
        """The pages that its thread touched for the first time while it ran. A monitor's loop touches none."""
        self.last_active = self._first_active = 0.0
        self._held_at_ends: List[Tuple[int, int]] = []
        self._passes = length_hint(self._ticks)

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
        self._enter(None if numbers is None else len(numbers))
        return self._chunks(numbers, None if source is None or numbers is not None else iter(source))

    def items(self, source: Iterable[Any]) -> Iterator[Any]:
        """The items of `source` as one iterator, for a comprehension."""
        return chain.from_iterable(self.chunks(source))

    def _chunks(self, numbers: Optional[range], items: Optional[Iterator[Any]]) -> Iterator[Iterator[Any]]:
        start = (self._passes, own_bytes(), monotonic()) if self.entries <= NOTED_RUNS else None
        faults = _faults()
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
                    before, faults = faults, _faults()
                    self.faults += max(faults - before, 0)
                if used < size:
                    return
                self._pace(size, began)
        finally:
            self.last_active = monotonic()
            if start:
                self._note_run(*start)
            if self.entries < ENTRIES_OF_AN_INNER_LOOP:
                self._board.publish()

    def _note_run(self, first: int, held: int, began: float) -> None:
        rise, seconds = own_bytes() - held, round(monotonic() - began, 4)
        if rise >= LEAST_NOTED_RISE:
            self._board.note("loop-run", key=self.key, first=first, rise=rise, seconds=seconds)
        self._held_at_ends.append((held, held + rise))
        if len(self._held_at_ends) == RUNS_TO_COMPARE + 1 and _rises_between(self._held_at_ends):
            self._board.note("rises-between-runs", key=self.key)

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
        (thread, before), self._faults_at_tick = self._faults_at_tick, (get_ident(), _faults())
        if thread == get_ident():
            self.faults += max(self._faults_at_tick[1] - before, 0)
        self._ticks = ticks = repeat(None, self._size)
        self._passes += length_hint(ticks)
        return ticks

    def _enter(self, length: Optional[int]) -> None:
        self.entries, self.first = self.entries + 1, self._passes
        self.last_active = now = monotonic()
        if self.entries == 1:
            self._first_active = now
            self._board.note("loop", length=length, lane=self._counters.lane(), **self.facts)
            self._board.publish()
        elif self.entries > ENTRIES_OF_AN_INNER_LOOP and not self.facts.get("marked"):
            cost = self.entries * ENTRY_COST + self._passes * PASS_COST
            is_needed = self.key == self._counters.lengthening.step
            if self.wanted and not is_needed and cost > AFFORDABLE_SHARE * (now - self._first_active):
                self.wanted = False
                self._board.note("inner-loop", key=self.key)
                if self.facts.get("opens_function"):
                    self._counters.originals.restore(_frame_of_the_case())
        if now >= self._board.due:
            self._board.publish()

    def _pace(self, size: int, began: float) -> None:
        if self._pause:
            sleep(max(began + size * self._pause - monotonic(), 0))
        self.last_active = now = monotonic()
        fitting = int(size * CHUNK_SECONDS / max(now - began, 1e-9))
        self._size = max(1, min(fitting, 2 * size, LARGEST_CHUNK))
        if now >= self._board.due:
            self._board.publish()


def _rises_between(runs: List[Tuple[int, int]]) -> bool:
    """`runs` holds the memory at the start and at the end of each."""
    between = [runs[place][0] - runs[place - 1][1] for place in range(1, len(runs))]
    inside = sum(after - before for before, after in runs[1:])
    return min(between) >= LEAST_NOTED_RISE and 4 * abs(inside) < sum(between)


def _faults() -> int:
    return getrusage(RUSAGE_THREAD).ru_minflt


def _frame_of_the_case() -> Any:
    frame: Any = sys._getframe()
    while frame.f_globals is globals():
        frame = frame.f_back
    return frame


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


def describe(key: str, **facts: Any) -> str:
    """The text by which rewritten code names a counter. It holds all that is needed to make that counter,
    since the code may be sent to another process. The facts go into a note when it first counts."""
    return json.dumps(dict(facts, key=key), sort_keys=True)


class Counters(Dict[str, Counter]):
    """What rewritten code calls. It finds this object among the built-in names."""

    iter = iter
    """The script calls it itself, so that no frame of ours shows when an object's `__iter__` raises."""

    def __init__(self, board: Board, lengthening: Lengthening, root: str) -> None:
        super().__init__()
        self.root = root
        """The case's folder. A child may have started in another."""
        self.thread = _Handover()
        self.originals = Originals()
        self.lengthening = lengthening
        self._counts_loops = True
        self._board = board
        self._lanes: Dict[Tuple[int, int], int] = {(get_ident(), 0): 0}
        board.readers.append(self._read)
        board.after_fork.append(self._forget)

    def __missing__(self, description: str) -> Counter:
        return self.setdefault(description, Counter(self._board, self, json.loads(description)))

    def count_loops(self, is_on: bool) -> None:
        """While it is off, only marked steps and the repeats of a test are counted."""
        self._counts_loops = is_on
        for counter in list(self.values()):
            counter.wanted = self.wants(counter.facts)

    def wants(self, facts: Dict[str, Any]) -> bool:
        return self._counts_loops or bool(facts.get("marked") or facts.get("tests"))

    def passes(self, key: str) -> int:
        return sum(counter.passes for counter in list(self.values()) if counter.key == key)

    def take(self) -> Any:
        return self.thread.chunks.pop()

    def lane(self) -> int:
        """A number for the running thread or asyncio task; 0 for the main thread. Loops of one lane nest."""
        task = None
        asyncio: Any = sys.modules.get("asyncio")
        if hasattr(asyncio, "Task") and asyncio._get_running_loop():
            task = (getattr(asyncio, "current_task", None) or asyncio.Task.current_task)()
        return self._lanes.setdefault((get_ident(), id(task) if task else 0), len(self._lanes))

    def _forget(self) -> None:
        for counter in self.values():
            counter.reset()

    def _read(self) -> Dict[str, float]:
        since = monotonic() - SECONDS_ON_THE_BOARD
        active = [
            each for each in list(self.values()) if each.entries and each.wanted and each.last_active > since
        ]
        if len(active) > MOST_PUBLISHED:
            active.sort(key=lambda counter: (not counter.facts.get("marked"), -counter.last_active))
        values: Dict[str, float] = {"faults": getrusage(RUSAGE_SELF).ru_minflt}
        for counter in active[:MOST_PUBLISHED]:
            values[counter.key] = counter.passes
            values[counter.key + ".entries"] = counter.entries
            values[counter.key + ".faults"] = counter.faults
            if 1 < counter.entries <= NOTED_RUNS:
                values[counter.key + ".first"] = counter.first
        return values
