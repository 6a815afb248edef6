"""The case's processes one by one, so that growth can be laid at the right one."""

import contextlib
import time
from typing import Any, Callable, Dict, Iterable, Set

from .kernel import descriptors
from .memory import read_table
from .processes import read_text

_MOST_CHILDREN = 32
_SECONDS_TO_COUNT = 0.1
"""A child that is gone sooner gets no columns of its own, unless it tells of a loop."""


class Family:
    def __init__(
        self, main: int, read_board: Callable[..., Dict[str, float]], note: Callable[[Any], None]
    ) -> None:
        self._main, self._read_board, self._note = main, read_board, note
        self._first_seen: Dict[int, float] = {}
        self._children: Dict[int, str] = {}
        self._met = {main}
        self._count = 0
        self._clocks: Dict[int, float] = {}
        self._worked = 0.0

    def read(self, now: float, statuses: Dict[int, Dict[str, int]], looping: Set[int]) -> Dict[str, float]:
        """Each process's counters and memory. A child's names start with `child1.` and so on."""
        self._first_seen = {pid: self._first_seen.get(pid, now) for pid in statuses}
        lasting = {pid for pid, since in self._first_seen.items() if now - since >= _SECONDS_TO_COUNT}
        for pid in sorted((lasting | looping) - self._met) if self._count < _MOST_CHILDREN else ():
            self._adopt(pid)
        values = dict(self._read_board())
        for pid, prefix in list(self._children.items()):
            values.update(self._read_board(pid, prefix))
            if pid not in statuses:  # those were its last counts
                del self._children[pid]
        for pid, prefix in [(self._main, "main."), *self._children.items()]:
            status = statuses.get(pid, {})
            if "RssAnon" in status:
                values[prefix + "held"] = status["RssAnon"] + status["RssShmem"]
                values[prefix + "reserved"] = status["VmData"]
                values[prefix + "address_space"] = status["VmSize"]
                values[prefix + "read"] = read_table("/proc/%d/io" % pid).get("rchar", 0)
        threads = sum(status.get("Threads", 0) for status in statuses.values())
        values["descriptors"] = sum(map(descriptors, statuses))
        return dict(values, threads=threads, cpu=self._processor_seconds(statuses))

    def _processor_seconds(self, pids: Iterable[int]) -> float:
        """Of all the case's processes so far, those that have ended too."""
        clocks = {}
        for pid in pids:
            with contextlib.suppress(OSError):
                clocks[pid] = time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid gives
                self._worked += max(clocks[pid] - self._clocks.get(pid, 0), 0)
        self._clocks = clocks
        return round(self._worked, 4)

    def _adopt(self, pid: int) -> None:
        self._met.add(pid)
        # multiprocessing's own helper is none of the case's workers.
        is_helper = "_tracker import main" in read_text("/proc/%d/cmdline" % pid)
        if pid > 0 and not is_helper and self._count < _MOST_CHILDREN:
            self._count += 1
            self._children[pid] = "child%d." % self._count
            self._note({"kind": "child", "pid": pid, "number": self._count})
