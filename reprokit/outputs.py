"""Writing files that a user may edit. Only what reprokit wrote, and nobody has changed since, is replaced."""

import contextlib
import hashlib
import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from reprokit import paths


@dataclass(frozen=True)
class Outputs:
    marks: Path
    """A folder with an empty file for each output, named by its place and content. A lost mark loses no file."""

    def write(self, path: Path, content: bytes) -> Path:
        """Write to `path`, or else beside it as NAME.new.md, NAME.new2.md and so on. Returns where."""
        numbers = itertools.chain([""], itertools.count(2))
        places = itertools.chain([path], (path.with_stem(f"{path.stem}.new{number}") for number in numbers))
        place = next(each for each in places if self._is_free(each) or _holds(each, content))
        old, new = (
            self._mark(place, place.read_bytes() if place.exists() else b""),
            self._mark(place, content),
        )
        with contextlib.suppress(OSError):
            self.marks.mkdir(parents=True, exist_ok=True)
            new.touch()
        paths.write_atomically(place, content)
        if old != new:
            with contextlib.suppress(OSError):
                old.unlink()
        return place

    def remove(self, path: Path) -> None:
        if self._is_free(path):
            path.unlink(missing_ok=True)

    def _is_free(self, path: Path) -> bool:
        if not path.is_file():
            return not path.exists()
        content = path.read_bytes()
        return not content or os.path.exists(self._mark(path, content))

    def _mark(self, path: Path, content: bytes) -> Path:
        place = os.fsencode(os.path.relpath(path, self.marks))  # the two may be moved together
        return self.marks / hashlib.sha256(place + b"\0" + content).hexdigest()


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
