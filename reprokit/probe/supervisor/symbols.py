"""Names for addresses in another process, from the symbol tables of the files that it has mapped."""

import bisect
import contextlib
import ctypes
import mmap
import os
import struct
from typing import Dict, Iterable, List, Optional, Tuple

from .processes import read_text

_LOADED_SEGMENT = 1
_SYMBOL_TABLES = (2, 11)  # .symtab, which has local functions too, and .dynsym
_FUNCTION_OR_DATA = (1, 2, 10)

Symbol = Tuple[Optional[str], str]
"""The name if there is one, and the file's name."""


def look_up(pid: int, addresses: Iterable[int]) -> Dict[int, Symbol]:
    """Leaves out what lies in no file, such as compiled-just-in-time code."""
    wanted = set(addresses)
    by_file: Dict[Tuple[str, int], List[int]] = {}
    file: Optional[Tuple[str, int]] = None
    last_end = 0
    for line in read_text("/proc/%d/maps" % pid).splitlines():
        span, _, offset, _, _, *named = line.split(None, 5)
        start, end = (int(part, 16) for part in span.split("-"))
        if named and named[0].startswith("/"):
            if not int(offset, 16) or not file or file[0] != named[0]:
                file = named[0], start - int(offset, 16)
        elif named or start != last_end:  # a file's zeroed data follows it with no name
            file = None
        last_end = end
        inside = [address for address in wanted if start <= address < end]
        if file and inside:
            by_file.setdefault(file, []).extend(inside)
    found = {}
    for (path, base), inside in by_file.items():
        names: Dict[int, str] = {}
        with contextlib.suppress(OSError, ValueError, StopIteration, struct.error):
            names = _names(path, sorted(address - base for address in inside))
        found.update({address: (names.get(address - base), os.path.basename(path)) for address in inside})
    return found


def _names(path: str, offsets: List[int]) -> Dict[int, str]:
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as elf:
        if elf[:5] != b"\x7fELF\x02":
            return {}
        segments_at, sections_at, segment_count, section_count = struct.unpack_from("<32xQQ8xH2xH", elf)
        segments = (struct.unpack_from("<I4xQQ", elf, segments_at + 56 * n) for n in range(segment_count))
        # Only the first segment gives the base: patchelf adds one whose address is below its offset.
        first = next(address - offset for kind, offset, address in segments if kind == _LOADED_SEGMENT)
        sections = [struct.unpack_from("<4xI16xQQI", elf, sections_at + 64 * n) for n in range(section_count)]
        names: Dict[int, str] = {}
        for kind, table, length, strings in sections:
            for place in range(table, table + length, 24 << 12) if kind in _SYMBOL_TABLES else ():
                part = elf[place : min(place + (24 << 12), table + length)]
                for name, info, start, size in struct.iter_unpack("<IB3xQQ", part):
                    index = bisect.bisect_left(offsets, start - first)
                    while index < len(offsets) and offsets[index] < start - first + size:
                        if info & 15 in _FUNCTION_OR_DATA and offsets[index] not in names:
                            at = sections[strings][1] + name
                            names[offsets[index]] = _demangled(elf[at : at + 4096].partition(b"\0")[0])
                        index += 1
        return names


def _demangled(name: bytes) -> str:
    if name.startswith(b"_Z"):
        with contextlib.suppress(OSError):
            demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
            demangle.restype = ctypes.c_char_p
            name = demangle(name, None, None, None) or name
    return name.decode("utf-8", "replace")[:2000]
