"""The downloaded files, as things that can be counted and removed."""

import contextlib
import datetime
import re
import time
from pathlib import Path

from reprokit import paths
from reprokit.engines.base import Built
from reprokit.engines.cache import holds, trees
from reprokit.environments import intact


class Downloads:
    name = "downloads"

    def __init__(self, settling_seconds: float = 0) -> None:
        """One that was written or asked for in the last `settling_seconds` counts as in use."""
        self._settling_seconds = settling_seconds

    def built(self) -> list[Built]:
        held, found = holds.held(), []
        for folder in paths.cache("downloads").iterdir():
            if re.fullmatch(r"[0-9a-f]{64}", folder.name):
                with contextlib.suppress(FileNotFoundError):  # a download has just ended, or been removed
                    used = _last_used(folder)
                    in_use = folder.name in held or self._is_settling(used)
                    name = next((file.name for file in folder.glob("[!.]*")), "an unfinished download")
                    when = datetime.datetime.fromtimestamp(used, datetime.UTC)
                    found.append(Built(folder.name, name, intact.measure(folder)[0], when, in_use=in_use))
        return found

    def remove(self, *ids: str, only_ours: bool = False) -> list[str]:
        gone = []
        with trees.scratch() as trash, holds.removing() as held:
            for folder in (paths.cache("downloads") / name for name in ids if name not in held):
                with contextlib.suppress(FileNotFoundError):
                    if not self._is_settling(_last_used(folder)):
                        gone.append(folder.rename(trash / folder.name).name)
        return gone

    def _is_settling(self, used: float) -> bool:
        return 0 <= time.time() - used < self._settling_seconds


def _last_used(folder: Path) -> float:
    return max(path.lstat().st_mtime for path in (folder, *folder.iterdir()))
