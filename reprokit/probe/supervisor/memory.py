"""Held memory, its peak and OOM kills, from the kernel."""

import os
import re
from collections import deque
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from . import kernel
from .processes import read_text

_PAGE = os.sysconf("SC_PAGE_SIZE")
_ROOT = "/sys/fs/cgroup"
_MARKS_DIFFER = 1 << 20  # the kernel adds up its counters of pages lazily
# Picking rows out is less work than splitting them all, and this runs up to 50 times a second.
_ROW = re.compile(
    r"\n(Vm(?:HWM|RSS|Data|Size|PTE)|Rss\w+|Pss_\w+|\w+Total|Threads|rchar|kernel|slab_reclaimable|pagetables|sock"
    r"|rss|cache|anon|file|shmem|pgmajfault|oom|oom_kill|max):?\s+(\d+)( kB)?"
)
_FILES = {
    1: {
        "limit": "memory.limit_in_bytes",
        "usage": "memory.usage_in_bytes",
        "peak": "memory.max_usage_in_bytes",
        "events": "memory.oom_control",
        "kernel": "memory.kmem.usage_in_bytes",
        "swap": "memory.memsw.limit_in_bytes",
    },
    2: {
        "limit": "memory.max",
        "usage": "memory.current",
        "peak": "memory.peak",
        "events": "memory.events",
        "swap": "memory.swap.max",
    },
}


class MemoryReading(NamedTuple):
    held: int
    shared: int
    cache: Optional[int] = None
    usage: int = 0
    """All that the cgroup is charged for, page cache included."""
    major_faults: int = 0
    kernel: Optional[int] = None
    """The part of `held` that is the kernel's."""
    kernel_rest: Optional[int] = None
    """Kernel memory that may be pinned or may be caches, where the cgroup does not say."""

    def columns(self) -> Dict[str, int]:
        names = ("held", "shared", "cache", "kernel", "kernel_rest")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


class _Moment(NamedTuple):
    """What the search for spikes remembers of a sample."""

    statuses: Dict[int, Dict[str, int]]
    estimate: int
    cache: int


def read_table(path: str) -> Dict[str, int]:
    """The numbers that `_ROW` names, from a file of `name value` or `Name: value kB` lines; sizes in bytes."""
    rows = _ROW.findall("\n" + read_text(path))
    return {name: int(number) * (1024 if unit else 1) for name, number, unit in rows}


