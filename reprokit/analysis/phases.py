"""Judges each phase of a trial, and finds the one that decides its verdict.

`bounded` needs every phase to be so, apart from set-up: a brief rise that builds what a later phase works on.
"""

import functools
import re
from dataclasses import dataclass, replace

import numpy as np

from reprokit.analysis.growth import HELD, Quantity, measure_growth
from reprokit.analysis.held import judge_held
from reprokit.analysis.loops import Notes, Steps
from reprokit.analysis.nesting import ENOUGH_PASSES
from reprokit.analysis.thresholds import FAINT_UP_TO, FEWEST_POINTS
from reprokit.analysis.timeline import Span, cut_into_spans, rise_of
from reprokit.runs.model import Growth, Phase
from reprokit.runs.samples import Column, Samples
from reprokit.units import MIB

_PRESSED = 0.98
"""From this share of its peak on, a trial that ran out of memory is only pressed against the limit."""
_LEADS_TO_THE_LIMIT = 0.7
"""A rise that ends below this share of the peak is not what a trial ran out of memory by."""
_LASTING_SHARE = 0.03
"""Of the memory in use. A smaller rise in a side phase leaves no doubt."""
# One phase is brief beside another that lasts this many times as long.
_BRIEF, _MUCH_BRIEFER = 3, 5
_SECONDS_OF_SET_UP = 0.5
_SECONDS_OF_A_TESTS_LOOP = 0.3
_RISE_OF_LAST_IMPORTS = 4 * MIB
_MOST_RECORDS = 40
_LOADING = (
    "but the script went on well past it, so it may have been loading data. "
    "Marking the main loop with `reprokit: step`"
)


@dataclass(frozen=True, eq=False)
class JudgedPhase:
    span: Span
    growth: Growth
    rise: float
    has_risen: bool
    """By enough to matter."""
    process: str
    is_set_up: bool = False

    @property
    def has_shape(self) -> bool:
        return (self.growth.growth_bytes_per_step, self.growth.growth_bytes_per_second) != (None, None)


@dataclass(frozen=True)
class Judgement:
    """One quantity over the whole trial."""

    growth: Growth
    phase: JudgedPhase
    """The one that decides."""
    phases: list[JudgedPhase]

    @property
    def steps(self) -> Steps | None:
        return self.phase.span.steps

    def records(self, times: Column) -> list[Phase]:
        """The phases that a reader would miss: not the many that are over at once and change nothing."""
        shown = [each for each in self.phases if each is self.phase or each.has_shape or each.has_risen]
        kept = sorted(shown, key=lambda each: (each is not self.phase, -each.span.seconds))[:_MOST_RECORDS]
        return [
            Phase(
                line=steps.loop.place if (steps := each.span.steps) else None,
                step=steps.label if steps else None,
                kind=steps.loop.kind if steps else None,
                process=each.process,
                verdict=each.growth.verdict,
                steps=steps.count if steps else None,
                growth_bytes_per_step=each.growth.growth_bytes_per_step,
                start_seconds=float(times[each.span.start]),
                seconds=round(each.span.seconds, 3),
                rise_bytes=int(each.rise),
                is_set_up=each.is_set_up,
                decides=each is self.phase,
            )
            for each in shown
            if each in kept
        ]


