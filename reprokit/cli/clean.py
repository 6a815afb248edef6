"""`reprokit clean`"""

from typing import Any

import reprokit
from reprokit.cli.options import takes
from reprokit.options import CleanOptions
from reprokit.units import format_size


@takes(CleanOptions)
def clean(**options: Any) -> None:
    """Remove reprokit's environments and downloads. Stored runs stay."""
    removed = reprokit.clean(**options)
    verb = "Would remove" if options["dry_run"] else "Removed"
    files = [entry for entry in removed if entry.place == "downloads"]
    for entry in removed:
        if entry.place != "downloads":
            shared = f", {format_size(entry.shared_bytes)} of it shared" if entry.shared_bytes else ""
            print(
                f"{verb} {entry.id} ({entry.place}, {format_size(entry.size_bytes)}{shared}): {entry.description}"
            )
    print(f"{verb} {len(files)} downloads ({format_size(sum(entry.size_bytes for entry in files))}).")
