"""The variables and lines that the growth goes to, each with its share, and the cures for what they keep."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from reprokit import progress
from reprokit.analysis.steps import Notes
from reprokit.experiments.explain import parts
from reprokit.experiments.explain.notes import FirstLook, PythonTrace, read_notes
from reprokit.experiments.explain.window import Window
from reprokit.frameworks import Remedy
from reprokit.frameworks.cures.keeping import cures
from reprokit.frameworks.keeping import Files, Kept, placed
from reprokit.runs.findings.explanation import Explanation, Keeper, Leak, Site, Workaround
from reprokit.units import format_size

_LEAST_SHARE, _MOST_SAID = 0.1, 12
_LONGEST_LINE = 1000
# A first look that saw less of the live growth leaves room for another cause. More than all was a passing rise.
_LEAST_LOOKED, _MOST_LOOKED = 0.75, 1.5
# Of the growth, with the freed memory around it. Less than this is for `fragmentation` to explain.
_LEAST_OF_ALL = 0.05


class Provisional:
    """Says what the first look finds while its trial runs, and in the end what became of that."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._said: list[str] = []

    def say(self, note: Mapping[str, object]) -> None:
        for look in read_notes([note], "first-look", FirstLook):
            for kept in (placed(each, self._files) for each in look.keepers):
                if kept.path not in self._said and len(self._said) < _MOST_SAID:
                    self._said.append(kept.path)
                    at = f" at `{kept.line}`" if kept.line else ""
                    progress.say(f"Provisional: `{kept.path}` grows{at}, lately by {format_size(kept.bytes)}")

    def settle(self, found: Explanation) -> None:
        named = {each.path for each in (found.kept_by, *(leak.kept_by for leak in found.leaks)) if each}
        for path in self._said:
            if path not in named or found.cause == "allocator":
                progress.say(f"Withdrawn: `{path}` was not shown to be a leak")
            elif not found.provisional:
                progress.say(f"Confirmed: `{path}`")


def first_look(notes: Notes, window: Window, split: parts.Parts, files: Files) -> PythonTrace | None:
    """The first look at the window's loop, as the trace that it stands in for, if it accounts for the growth."""
    key = window.plugin_options["counter"]
    look = next((each for each in read_notes(notes, "first-look", FirstLook) if key in each.passes), None)
    if not (look and look.keepers and split and window.column == "held") or window.sums_children:
        return None
    size, span = sum(each.bytes for each in look.keepers), look.passes[key]
    share, live = size / span / sum(split.values()), 1 - parts.share(split, "freed")
    is_most = share >= _LEAST_LOOKED * live or sum(each.share for each in look.keepers) >= _LEAST_LOOKED
    if not (is_most and _LEAST_OF_ALL <= share <= _MOST_LOOKED):
        return None
    kept = [replace(placed(each, files), share=each.bytes / size) for each in look.keepers]
    tensors = min(look.tensor_bytes, size)
    figures = {"python_bytes": size - tensors, "tensor_bytes": tensors, "own_bytes": size}
    return PythonTrace(span=span, census_span=span, types=look.types, keepers=kept, **figures)


class Leaks:
    def __init__(
        self, found: Explanation, files: Files, attempt: Callable[[Remedy], Workaround | None]
    ) -> None:
        self._found, self._files, self._attempt = found, files, attempt
        self.held: list[Kept] = []
        """The keepers, where they hold most of the growth."""

    def take(self, trace: PythonTrace, window: Window, kept: Kept | None = None) -> None:
        found = self._found
        found.parts = parts.with_trace(found.parts, trace, window)
        found.types = parts.piling_up(trace.types, trace.census_span, window)
        found.tensorflow = parts.piling_up(trace.tensorflow, trace.census_span, window)
        if kept:
            found.kept_by, found.library = Keeper(path=kept.path, owner=kept.owner), kept.library

    def add_kept(self, trace: PythonTrace, window: Window, is_held: bool) -> None:
        found, self.held = self._found, trace.keepers if is_held and trace.kept_by else []
        sites, scale = (
            parts.living_sites(found.parts, trace, window),
            parts.scale_of(found.parts, trace, window),
        )
        self.take(trace, window, next(iter(self.held), None))
        found.sites = parts.weighty(sites, sum(parts.living(found.parts).values()))
        for kept in trace.keepers:
            keeper, rate = Keeper(path=kept.path, owner=kept.owner), scale * kept.bytes / trace.span
            self._add(Leak(cause=trace.cause, line=kept.line, kept_by=keeper, growth_bytes=rate))

    def add_native(self, native: list[Site]) -> None:
        """Python's objects and tensors come from malloc too, so a line's native leak is what those leave of it."""
        found, rate = self._found, self._found.parts.get("native-heap", 0)
        total = rate if found.leaks else sum(found.parts.values())
        lines: Counter[str | None] = Counter()
        for site in (*native, *found.sites):
            lines[site.line] += round(site.growth_bytes if site.kind == "native" else -site.growth_bytes)
        # Of several lines only the largest is a leak for sure: memray takes a replaced block for a new one.
        lines = +lines
        line, size = max(lines.items(), key=lambda each: each[1], default=(None, 0))
        is_told_apart = 2 * size > lines.total() and not (found.sites and size > _MOST_LOOKED * total)
        self._add(Leak(cause="native-heap", line=line if is_told_apart else None, growth_bytes=rate))
        python = {site.line for site in found.sites} - {line}
        found.sites[:0] = [site for site in native if site.line not in python]

    def add_in_node(self, path: str | None) -> None:
        """It is named only if the case's code adds to it, since the heap does not say whose it is."""
        name = re.escape((path or "").rpartition(".")[2]).encode()
        adds = re.compile(rb"(?!\s*//).*\b%s(?:\.(?:push|unshift|add|set)\(|\[.*\]\s*=[^=])" % name)
        lines = [
            f"{file}:{number}"
            for file, content in self._files.items()
            if file.endswith("js")
            for number, line in enumerate(content.splitlines(), 1)
            if len(line) < _LONGEST_LINE and adds.match(line)
        ]
        if path and lines:
            found, line = self._found, None if lines[1:] else lines[0]
            found.kept_by, rate = Keeper(path=path, owner="case"), found.parts.get("js-heap", 0)
            self._add(Leak(cause="js-heap", line=line, kept_by=found.kept_by, growth_bytes=rate))

    def _add(self, leak: Leak) -> None:
        found = self._found
        leaks = sorted([*found.leaks, leak], key=lambda each: -each.growth_bytes)
        total = max(sum(parts.living(found.parts).values()), sum(each.growth_bytes for each in leaks), 1e-9)
        for each in leaks:
            each.share = each.growth_bytes / total
        found.leaks = [each for each in leaks if each.share >= _LEAST_SHARE]
        found.line = next((each.line for each in found.leaks[:1] if each.kept_by or each.share > 0.5), None)

    def cure(self, window: Window | None) -> Workaround | None:
        """The first that works. A bound must be reached before the window begins."""
        if not (window and window.counter and self.held):
            return None
        rate = sum(each.growth_bytes for each in self._found.leaks if each.kept_by)
        room = window.start * rate / max(sum(each.bytes for each in self.held), 1)
        tried = map(self._attempt, cures(self.held, self._files, room))
        return next((each for each in tried if each and each.works), None)
