"""The two ways out of the case: the board, for counters, and notes, for everything else."""

import json
import math
import os
from _thread import allocate_lock
from time import monotonic
from typing import Callable, Dict, List, Mapping

from .descriptors import target_of, write_all, write_at

# Routine publishes come as often as they can while taking 1 part in 200 of the time, within these bounds.
SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.004, 0.05
TIME_SHARE = 1 / 200
MOST_KEYS = 96
MOST_BYTES = 4096
# The main process writes at the start of the board's file, and a child in the slot that its id gives.
CHILD_SLOTS = 512
MOST_NOTE_BYTES = 256 * 1024

Reader = Callable[[], Mapping[str, float]]


class Channel:
    """An inherited descriptor, used only while it is still the file that the supervisor gave."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._identity = target_of(descriptor)
        if self._identity:
            os.set_inheritable(self.descriptor, False)

    def is_ours(self) -> bool:
        """False once the script has closed the number or reused it for a file."""
        return bool(self._identity) and target_of(self.descriptor) == self._identity


class Board:
    def __init__(self, board: Channel, notes: Channel, is_main: bool) -> None:
        self.is_main = is_main
        """False in a child process of the case."""
        self.readers: List[Reader] = []
        self.at_end: List[Callable[[], None]] = []
        self.after_fork: List[Callable[[], None]] = []
        self.due = 0.0
        """When the next routine publish is due, by `time.monotonic`."""
        self._board, self._notes = board, notes
        self._note_bytes = 0
        self.has_ended = False
        self._last_cost = 0.0
        self._busy = allocate_lock()

    @property
    def descriptors(self) -> List[int]:
        """Those of the board and the notes, or none once the script has closed one."""
        channels = (self._board, self._notes)
        return [each.descriptor for each in channels] if all(each.is_ours() for each in channels) else []

    def forked(self) -> None:
        """Carry on as the child of a fork."""
        self.is_main = self.has_ended = False
        self._busy = allocate_lock()
        self._call(self.after_fork)

    def publish(self) -> None:
        # A reader can run the script's own code, and so can another thread: neither may wait here.
        if not self._busy.acquire(False):
            return
        began = monotonic()
        try:
            if self._board.is_ours():
                slot = 0 if self.is_main else 1 + os.getpid() % CHILD_SLOTS
                write_at(self._board.descriptor, _line(self._read()), slot * MOST_BYTES)
        except (MemoryError, RecursionError):
            pass
        finally:
            now = monotonic()
            # The lesser of two costs, since one may include a wait for the processor.
            cost, self._last_cost = min(now - began, self._last_cost), now - began
            self.due = now + min(max(cost / TIME_SHARE, SHORTEST_INTERVAL), LONGEST_INTERVAL)
            self._busy.release()

    def _read(self) -> Dict[str, float]:
        values: Dict[str, float] = {} if self.is_main else {"pid": os.getpid()}
        if self.has_ended:
            values["ended"] = 1
        for reader in tuple(self.readers):
            try:
                values.update(reader())
            except (MemoryError, RecursionError):
                raise
            except Exception as error:
                if not _is_the_agents(error):
                    raise
                self.readers.remove(reader)
                self.note_error(error)
        return values

    def note(self, kind: str, **fields: object) -> None:
        line = (json.dumps(dict(fields, kind=kind, pid=os.getpid()), default=str) + "\n").encode()
        if self._note_bytes + len(line) > MOST_NOTE_BYTES or not self._notes.is_ours():
            return
        self._note_bytes += len(line)
        write_all(self._notes.descriptor, line)

    def note_error(self, error: BaseException) -> None:
        self.note("agent-error", error=f"{type(error).__name__}: {error}"[:300])

    def end(self) -> None:
        """Say that the script's code has ended, so that what follows is shutdown."""
        if self.has_ended or not self._board.is_ours():
            return
        self.has_ended = True
        self.publish()
        self._call(self.at_end)

    def _call(self, actions: List[Callable[[], None]]) -> None:
        for action in actions:
            try:
                action()
            except Exception as error:
                self.note_error(error)


def _is_the_agents(error: Exception) -> bool:
    """False for what a signal handler of the script raised while a reader happened to be running."""
    trace = error.__traceback__
    while trace:
        if trace.tb_frame.f_globals.get("__name__") == "__main__":
            return False
        trace = trace.tb_next
    return True


def _line(values: Mapping[str, float]) -> bytes:
    pairs = [
        f'"{name}":{value + 0}'
        for name, value in values.items()
        if isinstance(value, (int, float)) and math.isfinite(value)
    ][:MOST_KEYS]
    while True:
        line = ("{" + ",".join(pairs) + "}\n").encode()
        if len(line) <= MOST_BYTES:
            return line
        pairs.pop()