class Meter:
    """Reads the job's cgroup. Where none enforces the limit, it adds up the processes instead."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.peak = 0
        self.cgroup_version: Optional[int] = None
        self.statuses: Dict[int, Dict[str, int]] = {}
        """Each process's figures at the last reading."""
        self.exited_rss = 0
        """The largest resident size that the main process ever had, once it has exited."""
        self.clients_peak = self._of_clients = 0
        self._folder = ""
        self._last_move = (-1, 0, 0, [0])
        self._recent = deque([_Moment({}, 0, 0)], maxlen=4)
        self._most_mapped = self._highest_mark = 0
        self._handles = kernel.ByHandles()
        own = [line.split(":", 2)[2] for line in read_text("/proc/self/cgroup").splitlines()]
        for folder in [root + path for path in ["", *own] for root in (_ROOT + "/memory", _ROOT)]:
            for version, files in _FILES.items():
                found = read_text(os.path.join(folder, files["limit"])).strip()
                members = read_text(folder + "/cgroup.procs").split()
                # The limit counts only if it is the one that was asked for, and on a group that is the job's own.
                is_ours = "1" in members if os.getpid() == 1 else members == [str(os.getpid())]
                if found.isdigit() and abs(int(found) - limit) < _PAGE and is_ours:
                    self.cgroup_version, self._folder = version, folder
                    return

    def can_swap(self) -> bool:
        if not read_table("/proc/meminfo").get("SwapTotal"):
            return False
        allowed = self._number("swap") if self.cgroup_version else None
        return allowed is None or allowed > (self.limit if self.cgroup_version == 1 else 0)

    def oom_kills(self) -> int:
        return read_table(self._path("events")).get("oom_kill", 0) if self.cgroup_version else 0

    def reached_limit(self) -> bool:
        """Whether a kill was for this limit. The machine's own OOM killer is counted among the kills too."""
        if self.cgroup_version == 2:
            return bool(read_table(self._path("events")).get("oom"))
        return bool(self.cgroup_version) and (self._number("peak") or 0) > 0.95 * self.limit

    def hit_process_limit(self) -> bool:
        folder = self._folder.replace(_ROOT + "/memory", _ROOT + "/pids")
        return bool(folder and read_table(folder + "/pids.events").get("max"))

    def read(self, pids: List[int], clients: Sequence[int] = ()) -> MemoryReading:
        """`clients` share the cgroup, and are not counted."""
        theirs = _add_up({pid: read_table("/proc/%d/status" % pid) for pid in clients}) if clients else None
        self._of_clients = theirs.held - theirs.shared if theirs else 0
        self.clients_peak = max(self.clients_peak, self._of_clients)
        statuses = self.statuses = {pid: read_table("/proc/%d/status" % pid) for pid in pids}
        reading = self._read_cgroup() if self.cgroup_version else _add_up(statuses)
        self.peak = max(self.peak, reading.held, self._spike(reading, statuses))
        return reading

    def _read_cgroup(self) -> MemoryReading:
        stat = read_table(self._folder + "/memory.stat")
        anonymous, cached = ("rss", "cache") if self.cgroup_version == 1 else ("anon", "file")
        shared = stat.get("shmem", 0)
        usage = self._number("usage") or 0
        # What the kernel keeps of a client's connections cannot be told from the server's.
        pinned, rest = (0, None) if self.clients_peak else self._kernel(stat, usage)
        held = self._without_lag(stat[anonymous]) + shared + pinned
        return MemoryReading(
            held, shared, stat[cached] - shared, usage, stat.get("pgmajfault", 0), pinned, rest
        )

    def _kernel(self, stat: Dict[str, int], usage: int) -> Tuple[int, Optional[int]]:
        if "kernel" in stat:
            return kernel.by_kind(stat), None
        total = self._number("kernel") if self.cgroup_version == 1 else usage - stat["anon"] - stat["file"]
        return self._handles.split(total or 0, self.statuses)

    def _without_lag(self, counted: int) -> int:
        """The case's anonymous memory, from the cgroup's counter and the processes' own.

        The cgroup's can trail by 256 KiB for each core, for up to 2 s. The processes' own are prompt, but count a
        page once for each that shares it. So they stand in for one process, and bridge the time between two
        moves of the cgroup's for several.
        """
        sizes = {pid: status["RssAnon"] for pid, status in self.statuses.items() if "RssAnon" in status}
        total, pids = sum(sizes.values()), sorted(sizes)
        if len(sizes) == len(self.statuses) == 1:
            return total
        if (counted, pids) != (self._last_move[0], self._last_move[3]):
            self._last_move = counted, counted - _own_memory() - self._of_clients, total, pids
        _, held_then, total_then, _ = self._last_move
        return max(0, held_then + total - total_then)

    def _spike(self, reading: MemoryReading, statuses: Dict[int, Dict[str, int]]) -> int:
        """The most that was held since the last sample, going by two high-water marks.

        A process's mark includes files that it mapped, and the cgroup's includes files that it
        wrote. Neither is held memory, so only a spike that both marks show is believed.
        """
        excess, last = 0, self._recent[-1]
        for pid, status in statuses.items():
            before, mark, mapped = (
                last.statuses.get(pid, {}),
                status.get("VmHWM", 0),
                status.get("RssFile", 0),
            )
            if mark > before.get("VmHWM", 0):
                excess = max(excess, mark - status["VmRSS"] - max(0, before.get("RssFile", 0) - mapped))
            self._most_mapped, self._highest_mark = (
                max(self._most_mapped, mapped),
                max(self._highest_mark, mark),
            )
        self._recent.append(_Moment(statuses, reading.held + excess, reading.cache or 0))
        # While a spike is being freed the cgroup's count trails, so the next sample weighs it again.
        estimate = max(reading.held + excess, last.estimate)
        # A mark that a sample saw was weighed then. The page cache that explained it may have gone since.
        if self.exited_rss > self._highest_mark + _MARKS_DIFFER and self._most_mapped:
            estimate = max(estimate, self.exited_rss - self._most_mapped)
        group_peak = self._number("peak") if self.cgroup_version else None
        if group_peak is None:
            return min(estimate, self.limit)
        # At the limit, mapping a file evicts page cache in large batches. That room was no spike's.
        evicted = max(each.cache for each in self._recent) - self._recent[-1].cache
        return min(estimate, group_peak - (reading.usage - reading.held) - evicted)

    def _path(self, name: str) -> str:
        return self._folder + "/" + _FILES[self.cgroup_version or 0][name]

    def _number(self, name: str) -> Optional[int]:
        text = read_text(self._path(name)).strip()
        return int(text) if text.isdigit() else None


def _own_memory() -> int:
    resident, backed = read_text("/proc/self/statm").split()[1:3]
    return (int(resident) - int(backed)) * _PAGE


def _add_up(statuses: Dict[int, Dict[str, int]]) -> MemoryReading:
    anonymous = shared = 0
    for pid, status in statuses.items():
        # Proportional sizes count a shared page once, but cost 20 ms a GiB, so one process goes without.
        split = read_table("/proc/%d/smaps_rollup" % pid) if len(statuses) > 1 else {}
        anonymous += split.get("Pss_Anon", status.get("RssAnon", 0))
        shared += split.get("Pss_Shmem", status.get("RssShmem", 0))
    if os.getpid() == 1:  # then /dev/shm is the case's own
        shm = os.statvfs("/dev/shm")
        shared = max(shared, (shm.f_blocks - shm.f_bfree) * shm.f_frsize)
    return MemoryReading(anonymous + shared, shared)
