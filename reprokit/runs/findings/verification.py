"""Whether a fix removes a bug."""

from typing import Literal

from reprokit.runs.record import Record

Finding = Literal[
    "gone",
    "remains",
    "weaker",  # memory still grows, at under a fifth of the rate
    "not-shown",  # before the fix
    "untested",  # the fix could not be installed
    "fails-otherwise",
    "raises-instead",  # where it crashed
    "prints-error",
    "less-work",
    "holds-as-much",
    "same-code",
    "changes-the-script",
    "too-rare",
    "unclear",
    "unfinished",
]


class Side(Record):
    """The trials before the fix, or those after it."""

    name: str = ""
    """The packages or the checkout that set it apart from the other side."""
    trials: list[int] = []
    answers: list[bool | None] = []
    """For each of the trials, whether it showed the bug."""


class PackageDifference(Record):
    package: str
    before: str | None = None
    after: str | None = None


class Verification(Record):
    fixed: bool | None = None
    """None where the bug did not show before, the script fails another way after, or it could not be told."""
    finding: Finding = "unfinished"
    detail: str | None = None
    """What the finding rests on, as a clause."""
    trial: int | None = None
    """The trial that the finding is about."""
    before: Side = Side()
    after: Side = Side()
    other_changes: list[PackageDifference] = []
    """The packages that had to change along with the fix."""
    changed_files: list[str] = []
    """Of a fix that is another checkout of the case's own files."""
    confidence: float | None = None
    """For `gone`: the chance that the trials after the fix would have shown the bug, if it were still there."""
