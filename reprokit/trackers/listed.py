"""An issue in a list of many, as the REST API or `gh issue list` gives it, and which of them are wanted."""

import datetime
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from reprokit.cases.loose_json import as_text
from reprokit.errors import InputError
from reprokit.text import printable
from reprokit.trackers.github import Issue

_IN_THE_API = re.compile(r"(?:(?<=://)api\.([^/]+)|(?<=://)([^/]+)/api/v3)/repos/")


@dataclass(frozen=True)
class ListedIssue:
    """Both sources' fields under one name each. A field that is missing or of the wrong type is empty."""

    number: int | None
    title: str
    address: Issue | None
    body: str | None
    """None where the list leaves it out."""
    author: str
    created: str
    updated: str
    labels: frozenset[str] | None
    comments: list[dict[str, str]] | int
    """The REST API gives only their number."""
    is_pull_request: bool

    @classmethod
    def read(cls, item: object) -> "ListedIssue":
        fields = _fields(item)
        url = _text(fields.get("htmlurl")) or _IN_THE_API.sub(r"\1\2/", _text(fields.get("url")))
        address, number = Issue.match(url), str(fields.get("number"))
        labels, comments, post = fields.get("labels"), fields.get("comments"), read_post(item)
        if isinstance(labels, list):
            labels = frozenset(
                (_text(each) or _text(_fields(each).get("name"))).casefold() for each in labels
            )
        comments = [*map(read_post, comments)] if isinstance(comments, list) else comments
        return cls(
            number=int(number) if re.fullmatch(r"[0-9]{1,12}", number) else getattr(address, "number", None),
            title=" ".join(printable(as_text(fields.get("title"))).split()),
            address=address,
            body=post["body"] if "body" in fields else None,
            author=post["author"],
            created=post["created"],
            updated=_text(fields.get("updatedat")),
            labels=labels if isinstance(labels, frozenset) else None,
            comments=comments if isinstance(comments, list | int) else 0,
            is_pull_request=bool(fields.get("pullrequest") is not None or re.search(r"/pull/\d+/?$", url)),
        )

    def document(self, comments: Sequence[dict[str, str]]) -> dict[str, Any]:
        """The issue as `gh issue view --json` gives it."""
        own = {"body": self.body or "", "author": self.author, "created": self.created}
        return _as_viewed(own) | {
            "title": self.title,
            "url": self.address.url if self.address else "",
            "updatedAt": self.updated,
            "comments": [*map(_as_viewed, comments)],
        }


def read_post(item: object) -> dict[str, str]:
    """The text, author and time of an issue or a comment."""
    fields = _fields(item)
    return {
        "body": _text(fields.get("body")),
        "author": _text(_fields(fields.get("author") or fields.get("user")).get("login")),
        "created": _text(fields.get("createdat")),
    }


def _as_viewed(post: dict[str, str]) -> dict[str, Any]:
    return {"body": post["body"], "author": {"login": post["author"]}, "createdAt": post["created"]}


@dataclass(frozen=True)
class Selection:
    labels: tuple[str, ...] = ()
    """An issue must have them all."""
    since: datetime.datetime | None = None
    limit: int | None = None

    @classmethod
    def parse(cls, labels: Sequence[str], since: str | None, limit: int | None) -> "Selection":
        if since and not moment_of(since):
            raise InputError(f"'{since}' is not a date.", "Write --since as 2024-03-10.")
        names = (name.strip() for text in labels for name in text.split(","))
        return cls(tuple(filter(None, names)), moment_of(since or ""), limit)

    def of(self, issues: Iterable[ListedIssue]) -> Iterator[ListedIssue]:
        """The wanted ones, each once. No more are read than it takes."""
        seen = set[object]()
        for issue in filter(self._wants, issues):
            # With no address, a number may be that of another repository's issue.
            identity = issue.address.url.lower() if issue.address else (issue.number, issue.title, issue.body)
            if identity not in seen:
                seen.add(identity)
                yield issue
                if len(seen) == self.limit:
                    return

    def _wants(self, issue: ListedIssue) -> bool:
        changed = moment_of(issue.updated) or moment_of(issue.created)
        is_older = self.since and changed and changed < self.since
        has_labels = all(name.casefold() in (issue.labels or ()) for name in self.labels)
        return has_labels and not is_older and not issue.is_pull_request


def moment_of(text: str) -> datetime.datetime | None:
    try:
        moment = datetime.datetime.fromisoformat(text)
        return moment.astimezone(datetime.UTC) if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)
    except (ValueError, OverflowError):
        return None


def _fields(value: object) -> dict[str, Any]:
    """`created_at` and `createdAt` are one name."""
    return (
        {key.lower().replace("_", ""): item for key, item in value.items()} if isinstance(value, dict) else {}
    )


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
