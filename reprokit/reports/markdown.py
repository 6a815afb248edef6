"""The report as GitHub Markdown, cut where it must be to fit a comment."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

from reprokit.reports.content import Content, Shown
from reprokit.reports.listings import Listing
from reprokit.reports.manifest import MARKER
from reprokit.runs.store import StoredRun

__all__ = ["LONGEST_REPORT", "MARKER", "render_markdown"]

LONGEST_REPORT = 65_536
_MOST_ROWS, _SCRIPT_START, _SETUP_START = 40, 20_000, 8_000


class Shortening(NamedTuple):
    what: str
    part: str
    """A field of `Shown`."""
    shorten: Callable[[Any], Any]

    def apply(self, shown: Shown) -> Shown:
        whole = getattr(shown, self.part)
        less = self.shorten(whole)
        return shown if less == whole else replace(shown, **{self.part: less}, cuts=[*shown.cuts, self.what])


def render_markdown(stored: StoredRun, template: str = "report", limit: int = LONGEST_REPORT) -> str:
    """The report of a run. `template` is a template's name or file."""
    content = Content(stored)
    if stored.run.triage and stored.run.triage.not_for_running and template == "report":
        template = "parts/not-for-running"

    def render(cuts: list[Shortening]) -> str:
        return content.render(template, reduce(lambda shown, cut: cut.apply(shown), cuts, content.whole))

    cuts: list[Shortening] = []
    text = render(cuts)
    for cut in _cuts(content):
        if _length(text) <= limit:
            break
        if cut.apply(content.whole).cuts:
            cuts.append(cut)
            text = render(cuts)
    if _length(text) > limit:
        return _first_blocks(text, limit)
    # The last cut may have made room for what went before it.
    for cut in reversed(cuts[:-1]):
        fewer = [other for other in cuts if other is not cut]
        if _length(fuller := render(fewer)) <= limit:
            cuts, text = fewer, fuller
    return text


def _length(text: str) -> int:
    """The most that a text can count as: a browser counts UTF-16 units, and sends line ends as CRLF."""
    return len(text.encode("utf-16-le", "replace")) // 2 + text.count("\n")


def _cuts(content: Content) -> list[Shortening]:
    """What a reader misses least goes first. A replay can do without the lock, but not without a file."""
    config = content.results.config
    essential = (config.script, config.setup, "case.toml")
    rows = f"the last {len(content.whole.rows) - _MOST_ROWS} rows of the table"
    return [
        Shortening("the logs", "logs", lambda logs: []),
        Shortening(rows, "rows", lambda rows: rows[:_MOST_ROWS]),
        Shortening("the lock", "lock", lambda lock: lock and lock.without_text()),
        Shortening("the charts", "charts", lambda charts: []),
        _of_files(
            "the case's other files", lambda n, file: file if file.name in essential else file.without_text()
        ),
        _of_files("the ends of long files", lambda n, file: file.shortened(_SETUP_START) if n else file),
        _of_files("the end of the script", lambda n, file: file if n else file.shortened(_SCRIPT_START)),
    ]


def _of_files(what: str, shorten: Callable[[int, Listing], Listing]) -> Shortening:
    return Shortening(what, "files", lambda files: [shorten(*each) for each in enumerate(files)])


def _first_blocks(text: str, limit: int) -> str:
    """The last resort, for a template or a section that is too long itself: end between two blocks."""
    from markdown_it import MarkdownIt

    ending = f"\n\n*The rest of this report was cut to fit {limit:,} characters.*\n"
    lines = text.split("\n")
    kept, size, folds = 0, 0, 0
    for block in MarkdownIt("commonmark").enable("table").parse(text):
        if block.level or not block.map:
            continue
        size += _length("\n".join(lines[kept : block.map[1]])) + 2
        opened = (
            block.content.count("<details") - block.content.count("</details")
            if block.type == "html_block"
            else 0
        )
        if size + _length("\n\n</details>" * (folds + opened) + ending) > limit:
            break
        kept, folds = block.map[1], folds + opened
    return "\n".join(lines[:kept]).rstrip() + "\n\n</details>" * folds + ending
