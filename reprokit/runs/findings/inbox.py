"""What `inbox` found."""

from typing import Literal

from reprokit.runs.evidence import BugKind
from reprokit.runs.record import Record

Pile = Literal[
    "broken",  # the newest release has the bug
    "fixed",
    "duplicate",
    "reproduced",  # with no answer for the newest release
    "needs-reporter",
    "unclear",  # nothing showed, and the reporter is not known to be why
    "not-runnable",
    "failed",  # reprokit itself did
    "waiting",
]


class IssueAnswer(Record):
    """What is known of one issue."""

    number: int | None
    """None for an item of an export that has none."""
    title: str
    repository: str | None = None
    url: str | None = None
    pile: Pile = "waiting"
    bug: BugKind | None = None
    reproduced: bool | None = None
    duplicate_of: int | None = None
    """The lowest number in its repository with the same bug."""
    related: list[int] = []
    """The issues that fail at the same place in the library, but may be other bugs."""
    library: str | None = None
    newest: str | None = None
    """The library's newest release, where it was tried."""
    fixed_in: str | None = None
    """The first release without the bug, where a bisection found it."""
    fixed_by_new_release: str | None = None
    """The newest release of an earlier inbox had the bug. This is the later one that was first seen without it."""
    finding: str = ""
    error: str | None = None
    """What kept reprokit from finishing it this time."""
    reply: str | None = None
    """The path of the reply."""
    run: str | None = None
    """The folder of the stored run."""
    unchanged: bool = False
    """An earlier inbox had done all that was asked."""


class Inbox(Record):
    format: int = 1
    source: str
    """The repository's address, or the file's name."""
    issues: list[IssueAnswer] = []
    environments: int = 0
    """How many different ones the issues' trials ran in."""
    markdown: str
    html: str
    """The paths of the page."""
