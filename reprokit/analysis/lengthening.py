"""What longer trial would settle a verdict, and whether that trial can be believed."""

import math

import numpy as np

from reprokit.analysis.assess import leading_judgement, phases_of
from reprokit.analysis.counts import ran_out, rising
from reprokit.analysis.loops import Notes, Steps, counted_loops
from reprokit.analysis.nesting import MOST_RUNS, Nest
from reprokit.analysis.set_up import JudgedPhase
from reprokit.analysis.thresholds import FEWEST_POINTS
from reprokit.analysis.weighing import Judgement
from reprokit.runs.model import Lengthening, Trial
from reprokit.runs.samples import Samples

MOST_FACTOR = 4
_ENOUGH_STEPS = 300
"""A loop of few passes may get this many, if they take no more than `_SECONDS_FOR_FEW_PASSES`."""
_SECONDS_FOR_FEW_PASSES = 60
_SECONDS_TO_SAMPLE = 2.0
_MOST_ADDED_SECONDS = 300
_SHARE_OF_A_LIMIT = 0.8
_LEAST_GAIN = 1.25
"""A trial that went less far than this, beside the one before, was not lengthened after all."""
_LEAST_SHARE_IN_WORKERS = 0.05
"""Of the peak. Harmless DataLoader workers were measured to add under 1% as they settle."""


def plan_longer(trial: Trial, samples: Samples, notes: Notes, timeout: float) -> Lengthening | None:
    """None if the verdict needs no longer trial, or none would fit the limits. `timeout` is the trial's."""
    has_ended = trial.outcome == "completed" or ran_out(trial)
    if not (has_ended or trial.outcome in ("timeout", "stopped")) or not len(samples):
        return None
    judgement = leading_judgement(phases := phases_of(trial, samples, notes))
    if ran_out(trial) and judgement.growth.verdict == "growing":
        return None
    if judgement.growth.verdict == "bounded":
        judgement = next(iter(rising(phases)), judgement)
    if judgement.growth.verdict == "bounded" or judgement.is_idle:
        return None
    phase, seconds = judgement.phase, trial.seconds or 0
    room = _SHARE_OF_A_LIMIT * trial.limit_bytes - (trial.peak_bytes or 0)
    by_memory = 1 + max(room, 0) / max(_rise_of_all(phase, judgement.phases), 1)
    phase = _driving(judgement)
    steps = phase.span.steps
    step = steps.loop.key if steps else None
    if not has_ended:
        factor = min(MOST_FACTOR, by_memory, 1 + _MOST_ADDED_SECONDS / max(seconds, 1))
        if factor < 2 - 0.1:
            return None
        return Lengthening(
            of=trial.number, factor=round(factor), step=step, timeout=math.ceil(factor * seconds)
        )
    if not steps or not phase.span.nest:
        return None

    # A few quick passes that add nothing set something up, such as workers, of which more are not wanted.
    if steps.count < FEWEST_POINTS and not phase.has_risen and phase.span.seconds < _SECONDS_TO_SAMPLE / 4:
        return None
    lasted = max(phase.span.seconds, 1e-3)
    for_few = min(math.ceil(_ENOUGH_STEPS / steps.count), _SECONDS_FOR_FEW_PASSES / lasted)
    by_time = 1 + (_SHARE_OF_A_LIMIT * timeout - seconds) / lasted
    loop = _loop_to_lengthen(phase.span.nest, samples, notes)
    factor = (
        max(1, int(min(max(MOST_FACTOR, for_few), by_memory, by_time))) if loop and not ran_out(trial) else 1
    )
    is_quick = lasted < _SECONDS_TO_SAMPLE / MOST_FACTOR and seconds + _SECONDS_TO_SAMPLE < timeout
    if factor == 1 and not is_quick:
        return None
    return Lengthening(
        of=trial.number,
        factor=factor,
        loop=loop.loop.key if loop and factor > 1 else None,
        label=loop.label if loop and factor > 1 else None,
        step=step,
        pause_seconds=float(f"{_SECONDS_TO_SAMPLE / (factor * steps.count):.1g}") if is_quick else 0,
        timeout=timeout,
    )