class Phases:
    """A trial that has samples, cut into phases. `cut_short` says that it was killed, and `oom` why."""

    def __init__(self, samples: Samples, notes: Notes, cut_short: bool, oom: bool = False) -> None:
        self.samples = samples
        self._spans = cut_into_spans(samples, notes, cut_short)
        self._oom = oom
        self._children = [
            name.removesuffix("held") for name in samples.names if re.fullmatch(r"child\d+\.held", name)
        ]
        self._judgements: dict[str, Judgement] = {}

    @functools.cached_property
    def held(self) -> Judgement:
        samples, total = self.samples, self.samples["held"]
        level = np.nan_to_num(total)
        end = int(np.argmax(level >= _PRESSED * level.max())) if self._oom else len(samples)
        spans = [span for span in self._spans if span.start <= end] or self._spans
        workers = [self._held_in(span, samples[f"{span.process}held"], end) for span in spans if span.process]
        judged = list(workers)
        for span in (span for span in spans if not span.process):
            beside = [each for each in workers if each.span.shared(span)]
            is_theirs = any(each.growth.verdict == "growing" for each in beside)
            phase = self._held_in(span, samples["main.held"] if is_theirs else total, end)
            # While it waits for workers, the total jumps as each starts and ends.
            if span.steps or not beside or phase.growth.verdict == "growing":
                judged.append(phase)
        if self._oom:
            judged = [_unless_before_the_end(each, level) for each in judged]
        return _decide(sorted(judged, key=lambda each: each.span.start), total, self._oom)

    def of(self, column: str, quantity: Quantity) -> Judgement:
        """Any other quantity. It is the main process's, or the whole card's."""
        if column not in self._judgements:
            values, times = self.samples[column], self.samples["t"]
            spans = [span for span in self._spans if column == "nvml" or not span.process] or self._spans
            judged = [
                _judged(span, measure_growth(times, values, span, quantity), values, quantity, "main")
                for span in spans
            ]
            self._judgements[column] = _decide(judged, values, False)
        return self._judgements[column]

    def _held_in(self, span: Span, values: Column, end: int) -> JudgedPhase:
        values = np.where(np.arange(len(values)) < end, values, np.nan)
        process = span.process or self._whose(span, values)
        growth = judge_held(self.samples, values, span, process, self._oom and span.stop >= end - 1)
        name = re.sub(r"(\d+)", r" \1", process.rstrip(".")) if process else "children"
        phase = _judged(span, growth, values, HELD, name)
        total = np.nan_to_num(self.samples["held"][span.start : span.stop + 1])
        if span.process and growth.verdict == "growing" and total.max() - total.min() < phase.rise / 4:
            # It only mapped pages that another process had already.
            return _judged(
                span, measure_growth(self.samples["t"], self.samples["held"], span, HELD), total, HELD, name
            )
        return phase

    def _whose(self, span: Span, values: Column) -> str:
        """The process whose own memory accounts for the rise; nothing where it is spread over the children."""
        stop = max(span.start, span.stop - 2)
        rise = rise_of(values, span.start, stop)
        rises = {
            name: rise_of(self.samples[f"{name}held"], span.start, stop)
            for name in ["main.", *self._children]
        }
        if not self._children or rise < FAINT_UP_TO * HELD.resolution or rises["main."] >= rise / 2:
            return "main."
        most = max(rises, key=lambda name: rises[name])
        return most if rises[most] >= rise / (2 * len(self._children)) else ""


def _judged(span: Span, growth: Growth, values: Column, quantity: Quantity, process: str) -> JudgedPhase:
    # The last samples can show what followed the loop.
    rise = rise_of(values, span.start, max(span.start, span.stop - 2))
    if span.noted_rise and quantity is HELD and span.stop - span.start < FEWEST_POINTS:
        return JudgedPhase(span, growth, span.noted_rise, True, process)
    level = abs(rise_of(np.append(0, values[span.start : span.stop + 1]), 0, len(values)))
    has_risen = rise > max(FAINT_UP_TO * quantity.resolution, _LASTING_SHARE * level)
    return JudgedPhase(span, growth, rise, has_risen, process)


def _unless_before_the_end(phase: JudgedPhase, held: Column) -> JudgedPhase:
    if (
        phase.growth.verdict != "growing"
        or held[: phase.span.stop + 1].max() >= _LEADS_TO_THE_LIMIT * held.max()
    ):
        return phase
    return _in_doubt(
        phase, "but the trial ran out of memory only later, by something else. A higher memory limit"
    )


def _in_doubt(phase: JudgedPhase, why: str) -> JudgedPhase:
    where = f"during {phase.span.steps.label}" if phase.span.steps else "outside any loop"
    reason = f"Memory rose {where}, {why} would settle it."
    return replace(
        phase, growth=phase.growth.model_copy(update={"verdict": "inconclusive", "verdict_reason": reason})
    )


