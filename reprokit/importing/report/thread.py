"""A report and the replies under it, wherever they came from."""

import datetime
from dataclasses import dataclass

from reprokit.reports.manifest import MARKER


@dataclass(frozen=True)
class Post:
    text: str
    author: str | None = None
    date: datetime.date | None = None


@dataclass(frozen=True)
class Discussion:
    report: Post
    comments: tuple[Post, ...] = ()
    title: str = ""
    url: str | None = None
    repository: str | None = None
    """`owner/name`, for a GitHub issue."""
    cells: tuple[str, ...] = ()
    """The code cells, where the report is a notebook."""

    @property
    def texts(self) -> list[str]:
        """The body and then each comment, oldest first."""
        return [post.text for post in (self.report, *self.comments)]

    @property
    def posts(self) -> list[Post]:
        """Without reprokit's own replies."""
        return [self.report, *(post for post in self.comments if not post.text.startswith(MARKER))]

    def is_reporters(self, post: Post) -> bool:
        return post is self.report or (post.author is not None and post.author == self.report.author)
