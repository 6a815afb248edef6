"""Keeping things in the cache from being removed, by this process or any other.

A holder writes down its keys and then looks for a remover's mark. A remover sets its mark and then reads the
holds. So one of them always sees the other, and a holder needs no lock unless something is being removed.
"""

import contextlib
import time
import weakref
from collections.abc import Iterable, Iterator

from reprokit import deadline, paths
from reprokit.engines import ownership
from reprokit.environments import network
from reprokit.environments.lock import Package

_FOREIGN_SECONDS = 7 * 86400
"""How long a hold counts if it is from another host or container, whose processes cannot be seen from here."""


class Hold:
    """Lasts until it is released or dropped, or its process ends. Take it before looking for the thing."""

    def __init__(self, *keys: str) -> None:
        self._path = paths.cache("holds") / ownership.new_name()
        self.release = weakref.finalize(self, self._path.unlink, missing_ok=True)
        self.add(*keys)

    def add(self, *keys: str) -> None:
        with self._path.open("a") as file:
            file.write("".join(f"{key}\n" for key in keys))
        if self._path.with_name("removing").exists():
            with deadline.file_lock(self._path.with_name("lock")):
                pass

    def __enter__(self) -> "Hold":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def on_downloads(packages: Iterable[Package]) -> Hold:
    return Hold(*(network.stored_path(package.digest).name for package in packages))


def held() -> set[str]:
    keys: set[str] = set()
    for path in paths.cache("holds").glob("reprokit-*"):
        with contextlib.suppress(FileNotFoundError):
            is_old = time.time() - path.stat().st_mtime > _FOREIGN_SECONDS
            if ownership.is_orphan(path.name) or (is_old and not ownership.is_from_here(path.name)):
                path.unlink()
            else:
                keys.update(path.read_text(errors="replace").split())
    return keys


@contextlib.contextmanager
def removing() -> Iterator[set[str]]:
    """The keys that are held. No new hold comes into force before the block ends, so keep it short."""
    mark = paths.cache("holds") / "removing"
    with deadline.file_lock(mark.with_name("lock")):
        mark.touch()
        try:
            yield held()
        finally:
            mark.unlink()
