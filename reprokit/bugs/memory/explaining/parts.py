"""Splits growth into kinds of memory, and names the kind that has most of it."""

from dataclasses import replace

import numpy as np

from reprokit.analysis.plugin_notes import Allocation, PythonTrace, Trace
from reprokit.bugs.memory.explaining.window import Window
from reprokit.runs.findings.explanation import Cause, Part, Site
from reprokit.runs.samples import Samples

Parts = dict[Part, float]

ALIVE: tuple[Part, ...] = ("live", "native-heap", "python-objects", "tensors")
# Below this, a kind cannot be told from the error of the others.
_LEAST_SHARE = 0.005
# Children are what is left between two gauges that are read at different moments, which is a larger error.
_LEAST_SHARE_OF_CHILDREN = 0.05
_DECIDING_SHARE = 0.55
# Beside freed memory, native memory that stays in use is the cause from this share on. Less is common and harmless.
LEAST_LIVE_SHARE = 0.2
_MOST_SLOWING_BY_TRACE = 20
_FEWEST_READINGS = 8
_LEAST_SHARE_OF_A_SITE = 0.05
# Counting objects makes about this many of its own.
_ODD_OBJECTS = 100
_MOST_COUNTS = 8
# A step. A list of numbers grows by less, and Python keeps its items apart from malloc's blocks.
_LEAST_BYTES_TO_PIN = 64


class _Whole:
    """Hands out growth to one kind after another. None gets more than is left, whatever its counter says."""

    def __init__(self, total: float) -> None:
        self._total = self._left = max(total, 0.0)
        self._parts: Parts = {}

    def give(self, part: Part, rate: float | None) -> None:
        given = min(max(rate or 0.0, 0.0), self._left)
        self._left -= given
        if given > _LEAST_SHARE * self._total:
            self._parts[part] = self._parts.get(part, 0.0) + given

    def parts(self) -> Parts:
        self.give("other", self._left)
        return self._parts


def with_malloc(window: Window, samples: Samples) -> Samples:
    """As the `heap` plugin would give them, where the readings that every trial takes are enough for that."""
    columns = {name: samples[name] for name in samples.names}
    for prefix in window.prefixes(samples):
        is_new = np.diff(samples[f"{prefix}malloc_reads"], prepend=0) > 0
        for name in (f"{prefix}allocated", f"{prefix}free"):
            columns[name] = np.where(is_new, samples[name], np.nan)
    made = Samples.of(columns | {"own": samples["main.held" if "main.held" in samples else "held"]})
    is_enough = (
        window.counter
        and not window.sums_children
        and len(window.points(made, "allocated")[0]) >= _FEWEST_READINGS
    )
    return made if is_enough else samples


def split(window: Window, samples: Samples) -> Parts:
    """The parts of held memory's growth, by whichever counters these samples have."""

    def rate(column: str) -> float:
        return window.rate(samples, column) or 0.0

    whole = _Whole(rate("held"))
    whole.give("shared-memory", rate("shared"))
    whole.give("kernel", 0 if window.process else rate("kernel"))
    whole.give("tensors", rate("tensor_bytes"))
    # V8 reserves ahead of use, and uses more than is alive: growth is what both counters show.
    whole.give("js-heap", min(rate("js_heap_size"), 2 * rate("js_heap")))
    whole.give("js-heap", rate("js_buffers"))
    if "own" in samples:
        children = rate("held") - rate("shared") - rate("kernel") - rate("own")
        if not window.process and children > _LEAST_SHARE_OF_CHILDREN * rate("held"):
            whole.give("child-processes", children)
        # malloc's live figure includes pages that were never touched, so it comes last and takes only what is left.
        whole.give("freed", rate("free"))
        whole.give("live", rate("allocated"))
    return whole.parts()


def saw_the_growth(parts: Parts, trace: PythonTrace, window: Window) -> bool:
    """Growth that is not steady can fall outside a trace, which then says nothing of whose it is."""
    seen = trace.growth / trace.span
    return window.is_steady or seen * _MOST_SLOWING_BY_TRACE >= parts.get("live", 0) + parts.get("other", 0)


def scale_of(parts: Parts, trace: PythonTrace, window: Window) -> float:
    """If the steps are uneven, or the trace is one worker's of several, compare shares of the growth and not bytes."""
    if (window.counter and window.is_steady and not window.sums_children) or not parts:
        return 1.0
    known = trace.python_bytes / trace.span + trace.tensor_bytes / trace.census_span
    # A process's own memory has what malloc keeps for reuse too.
    own = sum(parts.get(part, 0.0) for part in ("live", "other", "freed"))
    return own / max(trace.own_bytes / trace.span, known, 1.0)


