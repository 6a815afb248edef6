"""The verdict and the rate of one quantity over a trial."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reprokit.analysis.shape import FEWEST_POINTS, Kind, Shape, find_shape
from reprokit.analysis.steps import LAG, Steps, script_end
from reprokit.cases.model import Verdict
from reprokit.runs.model import Growth
from reprokit.runs.samples import Column, Samples
from reprokit.units import KIB, format_duration, format_size


@dataclass(frozen=True)
class Quantity:
    """How to read and word a column."""

    name: str
    resolution: float = 256 * KIB
    """The size of the jumps in which its counter moves."""
    format: Callable[[float], str] = format_size


HELD = Quantity("Held memory")

_VERDICTS: dict[Kind, Verdict] = {
    "steady": "growing",
    "flat": "bounded",
    "levelled": "bounded",
    "jump": "bounded",
    "wandering": "bounded",
    "slowing": "inconclusive",
    "uneven": "inconclusive",
    "late": "inconclusive",
    "faint": "inconclusive",
}
_LARGEST_VALUE = 2.0**62
# With no steps to go by, loading a file or filling one large array looks like a leak for a moment.
_SECONDS_TO_JUDGE, _SECONDS_TO_GROW = 0.5, 1.5
LATE_IMPORTS = 30


def measure_growth(
    samples: Samples,
    column: str | Column,
    steps: Steps | None,
    quantity: Quantity = HELD,
    *,
    oom: bool = False,
) -> Growth:
    """The peak, verdict and rates of a column, given by name or by its values.

    `steps` comes from `find_steps`. `oom` says that the trial ran out of memory, so that the time which it
    spent pressed against the limit is no sign of levelling off.
    """
    values = samples[column] if isinstance(column, str) else column
    usable = (np.abs(values) < _LARGEST_VALUE) & np.isfinite(samples["t"])
    if not usable.any():
        return Growth(verdict_reason=f"{quantity.name} was not sampled. A longer run would settle it.")

    growth = _measure(samples, np.where(usable, values, np.nan), steps, quantity, oom)
    if growth.verdict == "growing" and steps and _was_preparation(samples, steps, oom):
        since_loop = np.where(usable & (steps.column >= 0), values, np.nan)
        growth = _measure(samples, since_loop, None, quantity, oom)
        if growth.verdict != "bounded":
            growth.verdict = "inconclusive"
            growth.verdict_reason = (
                f"{quantity.name} rose during {steps.label}, but the script went on well past it, so it may "
                "have been loading data. Marking the main loop with `reprokit: step` would settle it."
            )
    growth.peak_bytes = int(values[usable].max())
    return growth


def _measure(samples: Samples, values: Column, steps: Steps | None, quantity: Quantity, oom: bool) -> Growth:
    times = samples["t"]
    working = np.isfinite(values) & (times < _end_of_work(samples, oom))
    if steps:
        # The last count stands for all that followed the loop, too.
        working &= steps.column < steps.count
    elif "imports" in samples:
        imports = np.fmax.accumulate(samples["imports"])
        working &= imports >= imports[-1] - LATE_IMPORTS
    x, y, times = _floors((steps.column if steps else times)[working], values[working], times[working])
    # Counts are published at intervals, so the last point can already show the loop's clearing up.
    if len(x) > 2 * FEWEST_POINTS:
        x, y, times = x[:-1], y[:-1], times[:-1]

    span = np.inf if steps else np.ptp(x) if len(x) else 0
    shape = find_shape(x, y, quantity.resolution) if span >= _SECONDS_TO_JUDGE else None
    if shape is None or (_VERDICTS[shape.kind] != "bounded" and span < _SECONDS_TO_GROW * (2 if oom else 1)):
        return Growth(verdict_reason=_too_little(steps, oom))

    verdict, reason = _VERDICTS[shape.kind], _reason(shape, quantity, steps is not None)
    if oom and verdict == "bounded":
        verdict = "inconclusive"
        reason += " Then the trial ran out of memory. A higher memory limit would settle it."
    trend = shape.trend
    if not steps:
        return Growth(verdict=verdict, verdict_reason=reason, growth_bytes_per_second=trend.rate)
    seconds = float(times[-1] - times[np.searchsorted(x, trend.start)])
    return Growth(
        verdict=verdict,
        verdict_reason=reason,
        growth_bytes_per_step=trend.rate,
        growth_interval=trend.interval,
        growth_bytes_per_second=trend.rise / seconds if seconds > 0 else None,
    )


def _end_of_work(samples: Samples, oom: bool) -> float:
    """When the script's code ended, or else when it came up against the limit."""
    if not oom:
        return script_end(samples)
    held = np.nan_to_num(samples["held"])
    return min(script_end(samples), float(samples["t"][np.argmax(held >= 0.98 * held.max())]))


def _was_preparation(samples: Samples, steps: Steps, oom: bool) -> bool:
    """Whether too much happened after a loop for its growth to be the trial's."""
    if steps.marked:
        return False
    held = np.nan_to_num(samples["held"])
    if oom:
        return bool(held[samples["t"] <= steps.ended].max() < 0.7 * held.max())
    return script_end(samples) - steps.ended > 0.75 * steps.seconds + LAG


def _floors(x: Column, y: Column, times: Column) -> tuple[Column, Column, Column]:
    """One point for each value of x: the lowest, since a step's own temporaries are not growth."""
    if not len(x):
        return x, y, times
    x, firsts = np.unique(np.maximum.accumulate(x), return_index=True)
    return x, np.minimum.reduceat(y, firsts), times[firsts]


def _too_little(steps: Steps | None, oom: bool) -> str:
    remedy = "A higher memory limit" if oom else "A longer run"
    if steps is None:
        return f"No main loop was found, and too little happened after start-up. {remedy} would settle it."
    if steps.count == 0:
        return f"The trial ended before its first step was done. {remedy} would settle it."
    if steps.count <= 1.5 * FEWEST_POINTS:
        made = "1 step is" if steps.count == 1 else f"{steps.count} steps are"
        return f"{made} too few to show a shape. {remedy}, of 20 steps or more, would settle it."
    return (
        f"The {steps.count:,} steps passed in {format_duration(steps.seconds)}, too fast to be sampled. "
        f"{remedy}, with a second or more in the loop, would settle it."
    )


def _reason(shape: Shape, quantity: Quantity, has_steps: bool) -> str:
    name, rise = quantity.name, quantity.format(abs(shape.trend.rise))
    span = shape.trend.span
    last = f"the last {span:,.0f} steps" if has_steps else f"the last {format_duration(span)}"
    longer = "A run three times as long would settle it."
    return {
        "steady": f"{name} rose steadily, by {rise} over {last}, with no sign of levelling off.",
        "flat": f"{name} stayed within {quantity.format(2 * quantity.resolution)} over {last}.",
        "levelled": f"{name} rose, then levelled off for {last}.",
        "jump": f"{name} jumped, but did not rise steadily over {last}.",
        "wandering": f"{name} went up and down over {last}, and its floor did not keep rising.",
        "slowing": f"{name} rose by {rise} over {last}, but was slowing at the end. {longer}",
        "uneven": f"{name} rose over {last}, but too unevenly to tell a leak from a few jumps. {longer}",
        "late": f"{name} began to rise only near the end, by {rise} over {last}. {longer}",
        "faint": f"{name} rose by {rise} over {last}, too little to tell from its counter's jumps. {longer}",
    }[shape.kind]
