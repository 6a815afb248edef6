"""Held memory in one phase, checked against the other counters. Each can show what held memory alone does not."""

import math
from dataclasses import replace

import numpy as np

from reprokit.analysis.growth import HELD, Quantity, measure_growth, ruled_out, ruling_out
from reprokit.analysis.loops import script_end
from reprokit.analysis.shape import deepest_fall
from reprokit.analysis.thresholds import (
    FAINT_UP_TO,
    FINAL_CLEARING,
    FLAT_WITHIN,
    LEAST_MARGIN,
    MATTERS_OF_FREED,
    SECONDS_OF_ENDING,
)
from reprokit.analysis.timeline import Span, rise_of
from reprokit.runs.model import Growth
from reprokit.runs.samples import Column, Samples
from reprokit.units import KIB, format_size

_IN_USE = Quantity("Held memory, less the free room in V8's heap,")
_RESERVED = Quantity("The memory that the program has asked for")
_LESS_FREE = Quantity("Held memory, less what malloc keeps for reuse,")
_ALLOCATED = Quantity("What the program has allocated", resolution=32 * KIB, matters=math.inf)
_SMALL_OBJECTS = Quantity("The count of Python's small objects", resolution=512, matters=math.inf)
_SMALLEST_OBJECT, _USUAL_OBJECT, _LARGEST_OBJECT = 16, 64, 512
_WARM_UP = 0.1
_SAME_LEAK = 0.7
"""Memory in use that grows at this share of held memory's rate is the same leak, less the gaps in it."""
_NOISE_THAT_HIDES = 1 / 4
_RISE_OVER_SWINGS = 3
"""Freed memory comes and goes with the temporaries. A rise in it alone must be this many times their size."""
_AMONG_TEMPORARIES = (
    "Held memory rose, but by little beside its temporaries, and the memory in use did not keep up. "
    "A longer run would settle it."
)
# Shares of held memory's rise.
_NEWLY_RESERVED = 0.75
"""With less than this newly asked for, pages are being touched that were asked for earlier."""
_UNTOUCHED = 0.5
"""So much of the rest must have been handed out by malloc and not touched. Other allocators reserve ahead too."""


def judge_held(samples: Samples, values: Column, span: Span, process: str, oom: bool) -> Growth:
    """`process` is what the columns of the process whose memory rose start with, such as `main.`."""
    times = samples["t"]
    growth = measure_growth(times, values, span, HELD, oom)
    if oom:
        return growth
    if "js_heap_size" in samples:
        return _in_node(samples, values, span, growth)
    if growth.verdict != "bounded" and (touching := _first_touch(samples, values, span, process, growth)):
        return touching
    growth = _beside_memory_in_use(samples, values, span, process, growth)
    return _in_freed_room(samples, span, process, growth) if growth.verdict == "bounded" else growth


def _in_node(samples: Samples, held: Column, span: Span, growth: Growth) -> Growth:
    """V8 widens its heap by stages in a script's first seconds, however little the script keeps."""
    if growth.verdict == "bounded":
        return growth
    in_use = measure_growth(samples["t"], held - samples["js_heap_size"] + samples["js_heap"], span, _IN_USE)
    if in_use.verdict != "bounded":
        # A server's heap is read just after a collection. Where that is bounded, the noise is V8's own.
        is_noise = growth.verdict == "inconclusive" and span.steps and span.steps.loop.kind == "request"
        if is_noise and measure_growth(samples["t"], samples["js_heap"], span, _IN_USE).verdict == "bounded":
            return measure_growth(samples["t"], held, span, replace(HELD, matters=MATTERS_OF_FREED))
        return growth
    reason = (
        "Held memory rose, but only by free room that V8 added to its heap. A longer run would settle it."
    )
    return in_use if growth.verdict == "inconclusive" else _in_doubt(growth, reason)


