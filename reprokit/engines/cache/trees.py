"""Folders that a package or a case has written to, and that cannot be trusted. No symlink is ever followed."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from reprokit import paths
from reprokit.engines import ownership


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