def _weighed(phase: JudgedPhase, phases: list[JudgedPhase]) -> JudgedPhase:
    """The phase as it counts beside the others: in full, as a doubt, or not at all."""
    span, steps, verdict = phase.span, phase.span.steps, phase.growth.verdict
    if verdict == "bounded" or (steps and steps.loop.is_marked):
        return phase
    judged = [each.span for each in phases if each is not phase and each.has_shape]
    if any(each.span.steps and each.span.steps.loop.is_marked for each in phases):
        return replace(phase, is_set_up=True)
    if any(each.span.steps and each.span.steps.loop.tests for each in phases):
        return _beside_repeats(phase)
    working = [each for each in judged if each.steps and each.steps.loop.facts.get("waits") != "only"]
    later_work = max((each.seconds for each in working if each.stop > span.stop), default=0)
    later = max((each.seconds for each in judged if each.stop > span.stop), default=0)
    if not steps:
        if verdict == "growing":
            return _in_doubt(phase, _LOADING) if later_work > span.seconds else phase
        longest = max((each.seconds for each in working), default=0)
        is_start_up = later_work > 0 and span.seconds < _SECONDS_OF_SET_UP
        is_slight = later > _BRIEF * span.seconds and phase.rise < _RISE_OF_LAST_IMPORTS
        is_brief = _BRIEF * later_work > span.seconds or longest > span.seconds
        return replace(phase, is_set_up=is_start_up or is_slight or is_brief)
    builds = steps.loop.has("builds") and (
        later > _MUCH_BRIEFER * span.seconds or _feeds_a_loop(phase, phases)
    )
    if verdict == "growing":
        if builds and span.seconds >= _SECONDS_OF_SET_UP:
            return _in_doubt(phase, _LOADING)
        return replace(phase, is_set_up=builds)
    longest = max((each.seconds for each in (judged if steps.count < FEWEST_POINTS else working)), default=0)
    is_aside = longest > span.seconds and not phase.has_risen
    is_training = steps.loop.has("epochs") or bool(span.nest and span.nest.outermost.loop.has("epochs"))
    is_few = steps.count < FEWEST_POINTS and not is_training
    is_one_off = longest > _BRIEF * span.seconds and (is_few or steps.loop.has("builds"))
    return replace(phase, is_set_up=builds or is_aside or is_one_off)


def _beside_repeats(phase: JudgedPhase) -> JudgedPhase:
    """Most tests build something and drop it. Within one run, only a long loop that keeps memory is a leak."""
    steps = phase.span.steps
    if steps and steps.loop.tests:
        return phase
    is_long = steps and steps.count >= ENOUGH_PASSES and phase.span.seconds >= _SECONDS_OF_A_TESTS_LOOP
    counts = steps and is_long and phase.has_risen and not steps.loop.has("builds")
    return replace(phase, is_set_up=not counts)


def _feeds_a_loop(phase: JudgedPhase, phases: list[JudgedPhase]) -> bool:
    """Where all is too quick to compare: a comprehension before any loop, or a loop before one that rises too."""
    steps = phase.span.steps
    if not steps or phase.span.seconds >= _SECONDS_OF_SET_UP:
        return False
    return any(
        (other := each.span.steps)
        and other.count >= FEWEST_POINTS
        and other.loop.order > steps.loop.order
        and other.loop.facts.get("waits") != "only"
        and (steps.loop.kind == "comprehension" or each.has_risen)
        for each in phases
    )


def _decide(phases: list[JudgedPhase], values: Column, oom: bool) -> Judgement:
    phases = [_weighed(each, phases) for each in phases]
    counted = [each for each in phases if not each.is_set_up] or phases
    if marked := [each for each in counted if each.span.steps and each.span.steps.loop.is_marked]:
        counted = marked
    growing, doubtful = (
        [each for each in counted if each.growth.verdict == name] for name in ("growing", "inconclusive")
    )
    if growing:
        chosen = _main_of(growing)
    elif oom:
        chosen = max(phases, key=lambda each: (each.span.steps is not None or each.has_risen, each.span.stop))
    elif doubtful:
        chosen = max(doubtful, key=_worth_settling)
    else:
        chosen = _main_of(counted)
    growth = chosen.growth.model_copy()
    if oom and growth.verdict == "bounded":
        growth = Growth(
            verdict_reason="The trial ran out of memory all at once. A higher memory limit would settle it."
        )
    usable = values[np.abs(values) < 2.0**62]
    growth.peak_bytes = int(usable.max()) if len(usable) else None
    return Judgement(growth, chosen, phases)


def _worth_settling(phase: JudgedPhase) -> tuple[float, ...]:
    steps = phase.span.steps
    is_a_series = bool(steps and steps.count >= FEWEST_POINTS)
    return steps is not None, phase.has_risen, is_a_series, phase.span.seconds, phase.rise


def _main_of(phases: list[JudgedPhase]) -> JudgedPhase:
    """The last that is not brief, since earlier loops prepare its data. Of workers, the one that rose most."""
    longest = max(each.span.seconds for each in phases)
    loops = [
        each
        for each in phases
        if each.span.steps and each.span.seconds >= min(longest / _BRIEF, _SECONDS_OF_SET_UP)
    ]
    phases = loops or phases
    longest = max(each.span.seconds for each in phases)
    lasting = [each for each in phases if _BRIEF * each.span.seconds >= longest]
    last = max(lasting, key=lambda each: each.span.stop).span
    beside = [
        each for each in lasting if each.span is last or 2 * each.span.shared(last) > last.stop - last.start
    ]
    return max(beside, key=lambda each: (each.has_risen and each.rise, not each.span.process))
