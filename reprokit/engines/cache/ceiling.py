"""Choosing what to remove, and keeping the cache under its ceiling."""

import collections
import datetime
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from reprokit import paths, progress
from reprokit.engines.base import Built, Shelf
from reprokit.engines.cache.downloads import Downloads
from reprokit.engines.cache.store import Store
from reprokit.errors import InputError
from reprokit.units import GIB, MIB, format_size, parse_size

VARIABLE = "REPROKIT_CACHE_LIMIT"
DEFAULT_BYTES = 20 * GIB
"""Room for a bisection's dozen framework releases, or two CUDA environments, with their downloads."""
_RESOLVING_SECONDS = 60
"""The resolver takes no hold on a download. It reads the file at once, or gives up on one that stalls."""


@dataclass(frozen=True, kw_only=True)
class Kept(Built):
    """An environment, a spare part of one, or a download. All of them can be made again."""

    place: str
    """An engine's name, or `downloads`."""
    location: str
    """Its shelf's. Two cache folders' stores on one engine may have the same id."""
    shared_bytes: int = 0
    """How much of its size something else has too."""


def limit() -> int | None:
    text = os.environ.get(VARIABLE, "").strip()
    if not text:
        return DEFAULT_BYTES
    if text.lower() == "none":
        return None
    advice = "Set it to a size such as 40g, or to `none`."
    try:
        most = parse_size(text)
    except InputError as error:
        raise InputError(f"{VARIABLE}: {error.message}", advice) from None
    if most < MIB:  # `40` for `40g`, or `0` for no ceiling, would empty the cache
        raise InputError(f"{VARIABLE}: '{text}' is only {format_size(most)}.", advice)
    return most


def survey(shelves: Sequence[Shelf]) -> list[Kept]:
    """Most recently used first."""
    found = []
    for shelf in shelves:
        built = shelf.built()
        users = collections.Counter(key for each in built for key in each.parts)
        for each in built:
            shared = sum(size for key, size in each.parts.items() if users[key] > 1)
            found.append(Kept(**vars(each), place=shelf.name, location=shelf.location, shared_bytes=shared))
    return sorted(found, key=lambda kept: kept.last_used, reverse=True)


def total(kept: Sequence[Kept]) -> int:
    """Their bytes on disk, with what they share counted once."""
    counted: set[tuple[str, str]] = set()
    return sum(_added_bytes(entry, counted) for entry in kept)


def due(kept: list[Kept], older_than: float | None, max_size: int | None) -> list[Kept]:
    """What is unused for that long, then the least recently used until the rest fits. With neither, all.

    What is in use is never due, and takes up its room first.
    """
    now, size, chosen = datetime.datetime.now(datetime.UTC), 0, []
    counted: set[tuple[str, str]] = set()
    for entry in sorted(kept, key=lambda entry: (entry.in_use, entry.last_used), reverse=True):
        size += _added_bytes(entry, counted)
        too_old = older_than is not None and (now - entry.last_used).total_seconds() > older_than
        too_much = max_size is not None and size > max_size
        if not entry.in_use and (too_old or too_much or (older_than is None and max_size is None)):
            chosen.append(entry)
    return chosen


def remove(shelves: Sequence[Shelf], chosen: list[Kept]) -> list[Kept]:
    """Those that went. One may have come into use since it was chosen."""
    gone = set()
    for shelf in shelves:
        if ids := [entry.id for entry in chosen if entry.location == shelf.location]:
            gone |= {(shelf.location, name) for name in shelf.remove(*ids)}
    return [entry for entry in chosen if (entry.location, entry.id) in gone]


def enforce(most: int | None, others: Iterable[Shelf] = (), their_disk: Path | None = None) -> None:
    """Bring the cache folder, with these other shelves of its own, down to `most` bytes.

    Unless the user set the ceiling, the cache also leaves as much of the disk free as it takes, for the next build.
    """
    if most is None:
        return
    shelves: list[Shelf] = [Store(), Downloads(_RESOLVING_SECONDS), *others]
    kept = survey(shelves)
    if not os.environ.get(VARIABLE, "").strip():
        disks = [folder for folder in (paths.cache(""), their_disk) if folder and os.path.isdir(folder)]
        most = min(most, (total(kept) + min(shutil.disk_usage(folder).free for folder in disks)) // 2)
    if gone := remove(shelves, due(kept, None, most)):
        freed = total(kept) - total([entry for entry in kept if entry not in gone])
        progress.say(
            f"The cache was over {format_size(most)}, so the least recently used {format_size(freed)} went. "
            f"{VARIABLE} sets that ceiling."
        )


def _added_bytes(entry: Kept, counted: set[tuple[str, str]]) -> int:
    known = sum(size for key, size in entry.parts.items() if (entry.location, key) in counted)
    counted.update((entry.location, key) for key in entry.parts)
    return entry.size_bytes - known
