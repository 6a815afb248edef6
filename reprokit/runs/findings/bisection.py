"""What `bisect` found."""

import datetime
from typing import Literal

from reprokit import frameworks
from reprokit.runs.record import Record

Status = Literal["found", "beyond-range", "python", "unknown"]


class Tested(Record):
    """One release, nightly or commit in one environment."""

    release: str
    """For a commit, the start of its hash."""
    date: datetime.date | None = None
    yanked: bool = False
    python: str | None = None
    """The minor version, such as 3.9. None for a JavaScript case."""
    environment: str | None = None
    unpinned: bool = False
    """The case's other pins did not fit this release, and were dropped."""
    bad: bool | None = None
    """Whether it has the same bug. None where that could not be told."""
    other_error: str | None = None
    """What it raised at the bug's own line in place of the bug. After a good point, that may count as bad."""
    trials: list[int] = []
    answers: list[bool | None] = []
    """Whether each of those trials showed the same bug."""
    short_trials: list[int] = []
    """Those of the trials that were ended at their first clear answer."""
    commit: str | None = None
    subject: str | None = None
    parents: list[str] = []
    place: int | None = None
    """Its place among the commits of the range, each of which comes after its parents."""


class LockDifference(Record):
    """A package that differs between two locks. None where a lock does not have it."""

    name: str
    before: str | None = None
    after: str | None = None


class Boundary(Record):
    """How far the bug is known to reach in one direction."""

    bad: Tested
    good: Tested | None = None
    between: list[str] = []
    """Releases with no answer, from `bad` up to `good` or to the end of the range."""
    changes: list[LockDifference] = []
    """From the lock of the older side to that of the newer, without the package itself."""
    environments: int = 0
    """How many environments finding it took."""
    confidence: float | None = None
    """The chance that the trials of `good` would have shown the bug, if it had it."""


class Bisection(Record):
    package: str = frameworks.DEFAULT.name
    """The name of the axis."""
    axis: str = "releases"
    """What was searched: `releases`, `nightlies` or `commits`. The fields below say "release" for each."""
    first_bad: str | None = None
    """For a commit, its full hash."""
    first_bad_status: Status = "unknown"
    first_fixed: str | None = None
    """The release from which on no later one was seen to have the bug."""
    first_fixed_status: Status = "unknown"

    oldest: str | None = None
    newest: str | None = None
    releases: int = 0
    """How many releases the range holds."""
    is_newest_release: bool = False
    """The range goes up to the package's newest release."""
    variant: str | None = None
    criterion: str | None = None
    """What counted as the bug, in words. None if no release showed one."""
    start: str | None = None
    """The bad release that the search began at."""
    python: str | None = None
    """The Python that was held fixed."""
    older: Boundary | None = None
    newer: Boundary | None = None
    backports: list[Boundary] = []
    """Fixes in series before that of `first_fixed`."""
    instead_of_yanked: str | None = None
    """Where `first_fixed` is yanked, the next release that is not, if it was seen to be good."""
    tested: list[Tested] = []
    skipped: list[str] = []
    """The commits that were tried and gave no answer, as full hashes."""
    files: list[str] = []
    """The first files that the commit which was found changes."""
    first_bad_commit: str | None = None
    first_fixed_commit: str | None = None
    older_commits: "Bisection | None" = None
    """With `--source`, the search of the commits between the two sides of `older`."""
    newer_commits: "Bisection | None" = None
    complete: bool = False
    """False if time ran out, or the run was interrupted."""
