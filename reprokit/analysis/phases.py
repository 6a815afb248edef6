"""Judges each phase of a trial, in each of its processes and in their total."""

import functools
from dataclasses import replace

import numpy as np

from reprokit.analysis.books import balanced
from reprokit.analysis.growth import HELD, Quantity, measure_growth, with_its_limit
from reprokit.analysis.held import given_back, judge_held
from reprokit.analysis.loops import Notes
from reprokit.analysis.routes import Routes, is_served
from reprokit.analysis.set_up import JudgedPhase
from reprokit.analysis.thresholds import FAINT_UP_TO, FEWEST_POINTS, LASTING_SHARE
from reprokit.analysis.timeline import Span, children_of, cut_into_spans, rise_of
from reprokit.analysis.weighing import Judgement, decide, unless_before_the_end
from reprokit.runs.model import Growth
from reprokit.runs.samples import Column, Samples

_READ_SHARE = 1 / 4
"""Of a rise. What is loaded takes more room than its file, if that is compressed or holds small objects."""
_PRESSED = 0.98
"""From this share of its peak on, a trial that ran out of memory is only pressed against the limit."""


class Phases:
    """A trial that has samples, cut into phases. `cut_short` says that it was killed, and `oom` why."""

    def __init__(self, samples: Samples, notes: Notes, cut_short: bool, oom: bool = False) -> None:
        self.samples = samples
        self.routes = Routes(samples, notes, oom) if is_served(notes) else None
        self._spans = self.routes.spans if self.routes else cut_into_spans(samples, notes, cut_short)
        self._oom = oom
        self._children = children_of(samples)
        self._judgements: dict[str, Judgement] = {}

    @functools.cached_property
    def held(self) -> Judgement:
        if self.routes:
            return self.routes.held
        samples, total = self.samples, self.samples["held"]
        level = np.nan_to_num(total)
        end = int(np.argmax(level >= _PRESSED * level.max())) if self._oom else len(samples)
        spans = [span for span in self._spans if span.start <= end] or self._spans
        in_children = [
            self._held_in(span, samples[f"{span.process}held"], end) for span in spans if span.process
        ]
        workers = [each for each in in_children if each.span.steps or each.growth.first_use_bytes]
        judged = [
            phase for span in spans if not span.process and (phase := self._in_main(span, workers, end))
        ]
        judged += [each for each in in_children if each not in workers and _adds_to(each, judged)]
        judged += [*self._beside_workers(workers, judged, end), *workers]
        if self._oom:
            judged = [unless_before_the_end(each, level) for each in judged]
        found = balanced(decide(sorted(judged, key=lambda each: each.span.start), total, self._oom), samples)
        if found.growth.verdict == "growing" and (phase := found.phase).whose:
            found.growth.given_back_bytes = given_back(samples, phase.span, phase.whose, phase.rise)
        return replace(found, growth=with_its_limit(found.growth, HELD))

    def _in_main(self, span: Span, workers: list[JudgedPhase], end: int) -> JudgedPhase | None:
        """The main process answers for the total, unless the loops of workers do."""
        beside = [each for each in workers if each.span.shared(span)]
        is_theirs = any(each.growth.verdict == "growing" for each in beside)
        phase = self._held_in(span, self.samples["main.held" if is_theirs else "held"], end)
        is_own = phase.growth.verdict == "growing" and (is_theirs or _is_more_than(phase, beside))
        if span.steps or not beside or is_own:
            return replace(phase, is_of_all=not is_theirs)
        # While it waits for workers, the total jumps as each starts and ends.
        own = phase if is_theirs else self._held_in(span, self.samples["main.held"], end)
        return own if own.has_shape and (own.has_risen or own.growth.verdict != "inconclusive") else None

    def _beside_workers(
        self, workers: list[JudgedPhase], others: list[JudgedPhase], end: int
    ) -> list[JudgedPhase]:
        """The total during workers' loops, where it is bounded or has a rise that the workers do not account for."""
        if any(each.growth.verdict == "growing" for each in (*workers, *others)):
            return []
        seen, found = [each.span for each in others if each.span.steps], []
        for span in sorted((each.span for each in workers if each.has_shape), key=lambda each: -each.seconds):
            if any(span.lies_in(other) for other in seen):
                continue
            seen.append(span)
            phase = self._held_in(Span(span.start, span.stop, span.seconds), self.samples["held"], end)
            beside = [each for each in workers if each.span.shared(span)]
            if phase.growth.verdict == "bounded" or (
                phase.has_shape and phase.has_risen and _is_more_than(phase, beside)
            ):
                found.append(phase)
        return found

    def of(self, column: str, quantity: Quantity) -> Judgement:
        """Any other quantity. It is the main process's, or the whole card's."""
        if column not in self._judgements:
            values, times = self.samples[column], self.samples["t"]
            spans = [span for span in self._spans if not span.process or (column == "nvml" and span.steps)]
            spans = spans or self._spans
            judged = [
                _judged(span, measure_growth(times, values, span, quantity), values, quantity, "main.")
                for span in spans
            ]
            found = decide(judged, values, False)
            self._judgements[column] = replace(found, growth=with_its_limit(found.growth, quantity))
        return self._judgements[column]

    def _held_in(self, span: Span, values: Column, end: int) -> JudgedPhase:
        values = np.where(np.arange(len(values)) < end, values, np.nan)
        process = span.process or self._whose(span, values)
        growth = judge_held(self.samples, values, span, process, self._oom and span.stop >= end - 1)
        if growth.verdict == "inconclusive" and not span.steps:
            growth = self._along_a_client(span, values, process) or growth
        phase = _judged(span, growth, values, HELD, process)
        total = np.nan_to_num(self.samples["held"][span.start : span.stop + 1])
        if span.process and growth.verdict == "growing" and total.max() - total.min() < phase.rise / 4:
            # It only mapped pages that another process had already.
            return _judged(
                span,
                measure_growth(self.samples["t"], self.samples["held"], span, HELD),
                total,
                HELD,
                process,
            )
        read = rise_of(self.samples[f"{process}read"], span.start, span.stop)
        return replace(phase, has_read=not self._oom and read > _READ_SHARE * phase.rise)

    def _along_a_client(self, span: Span, values: Column, process: str) -> Growth | None:
        """A busy machine bends a curve in time. Another process's loop may still show it to be straight."""
        loops = (
            each for each in self._spans if each.steps and each.process != span.process and span.lies_in(each)
        )
        if not (client := max(loops, key=lambda each: each.seconds, default=None)):
            return None
        growth = judge_held(self.samples, values, client, process, oom=False)
        by_time = {"growth_bytes_per_step": None, "growth_interval": None}
        return growth.model_copy(update=by_time) if growth.verdict == "growing" else None

    def _whose(self, span: Span, values: Column) -> str:
        """The process whose own memory accounts for the rise; nothing where it is spread over the children."""
        stop = span.last_at_work
        if not span.steps and rise_of(values, span.start, stop) < FAINT_UP_TO * HELD.resolution:
            stop = _top(values, span.start, stop)  # a server may let go of all as it shuts down
        rise = rise_of(values, span.start, stop)
        rises = {
            name: rise_of(self.samples[f"{name}held"], span.start, stop)
            for name in ["main.", *self._children]
        }
        rises["main."] += rise_of(self.samples["kernel"], span.start, stop)
        if not self._children or rise < FAINT_UP_TO * HELD.resolution or rises["main."] >= rise / 2:
            return "main."
        most = max(rises, key=lambda name: rises[name])
        return most if rises[most] >= rise / (2 * len(self._children)) else ""


