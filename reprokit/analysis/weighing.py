"""Finds the phase that decides a trial's verdict."""

from dataclasses import dataclass

import numpy as np

from reprokit.analysis.loops import Steps
from reprokit.analysis.set_up import BRIEF, SECONDS_OF_SET_UP, JudgedPhase, in_doubt, weighed
from reprokit.analysis.thresholds import FEWEST_POINTS
from reprokit.runs.model import Growth, Phase
from reprokit.runs.samples import Column

_LEADS_TO_THE_LIMIT = 0.7
"""A rise that ends below this share of the peak is not what a trial ran out of memory by."""
_MOST_RECORDS = 40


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
    return in_doubt(
        phase, "but the trial ran out of memory only later, by something else. A higher memory limit"
    )


def decide(phases: list[JudgedPhase], values: Column, oom: bool) -> Judgement:
    phases = [weighed(each, phases) for each in phases]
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
        if each.span.steps and each.span.seconds >= min(longest / BRIEF, SECONDS_OF_SET_UP)
    ]
    phases = loops or phases
    longest = max(each.span.seconds for each in phases)
    lasting = [each for each in phases if BRIEF * each.span.seconds >= longest]
    last = max(lasting, key=lambda each: each.span.stop).span
    beside = [each for each in lasting if each.span is last or last.lies_in(each.span)]
    return max(beside, key=lambda each: (each.has_risen and each.rise, not each.span.process))
