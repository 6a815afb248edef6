"""Reading and writing that keep the interpreter's lock.

Python's own calls give it up. Another thread would then run at a point where it never does in the plain program.
"""

import ctypes
import errno
import os

_glibc = ctypes.PyDLL("libc.so.6", use_errno=True)
_Buffer = ctypes.c_char * 256


def target_of(descriptor: int) -> bytes:
    """The name of what it is open on, or nothing if it is closed."""
    name = _Buffer()
    size: int = _glibc.readlink(b"/proc/self/fd/%d" % descriptor, name, len(name))
    return name.raw[: max(size, 0)]


def read_start(path: bytes) -> bytes:
    """The first bytes of a file, or none if it cannot be opened."""
    start, descriptor = _Buffer(), _glibc.open(path, os.O_RDONLY | os.O_CLOEXEC)
    if descriptor >= 0:
        _glibc.read(descriptor, start, len(start))
        _glibc.close(descriptor)
    return start.value


def write_at(descriptor: int, data: bytes, offset: int) -> None:
    _glibc.pwrite(descriptor, data, len(data), ctypes.c_long(offset))


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        written = _glibc.write(descriptor, data, len(data))
        if written < 0 and ctypes.get_errno() != errno.EINTR:
            return
        data = data[max(written, 0) :]
