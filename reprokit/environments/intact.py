"""Telling whether a file or folder is still as reprokit left it. Each has a checksum beside it, in `.NAME.sum`."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path

from reprokit import deadline, paths


def keep(path: Path, text: str, checksum: Path | None = None) -> None:
    paths.write_atomically(path, text)
    paths.write_atomically(checksum or _sum_of(path), hashlib.sha256(text.encode()).hexdigest())


def recall(path: Path, checksum: Path | None = None) -> str | None:
    """The text that `keep` wrote, or None if it is missing or damaged."""
    with contextlib.suppress(FileNotFoundError):
        data = path.read_bytes()
        if (checksum or _sum_of(path)).read_bytes() == hashlib.sha256(data).hexdigest().encode():
            return data.decode()
    return None


def _sum_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.sum")


def folder(path: Path, fill: Callable[[Path], object]) -> Path:
    """The folder as `fill` makes it. It is made anew if it is missing, unfinished or damaged."""
    path.parent.mkdir(exist_ok=True)
    with deadline.file_lock(path.with_name(f".{path.name}.lock")):
        with contextlib.suppress(FileNotFoundError):
            if _sum_of(path).read_bytes() == _fingerprint(path).encode():
                return path
        shutil.rmtree(path, ignore_errors=True)
        fill(path)
        paths.write_atomically(_sum_of(path), _fingerprint(path))
    return path


def _fingerprint(top: Path) -> str:
    """It changes when a file is added, removed or written."""
    fingerprint = hashlib.sha256()
    for path in sorted(top.rglob("*")):
        name, facts = str(path.relative_to(top)), path.lstat()
        if stat.S_ISREG(facts.st_mode):  # whole seconds, which survive an archive of the cache
            name += f" {facts.st_size} {int(facts.st_mtime)} {facts.st_mode}"
        fingerprint.update(os.fsencode(name) + b"\0")
    return fingerprint.hexdigest()
