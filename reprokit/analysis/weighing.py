"""Weighs a trial's phases against each other, and finds the one that decides its verdict.

`bounded` needs every phase to be so, apart from set-up: a brief rise that builds what a later phase works on.
"""

from dataclasses import dataclass, replace

import numpy as np

from reprokit.analysis.loops import Steps
from reprokit.analysis.nesting import ENOUGH_PASSES
from reprokit.analysis.thresholds import FEWEST_POINTS
from reprokit.analysis.timeline import Span
from reprokit.runs.model import Growth, Phase
from reprokit.runs.samples import Column
from reprokit.units import MIB

_LEADS_TO_THE_LIMIT = 0.7
"""A rise that ends below this share of the peak is not what a trial ran out of memory by."""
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
_READING = (
    "but files were being read meanwhile, so it may have been loading them. A loop around the suspect call"
)


@dataclass(frozen=True, eq=False)
class JudgedPhase:
    span: Span
    growth: Growth
    rise: float
    has_risen: bool
    """By enough to matter."""
    process: str
    """Whose memory rose, as `Phase` names it."""
    is_of_all: bool = False
    """It was judged by the total of all processes."""
    has_read: bool = False
    """That process read enough from files meanwhile to account for the rise."""
    is_set_up: bool = False

    @property
    def is_marked(self) -> bool:
        return bool(self.span.steps and self.span.steps.loop.is_marked)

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
    is_idle: bool = False
    """Nothing happened in it, so more time would not help."""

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


def unless_before_the_end(phase: JudgedPhase, held: Column) -> JudgedPhase:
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
    if verdict == "bounded" or phase.is_marked:
        return phase
    if any(each.is_marked and phase.process == name_of(each.span.process) for each in phases):
        return replace(phase, is_set_up=True)
    if any(each.span.steps and each.span.steps.loop.tests for each in phases):
        return _beside_repeats(phase)
    judged = [
        each.span for each in phases if each is not phase and each.has_shape and _may_excuse(each.span, span)
    ]
    working = [each for each in judged if each.steps and each.steps.loop.facts.get("waits") != "only"]
    later, later_work = _longest_after(span, judged), _longest_after(span, working)
    later_loop = _longest_after(span, [each for each in judged if each.steps])
    if not steps:
        if verdict == "growing" and max(later_loop, _BRIEF * later_work) > span.seconds:
            return _in_doubt(phase, _LOADING)
        if verdict == "growing":
            return _in_doubt(phase, _READING) if phase.has_read else phase
        if phase.has_shape and any(each.has_shape and span.lies_in(each.span) for each in _series(phases)):
            return phase  # a loop ran all through it, so this is work and not set-up
        longest = max((each.seconds for each in working), default=0)
        is_start_up = later_work > 0 and span.seconds < _SECONDS_OF_SET_UP
        is_slight = later > _BRIEF * span.seconds and phase.rise < _RISE_OF_LAST_IMPORTS
        is_brief = _BRIEF * later_work > span.seconds or longest > span.seconds
        return replace(phase, is_set_up=is_start_up or is_slight or is_brief)
    builds = steps.loop.has("builds") and (
        later > _MUCH_BRIEFER * span.seconds or _feeds_a_loop(phase, phases)
    )
    if verdict == "growing":
        if builds and span.seconds < _SECONDS_OF_SET_UP:
            return replace(phase, is_set_up=True)
        if steps.loop.kind == "comprehension" and steps.loop.has("builds") and phase.has_read:
            return _in_doubt(phase, _READING)
        # What it builds may be for a server, which has no loop.
        uses_it = later if steps.loop.has("builds") else later_loop
        is_like_loading = steps.loop.has("builds") or steps.loop.has("assigned") or phase.has_read
        may_load = is_like_loading and uses_it > span.seconds
        return _in_doubt(phase, _LOADING) if builds or may_load else phase
    longest = max((each.seconds for each in (judged if steps.count < FEWEST_POINTS else working)), default=0)
    is_aside = longest > span.seconds and not phase.has_risen
    is_training = steps.loop.has("epochs") or bool(span.nest and span.nest.outermost.loop.has("epochs"))
    is_few = steps.count < FEWEST_POINTS and not is_training
    is_one_off = longest > _BRIEF * span.seconds and (is_few or steps.loop.has("builds"))
    return replace(phase, is_set_up=builds or is_aside or is_one_off)


def name_of(process: str) -> str:
    """`main` or `child 1`, from what the process's columns start with."""
    return process.rstrip(".").replace("child", "child ") or "main"


def _series(phases: list[JudgedPhase]) -> list[JudgedPhase]:
    return [each for each in phases if each.span.steps and each.span.steps.count >= ENOUGH_PASSES]


def _may_excuse(other: Span, span: Span) -> bool:
    """What another process does meanwhile says nothing of this one's rise, nor does its time outside loops."""
    is_beside = span.lies_in(other) or other.lies_in(span)
    return other.process == span.process or bool(other.steps and (span.steps or not is_beside))


def _longest_after(span: Span, others: list[Span]) -> float:
    """The seconds that the longest of them lasted past this one's end."""
    return max(
        (
            each.seconds * (each.stop - max(each.start, span.stop)) / max(each.stop - each.start, 1)
            for each in others
            if each.stop > span.stop
        ),
        default=0,
    )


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


def decide(phases: list[JudgedPhase], values: Column, oom: bool) -> Judgement:
    phases = [_weighed(each, phases) for each in phases]
    counted = [each for each in phases if not each.is_set_up] or phases
    growing, doubtful = (
        _marked_first([each for each in counted if each.growth.verdict == name])
        for name in ("growing", "inconclusive")
    )
    if growing:
        chosen = _main_of(growing)
    elif oom:
        chosen = max(phases, key=lambda each: (each.span.steps is not None or each.has_risen, each.span.stop))
    elif doubtful:
        chosen = max(doubtful, key=_worth_settling)
    else:
        chosen = _main_of(_marked_first(counted))
    growth = chosen.growth.model_copy()
    if oom and growth.verdict == "bounded":
        growth = Growth(
            verdict_reason="The trial ran out of memory all at once. A higher memory limit would settle it."
        )
    usable = values[np.abs(values) < 2.0**62]
    growth.peak_bytes = int(usable.max()) if len(usable) else None
    return Judgement(growth, chosen, phases)


def _marked_first(phases: list[JudgedPhase]) -> list[JudgedPhase]:
    return [each for each in phases if each.is_marked] or phases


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
    beside = [each for each in lasting if each.span is last or last.lies_in(each.span)]
    return max(beside, key=lambda each: (each.has_risen and each.rise, not each.span.process))
