"""Reading a thread from a URL, a file or standard input."""

import datetime
import json
import re
import sys
from pathlib import Path
from typing import Any

from reprokit.cases.loose_json import as_object, as_objects, as_text
from reprokit.cases.notebooks import Cells
from reprokit.errors import InputError
from reprokit.importing.report.pages import split_page
from reprokit.importing.report.thread import Post, Thread
from reprokit.text import decode, is_url
from reprokit.trackers.github import GitHub, Issue
from reprokit.units import MIB, format_size

LARGEST_REPORT = MIB
LARGEST_NOTEBOOK = 16 * MIB
"""Most of a notebook is pictures, which are not read."""
MOST_LINES = 30_000


def read_thread(source: str, api_url: str | None = None) -> Thread:
    """The thread at an issue's URL, in a file, or on standard input where `source` is `-`."""
    if is_url(source):
        return fetch_thread(source, api_url)
    name = "Standard input" if source == "-" else source
    limit = LARGEST_NOTEBOOK if source.lower().endswith(".ipynb") else LARGEST_REPORT
    try:
        if source == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with Path(source).open("rb") as file:
                data = file.read(limit + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read {source}: {error.strerror}.",
            "Give an issue's URL, a text, JSON or notebook file, or - for standard input.",
        ) from None
    if len(data) > limit:
        raise _too_large(name, format_size(limit))
    try:
        text = decode(data)
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{name} is not UTF-8 or UTF-16 text.", "Save the report as UTF-8 text.")
    return parse_thread(text, name)


def fetch_thread(url: str, api_url: str | None = None) -> Thread:
    """An issue's body and all its comments, from GitHub."""
    with GitHub(Issue.parse(url), api_url) as github:
        issue = github.read_issue()
        return _from_issue({**issue, "html_url": github.issue.url, "comments": github.comments()})


def parse_thread(text: str, name: str = "The report") -> Thread:
    """The thread in the text of an issue as JSON, a notebook, Markdown or a copied page."""
    if not text.strip():
        raise InputError(f"{name} is empty.", "Give the text of a bug report.")
    if not name.lower().endswith((".json", ".ipynb")) and not re.match(r'\s*(\[\s*)?\{\s*"', text):
        check_size([text], name)
        return split_page(text)
    advice = (
        "Give a notebook, or the output of `gh issue view N --json title,body,comments,author,createdAt,url`."
    )
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.", advice) from None
    if isinstance(document, list) and len(document) == 1:
        document = document[0]
    fields = as_object(document)
    if cells := Cells.of(document):
        return _from_notebook(cells)
    if "body" in fields:
        return _from_issue(fields)
    raise InputError(f"{name} is JSON, but not one issue with a `body` or a notebook with `cells`.", advice)


def check_size(texts: list[str], name: str) -> None:
    """Refuse more text than can be searched in a few seconds."""
    if sum(map(len, texts)) > LARGEST_REPORT:
        raise _too_large(name, format_size(LARGEST_REPORT))
    if sum(text.count("\n") for text in texts) > MOST_LINES:
        raise _too_large(name, f"{MOST_LINES:,} lines")


def _too_large(name: str, limit: str) -> InputError:
    return InputError(
        f"{name} is too large: the limit is {limit}.",
        "Cut the long logs out, and keep the versions and the code.",
    )


def _from_issue(issue: dict[str, Any]) -> Thread:
    """`gh` and the REST API name the same things differently, and both are read."""
    address = Issue.match(as_text(issue.get("html_url") or issue.get("url")))
    return Thread(
        report=_post(issue),
        comments=tuple(_post(comment) for comment in as_objects(issue.get("comments"))),
        title=as_text(issue.get("title")),
        url=address.url if address else None,
        repository=address.repository if address else None,
    )


def _post(fields: dict[str, Any]) -> Post:
    author = as_object(fields.get("author") or fields.get("user")).get("login")
    try:
        moment = datetime.datetime.fromisoformat(as_text(fields.get("createdat") or fields.get("created_at")))
        date = (moment.astimezone(datetime.UTC) if moment.tzinfo else moment).date()
    except (ValueError, OverflowError):
        date = None
    return Post(as_text(fields.get("body")), as_text(author) or None, date)


def _from_notebook(cells: Cells) -> Thread:
    prose = "\n\n".join(cells.prose)
    # What the cells printed may hold versions and the error. It is fenced as a log, never taken for code.
    printed = [each[-4000:] for each in cells.printed]
    parts = [prose, f"Python version: {cells.version}" if cells.version else "", "~~~~log", *printed, "~~~~"]
    title = re.match(r"\s*#+ +(.+)", prose)
    return Thread(
        report=Post("\n".join(parts)),
        title=title[1] if title else "",
        cells=tuple(filter(str.strip, cells.code)),
    )
