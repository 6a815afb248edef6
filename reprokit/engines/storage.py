"""What reprokit keeps on disk across the engines, and pruning it."""

import contextlib

from reprokit import paths, progress
from reprokit.engines import ownership
from reprokit.engines.base import Engine
from reprokit.engines.cache import ceiling
from reprokit.engines.cache.ceiling import Kept as Kept
from reprokit.engines.cache.downloads import Downloads
from reprokit.engines.choose import EngineChoice
from reprokit.errors import EngineError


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
    shelves = [shelf for engine in engines for shelf in engine.shelves()]
    return [kept for kept in ceiling.survey(shelves) if kept.is_environment]


def prune(engines: list[Engine], older_than: float | None, max_size: int | None, dry_run: bool) -> list[Kept]:
    """Remove what is due, and return it. Stored runs are never touched."""
    shelves = [shelf for engine in engines for shelf in engine.shelves()]
    jobs = (folder.name for folder in paths.cache("jobs").glob("reprokit-*"))
    if ownership.is_anything_building() or not all(map(ownership.is_orphan, jobs)):
        progress.say("Another reprokit is at work, so the downloads are kept.")
    else:
        shelves.append(Downloads())
    kept = ceiling.survey(shelves)
    chosen = ceiling.due(kept, older_than, max_size)
    gone = chosen if dry_run else ceiling.remove(shelves, chosen)
    for entry in kept:
        is_wanted = entry.in_use or (entry in chosen and entry not in gone)
        if is_wanted and entry.is_environment:
            progress.say(f"Kept {entry.id}, which is in use.")
    return gone
