"""The variables and lines that the growth goes to, each with its share, and the cures for what they keep."""

import re
from collections import Counter

from reprokit.analysis.plugin_notes import PythonTrace
from reprokit.bugs.memory.explaining import parts
from reprokit.bugs.memory.explaining.inquiry import Inquiry
from reprokit.bugs.memory.explaining.window import Window
from reprokit.frameworks.cures.keeping import cures
from reprokit.frameworks.keeping import Files, KeeperNote
from reprokit.runs.findings.explanation import Explanation, Keeper, Leak, Site, Workaround

_LEAST_SHARE = 0.1
_LONGEST_LINE = 1000
MOST_SEEN = 1.5
"""Of the measured growth. An instrument that saw more saw a passing rise."""


def take(found: Explanation, trace: PythonTrace, window: Window, kept: KeeperNote | None = None) -> None:
    found.parts = parts.with_trace(found.parts, trace, window)
    found.types = parts.piling_up(trace.types, trace.census_span, window)
    found.tensorflow = parts.piling_up(trace.tensorflow, trace.census_span, window)
    if kept:
        found.kept_by, found.library = Keeper(path=kept.path, owner=kept.owner), kept.library


def add_kept(inquiry: Inquiry, trace: PythonTrace, window: Window, is_held: bool) -> None:
    found, inquiry.held = inquiry.found, trace.keepers if is_held and trace.kept_by else []
    sites, scale = parts.living_sites(found.parts, trace, window), parts.scale_of(found.parts, trace, window)
    take(found, trace, window, next(iter(inquiry.held), None))
    found.sites = parts.weighty(sites, sum(parts.living(found.parts).values()))
    for kept in trace.keepers:
        keeper, rate = Keeper(path=kept.path, owner=kept.owner), scale * kept.bytes / trace.span
        _add(found, Leak(cause=trace.cause, line=kept.line, kept_by=keeper, growth_bytes=rate))


def add_native(found: Explanation, native: list[Site]) -> None:
    """Python's objects and tensors come from malloc too, so a line's native leak is what those leave of it."""
    rate = found.parts.get("native-heap", 0)
    total = rate if found.leaks else sum(found.parts.values())
    lines: Counter[str | None] = Counter()
    for site in (*native, *found.sites):
        lines[site.line] += round(site.growth_bytes if site.kind == "native" else -site.growth_bytes)
    # Of several lines only the largest is a leak for sure: memray takes a replaced block for a new one.
    lines = +lines
    line, size = max(lines.items(), key=lambda each: each[1], default=(None, 0))
    is_told_apart = 2 * size > lines.total() and not (found.sites and size > MOST_SEEN * total)
    _add(found, Leak(cause="native-heap", line=line if is_told_apart else None, growth_bytes=rate))
    python = {site.line for site in found.sites} - {line}
    found.sites[:0] = [site for site in native if site.line not in python]


def add_in_node(found: Explanation, files: Files, path: str | None) -> None:
    """It is named only if the case's code adds to it, since the heap does not say whose it is."""
    name = re.escape((path or "").rpartition(".")[2]).encode()
    adds = re.compile(rb"(?!\s*//).*\b%s(?:\.(?:push|unshift|add|set)\(|\[.*\]\s*=[^=])" % name)
    lines = [
        f"{file}:{number}"
        for file, content in files.items()
        if file.endswith("js")
        for number, line in enumerate(content.splitlines(), 1)
        if len(line) < _LONGEST_LINE and adds.match(line)
    ]
    if path and lines:
        line = None if lines[1:] else lines[0]
        found.kept_by, rate = Keeper(path=path, owner="case"), found.parts.get("js-heap", 0)
        _add(found, Leak(cause="js-heap", line=line, kept_by=found.kept_by, growth_bytes=rate))


def _add(found: Explanation, leak: Leak) -> None:
    leaks = sorted([*found.leaks, leak], key=lambda each: -each.growth_bytes)
    total = max(sum(parts.living(found.parts).values()), sum(each.growth_bytes for each in leaks), 1e-9)
    for each in leaks:
        each.share = each.growth_bytes / total
    found.leaks = [each for each in leaks if each.share >= _LEAST_SHARE]
    found.line = next((each.line for each in found.leaks[:1] if each.kept_by or each.share > 0.5), None)


def cure(inquiry: Inquiry) -> Workaround | None:
    """The first that works. A bound must be reached before the window begins."""
    window = inquiry.window
    if not (window and window.counter and inquiry.held):
        return None
    rate = sum(each.growth_bytes for each in inquiry.found.leaks if each.kept_by)
    room = window.start * rate / max(sum(each.bytes for each in inquiry.held), 1)
    tried = map(inquiry.attempt, cures(inquiry.held, inquiry.files, room))
    return next((each for each in tried if each and each.works), None)
