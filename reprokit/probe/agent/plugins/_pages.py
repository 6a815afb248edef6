"""Which of this process's pages were first written under which label, from the kernel's page map.

That holds for any allocator and any thread, and leaves out what was reserved and never touched.
"""

import os
from collections import Counter, defaultdict
from io import FileIO
from typing import Callable, Dict, Hashable, Iterator, Tuple

PAGE = os.sysconf("SC_PAGE_SIZE")
_PAGES_OF_A_CHUNK = 1 << 14
# The last byte of an entry of the map: present, a file's or shared, and mapped by no other process.
_PRESENT, _SHARED, _EXCLUSIVE = 0x80, 0x20, 0x01

Pages = Dict[int, int]
"""A set of pages: for each chunk of addresses, a number with a bit for each page."""


def _digits(mask: int, wanted: int) -> bytes:
    return bytes(b"01"[byte & mask == wanted] for byte in range(256))


_IS_HELD = _digits(_PRESENT | _SHARED, _PRESENT)
# Neither a page that was only read, which is the kernel's page of zeros, nor one that a fork inherited.
_IS_OWN = _digits(_PRESENT | _SHARED | _EXCLUSIVE, _PRESENT | _EXCLUSIVE)


class PageOwners:
    def __init__(self) -> None:
        self._owners: Dict[Hashable, Pages] = {}
        self.sizes: Dict[Hashable, int] = Counter()
        """The bytes of each label, at the last update."""

    def update(self, label_for: Callable[[int], Hashable]) -> None:
        """Forgets the pages that were given back, and labels the new ones. `label_for` is told their bytes."""
        held, new = _read_pages()
        for owner, pages in list(self._owners.items()):
            for chunk, bits in list(pages.items()):
                kept = bits & held.get(chunk, 0)
                if kept != bits:
                    pages[chunk] = kept
                    self.sizes[owner] -= _size(bits ^ kept)
                if kept:
                    new[chunk] &= ~kept
                else:
                    del pages[chunk]
            if not pages:
                del self._owners[owner], self.sizes[owner]
        size = sum(map(_size, new.values()))
        if size:
            label = label_for(size)
            self.sizes[label] += size
            pages = self._owners.setdefault(label, {})
            pages.update({chunk: pages.get(chunk, 0) | bits for chunk, bits in new.items() if bits})


def _size(bits: int) -> int:
    return bin(bits).count("1") * int(PAGE)


def _read_pages() -> Tuple[Pages, Pages]:
    """The anonymous pages that are in memory, and those of them that are this process's alone."""
    held: Pages = defaultdict(int)
    own: Pages = defaultdict(int)
    with FileIO("/proc/self/pagemap") as file:
        for page, end in _private_ranges():
            while page < end:
                chunk, offset = divmod(page, _PAGES_OF_A_CHUNK)
                count = min(end - page, _PAGES_OF_A_CHUNK - offset)
                flags = os.pread(file.fileno(), 8 * count, 8 * page)[::-8]
                held[chunk] |= int(flags.translate(_IS_HELD) or b"0", 2) << offset
                own[chunk] |= int(flags.translate(_IS_OWN) or b"0", 2) << offset
                page += count
    return held, own


def _private_ranges() -> Iterator[Tuple[int, int]]:
    with FileIO("/proc/self/maps") as file:
        rows = [row.split(None, 2) for row in file.readall().splitlines()]
    for addresses, rights, _ in rows:
        if rights[1::2] == b"wp":
            start, end = addresses.split(b"-")
            yield int(start, 16) // PAGE, int(end, 16) // PAGE
