"""`reprokit clean`"""

from typing import Annotated

from reprokit.cli.options import EngineOption, option
from reprokit.units import format_size, parse_duration, parse_size


def clean(
    older_than: Annotated[
        str | None, option("--older-than", "TIME", "Only what is unused this long: 30d.")
    ] = None,
    max_size: Annotated[str | None, option("--max-size", "SIZE", "Keep this much of the last used.")] = None,
    dry_run: Annotated[bool, option("--dry-run", None, "Say what would go.")] = False,
    engine: EngineOption = None,
) -> None:
    """Remove reprokit's environments and downloads. Stored runs stay."""
    from reprokit.engines import storage

    age = parse_duration(older_than) if older_than else None
    size = parse_size(max_size) if max_size else None
    removed = storage.prune(storage.reachable_engines(engine), age, size, dry_run)
    verb = "Would remove" if dry_run else "Removed"
    files = [entry for entry in removed if entry.place == "downloads"]
    for entry in removed:
        if entry not in files:
            print(f"{verb} {entry.id} ({entry.place}, {format_size(entry.size_bytes)}): {entry.description}")
    print(f"{verb} {len(files)} downloads ({format_size(sum(entry.size_bytes for entry in files))}).")
