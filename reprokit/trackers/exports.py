"""A file with many issues."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from reprokit import progress
from reprokit.cases.files import read_text
from reprokit.errors import InputError
from reprokit.text import counted, listed
from reprokit.trackers.listed import ListedIssue, Selection

_ADVICE = (
    "Give a repository's URL, or the output of "
    "`gh issue list --json number,title,body,comments,author,createdAt,updatedAt,url,labels`."
)
_GH_MOST = 100
_NEXT = re.compile(r"\S|\A\s*\Z")
"""The start of a document. An empty file is one too, and is not valid."""


def read_export(path: Path, selection: Selection) -> list[ListedIssue]:
    text = read_text(path, _ADVICE)
    try:
        issues = [ListedIssue.read(item) for document in _documents(text) for item in _items(document)]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.", _ADVICE) from None
    if issues and all(issue.body is None for issue in issues):
        raise InputError(f"{path} has no issue with a `body`.", _ADVICE)
    if issues and selection.labels and all(issue.labels is None for issue in issues):
        raise InputError(f"{path} has no labels for --label to choose by.", _ADVICE)
    chosen = list(selection.of(issues))
    if without := sum(isinstance(issue.comments, int) and issue.comments > 0 for issue in chosen):
        progress.warn(
            f"{path.name} only counts the comments of {counted(without, 'issue')}, so a script or a version in a "
            "comment is not seen. `gh issue list` can export them."
        )
    cut = [
        f"#{each.number}"
        for each in chosen
        if isinstance(each.comments, list) and len(each.comments) == _GH_MOST
    ]
    if cut:
        progress.warn(
            f"`gh issue list` exports only the first {_GH_MOST} comments, so any later ones of {listed(cut)} are not "
            "seen. Give the repository's URL to read them all."
        )
    return chosen


def _documents(text: str) -> Iterator[object]:
    """`gh api --paginate` may write one array after another."""
    decoder, place = json.JSONDecoder(), 0
    while found := _NEXT.search(text, place):
        document, place = decoder.raw_decode(text, found.start())
        yield document


def _items(document: object) -> Iterator[object]:
    """With `--slurp` the pages are in one more array, and a search has its issues under `items`."""
    if isinstance(document, dict) and isinstance(document.get("items"), list):
        document = document["items"]
    if isinstance(document, list):
        for each in document:
            yield from _items(each)
    else:
        yield document
