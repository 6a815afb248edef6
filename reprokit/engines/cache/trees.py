"""Folders that a package or a case has written to, and that cannot be trusted. No symlink is ever followed."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reprokit import paths
from reprokit.engines import ownership
from reprokit.environments.intact import BLOCK, walk
from reprokit.errors import BuildError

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
