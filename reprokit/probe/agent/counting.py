"""Counts the passes of loops. A pass takes one tick from an iterator written in C.

Our code runs only where a loop begins or ends, and when its ticks run out, which is about every 5 ms.
"""

import sys
from _thread import get_ident
from contextlib import suppress
from itertools import repeat
from operator import length_hint
from resource import RUSAGE_SELF, RUSAGE_THREAD, getrusage
from time import monotonic, sleep
from typing import Any, Dict, Iterator, List, Optional, Tuple

from .board import Board
from .lengthening import Lengthener
from .memory import own_bytes
from .patching import HOOK, set_on_builtin_type

SECONDS_BETWEEN_REFILLS = 0.005
MOST_TICKS = 1 << 16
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

# A program that is near these limits must meet them in its own code.
_AT_A_LIMIT = (RecursionError, MemoryError)


class Counter:
    """The passes of one loop, or of one marked point, over all the times that it was entered."""

    def __init__(self, board: Board, counters: "Counters", key: str, facts: Dict[str, Any]) -> None:
        self.key, self.facts = key, facts
        self.code = f"(...).{HOOK}_{key}"
        """How rewritten code names this object."""
        self._board, self._counters = board, counters
        self._pause = counters.lengthening.pause_for(key)
        self._size = 1
        self.reset()

    def reset(self) -> None:
        self.wanted = self._counters.wants(self.facts)
        self.ticks: Iterator[None] = repeat(None, 0)
        self.entries = 0
        self.first = 0
        """Its passes when it was last entered."""
        self.faults = 0
        """The pages that its thread touched for the first time while it ran. A monitor's loop touches none."""
        self.last_active = self._first_active = 0.0
        self._granted = self._paced = 0
        self._faults_by_thread: Dict[int, int] = {}
        self._run: Optional[Tuple[int, int, float]] = None
        self._held_at_ends: List[Tuple[int, int]] = []

    @property
    def passes(self) -> int:
        return self._granted - length_hint(self.ticks)

    @property
    def is_running(self) -> bool:
        return bool(self._faults_by_thread)

    def tick(self) -> None:
        if None not in self.ticks:
            self.refill()

    def begin(self) -> None:
        """Publishes a count of none, so that a trial which dies in its first step can be known as one."""
        if not self.entries:
            self.enter()

    def enter(self, items: Any = None) -> Any:
        if not self._board.has_ended:
            try:
                self._enter(items)
            except _AT_A_LIMIT:
                return items
        return items

    def refill(self) -> bool:
        """Counts a pass that found no tick."""
        if self._board.has_ended:
            self.ticks = repeat(None)
            return True
        try:
            self.begin()
            self._pace()
            if self.last_active >= self._board.due:
                self._board.publish()
            # Another thread may have refilled meanwhile.
            self._granted, self.ticks = self.passes + self._size, repeat(None, self._size - 1)
        except _AT_A_LIMIT:
            self._granted += 1
        return True

    def leave(self, result: Any = None) -> Any:
        if self.entries and not self._board.has_ended:
            try:
                self._leave()
            except _AT_A_LIMIT:
                return result
        return result

    def _enter(self, items: object) -> None:
        self.entries, self.first = self.entries + 1, self.passes
        # The ticks that are left could last long, if this run is slower than the one before.
        self._granted, self._paced, self.ticks = self.first, self.first, repeat(None, 0)
        self.last_active = now = monotonic()
        if self.entries == 1:
            self._first_active, length = now, None
            with suppress(OverflowError):
                length = len(items) if type(items) is range else None
            self._board.note("loop", key=self.key, length=length, lane=self._counters.lane(), **self.facts)
        elif self.entries > ENTRIES_OF_AN_INNER_LOOP and not self.facts.get("marked"):
            cost = self.entries * ENTRY_COST + self.first * PASS_COST
            is_needed = self.key == self._counters.lengthening.step
            if self.wanted and not is_needed and cost > AFFORDABLE_SHARE * (now - self._first_active):
                self.wanted = False
                self._board.note("inner-loop", key=self.key)
        if self.entries == 1 or now >= self._board.due:
            self._board.publish()
        self._run = (self.first, own_bytes(), monotonic()) if self.entries <= NOTED_RUNS else None
        self._faults_by_thread[get_ident()] = getrusage(RUSAGE_THREAD).ru_minflt

    def _pace(self) -> None:
        """Takes stock of the passes since the last call, and chooses how many to let go by until the next."""
        made, self._paced = self.passes - self._paced, self.passes
        if self._pause:
            sleep(max(self.last_active + made * self._pause - monotonic(), 0))
        began, self.last_active = self.last_active, monotonic()
        if made > 0:
            fitting = int(made * SECONDS_BETWEEN_REFILLS / max(self.last_active - began, 1e-9))
            self._size = max(1, min(fitting, 2 * made, MOST_TICKS))
        faults = getrusage(RUSAGE_THREAD).ru_minflt
        self.faults += max(faults - self._faults_by_thread.get(get_ident(), faults), 0)
        self._faults_by_thread[get_ident()] = faults

    def _leave(self) -> None:
        self._pace()
        self._faults_by_thread.pop(get_ident(), None)
        run, self._run = self._run, None
        if run:
            self._note_run(*run)
        if self.entries < ENTRIES_OF_AN_INNER_LOOP:
            self._board.publish()

    def _note_run(self, first: int, held: int, began: float) -> None:
        rise, seconds = own_bytes() - held, round(monotonic() - began, 4)
        if rise >= LEAST_NOTED_RISE:
            self._board.note("loop-run", key=self.key, first=first, rise=rise, seconds=seconds)
        self._held_at_ends.append((held, held + rise))
        if len(self._held_at_ends) == RUNS_TO_COMPARE + 1 and _rises_between(self._held_at_ends):
            self._board.note("rises-between-runs", key=self.key)


def _rises_between(runs: List[Tuple[int, int]]) -> bool:
    """`runs` holds the memory at the start and at the end of each."""
    between = [runs[place][0] - runs[place - 1][1] for place in range(1, len(runs))]
    inside = sum(after - before for before, after in runs[1:])
    return min(between) >= LEAST_NOTED_RISE and 4 * abs(inside) < sum(between)


class Counters(Dict[str, Counter]):
    """The counters of this process, by key."""

    def __init__(self, board: Board, lengthening: Lengthener, root: str) -> None:
        super().__init__()
        self.root = root
        """The case's folder. A child may have started in another."""
        self.lengthening = lengthening
        self._counts_loops = True
        self._board = board
        self._lanes: Dict[Tuple[int, int], int] = {(get_ident(), 0): 0}
        board.readers.append(self._read)
        board.after_fork.append(self._forget)
        set_on_builtin_type(type(...), HOOK, self)

    def add(self, key: str, **facts: Any) -> Counter:
        """The facts go into a note when it first counts. Loops that start on one line share a counter."""
        if key not in self:
            self[key] = Counter(self._board, self, key, facts)
            set_on_builtin_type(type(...), f"{HOOK}_{key}", self[key])
        return self[key]

    def count_loops(self, is_on: bool) -> None:
        """While it is off, only marked steps and the repeats of a test are counted."""
        self._counts_loops = is_on
        for counter in list(self.values()):
            counter.wanted = self.wants(counter.facts)

    def wants(self, facts: Dict[str, Any]) -> bool:
        return self._counts_loops or bool(facts.get("marked") or facts.get("tests"))

    def passes(self, key: str) -> int:
        return self[key].passes if key in self else 0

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
