"""glibc's malloc, asked directly."""

import ctypes
from typing import Tuple

_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
_PROBE_BYTES = 1 << 16

_libc = ctypes.CDLL("libc.so.6")
_IS_WIDE = hasattr(_libc, "mallinfo2")  # since glibc 2.33; before, the figures wrap at 4 GiB


class _Info(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t if _IS_WIDE else ctypes.c_uint) for name in _FIELDS.split()]


_mallinfo = _libc.mallinfo2 if _IS_WIDE else _libc.mallinfo
_mallinfo.restype = _Info


def live_and_free() -> Tuple[int, int]:
    """The bytes that malloc has handed out, and those that it keeps for reuse. Both include untouched pages."""
    info = _mallinfo()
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


def trim() -> None:
    _libc.malloc_trim(0)
