"""The open issues of a repository on GitHub."""

import time
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode

from reprokit.trackers.github import Connection, GitHubRepository, Issue
from reprokit.trackers.listed import ListedIssue, Selection, read_post

LONGEST_WAIT = 3700
"""Seconds. GitHub renews its limit every hour."""


class OpenIssues(Connection):
    """It sends one request at a time, as GitHub asks."""

    def __init__(
        self,
        repository: GitHubRepository,
        api_url: str | None = None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        super().__init__(repository, api_url, sleep, LONGEST_WAIT)
        self.repository = repository
        self._path = f"/repos/{repository.name}/issues"

    def listed(self, selection: Selection) -> list[ListedIssue]:
        """The newest first. In that order, an edit while the pages are read moves no issue to another page."""
        query = {"state": "open", "sort": "created", "direction": "desc", "per_page": "100"}
        if selection.labels:
            query["labels"] = ",".join(selection.labels)
        if selection.since:
            query["since"] = selection.since.isoformat(timespec="seconds").replace("+00:00", "Z")
        pages = self.pages(f"{self._path}?{urlencode(query)}")
        return list(selection.of(self._addressed(ListedIssue.read(item)) for page in pages for item in page))

    def comments(self, issue: ListedIssue) -> list[dict[str, str]]:
        return [*map(read_post, self.comments_at(f"{self._path}/{issue.number}"))]

    def _addressed(self, issue: ListedIssue) -> ListedIssue:
        """The API may leave out the body of an issue that has none."""
        address = issue.address or Issue.match(f"{self.repository.url}/issues/{issue.number}")
        return replace(issue, address=address, body=issue.body or "")