def _top(values: Column, start: int, stop: int) -> int:
    return start + int(np.argmax(np.nan_to_num(values[start : stop + 1])))


def _is_more_than(total: JudgedPhase, workers: list[JudgedPhase]) -> bool:
    """Whether most of the total's rise is not in these phases, which have verdicts of their own."""
    return total.rise > 2 * sum(max(each.rise, 0) for each in workers)


def _adds_to(gap: JudgedPhase, in_main: list[JudgedPhase]) -> bool:
    """Whether a child's time outside loops tells more than the total over that time does."""
    totals = {each.growth.verdict for each in in_main if gap.span.lies_in(each.span) and each.is_of_all}
    if not gap.has_shape or "growing" in totals:
        return False
    return gap.growth.verdict != "inconclusive" or (gap.has_risen and not totals)


def _judged(span: Span, growth: Growth, values: Column, quantity: Quantity, process: str) -> JudgedPhase:
    stop = span.last_at_work
    if growth.verdict == "growing" and not span.steps:  # or a process that ended just before
        stop = _top(values, span.start, stop)
    rise = rise_of(values, span.start, stop)
    if span.noted_rise and quantity is HELD and span.stop - span.start < FEWEST_POINTS:
        return JudgedPhase(span, growth, span.noted_rise, True, process)
    if quantity.resolution == 1 and span.stop - span.start < FEWEST_POINTS:  # a count, in a quick loop
        rise = float(np.ptp(np.nan_to_num(values[max(span.start - 1, 0) : span.stop + 2]).clip(0, 2.0**62)))
    level = abs(rise_of(np.append(0, values[span.start : span.stop + 1]), 0, len(values)))
    has_risen = rise > max(FAINT_UP_TO * quantity.resolution, LASTING_SHARE * level)
    return JudgedPhase(span, growth, rise, has_risen, process)
