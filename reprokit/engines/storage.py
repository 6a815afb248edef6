"""What reprokit keeps on disk across the engines, and pruning it."""

import contextlib
import datetime
import functools
import re
from collections.abc import Callable
from dataclasses import dataclass

from reprokit import paths, progress
from reprokit.engines import ownership
from reprokit.engines.base import Engine
from reprokit.engines.choose import EngineChoice
from reprokit.engines.local import folders
from reprokit.errors import EngineError


@dataclass(frozen=True)
class Kept:
    """An environment or a download. All of them can be made again."""

    place: str
    """An engine's name, or `downloads`."""
    id: str
    description: str
    size_bytes: int
    last_used: datetime.datetime
    remove: Callable[[], bool]


def reachable_engines(name: str | None) -> list[Engine]:
    """The named engine, or every one that works here."""
    if name and name != "auto":
        return [EngineChoice(name).open()]
    engines = []
    for known in ("docker", "local"):
        with contextlib.suppress(EngineError):
            engines.append(EngineChoice(known).open())
    return engines


def environments(engines: list[Engine]) -> list[Kept]:
    """Most recently used first."""
    found = [
        Kept(engine.name, **vars(built), remove=functools.partial(engine.remove, built.id))
        for engine in engines
        for built in engine.built()
    ]
    return sorted(found, key=lambda kept: kept.last_used, reverse=True)


def downloads() -> list[Kept]:
    found = []
    for folder in paths.cache("downloads").iterdir():
        if re.fullmatch(r"[0-9a-f]{64}", folder.name):
            used = datetime.datetime.fromtimestamp(folder.stat().st_mtime, datetime.UTC)
            remove = functools.partial(folders.remove, folder)
            found.append(Kept("downloads", folder.name, "", folders.size(folder), used, remove))
    return found


def due(kept: list[Kept], older_than: float | None, max_size: int | None) -> list[Kept]:
    """What is unused for that long, then the least recently used until the rest fits. With neither, all."""
    if older_than is None and max_size is None:
        return kept
    now, total, chosen = datetime.datetime.now(datetime.UTC), 0, []
    for entry in sorted(kept, key=lambda entry: entry.last_used, reverse=True):
        total += entry.size_bytes
        too_old = older_than is not None and (now - entry.last_used).total_seconds() > older_than
        if too_old or (max_size is not None and total > max_size):
            chosen.append(entry)
    return chosen


def prune(engines: list[Engine], older_than: float | None, max_size: int | None, dry_run: bool) -> list[Kept]:
    """Remove what is due, and return it. Stored runs are never touched."""
    is_busy = ownership.is_anything_building() or any(paths.cache("jobs").glob("reprokit-*"))
    if is_busy:
        progress.say("Another reprokit is at work, so the downloads are kept.")
    chosen = due(environments(engines) + ([] if is_busy else downloads()), older_than, max_size)
    if dry_run:
        return chosen
    removed = []
    for entry in chosen:
        if entry.remove():
            removed.append(entry)
        else:
            progress.say(f"Kept {entry.id}, which is in use.")
    for engine in engines:
        engine.sweep(thorough=not is_busy)
    return removed