def given_back(samples: Samples, span: Span, process: str, rise: float) -> int | None:
    """How much of a phase's rise had gone again while the script still ran, if that is most of it."""
    agent, times = process.removeprefix("main."), samples["t"]
    alive = times[~np.isnan(samples[f"{process}held"])]
    if not len(alive):
        return None
    end = int(np.searchsorted(times, min(script_end(samples, agent), alive[-1]) - SECONDS_OF_ENDING))
    own, in_use = samples[f"{process}held"], _from_malloc(samples, agent, "in_use")
    for column in (own, in_use, samples["kernel"], samples["shared"]):
        during, after = (
            part[np.isfinite(part)] for part in np.split(column[span.start : end], [span.stop - span.start])
        )
        if len(during) and len(after) and min(np.ptp(during), during.max() - after[-1]) > rise / 2 > 0:
            return int(min(during.max() - after[-1], rise))
    return None


def _first_touch(samples: Samples, held: Column, span: Span, process: str, growth: Growth) -> Growth | None:
    """Writing to an array that was allocated before raises held memory, and is no leak."""
    start, stop = span.start + round(_WARM_UP * (span.stop - span.start)), span.last
    # Threads that end with the loop give up their stacks, which hides what was asked for.
    if steps := span.steps:
        stop = min(stop, int(np.argmax(steps.column > (1 - FINAL_CLEARING) * steps.count)) - 1)
    agent = process.removeprefix("main.")
    rise, own = rise_of(held, start, stop), samples[f"{process}held"]
    if rise < FAINT_UP_TO * HELD.resolution or np.isnan(own[start]) or rise_of(own, start, stop) < rise / 2:
        return None
    is_shared = rise_of(samples["shared"], start, stop) > rise / 2
    reserved = samples[f"{process}address_space" if is_shared else f"{process}reserved"]
    touched = rise - max(rise_of(reserved, start, stop), 0)
    if np.isnan(reserved[start]) or touched < (1 - _NEWLY_RESERVED) * rise:
        return None
    if is_shared or _untouched(samples, agent, start) >= _UNTOUCHED * touched:
        asked = measure_growth(samples["t"], reserved, span, _RESERVED)
        if asked.verdict == "growing" and _rate(asked) >= _NEWLY_RESERVED * _rate(growth):
            return None  # a large temporary at either end hid the rise
        asked.verdict_reason = (
            f"{format_size(touched)} of the rise in held memory was the first use of memory that had been "
            f"allocated before, which is no leak. {asked.verdict_reason}"
        )
        asked.first_use_bytes = int(touched)
        return asked
    mapped = _from_malloc(samples, agent, "mapped")[start : stop + 1]
    could_be_there = np.all(mapped[np.isfinite(mapped)][:1] >= touched)  # also if malloc was not asked
    if touched > _NEWLY_RESERVED * rise and could_be_there:
        return _in_doubt(
            growth,
            "Held memory rose, but the program asked for no more, so it may have been filling an array that was "
            "allocated before. A longer run would settle it.",
        )
    return None


def _from_malloc(samples: Samples, agent: str, name: str) -> Column:
    """One of malloc's figures, less the samples that only repeat an earlier reading."""
    return np.where(np.diff(samples[f"{agent}malloc_reads"], prepend=0) == 0, np.nan, samples[agent + name])


def _untouched(samples: Samples, agent: str, start: int) -> float:
    """What malloc had handed out and nobody had touched. Memory outside malloc hides some, but did so before too."""
    excess = (_from_malloc(samples, agent, "allocated") - samples[f"{agent}in_use"])[: start + 1]
    excess = excess[np.isfinite(excess)]
    return float(np.median(excess[-3:]) - min(excess.min(), 0)) if len(excess) else 0.0


