"""Limits that the kernel does not enforce for us: starving at the memory limit, and disk."""

import collections
import contextlib
import os
import stat
import time
from typing import Deque, Dict, Iterator, List, Tuple

from .memory import MemoryReading


class ThrashGuard:
    """At its limit a process may never be killed: it evicts its own code, reads it back, and crawls.

    That is told by three things at once: the cgroup is full, little of it is page cache that could
    make room, and major faults keep coming. Streaming a large file has only the first and the last.
    """

    _SECONDS = 8.0
    _FAULTS_PER_SECOND = 20

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.faults = 0
        self.seconds = 0.0
        self._window: Deque[Tuple[float, int, bool]] = collections.deque()

    def is_starved(self, now: float, reading: MemoryReading) -> bool:
        if reading.cache is None:
            return False
        squeezed = reading.usage - reading.cache > 0.8 * self.limit and reading.usage > 0.95 * self.limit
        window = self._window
        window.append((now, reading.major_faults, squeezed))
        while len(window) > 1 and now - window[1][0] >= self._SECONDS:
            window.popleft()
        self.seconds, self.faults = now - window[0][0], reading.major_faults - window[0][1]
        if (
            self.seconds < self._SECONDS
            or not squeezed
            or sum(entry[2] for entry in window) < 0.8 * len(window)
        ):
            return False
        # One burst of faults while the cache is first squeezed is not starving, so both halves must have them.
        middle = window[len(window) // 2][1]
        return (
            min(middle - window[0][1], reading.major_faults - middle)
            > self._FAULTS_PER_SECOND * self.seconds / 2
        )


class DiskGuard:
    """Adds up the case's files: at once when the disk fills fast, and otherwise now and then."""

    def __init__(self, folders: List[str], limit: int) -> None:
        self.folders = folders
        self.limit = limit
        self._used = 0
        self._free = self._free_now()
        self._due = time.monotonic() + 2

    def is_over(self, pids: List[int], force: bool = False) -> bool:
        now, free = time.monotonic(), self._free_now()
        if force or now >= self._due or self._used + self._free - free >= self.limit:
            sizes: Dict[Tuple[int, int], int] = {}
            for info in self._files(pids):
                sizes[info.st_dev, info.st_ino] = max(info.st_blocks * 512, 512)
            self._used, self._free = sum(sizes.values()), free
            self._due = now + max(2, 200 * (time.monotonic() - now))
        return self._used >= self.limit

    def _free_now(self) -> int:
        disk = os.statvfs(self.folders[0])
        return disk.f_bfree * disk.f_frsize

    def _files(self, pids: List[int]) -> Iterator[os.stat_result]:
        pending = list(self.folders)
        while pending:
            with contextlib.suppress(OSError):
                for entry in os.scandir(pending.pop()):
                    with contextlib.suppress(OSError):
                        info = entry.stat(follow_symlinks=False)
                        if stat.S_ISDIR(info.st_mode):
                            pending.append(entry.path)
                            if info.st_mode & 0o500 != 0o500:  # a closed folder would hide its files
                                os.chmod(entry.path, info.st_mode | 0o500)
                        yield info
        devices = {os.stat(folder).st_dev for folder in self.folders}
        for pid in pids:  # files that were deleted but are still open
            with contextlib.suppress(OSError):
                for entry in os.scandir("/proc/%d/fd" % pid):
                    info = entry.stat()
                    if info.st_nlink == 0 and info.st_dev in devices:
                        yield info
