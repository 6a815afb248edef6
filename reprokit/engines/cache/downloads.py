"""The downloaded files, as things that can be counted and removed."""

import contextlib
import datetime
import os
import re
import time
from pathlib import Path

from reprokit import paths
from reprokit.engines.base import Built
from reprokit.engines.cache import holds, trees


class Downloads:
    name = location = "downloads"

    def __init__(self, settling_seconds: float = 0) -> None:
        """One that was written or asked for in the last `settling_seconds` counts as in use."""
        self._settling_seconds = settling_seconds

    def built(self) -> list[Built]:
        held, found = holds.held(), []
        for folder in os.scandir(paths.cache("downloads")):
            if re.fullmatch(r"[0-9a-f]{64}", folder.name):
                with contextlib.suppress(FileNotFoundError):  # a download has just ended, or been removed
                    used, files = _last_used(folder.path), os.listdir(folder)
                    in_use = folder.name in held or self._is_settling(used)
                    name = next((file for file in files if file[0] != "."), "an unfinished download")
                    when = datetime.datetime.fromtimestamp(used, datetime.UTC)
                    found.append(Built(folder.name, name, _size(folder.path), when, {}, in_use, False))
        return found

    def remove(self, *ids: str) -> list[str]:
        gone = []
        with trees.scratch() as trash, holds.removing() as held:
            for folder in (paths.cache("downloads") / name for name in ids if name not in held):
                with contextlib.suppress(FileNotFoundError):
                    if not self._is_settling(_last_used(folder)):
                        gone.append(folder.rename(trash / folder.name).name)
        return gone

    def _is_settling(self, used: float) -> bool:
        return 0 <= time.time() - used < self._settling_seconds


def _last_used(folder: str | Path) -> float:
    return max(os.lstat(path).st_mtime for path in (folder, *os.scandir(folder)))


def _size(folder: str) -> int:
    """Every build measures every download, and `Path.rglob` takes several times as long."""
    return sum(
        _size(entry.path) if entry.is_dir(follow_symlinks=False) else os.lstat(entry).st_size
        for entry in list(os.scandir(folder))
    )