def _beside_memory_in_use(samples: Samples, held: Column, span: Span, process: str, growth: Growth) -> Growth:
    """malloc keeps freed temporaries. They can bury a slow leak, and the gaps that they leave add to its rate."""
    agent = process.removeprefix("main.")
    if f"{agent}in_use" not in samples or not span.steps or not growth.growth_interval:
        return growth
    in_use = measure_growth(samples["t"], _from_malloc(samples, agent, "in_use"), span, _LESS_FREE)
    if not in_use.growth_interval:
        return growth
    late = held[(span.start + span.stop) // 2 : span.stop]
    if growth.verdict == in_use.verdict == "growing":
        return _of_two_rises(growth, in_use)
    if growth.verdict == "growing":
        is_only_freed = in_use.growth_interval[1] < growth.growth_interval[0]
        if is_only_freed and _rate(growth) * span.steps.count < _RISE_OVER_SWINGS * deepest_fall(late):
            return _in_doubt(growth, _AMONG_TEMPORARIES)
        return growth
    rise = in_use.growth_interval[0] * span.steps.count
    # Where held memory is too quiet to hide that much, the program is only reusing what it freed.
    is_hidden = np.isfinite(late).any() and np.nanmax(late) - np.nanmin(late) >= rise * _NOISE_THAT_HIDES
    if in_use.verdict == "growing" and is_hidden:
        return in_use
    if growth.verdict == "bounded" and is_hidden and rise > FAINT_UP_TO * HELD.resolution:
        could_be_there = in_use.growth_interval[0] <= growth.growth_interval[1]
        return in_use if in_use.verdict == "inconclusive" and could_be_there else growth
    if growth.verdict == "inconclusive" and in_use.verdict == "bounded":
        return measure_growth(samples["t"], held, span, replace(HELD, matters=MATTERS_OF_FREED))
    return growth


def _in_freed_room(samples: Samples, span: Span, process: str, growth: Growth) -> Growth:
    """A leak first fills room that was freed before, and so long held memory stays flat.

    The allocators' own counts show it. Where they were not read, all of that room may hide one.
    """
    agent = process.removeprefix("main.")
    free = samples[f"{agent}free"][: span.stop]
    if np.isnan(free).all():
        return growth
    length = span.length
    room = max(np.nan_to_num(free[span.start + int(_WARM_UP * (span.stop - span.start)) :]), default=0)
    large, small = (
        measure_growth(samples["t"], _from_malloc(samples, agent, name), span, quantity)
        for name, quantity in (("allocated", _ALLOCATED), ("blocks", _SMALL_OBJECTS))
    )
    shown = ruled_out(growth)
    most = max(shown, min(_most(large), shown + room / length))
    if math.isinf(_most(large)):
        most += FLAT_WITHIN * HELD.resolution / length  # Python's own pools have room too
    in_blocks, count = (_rate(each) if each.verdict == "growing" else 0 for each in (large, small))
    rate = in_blocks + count * _USUAL_OBJECT
    if rate * length > FLAT_WITHIN * HELD.resolution:
        reason = (
            f"Held memory did not keep rising, but what the program has allocated did, by about "
            f"{format_size(rate * length)}. It may be filling room that it freed before. A longer run would settle it."
        )
        return Growth(verdict_reason=reason)
    growth = ruling_out(growth, max(most, _most(large) * bool(in_blocks)) + _rate(small) * _LARGEST_OBJECT)
    if rate and growth.growth_interval:
        least = (1 - LEAST_MARGIN) * (in_blocks + count * _SMALLEST_OBJECT)
        growth.growth_bytes_per_step, growth.growth_interval = rate, (least, ruled_out(growth))
    return growth


def _rate(growth: Growth) -> float:
    """A step, or a second where there are no steps."""
    by_step = growth.growth_bytes_per_step
    return max((growth.growth_bytes_per_second or 0) if by_step is None else by_step, 0)


def _most(growth: Growth) -> float:
    """The highest rate that fits, whatever the verdict."""
    if growth.verdict == "bounded":
        return ruled_out(growth)
    if growth.growth_interval:
        return growth.growth_interval[1]
    return math.inf if growth.growth_bytes_per_second is None else 2 * _rate(growth)


def _of_two_rises(held: Growth, in_use: Growth) -> Growth:
    """The interval takes in both if they are one leak. The rate is the surer one."""
    assert held.growth_interval and in_use.growth_interval
    rate, (low, high), (least, most) = (
        in_use.growth_bytes_per_step or 0,
        held.growth_interval,
        in_use.growth_interval,
    )
    if rate > high:  # held memory is living on room that was freed before
        return in_use
    if rate < _SAME_LEAK * low:
        return held
    surer = in_use if 2 * (most - least) < high - low else held
    return surer.model_copy(update={"growth_interval": (min(low, least), max(high, most))})


def _in_doubt(growth: Growth, reason: str) -> Growth:
    return growth.model_copy(update={"verdict": "inconclusive", "verdict_reason": reason})