def living_sites(parts: Parts, trace: PythonTrace, window: Window) -> list[Site]:
    """Where Python's objects and its tensors were made, the largest first. A tensor's data is not Python's."""
    tensors = Trace(span=trace.span, lines=trace.tensor_lines).sites("tensors")
    sites, scale = [*tensors, *trace.sites("python")], scale_of(parts, trace, window)
    # The line that stored them stands in where no line is known, or only a call such as `fit` that led to it.
    stored = [Allocation(line=each.line, bytes=each.bytes) for each in trace.keepers if each.line]
    callers = {line for each in trace.keepers for line in each.lines[1:]}
    made = sum(site.growth_bytes for site in sites if not (site.inside and site.line in callers))
    if 2 * made * trace.span < sum(each.bytes for each in stored):
        sites = Trace(span=trace.span, lines=stored).sites(
            "tensors" if trace.cause == "tensors" else "python"
        )
    for site in sites:
        site.growth_bytes *= scale
    return weighty(sites)


def weighty(sites: list[Site], total: float = 0) -> list[Site]:
    """The largest first, less those that explain little of them all, or of this total."""
    least = _LEAST_SHARE_OF_A_SITE * max(total, sum(site.growth_bytes for site in sites))
    return sorted((site for site in sites if site.growth_bytes >= least), key=lambda site: -site.growth_bytes)


def with_trace(parts: Parts, trace: PythonTrace, window: Window) -> Parts:
    """The parts with live memory told apart. Small Python objects lie outside malloc, and so were `other`."""
    scale = scale_of(parts, trace, window)
    whole = _Whole(sum(parts.values()))
    for part, rate in parts.items():
        if part not in ("live", "other"):
            whole.give(part, rate)
    whole.give("tensors", scale * trace.tensor_bytes / trace.census_span)
    whole.give("python-objects", scale * trace.python_bytes / trace.span)
    whole.give("native-heap", parts.get("live"))
    return whole.parts()


def is_mostly_traced(parts: Parts, trace: PythonTrace, window: Window) -> bool:
    """Whether Python's objects and tensors are most of what stays alive. On a card, whether they have a keeper."""
    traced = living(with_trace(parts, trace, window))
    return share(traced, "python-objects", "tensors") > 0.5 if traced else bool(trace.kept_by)


def piles_up_in_malloc(trace: PythonTrace, window: Window) -> bool:
    """Whether the case's lines leave Python objects or tensors that could lie between malloc's freed blocks."""
    lines = [each for each in (*trace.tensor_lines, *trace.lines) if each.line]
    rate = sum(each.bytes for each in lines) / trace.span
    # What only the trace's own bookkeeping or a cache's last entries add has no keeper, and no type that piles up.
    piles_up = bool(trace.kept_by or piling_up(trace.types, trace.census_span, window))
    return piles_up and rate >= _LEAST_BYTES_TO_PIN


def live_heap_lasts(window: Window, samples: Samples) -> bool:
    """Whether malloc's live bytes rise for good, and do not only go up and down as a buffer's do."""
    live = replace(window, column="allocated")
    return window.is_steady and live.lasting_rise(samples) > (live.rate(samples) or 0) * window.span / 2 > 0


def share(parts: Parts, *kinds: Part) -> float:
    total = sum(parts.values())
    return sum(parts.get(kind, 0.0) for kind in kinds) / total if total else 0.0


def main_part(parts: Parts) -> Part | None:
    """The kind that has clearly more than half of the growth, if one has."""
    return next((part for part in parts if share(parts, part) >= _DECIDING_SHARE), None)


def cause_of(parts: Parts) -> Cause:
    match main := main_part(parts):
        case "live" | "child-processes" | "other" | None:
            return "unknown"
        case "freed":
            return "allocator"
    return main


def living(parts: Parts) -> Parts:
    """The parts that decide the cause. Freed memory counts only where it is most of the growth."""
    is_beside = main_part(parts) != "freed" and share(parts, *ALIVE) >= LEAST_LIVE_SHARE
    return {part: rate for part, rate in parts.items() if part != "freed" or not is_beside}


def piling_up(counts: dict[str, float], span: float, window: Window) -> dict[str, float]:
    """The rates of those counts that rose with every step, or by more than the odd few objects."""
    least = min(_ODD_OBJECTS, 0.9 * span) if window.counter else _ODD_OBJECTS
    return {name: count / span for name, count in list(counts.items())[:_MOST_COUNTS] if count >= least}
