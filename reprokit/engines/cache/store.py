"""The local engine's share of the cache.

    store/<key>/tree                  a part: the interpreter, one wheel, the source packages or the npm packages
    store/<key>/part.json             its title, size and fingerprint
    environments/<id>/prefix          hard links to the files of its parts
    environments/<id>/parts.json      the size of each of those
    environments/<id>/fingerprint     of the prefix and of the other two files
    environments/<id>/description     written last, so it marks the environment as finished. Its time is the last use

An environment with no parts has files of its own, and is for --no-sandbox.
"""

import contextlib
import datetime
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from reprokit import paths
from reprokit.engines.base import Built
from reprokit.engines.cache import holds, trees
from reprokit.environments import intact

_KEY = "[0-9a-f]" * 16
"""Only folders named like this are ours: the cache may be a folder that holds other things."""
_DESCRIPTION, _PARTS, _PART, _FINGERPRINT = "description", "parts.json", "part.json", "fingerprint"
_SIZES = TypeAdapter(dict[str, int])


class _Part(BaseModel):
    title: str
    size: int
    fingerprint: str


class Store:
    name = "local"

    def __init__(self) -> None:
        self.environments, self._parts = paths.cache("environments"), paths.cache("store")

    def tree(self, key: str) -> Path:
        return self._parts / key / "tree"

    def has(self, key: str) -> bool:
        """Whether the part is there, and as it was made. An edit through an environment's link would show."""
        try:
            part = self._part(key)
            return (part.size, part.fingerprint) == intact.measure(self.tree(key))
        except (FileNotFoundError, ValueError):
            return False

    def add(self, key: str, title: str, draft: Path) -> None:
        """Take a folder with a finished `tree`. The caller has the right to build this key."""
        size, fingerprint = intact.measure(draft / "tree")
        (draft / _PART).write_text(_Part(title=title, size=size, fingerprint=fingerprint).model_dump_json())
        trees.remove(self._parts / key)
        draft.rename(self._parts / key)

    def finish(self, identity: str, description: str, own_bytes: int, keys: list[str]) -> None:
        home, sizes = self.environments / identity, {key: self._part(key).size for key in keys}
        text = f"{own_bytes + sum(sizes.values())} {description}"
        (home / _PARTS).write_text(json.dumps(sizes))
        (home / _FINGERPRINT).write_bytes(_fingerprint(home, text.encode()))
        paths.write_atomically(home / _DESCRIPTION, text)

    def use(self, identity: str) -> bool:
        """Note that the environment is used now. False if it is not built, or no longer as it was built."""
        home = self.environments / identity
        with contextlib.suppress(FileNotFoundError, ValueError):
            if (home / _FINGERPRINT).read_bytes() == _fingerprint(home, (home / _DESCRIPTION).read_bytes()):
                os.utime(home / _DESCRIPTION)
                return True
        return False

    def built(self) -> list[Built]:
        busy, found = holds.held(), []
        for marker in self.environments.glob(f"{_KEY}/{_DESCRIPTION}"):
            with contextlib.suppress(FileNotFoundError):  # it is being removed
                home, used = marker.parent, _changed(marker)
                description, size, parts = _described(home)
                found.append(Built(home.name, description, size, used, parts, home.name in busy))
        linked = {key for built in found for key in built.parts}
        for folder in self._parts.glob(_KEY):
            if (key := folder.name) not in linked:
                with contextlib.suppress(FileNotFoundError):
                    found.append(Built.spare(key, *self._spare(key), _changed(folder), key in busy))
        return found

    def remove(self, *ids: str, only_ours: bool = False) -> list[str]:
        with trees.trash() as trash, holds.removing() as held:
            built = self.built()
            gone = [each for each in built if each.id in ids and not each.in_use]
            needed = held.union(*(each.parts for each in built if each not in gone))
            for each in gone:
                if each.is_environment:
                    (self.environments / each.id).rename(trash / each.id)
            for key in {key for each in gone for key in each.parts} - needed:
                with contextlib.suppress(FileNotFoundError):
                    (self._parts / key).rename(trash / key)
        return [each.id for each in gone]

    def unfinished(self) -> Iterator[Path]:
        return (home for home in self.environments.glob(_KEY) if not (home / _DESCRIPTION).exists())

    def _part(self, key: str) -> _Part:
        return _Part.model_validate_json((self._parts / key / _PART).read_bytes())

    def _spare(self, key: str) -> tuple[str, int]:
        try:
            part = self._part(key)
        except (FileNotFoundError, ValueError):
            return "a damaged part", intact.measure(self._parts / key)[0]
        return part.title, part.size


def _described(home: Path) -> tuple[str, int, Mapping[str, int]]:
    """Its description, its size and its parts."""
    try:
        size, description = (home / _DESCRIPTION).read_text().split(" ", 1)
        return description, int(size), _parts_of(home)
    except (FileNotFoundError, ValueError):
        return "a damaged environment", intact.measure(home)[0], {}


def _parts_of(home: Path) -> Mapping[str, int]:
    return _SIZES.validate_json((home / _PARTS).read_bytes())


def _fingerprint(home: Path, description: bytes) -> bytes:
    parts = _parts_of(home)
    # With no sandbox, Python and Numba add to the bytecode of the environment that they run in.
    files = intact.measure(home / "prefix", with_bytecode=bool(parts))[1]
    return hashlib.sha256(repr((description, parts, files)).encode()).hexdigest().encode()


def _changed(path: Path) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(path.stat().st_mtime, datetime.UTC)
