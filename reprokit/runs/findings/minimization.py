"""What `minimize` found."""

from typing import Literal

from reprokit.runs.record import Record

Status = Literal[
    "minimal",  # no single cut that reprokit knows keeps the bug
    "stepped-back",  # the smallest script failed its full trial, so the result is a larger one
    "out-of-time",
    "interrupted",
    "no-bug",  # the original did not show it
]


class Minimization(Record):
    """The case itself is stored beside the run, as `minimized`."""

    status: Status
    lines_before: int
    lines_after: int
    original: int
    """The number of the original's trial."""
    result: int | None = None
    """The number of the trial that ran the result."""
    confirmed: bool = False
    """That trial was a full one, and not one of the search's short ones."""
    control: str | None = None
    """The release or variant on which the original and the result both passed."""
    dropped_requirements: list[str] = []
    dropped_files: list[str] = []
    candidates: int = 0
    """The trials of the search."""
    rejected_unrun: int = 0
    """The candidates that were rejected with no trial."""
    seconds: float | None = None
