"""The kernel memory that a case pins, such as the buffers of its pipes and the stacks of its threads.

The kernel's caches of file names and inodes are dropped when memory is short, so they do not count. Nor do page
tables, which grow with every mapped file that is read.
"""

import os
from typing import Dict, Tuple

_MOST_FOR_A_HANDLE = 256 << 10
"""A full socket, by default. It also bounds what a cache that grew meanwhile can add."""
_USUAL_HANDLES = 32
"""Of a process. These come and go all the time, and would each take some of the caches with them."""


def by_kind(stat: Dict[str, int]) -> int:
    """From the `memory.stat` of cgroup v2 on Linux 5.18 or later."""
    left_out = sum(stat.get(name, 0) for name in ("slab_reclaimable", "pagetables"))
    return max(stat["kernel"] - left_out, 0) + stat.get("sock", 0)


class ByHandles:
    """Older kernels and cgroup v1 give one figure, caches included.

    Of that, what came with a descriptor or a thread counts for as long as there are that many.
    """

    def __init__(self) -> None:
        self._pinned = [0]
        """With each number of handles."""
        self._rest = 0

    def split(self, total: int, statuses: Dict[int, Dict[str, int]]) -> Tuple[int, int]:
        """What is pinned, and the rest, which may be caches."""
        total = max(total - sum(status.get("VmPTE", 0) for status in statuses.values()), 0)
        each_has = (descriptors(pid) + status.get("Threads", 0) for pid, status in statuses.items())
        handles = sum(max(count - _USUAL_HANDLES, 0) for count in each_has)
        del self._pinned[handles + 1 :]
        added, before = handles + 1 - len(self._pinned), self._pinned[-1]
        if added:
            each = min(max(total - self._rest - before, 0) // added, _MOST_FOR_A_HANDLE)
            self._pinned += [before + each * number for number in range(1, added + 1)]
        if added or not handles:
            self._rest = total - self._pinned[-1]
        pinned = min(self._pinned[-1], total)
        return pinned, total - pinned


def descriptors(pid: int) -> int:
    folder = "/proc/%d/fd" % pid
    try:
        return os.stat(folder).st_size or len(os.listdir(folder))  # the size is the count since Linux 6.2
    except OSError:
        return 0
