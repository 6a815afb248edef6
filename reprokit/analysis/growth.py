"""The verdict and the rate of one quantity over one phase."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reprokit.analysis.limit import detection_limit
from reprokit.analysis.loops import Steps
from reprokit.analysis.shape import Curve, Kind, Shape, find_shape, last_climb
from reprokit.analysis.thresholds import (
    FAINT_UP_TO,
    FEWEST_POINTS,
    FINAL_CLEARING,
    LEAST_MARGIN,
    MATTERS_SHARE,
)
from reprokit.analysis.timeline import Span
from reprokit.cases.model import Verdict
from reprokit.runs.model import Growth
from reprokit.runs.samples import Column
from reprokit.units import KIB, format_duration, format_size


@dataclass(frozen=True)
class Quantity:
    """How to read and word a column."""

    name: str
    resolution: float = 256 * KIB
    """The size of the jumps in which its counter moves."""
    format: Callable[[float], str] = format_size
    matters: float = MATTERS_SHARE
    """It is not bounded if its noise could hide a leak of this share of it."""


HELD = Quantity("Held memory")

_VERDICTS: dict[Kind, Verdict] = {
    "steady": "growing",
    "doubling": "growing",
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
_LONGER = "A longer run would settle it."


def measure_growth(
    times: Column, values: Column, span: Span, quantity: Quantity, oom: bool = False
) -> Growth:
    """The verdict and rates of the values in one phase. Those that are NaN are left out.

    `oom` says that the trial ran out of memory in this phase.
    """
    steps, places = span.steps, np.arange(len(times))
    working = (np.abs(values) < _LARGEST_VALUE) & (places >= span.start) & (places < span.stop)
    if steps:
        # The last count stands for all that followed the loop, too.
        working &= steps.column < steps.count
    x, y, times = _floors((steps.column if steps else times)[working], values[working], times[working])
    curve = Curve(x[: (kept := _before_clearing_up(x, y))], y[:kept], quantity.resolution)

    seconds = np.inf if steps else curve.span if kept else 0
    shape = find_shape(curve) if seconds >= _SECONDS_TO_JUDGE else None
    if shape is None or (
        _VERDICTS[shape.kind] != "bounded" and seconds < _SECONDS_TO_GROW * (2 if oom else 1)
    ):
        return Growth(verdict_reason=_too_little(steps, oom))

    trend, unit = shape.trend, "a step" if steps else "a second"
    verdict, reason = _VERDICTS[shape.kind], _reason(shape, quantity, steps is not None)
    margin = math.hypot(trend.margin(0.975), LEAST_MARGIN * trend.rate)
    rate, interval, most = trend.rate, (trend.rate - margin, trend.rate + margin), None
    if verdict == "bounded":
        limit = detection_limit(curve, shape)
        rate, interval = limit.rate, (limit.rate - limit.margin, limit.most)
        if oom:
            verdict = "inconclusive"
            reason += " Then the trial ran out of memory. A higher memory limit would settle it."
        elif shape.kind == "wandering" and interval[0] * curve.span > FAINT_UP_TO * quantity.resolution:
            verdict = "inconclusive"
            reason = (
                f"{quantity.name} went up and down, and its floor crept up for part of the time. {_LONGER}"
            )
        elif steps and (climb := last_climb(curve)):
            verdict = "inconclusive"
            reason = f"{quantity.name} was climbing in the last steps, by {quantity.format(climb)}. {_LONGER}"
        elif limit.share > quantity.matters:
            verdict = "inconclusive"
            reason += f" That could hide a leak of {quantity.format(limit.most)} {unit}. {_LONGER}"
        else:
            most = limit.most
    growth = Growth(verdict=verdict, verdict_reason=reason)
    if not steps:
        growth.growth_bytes_per_second, growth.rules_out_bytes_per_second = rate, most
        return growth
    lasted = float(times[kept - 1] - times[np.searchsorted(x, trend.start)])
    growth.growth_bytes_per_step, growth.growth_interval, growth.rules_out_bytes_per_step = (
        rate,
        interval,
        most,
    )
    growth.growth_bytes_per_second = rate * trend.span / lasted if lasted > 0 else None
    return growth


def ruled_out(growth: Growth) -> float:
    """What a bounded growth rules out, a step or else a second."""
    return growth.rules_out_bytes_per_step or growth.rules_out_bytes_per_second or 0


def ruling_out(growth: Growth, most: float) -> Growth:
    """A bounded growth whose limit is raised to this, if it was lower."""
    most = max(most, ruled_out(growth))
    if growth.growth_interval is None:
        return growth.model_copy(update={"rules_out_bytes_per_second": most})
    interval = growth.growth_interval[0], most
    return growth.model_copy(update={"rules_out_bytes_per_step": most, "growth_interval": interval})


def with_its_limit(growth: Growth, quantity: Quantity) -> Growth:
    """Adds to the reason what is ruled out, once that is final."""
    if growth.verdict != "bounded":
        return growth
    limit = f"{quantity.format(ruled_out(growth))} a {'step' if growth.growth_interval else 'second'}"
    reason = f"{growth.verdict_reason} That rules out a leak of more than {limit}."
    return growth.model_copy(update={"verdict_reason": reason})


def _before_clearing_up(x: Column, y: Column) -> int:
    """How many points come before the loop lets go of what it kept, as its last pass may."""
    if len(x) <= 2 * FEWEST_POINTS:
        return len(x)
    # Counts are published at intervals, so the last point can show what followed the loop.
    last = len(x) - 2
    top = int(np.argmax(y[: last + 1]))
    has_fallen = y[top] - y[last] > (y[top] - y[0]) / 2
    return top + 1 if has_fallen and x[-1] - x[top] <= FINAL_CLEARING * (x[-1] - x[0]) else last + 1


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
    return {
        "steady": f"{name} rose steadily, by {rise} over {last}, with no sign of levelling off.",
        "doubling": f"{name} rose by {rise} over {last}, in ever larger jumps, as a table does that doubles.",
        "flat": f"{name} stayed within {quantity.format(2 * quantity.resolution)} over {last}.",
        "levelled": f"{name} rose, then levelled off for {last}.",
        "jump": f"{name} jumped, but did not rise steadily over {last}.",
        "wandering": f"{name} went up and down over {last}, and its floor did not keep rising.",
        "slowing": f"{name} rose by {rise} over {last}, but was slowing at the end. {_LONGER}",
        "uneven": f"{name} rose over {last}, but too unevenly to tell a leak from a few jumps. {_LONGER}",
        "late": f"{name} began to rise only near the end, by {rise} over {last}. {_LONGER}",
        "faint": f"{name} rose by {rise} over {last}, too little to tell from its counter's jumps. {_LONGER}",
    }[shape.kind]
