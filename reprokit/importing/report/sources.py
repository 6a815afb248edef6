"""Reading a thread from a URL, a file or standard input."""

import json
import re
from pathlib import Path

from reprokit.cases.files import read_text
from reprokit.cases.loose_json import as_text
from reprokit.cases.notebooks import Cells
from reprokit.errors import InputError
from reprokit.importing.report.pages import split_page
from reprokit.importing.report.thread import Discussion, Post
from reprokit.text import is_url, printable
from reprokit.trackers.github import GitHub, Issue
from reprokit.trackers.listed import ListedIssue, moment_of
from reprokit.units import MIB, format_size

LARGEST_REPORT = MIB
LARGEST_NOTEBOOK = 16 * MIB
"""Most of a notebook is pictures, which are not read."""
MOST_LINES = 30_000
_SOURCES = "Give an issue's URL, a text, JSON or notebook file without long logs, or - for standard input."


def read_thread(source: str, api_url: str | None = None) -> Discussion:
    """The thread at an issue's URL, in a file, or on standard input where `source` is `-`."""
    if is_url(source):
        return fetch_thread(source, api_url)
    name = "Standard input" if source == "-" else source
    limit = LARGEST_NOTEBOOK if source.lower().endswith(".ipynb") else LARGEST_REPORT
    text = read_text(None if source == "-" else Path(source), _SOURCES, limit)
    if "\0" in text:
        raise InputError(f"{name} is not UTF-8 text: it has a NUL byte.", "Save it as UTF-8, without that.")
    return parse_thread(text, name)


def fetch_thread(url: str, api_url: str | None = None) -> Discussion:
    """An issue's body and all its comments, from GitHub."""
    with GitHub(Issue.parse(url), api_url) as github:
        issue = github.read_issue()
        return _from_issue(
            ListedIssue.read(issue | {"html_url": github.issue.url, "comments": github.comments()})
        )


def parse_thread(text: str, name: str = "The report") -> Discussion:
    """The thread in the text of an issue as JSON, a notebook, Markdown or a copied page."""
    if not text.strip():
        raise InputError(f"{name} is empty.", "Give the text of a bug report.")
    if not name.lower().endswith((".json", ".ipynb")) and not re.match(r'\s*(\[\s*)?\{\s*"', text):
        check_size([text], name)
        return split_page(printable(text))
    advice = (
        "Give a notebook, or the output of `gh issue view N --json title,body,comments,author,createdAt,url`."
    )
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.", advice) from None
    if isinstance(document, list) and len(document) == 1:
        document = document[0]
    if cells := Cells.of(document):
        return _from_notebook(cells)
    if (issue := ListedIssue.read(document)).body is not None:
        return _from_issue(issue)
    raise InputError(f"{name} is JSON, but not one issue with a `body` or a notebook with `cells`.", advice)


def check_size(texts: list[str], name: str) -> None:
    """Refuse more text than can be searched in a few seconds."""
    is_large = sum(map(len, texts)) > LARGEST_REPORT
    if is_large or sum(text.count("\n") for text in texts) > MOST_LINES:
        limit = format_size(LARGEST_REPORT) if is_large else f"{MOST_LINES:,} lines"
        raise InputError(
            f"{name} is too large: the limit is {limit}.",
            "Cut the long logs out, and keep the versions and the code.",
        )


def _from_issue(issue: ListedIssue) -> Discussion:
    comments = issue.comments if isinstance(issue.comments, list) else []
    return Discussion(
        report=_post(issue.body or "", issue.author, issue.created),
        comments=tuple(_post(**each) for each in comments),
        title=issue.title,
        url=issue.address.url if issue.address else None,
        repository=issue.address.repository if issue.address else None,
    )


def _post(body: str, author: str, created: str) -> Post:
    moment = moment_of(created)
    return Post(as_text(body), as_text(author) or None, moment.date() if moment else None)


def _from_notebook(cells: Cells) -> Discussion:
    prose = "\n\n".join(cells.prose)
    # What the cells printed may hold versions and the error. It is fenced as a log, never taken for code.
    printed = [each[-4000:] for each in cells.printed]
    parts = [prose, f"Python version: {cells.version}" if cells.version else "", "~~~~log", *printed, "~~~~"]
    title = re.match(r"\s*#+ +(.+)", prose)
    return Discussion(
        report=Post("\n".join(parts)),
        title=title[1] if title else "",
        cells=tuple(filter(str.strip, cells.code)),
    )
