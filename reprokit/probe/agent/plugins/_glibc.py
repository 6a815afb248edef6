"""glibc's malloc, asked directly."""

import ctypes
from typing import Tuple

from ..memory import mallinfo

_PROBE_BYTES = 1 << 16

libc = ctypes.CDLL("libc.so.6")


def live_and_free() -> Tuple[int, int]:
    """The bytes that malloc has handed out, and those that it keeps for reuse. Both include untouched pages."""
    info = mallinfo()
    return info.uordblks + info.hblkhd, info.fordblks


def serves_malloc() -> bool:
    """Whether the `malloc` that this process calls is glibc's. To be asked before other threads exist."""
    process = ctypes.CDLL(None)
    process.malloc.restype, process.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    before = live_and_free()[0]
    block = process.malloc(_PROBE_BYTES)
    taken = live_and_free()[0] - before
    process.free(block)
    return taken >= _PROBE_BYTES // 2
