"""Which of the case's files a trial read, whatever program read them.

The kernel tells this process through inotify, once for each file, so the case sees nothing and is not slowed.
"""

import contextlib
import ctypes
import os
import struct
from typing import List, Optional

_ACCESS, _CLOSE_NOWRITE, _ONESHOT = 0x1, 0x10, 0x80000000
_READ = _ACCESS | _CLOSE_NOWRITE  # a file that is empty or mapped is only ever closed
_EVENT = struct.Struct("iIII")


class Reads:
    def __init__(self, folder: str, names: List[str]) -> None:
        libc = ctypes.CDLL(None)
        self._fd = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if len(names) > 1 else -1
        mask = ctypes.c_uint32(_READ | _ONESHOT)
        self._names = {
            libc.inotify_add_watch(self._fd, os.fsencode(os.path.join(folder, name)), mask): name
            for name in names
        }

    def names(self) -> Optional[List[str]]:
        """None where they were not watched: for a project, a lone script, or a kernel that refused."""
        if self._fd < 0 or -1 in self._names:
            return None
        events = b""
        with contextlib.suppress(BlockingIOError):
            events = os.read(self._fd, 2 * _EVENT.size * len(self._names) + 4096)
        return sorted(
            {self._names[watch] for watch, mask, _, _ in _EVENT.iter_unpack(events) if mask & _READ}
        )