def why_set_aside(
    before: Trial, notes_before: Notes, longer: Trial, samples: Samples, notes: Notes
) -> str | None:
    """Why a lengthened trial says nothing of the case as it is written, as a clause."""
    how = longer.lengthened
    assert how
    # A leak that comes and goes may fill the limit before the first added step.
    is_as_written = longer.loop == before.loop and 0 < (longer.steps or 0) < (before.steps or 0)
    if ran_out(longer) or (is_as_written and (longer.outcome, longer.verdict) == ("oom", "growing")):
        return None
    if longer.outcome in ("failed", "crashed", "capped", "oom"):
        return f"it broke only when it was lengthened ({(longer.reason or longer.outcome).rstrip('.')})"
    if not len(samples) or not how.loop:
        return None
    loops = [loop for loop in counted_loops(samples, notes) if loop.key == how.step]
    counts = max((np.nan_to_num(loop.counts) for loop in loops), key=lambda each: each[-1], default=None)
    if counts is None or counts[-1] < _LEAST_GAIN * (before.steps or 0):
        return "its loop could not be given more passes"
    rise = before.rise_bytes
    has_ended = before.verdict == "growing" and longer.verdict != "growing"
    is_in_workers = before.process not in (None, "main") and _children(notes) > _children(notes_before)
    if has_ended and is_in_workers and rise >= _LEAST_SHARE_IN_WORKERS * (before.peak_bytes or 0):
        return "each further pass started new workers, and a worker's memory is given back when it ends"
    repeats = any(note.get("kind") == "repeats-items" for note in notes)
    if repeats and has_ended:
        held = np.nan_to_num(samples["held"])[counts < counts[-1]]
        again = held[np.searchsorted(counts, counts[-1] / how.factor) :]
        if len(again) and np.median(again) - again[0] < rise / 10:
            return "its loop could only repeat the same items, and memory grows with each new item"
    return None


def _driving(judgement: Judgement) -> JudgedPhase:
    """The deciding phase, or if it has no loop, the one that ran beside it, as a client's does beside a server."""
    span = judgement.phase.span
    beside = [
        each for each in judgement.phases if each.span.steps and each.span.lies_in(span) and not span.steps
    ]
    return max(beside, key=lambda each: (each.is_marked, each.span.seconds), default=judgement.phase)


def _children(notes: Notes) -> int:
    return sum(note.get("kind") == "child" for note in notes)


def _rise_of_all(phase: JudgedPhase, phases: list[JudgedPhase]) -> float:
    """A loop that runs in several workers, or several times, is lengthened in each."""
    key = phase.span.steps and phase.span.steps.loop.key
    return sum(max(each.rise, 0) for each in phases if (each.span.steps and each.span.steps.loop.key) == key)


def _is_driver(steps: Steps) -> bool:
    """Whether more passes only repeat the work. A loop that is entered often is part of a handler or a helper."""
    loop = steps.loop
    return not (
        loop.has("result_used") or loop.has("yields") or np.nanmax([0, *loop.entries[-1:]]) > MOST_RUNS
    )


def _loop_to_lengthen(nest: Nest, samples: Samples, notes: Notes) -> Steps | None:
    """A loop over a range is best, since it gives new items. It may be the one that feeds the nest's own."""
    chosen = nest.outermost if nest.outermost.count > 1 else nest.steps
    if not _is_driver(chosen):
        return None
    if chosen.loop.has("over_range"):
        return chosen
    loops = [Steps.of(loop, samples["t"]) for loop in counted_loops(samples, notes)]
    same = [each for each in loops if each.loop.key == chosen.loop.key]
    counts = (chosen.count, sum(each.count for each in same))
    for feeder in loops:
        is_as_long = any(abs(feeder.count - count) <= len(same) for count in counts)
        # Workers are out of step, so a loop that only follows this one can share a few samples with it.
        is_beside = 2 * feeder.shared(chosen) > min(feeder.stop - feeder.start, chosen.stop - chosen.start)
        is_free = feeder.loop.has("over_range") and not feeder.loop.has("result_used")
        if is_free and is_as_long and feeder.entries == 1 and is_beside:
            return feeder
    return chosen if chosen.loop.kind in ("loop", "comprehension", "fit") else None
