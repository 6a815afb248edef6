"""Reading a wheel's METADATA without downloading the wheel: from beside it (PEP 658), or by HTTP ranges."""

import io
import urllib.parse
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator

from reprokit.environments import network
from reprokit.environments.distributions import LARGEST_FILE, describes, metadata_member
from reprokit.environments.listings import File
from reprokit.errors import NetworkError

_TAIL = 4096
"""The first read. It holds the list of a small wheel's files, and often its METADATA, which comes last."""
_HEADER_ROOM = 512
"""For the header before a member's data."""
_LARGEST_READ = 64 << 20

_SPARE_MISSES = 3
"""How many more misses than hits it takes to stop asking an index for metadata that it does not list."""

_misses: Counter[str] = Counter()
_without_ranges: set[str] = set()


def read_metadata(wheel: File) -> str | None:
    """None if the index serves neither way, or what it serves is about another release."""
    return next((text for text in _answers(wheel) if describes(text, wheel.filename)), None)


def _answers(wheel: File) -> Iterator[str]:
    # A mirror may serve the file and leave the mention of it off its pages, for all wheels or only some.
    if wheel.has_metadata or (wheel.has_metadata is None and _misses[wheel.index] < _SPARE_MISSES):
        parts = urllib.parse.urlsplit(wheel.url)
        url = parts._replace(path=f"{parts.path}.metadata").geturl()
        content = network.optional_file(url, LARGEST_FILE)
        _misses[wheel.index] += -1 if content else 1
        if content:
            yield content.decode("utf-8", "replace")
    if wheel.index not in _without_ranges:
        try:
            yield _by_ranges(wheel)
        except NetworkError:
            _without_ranges.add(wheel.index)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError):
            return  # the whole file will show what is wrong with it


def _by_ranges(wheel: File) -> str:
    remote = RemoteFile(wheel.url, wheel.size or network.byte_range(wheel.url, 0, 1)[1])
    remote.load(max(0, remote.size - _TAIL), remote.size)
    with zipfile.ZipFile(remote) as archive:
        member = metadata_member(archive, wheel.filename)
        remote.load(member.header_offset, member.header_offset + _HEADER_ROOM + member.compress_size)
        return archive.open(member).read(LARGEST_FILE).decode("utf-8", "replace")


class RemoteFile(io.RawIOBase):
    """A file on a server, of which only what is read gets fetched."""

    def __init__(self, url: str, size: int) -> None:
        self.size = size
        self._url = url
        self._position = 0
        self._pieces: dict[int, bytes] = {}

    def load(self, start: int, end: int) -> bytes:
        end = min(end, self.size)
        if start >= end:
            return b""
        if start < 0 or end - start > _LARGEST_READ:
            raise zipfile.BadZipFile
        known = b""
        for at, piece in self._pieces.items():
            if at < end <= at + len(piece):
                known = max(known, piece[max(0, start - at) : end - at], key=len)
        if len(known) < end - start:
            known = self._pieces[start] = network.byte_range(self._url, start, end - len(known))[0] + known
        return known

    def read(self, size: int | None = -1, /) -> bytes:
        data = self.load(self._position, self.size if size is None or size < 0 else self._position + size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def seekable(self) -> bool:
        return True
