"""What a process can tell of its own memory, beyond what the supervisor sees from outside."""

import ctypes
import gc
import os
from sys import getallocatedblocks
from time import CLOCK_THREAD_CPUTIME_ID, clock_gettime, monotonic
from typing import Dict

from .descriptors import read_start

_PAGE = os.sysconf("SC_PAGE_SIZE")
_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
# mallinfo walks every free chunk, so a fragmented heap is asked less often. Its cost is taken in CPU time,
# as a moment's wait on a busy machine would otherwise stop the readings for many seconds.
_TIME_SHARE = 1 / 300
# The lowest reading of about two samples' time is published, which leaves out most temporaries.
_SECONDS_OF_A_FLOOR = 0.02

_glibc = ctypes.PyDLL("libc.so.6")  # it keeps the interpreter's lock, which a busy thread would take
_IS_WIDE = hasattr(_glibc, "mallinfo2")  # since glibc 2.33; before, the figures wrap at 4 GiB


class MallocInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t if _IS_WIDE else ctypes.c_uint) for name in _FIELDS.split()]


mallinfo = _glibc.mallinfo2 if _IS_WIDE else _glibc.mallinfo
mallinfo.restype = MallocInfo


def own_bytes() -> int:
    """This process's anonymous memory, or 0 if the script has left no descriptor to read it with."""
    resident, backed = read_start(b"/proc/self/statm").split()[1:3] or (b"0", b"0")
    return (int(resident) - int(backed)) * _PAGE


def read_collector() -> Dict[str, float]:
    return {} if gc.isenabled() and gc.get_threshold()[0] else {"collector_off": 1}


class MallocGauge:
    """Publishes `allocated`, what glibc's malloc has handed out, and `mapped`, the part in large blocks. Both
    include pages that were never touched. `in_use` is the process's memory less `free`, which malloc keeps for reuse.
    `blocks` counts Python's small objects, which lie outside malloc.
    The values stand until the next reading, and `malloc_reads` counts those.
    """

    def __init__(self, time_share: float = _TIME_SHARE) -> None:
        self._time_share = time_share
        self._values: Dict[str, float] = {}
        self._due = self._floor_ends = 0.0
        self._floor = self._floor_before = float("inf")

    def read(self) -> Dict[str, float]:
        began = monotonic()
        if began >= self._due:
            spent = clock_gettime(CLOCK_THREAD_CPUTIME_ID)
            info, blocks = mallinfo(), getallocatedblocks()
            self._due = began + (clock_gettime(CLOCK_THREAD_CPUTIME_ID) - spent) / self._time_share
            in_use = own_bytes() - info.fordblks
            if began > self._floor_ends:
                is_recent = began < self._floor_ends + _SECONDS_OF_A_FLOOR
                self._floor, self._floor_before = float("inf"), self._floor if is_recent else float("inf")
                self._floor_ends = began + _SECONDS_OF_A_FLOOR
            self._floor = min(self._floor, in_use)
            self._values = {
                "in_use": min(self._floor, self._floor_before),
                "allocated": info.uordblks + info.hblkhd,
                "mapped": info.hblkhd,
                "free": info.fordblks,
                "blocks": blocks,
                "malloc_reads": self._values.get("malloc_reads", 0) + 1,
            }
        return self._values
