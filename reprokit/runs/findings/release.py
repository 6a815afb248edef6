"""What stayed once a script had let go of something."""

from typing import Literal

from reprokit.runs.findings.explanation import Keeper
from reprokit.runs.record import Record


class Unreleased(Record):
    """Neither figure includes what imports took, or what the script's other variables hold."""

    line: str
    """`FILE:LINE` of the `del`, or of the like."""
    taken_bytes: int
    """What was held before that line."""
    stays_bytes: int
    lasts: bool = True
    """False where it was given back later."""
    kept_by: Keeper | None = None
    holder: Literal["allocator", "garbage"] | None = None
    """Where no variable keeps it: it was freed, or it waits for the collector."""
