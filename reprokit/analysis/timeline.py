"""Cuts a trial into phases: each nest of loops that did work, and the times between them, in each process.

Loops of different threads share one memory, so a monitor's loop sees the same rise as the loop that causes it.
The kernel tells them apart: it counts each thread's first touches of pages.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from reprokit.analysis.loops import Notes, Steps, count_column, script_end, whole_number
from reprokit.analysis.nesting import ENOUGH_PASSES, MOST_RUNS, Nest, find_nests
from reprokit.analysis.thresholds import FINAL_CLEARING
from reprokit.runs.samples import Column, Samples
from reprokit.units import MIB

LATE_IMPORTS = 30
"""Start-up is over once no more than so many imports are still to come."""
# A thread drives growth, and another does not, if it touched twice as many new pages and this many more.
_CLEAR_LEAD_IN_PAGES = 64
_BYSTANDERS_SHARE_OF_PAGES = 0.1
_LEAST_RISE = MIB
# The share of a loop's time that other threads' loops must cover for it to be left out.
_COVER, _COVER_IF_WAITING = 0.5, 0.2
_LEAST_SHARE_FOR_A_WORKER = 1 / 3
"""A worker that lasts less of the main loop's time is one of many, and what it holds goes when it does."""
_SHORTEST_GAP = 0.2
_SECONDS_OF_A_CALL = 0.25
_SECONDS_OF_A_SLOW_IMPORT = 3


@dataclass(frozen=True, eq=False)
class Span:
    """The samples of one phase. It has no nest if it is spent outside any loop."""

    start: int
    stop: int
    seconds: float
    nest: Nest | None = None
    noted_rise: int | None = None
    """What a loop added by the agent's own readings, which hold even if it was over between two samples."""
    process: str = ""
    """What the columns of its process start with: nothing for the main process."""

    @property
    def steps(self) -> Steps | None:
        return self.nest.steps if self.nest else None

    @property
    def length(self) -> float:
        """In the unit of its rates: steps, or else seconds. Never 0."""
        return (self.steps.count if self.steps else self.seconds) or 1

    @property
    def last(self) -> int:
        """The last sample that cannot show what followed."""
        return max(self.start, self.stop - 2)

    @property
    def last_at_work(self) -> int:
        """Nor a clearing up in the loop's last pass, as when a loader's workers end."""
        last, steps = self.last, self.steps
        if steps and steps.column[last] >= (1 - FINAL_CLEARING) * steps.count > 0:
            return max(self.start, int(np.argmax(steps.column == steps.column[last])))
        return last

    def shared(self, other: "Span") -> int:
        return max(0, min(self.stop, other.stop) - max(self.start, other.start))

    def lies_in(self, other: "Span") -> bool:
        """For the most part."""
        return 2 * self.shared(other) > self.stop - self.start


def cut_into_spans(samples: Samples, notes: Notes, cut_short: bool) -> list[Span]:
    """In the order of their starts. `cut_short` says that the trial was killed, perhaps within a loop."""
    times = samples["t"]
    end = int(np.searchsorted(times, script_end(samples)))
    nests = [nest for nest in find_nests(samples, notes) if not _only_watches(nest, samples)]
    nests = _drivers([nest for nest in nests if not _is_only_called(nest)], samples)
    newest = max(nests, key=lambda nest: (nest.start, nest.steps.loop.order), default=None)
    spans = []
    for nest in nests:
        is_stuck = cut_short and nest is newest and not nest.steps.count
        stop = max(end, nest.stop) if is_stuck else nest.stop
        if nest.steps.count or is_stuck:
            seconds = float(times[stop] - times[nest.start])
            spans.append(Span(nest.start, stop, seconds, nest, _noted(nest, notes), nest.steps.loop.process))
    spans += [gap for child in children_of(samples) for gap in _gaps(spans, samples, child)]
    spans = _with_lasting_workers(spans, samples)
    gaps = _gaps(spans, samples, "")
    if not gaps and all(span.process for span in spans):
        gaps = [Span(end, end, 0.0)]
    return sorted([*spans, *gaps], key=lambda span: (span.start, span.stop))


