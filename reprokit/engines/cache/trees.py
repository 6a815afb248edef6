"""Folders that a package or a case has written to, and that cannot be trusted. No symlink is ever followed."""

import contextlib
import hashlib
import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reprokit import deadline, paths
from reprokit.engines import ownership
from reprokit.errors import BuildError

BLOCK = 4096
"""What the usual file systems round a file's size up to."""
_REMOVERS = 8


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A folder on the cache's disk. If this process is killed, the next one removes it."""
    folder = paths.cache("jobs") / ownership.new_name()
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    with contextlib.suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    # Only a local case leaves folders that are closed or too deep, so Windows never needs these commands.
    for command in (["rm", "-rf"], ["chmod", "-R", "u+rwX"], ["rm", "-rf"]) if os.name == "posix" else ():
        if os.path.lexists(folder):
            subprocess.run([*command, "--", folder], capture_output=True)


@contextlib.contextmanager
def trash() -> Iterator[Path]:
    """Where to move folders, so that each goes at once and whole. They are deleted side by side at the end."""
    with scratch() as folder:
        yield folder
        with ThreadPoolExecutor(_REMOVERS) as removers:
            removers.map(remove, list(folder.iterdir()))


def walk(folder: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each entry with its path from `folder`. A folder comes before what it holds."""
    waiting = [""]
    while waiting:
        deadline.check()
        parent = waiting.pop()
        with os.scandir(f"{folder}/{parent}") as found:
            entries = sorted(found, key=lambda entry: entry.name)
        for entry in entries:
            yield parent + entry.name, entry
            if entry.is_dir(follow_symlinks=False):
                waiting.append(f"{parent}{entry.name}/")


def measure(folder: Path) -> tuple[int, str]:
    """The bytes that it takes on disk, and a fingerprint that changes when a file is added, removed or written."""
    size, fingerprint = 0, hashlib.sha256()
    for name, entry in walk(folder):
        facts = entry.stat(follow_symlinks=False)
        size += -(-facts.st_size // BLOCK) * BLOCK
        if stat.S_ISREG(facts.st_mode):  # whole seconds, which survive an archive of the cache
            name += f" {facts.st_size} {int(facts.st_mtime)} {facts.st_mode}"
        fingerprint.update(os.fsencode(name) + b"\0")
    return size, fingerprint.hexdigest()


def link(sources: list[Path], target: Path) -> int:
    """Fill an empty folder with hard links, a later source's file replacing an earlier one's. The folders' bytes."""
    folders: set[str] = set()
    for source in sources:
        for name, entry in walk(source):
            place, is_folder = f"{target}/{name}", entry.is_dir(follow_symlinks=False)
            if name in folders:
                if is_folder:
                    continue
                raise BuildError(
                    f"One package has a file at {name!r}, where another has a folder.",
                    "Leave one of them out, or choose other versions.",
                )
            try:
                _add(entry, place, is_folder)
            except FileExistsError:
                os.unlink(place)
                _add(entry, place, is_folder)
            if is_folder:
                folders.add(name)
    return len(folders) * BLOCK


def _add(entry: os.DirEntry[str], place: str, is_folder: bool) -> None:
    if is_folder:
        os.mkdir(place)
        os.chmod(place, 0o755)
    else:
        os.link(entry.path, place, follow_symlinks=False)
