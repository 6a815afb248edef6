"""Samples of a running process tree, with the supervisor's columns. Only /proc is read."""

import time
from collections.abc import Callable
from typing import Any

from reprokit.experiments.watch.target import WatchedProcesses
from reprokit.probe.supervisor.family import Family
from reprokit.probe.supervisor.memory import read_table

_SHORTEST_INTERVAL = 0.2
_SHARE_OF_THE_AGE = 1 / 1000
"""Samples thin out as a watch goes on, so a day has 7,000 of them."""
_SHARE_OF_A_CORE = 1 / 500
"""For samples, and as much again for listing the processes and the pages that they share."""


class Sampler:
    def __init__(self, target: WatchedProcesses, note: Callable[[dict[str, Any]], None]) -> None:
        self._target = target
        self._family = Family(target.main.pid, lambda *_: {}, note)
        self._overlaps: dict[int, tuple[int, int]] = {}
        """By pid, the anonymous and the shared bytes that are other processes' part of pages in common."""
        self._listing_due = self._peak = 0.0
        self.due = 0.0
        """When the next sample is, in seconds from the start."""

    def sample(self, now: float) -> dict[str, float]:
        began = time.thread_time()
        statuses = _statuses([*self._overlaps])
        cost = time.thread_time() - began
        if now >= self._listing_due or statuses.keys() != self._overlaps.keys():
            statuses = self._list()
            self._listing_due = now + (time.thread_time() - began) / _SHARE_OF_A_CORE
        began = time.thread_time()
        own = sum(
            each["RssAnon"] + each.get("VmSwap", 0) - self._overlaps[pid][0] for pid, each in statuses.items()
        )
        shared = sum(each["RssShmem"] - self._overlaps[pid][1] for pid, each in statuses.items())
        self._peak = max(self._peak, own + shared)
        # A service reads all the time, so what it read is no sign that it is still loading its data.
        columns = self._family.read(now, statuses, set()).items()
        sample = {name: value for name, value in columns if not name.endswith(".read")}
        cost += time.thread_time() - began
        self.due = now + max(_SHORTEST_INTERVAL, _SHARE_OF_THE_AGE * now, cost / _SHARE_OF_A_CORE)
        return sample | {"t": round(now, 3), "held": own + shared, "shared": shared, "peak": self._peak}

    def _list(self) -> dict[int, dict[str, int]]:
        pids, statuses, self._overlaps = self._target.pids(), {}, {}
        for pid in pids:
            split = read_table(f"/proc/{pid}/smaps_rollup") if len(pids) > 1 else {}
            if status := _statuses([pid]).get(pid):
                statuses[pid] = status
                own, shared = status["RssAnon"], status["RssShmem"]
                self._overlaps[pid] = (
                    own - split.get("Pss_Anon", own),
                    shared - split.get("Pss_Shmem", shared),
                )
        return statuses


def _statuses(pids: list[int]) -> dict[int, dict[str, int]]:
    """Of those that have not ended."""
    return {pid: status for pid in pids if "RssAnon" in (status := read_table(f"/proc/{pid}/status"))}