def children_of(samples: Samples) -> list[str]:
    """What the columns of each child process start with."""
    return [name.removesuffix("held") for name in samples.names if re.fullmatch(r"child\d+\.held", name)]


def rise_of(values: Column, start: int, stop: int) -> float:
    """From the first value between two samples to the floor of the last few. 0 if it was not sampled."""
    part = values[start : stop + 1]
    part = part[np.abs(part) < 2.0**62]
    return float(part[-max(1, len(part) // 40) :].min() - part[0]) if len(part) else 0.0


def _gain(counts: Column, start: int, stop: int) -> float:
    return float(np.nan_to_num(counts[stop]) - np.nan_to_num(counts[start]))


def _is_only_called(nest: Nest) -> bool:
    """Whether it is a short loop in a function that uncounted code keeps calling, as a server calls a handler."""
    outer = nest.outermost
    if nest.steps.loop.is_marked or not ENOUGH_PASSES <= outer.entries < np.inf:
        return False
    return outer.count < ENOUGH_PASSES * outer.entries or outer.seconds < _SECONDS_OF_A_CALL * outer.entries


def _only_watches(nest: Nest, samples: Samples) -> bool:
    """Whether the loop waits or keeps time while the work, if there is any, is done elsewhere."""
    loop = nest.steps.loop
    if loop.is_marked or not loop.facts.get("waits"):
        return False
    if loop.only_waits and (loop.lane or nest.steps.count < ENOUGH_PASSES):
        return True
    return _is_bystander(nest, samples)


def _is_bystander(nest: Nest, samples: Samples) -> bool:
    """Whether memory rose while the loop ran, but through another thread or process."""
    loop, start, stop = nest.steps.loop, nest.start, max(nest.start, nest.stop - 1)
    rise = rise_of(samples[f"{loop.process}held"], start, stop)
    if rise < _LEAST_RISE or np.isnan(loop.faults[stop]):
        return False
    if (
        not loop.process
        and "child1.held" in samples
        and rise_of(samples["main.held"], start, stop) < rise / 4
    ):
        return True
    everyones = _gain(count_column(samples, f"{loop.process}faults"), start, stop)
    return _gain(loop.faults, start, stop) < _BYSTANDERS_SHARE_OF_PAGES * everyones


def _drivers(nests: list[Nest], samples: Samples) -> list[Nest]:
    """The nests, less those that only ran beside another thread's."""
    kept = []
    for nest in nests:
        loop = nest.steps.loop
        rivals = [
            other
            for other in nests
            if other.steps.loop.process == loop.process
            and other.steps.loop.lane != loop.lane
            and min(nest.stop, other.stop) > max(nest.start, other.start)
            and _outranks(other, nest)
        ]
        covered = np.zeros(len(samples), bool)
        for other in rivals:
            covered[other.start : other.stop + 1] = True
        share = covered[nest.start : nest.stop + 1].mean()
        is_out = share >= (_COVER_IF_WAITING if loop.facts.get("waits") else _COVER)
        if not is_out and not (rivals and _is_bystander(nest, samples)):
            kept.append(nest)
    return kept


def _outranks(one: Nest, other: Nest) -> bool:
    start, stop = max(one.start, other.start), min(one.stop, other.stop)

    def rank(nest: Nest, rival: Nest) -> tuple[float, ...]:
        loop = nest.steps.loop
        own, theirs = (_gain(each.steps.loop.faults, start, stop) for each in (nest, rival))
        return (
            loop.is_marked,
            nest.steps.count >= ENOUGH_PASSES,
            own > 2 * theirs + _CLEAR_LEAD_IN_PAGES,
            not loop.facts.get("waits"),
            nest.outermost.entries <= MOST_RUNS,
            nest.steps.count,
            -loop.lane,
        )

    return rank(one, other) > rank(other, one)


def _with_lasting_workers(spans: list[Span], samples: Samples) -> list[Span]:
    """A worker has phases unless it merely serves the main loop, as a data loader's does."""
    rounds = [span for span in spans if span.steps and not span.process and span.steps.count > MOST_RUNS]
    main = [span for span in rounds if span.steps and span.steps.count >= ENOUGH_PASSES]

    def lasts(span: Span) -> bool:
        served = [other for other in rounds if other.start <= (span.start + span.stop) / 2 <= other.stop]
        is_its_own = not span.nest or span.nest.outermost.entries <= MOST_RUNS
        alive = samples["t"][~np.isnan(samples[f"{span.process}held"])]
        life = float(np.ptp(alive)) if len(alive) else span.seconds
        return all(
            is_its_own and span.seconds >= _LEAST_SHARE_FOR_A_WORKER * other.seconds
            if other in main
            else life >= _LEAST_SHARE_FOR_A_WORKER * other.seconds
            for other in served
        )

    workers = [span for span in spans if span.process and lasts(span)]

    def only_collects(span: Span) -> bool:
        return span not in main and any(other.steps and span.lies_in(other) for other in workers)

    return workers + [span for span in spans if not span.process and not only_collects(span)]


def _gaps(spans: list[Span], samples: Samples, process: str) -> list[Span]:
    """The times that a process spent outside its loops, less its imports."""
    times, imports = samples["t"], _imports(samples, process)
    alive = np.flatnonzero(~np.isnan(samples[f"{process}held"]))
    if not len(alive):
        return []
    end = min(int(np.searchsorted(times, script_end(samples, process))), int(alive[-1]))
    # Node counts no imports. Its start-up is over when the agent first reports the heap.
    gaps, start = [], max(int(alive[0]), int(np.argmax(samples[f"{process}js_heap"] > 0)))
    loops = sorted((span.start - 1, span.stop) for span in spans if span.process == process)
    for stop, resumed in [*loops, (end, end)]:
        stop = min(stop, end)
        for first, last in _between_imports(times, imports, start, stop):
            if not process:
                first = max([first, *_ends_of_start_up(samples, first, last)])
            if times[last] - times[first] >= _SHORTEST_GAP:
                gaps.append(Span(first, last, float(times[last] - times[first]), process=process))
        start = max(start, resumed)
    return gaps


def _between_imports(times: Column, imports: Column, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The time after the last imports. An earlier time counts too if it is the main part of the trial."""
    last = stop
    while last > start:
        first = max(start, _after_imports(imports, last))
        if last == stop or times[last] - times[first] > max(
            _SECONDS_OF_A_SLOW_IMPORT, times[-1] - times[last]
        ):
            yield first, last
        last = min(first, last - 1)


def _after_imports(imports: Column, stop: int) -> int:
    # The count of the last imports may come only with the next news, which is that this time is over.
    return int(np.searchsorted(imports, imports[stop - 1] - LATE_IMPORTS))


def _imports(samples: Samples, process: str) -> Column:
    return np.nan_to_num(count_column(samples, f"{process}imports"))


def _ends_of_start_up(samples: Samples, start: int, stop: int) -> Iterator[int]:
    """Of the children that do the work between two samples, as the server that a shell script starts."""
    for child in children_of(samples):
        if np.mean(~np.isnan(samples[f"{child}held"][start : stop + 1])) > 1 / 2:
            yield _after_imports(_imports(samples, child), stop)


def _noted(nest: Nest, notes: Notes) -> int | None:
    steps = nest.outermost
    children = {note.get("pid"): f"child{note.get('number')}." for note in notes if _is_of_a_child(note)}
    rises = [
        whole_number(note.get("rise")) or 0
        for note in notes
        if (note.get("kind"), note.get("key")) == ("loop-run", steps.loop.key)
        and children.get(whole_number(note.get("pid")), "") == steps.loop.process
        and steps.first <= (whole_number(note.get("first")) or 0) < steps.first + steps.count
    ]
    return sum(rises) or None


def _is_of_a_child(note: Mapping[str, object]) -> bool:
    return note.get("kind") == "child" and whole_number(note.get("pid")) is not None
