"""Tells the shape of one curve."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from reprokit.analysis import thresholds as bounds
from reprokit.analysis.trend import FEWEST_BLOCKS, Trend, cut, fit_trend
from reprokit.runs.samples import Column

Kind = Literal[
    "steady", "doubling", "flat", "levelled", "jump", "wandering", "slowing", "uneven", "late", "faint"
]


@dataclass(frozen=True)
class Shape:
    kind: Kind
    trend: Trend
    """Of the part of the curve that the shape rests on, which always reaches its end."""


@dataclass(frozen=True)
class Curve:
    x: Column
    y: Column
    resolution: float

    @property
    def span(self) -> float:
        return float(self.x[-1] - self.x[0])

    @property
    def kept(self) -> Column:
        """At each point, how much is never given back afterwards."""
        return np.minimum.accumulate(self.y[::-1])[::-1]

    def last(self, share: float) -> "Curve":
        first = np.searchsorted(self.x, self.x[-1] - share * self.span)
        return Curve(self.x[first:], self.y[first:], self.resolution)

    def trends(self) -> list[Trend]:
        """The trend at each block size, the surest first."""
        fits = [fit_trend(self.x, self.y, blocks, self.resolution) for blocks in bounds.BLOCKS]
        return sorted((fit for fit in fits if fit), key=lambda fit: fit.margin(bounds.CONFIDENCE))


def find_shape(whole: Curve) -> Shape | None:
    """The shape of a curve whose `x` increases, or None if there are too few points to have one."""
    resolution = whole.resolution
    if len(whole.x) < bounds.FEWEST_POINTS:
        return None
    curve = whole.last(bounds.WINDOWS[0])
    trends = curve.trends()
    if not trends:
        return None
    if doubling := _doubling_trend(whole, trends[0]):
        return Shape("doubling", doubling)
    if steady := _steady_trend(whole):
        return Shape("steady", _with_its_jumps(steady))

    def ending(kind: Kind, share: float = 0.5) -> Shape:
        # A short ending can be one tooth of a sawtooth, whose slope the longer one shows not to last.
        surest = [found[0] for part in dict.fromkeys([share, 0.5]) if (found := curve.last(part).trends())]
        return Shape(kind, min(surest, key=lambda trend: abs(trend.rate), default=trends[0]))

    if np.ptp(curve.last(0.5).y) <= bounds.FLAT_WITHIN * resolution and not _is_sure(trends[0], resolution):
        return ending("levelled" if np.ptp(curve.y) > bounds.FAINT_UP_TO * resolution else "flat")
    if keeps_jumping(curve, 2):
        return Shape("uneven", trends[0])
    pause, longest_before = _pauses(curve)
    if pause >= bounds.LEVEL_PAUSE and pause > bounds.LEVEL_PAUSE_RATIO * longest_before:
        return ending("levelled", pause)
    if _has_faded(curve):
        return ending("levelled", min(max(pause, bounds.SHORTEST_LEVEL_ENDING), 0.5))
    is_sure = _is_sure(trends[0], resolution)
    if is_sure and trends[0].rise <= bounds.FAINT_UP_TO * resolution:
        return Shape("faint", trends[0])
    if is_sure or _floor_keeps_rising(curve):
        least_ratio = bounds.SLOWING_IF_SURE if is_sure else bounds.SLOWING_IF_UNSURE
        is_slowing = pause > bounds.SLOWING_PAUSE_RATIO * longest_before or _is_slowing(
            trends[0], least_ratio
        )
        return Shape("slowing" if is_slowing else "uneven", trends[0])
    if late := _late_trend(whole):
        return Shape("late", late)

    has_jumped = deepest_fall(curve.y) < bounds.JUMP_FALL * (curve.kept[-1] - curve.kept[0])
    return ending("jump" if has_jumped else "wandering")


def keeps_jumping(curve: Curve, fewest: int) -> bool:
    """Whether it has made so many separate, lasting rises that matter, and the next is not overdue."""
    kept = curve.kept
    least = max(bounds.FAINT_UP_TO * curve.resolution, bounds.LASTING_SHARE * kept[-1])
    rising = _rising_blocks(curve, least)
    starts = np.flatnonzero(rising & np.diff(rising, prepend=False))
    return bool(len(starts) >= fewest and len(rising) - 2 - starts[-1] <= starts[-1] - starts[-2])


def last_climb(curve: Curve) -> float:
    """By how much it climbs above all before, up to its end, in a stretch that is too short for a trend."""
    ending = curve.last(bounds.LATE_WINDOWS[-1]).y
    highs = np.maximum.accumulate(curve.y)[-len(ending) - 1 :]
    rise = float(min(ending[-2:]) - highs[0])
    is_new = np.diff(highs) > rise / (2 * len(ending))
    matters = rise > max(bounds.FAINT_UP_TO * curve.resolution, bounds.LASTING_SHARE * highs[-1])
    return rise if matters and is_new.sum() >= bounds.HIGHS_OF_A_CLIMB and is_new[-2:].any() else 0


def _rising_blocks(curve: Curve, least: float) -> NDArray[np.bool]:
    """Those in which the floor passed all earlier values for good, by this much and by a share of its whole rise."""
    kept, top = curve.kept, np.maximum.accumulate(curve.y)
    least = max(least, bounds.GAIN_OF_A_BLOCK * (kept[-1] - kept[0]))
    parts = cut(curve.x, bounds.BLOCKS[0])
    return np.array([kept[min(part.stop, len(kept) - 1)] - top[part.start] > least for part in parts])


def _steady_trend(whole: Curve) -> Trend | None:
    """The trend of the longest ending that rises surely, evenly and to the last."""
    found = None
    for share in bounds.WINDOWS:
        curve = whole.last(share)
        trends = curve.trends() if len(curve.x) >= bounds.FEWEST_POINTS - 1 else []
        trend = trends[0] if trends and _is_sure(trends[0], curve.resolution) else None
        if trend is None and share == bounds.WINDOWS[0]:
            trend = _ragged_trend(curve, trends)
        if trend is None:
            continue
        pause, longest_before = _pauses(curve)
        if pause > bounds.SLOWING_PAUSE_RATIO * longest_before or _is_slowing(
            trend, 1 - share * bounds.SLOWING_BY_WINDOW
        ):
            continue
        if max(pause, longest_before) > bounds.LONG_PAUSE or _is_one_tooth(curve, trend):
            continue
        least = (
            bounds.LEAST_RISE_OF_THE_WHOLE if share == bounds.WINDOWS[0] else bounds.LEAST_RISE_OF_AN_ENDING
        )
        if trend.rise < least * curve.resolution:
            continue
        if share != bounds.WINDOWS[0] and (
            _stopped_once(whole, trend) or not _breaks_new_ground(whole, trend)
        ):
            continue
        found = trend
        early, late = _early_and_late(trend)
        if late <= bounds.QUICKENING * early:
            break
    return found


def _with_its_jumps(trend: Trend) -> Trend:
    """A median slope leaves out rare jumps, which are growth too. The interval takes in the plain mean."""
    mean = float(np.mean(trend.rates))
    if abs(mean - trend.rate) <= trend.margin(0.975) / 2:
        return trend
    return replace(trend, rate=mean, error=max(trend.error, abs(mean - trend.rate) / 2))


def _doubling_trend(whole: Curve, fitted: Trend) -> Trend | None:
    """The mean rate of a table that grows by doubling: ever larger jumps, ever further apart, none overdue.

    It lies between the rates just before a jump and just after it.
    """
    kept, x = whole.kept, whole.x
    rise, gains = kept[-1] - kept[0], np.diff(kept)
    least = max(bounds.DOUBLING_LEAST_JUMP * rise, bounds.FLAT_WITHIN * whole.resolution)
    jumps = np.flatnonzero(gains - np.median(gains / np.diff(x)) * np.diff(x) > least)
    jumps = jumps[np.diff(jumps, append=len(x) + 2) > 2][-bounds.DOUBLING_JUMPS :]
    places = (x[jumps] + x[jumps + 1]) / 2
    if len(jumps) < bounds.DOUBLING_JUMPS or places[0] <= 0:
        return None
    ratios = places[1:] / places[:-1]
    # Each jump brings it back to one line through the start.
    slopes = (kept[jumps + 1] - kept[0]) / (x[jumps + 1] - x[0])
    is_regular = (
        ratios.max() <= bounds.DOUBLING_SLACK * ratios.min()
        and slopes.max() <= bounds.DOUBLING_FROM * slopes.min()
    )
    if not is_regular or not bounds.DOUBLING_FROM <= ratios[-1] <= bounds.DOUBLING_TO:
        return None
    are_large = np.all(gains[jumps] >= bounds.DOUBLING_GAIN * (kept[jumps + 1] - kept[0]))
    if not are_large or x[-1] > bounds.DOUBLING_SLACK * ratios[-1] * places[-1]:
        return None
    # The floor of mere noise rises in stairs too, but few samples lie on it.
    if np.median(whole.y - kept) > bounds.DOUBLING_NOISE * gains[jumps[-1]]:
        return None
    low, high = (kept[jumps[-1]] - kept[0]) / (x[jumps[-1]] - x[0]), slopes[-1]
    return replace(
        fitted,
        rate=float(low + high) / 2,
        error=float(abs(high - low)) / 3,
        start=float(x[0]),
        span=whole.span,
    )


def _ragged_trend(curve: Curve, trends: list[Trend]) -> Trend | None:
    """A rise that is uneven from block to block, but sets a new high in most and dwarfs its unevenness."""
    trend = max(trends, key=lambda trend: len(trend.rates), default=None)
    if trend is None or len(trend.rates) < bounds.RAGGED_FEWEST_RATES:
        return None
    if trend.rise < bounds.RAGGED_RISE_OVER_SCATTER * max(
        trend.scatter, bounds.FLAT_WITHIN * curve.resolution
    ):
        return None
    highs = np.maximum.accumulate([curve.y[part].max() for part in cut(curve.x, bounds.BLOCKS[0])])
    is_new = np.diff(highs) > trend.rise * bounds.RISE_THAT_ENDS_A_PAUSE
    sets_highs = (
        is_new.mean() >= bounds.RAGGED_SHARE_OF_NEW_HIGHS and is_new[-bounds.RAGGED_LAST_BLOCKS :].any()
    )
    return trend if sets_highs and trend.interval[0] > 0 else None


def _late_trend(whole: Curve) -> Trend | None:
    """A steady rise that began too near the end to be judged."""
    for share in bounds.LATE_WINDOWS:
        curve = whole.last(share)
        for trend in curve.trends()[:1]:
            if _is_sure(trend, bounds.FAINT_UP_TO * curve.resolution) and _breaks_new_ground(whole, trend):
                return trend
    return None


def _is_sure(trend: Trend, resolution: float) -> bool:
    return trend.rise > resolution and trend.rate > trend.margin(bounds.CONFIDENCE)


def _early_and_late(trend: Trend) -> tuple[float, float]:
    third = max(2, round(len(trend.rates) / 3))
    return float(np.mean(trend.rates[:third])), float(np.mean(trend.rates[-third:]))


def _is_slowing(trend: Trend, least_ratio: float) -> bool:
    early, late = _early_and_late(trend)
    return bool(
        late < least_ratio * max(early, trend.rate) or np.mean(trend.rates[-2:]) < bounds.STALLED * trend.rate
    )


def _is_one_tooth(curve: Curve, trend: Trend) -> bool:
    """Whether the rise only makes up for a fall in the first block, or is given back in the last."""
    first, *_, last = cut(curve.x, bounds.TOOTH_BLOCKS)
    lasting = min(np.median(curve.y[last]) - np.median(curve.y[first]), curve.kept[-1] - curve.kept[0])
    return bool(lasting < bounds.TOOTH_LASTING_SHARE * trend.rise)


def _stopped_once(whole: Curve, trend: Trend) -> bool:
    """Whether it rose at about this rate before and then stood still for long, and so may again.

    Garbage that waits for a rare full collection does that.
    """
    curve = whole.last(bounds.WINDOWS[0])
    opening = curve.kept[cut(curve.x, bounds.OPENING_BLOCKS)[0]]
    early_rate = (opening[-1] - opening[0]) / (curve.span / bounds.OPENING_BLOCKS)
    is_alike = bounds.SAME_RATE_FROM * trend.rate < early_rate < bounds.SAME_RATE_TO * trend.rate
    return bool(_pauses(curve)[1] > bounds.LONG_PAUSE and is_alike)


def _breaks_new_ground(whole: Curve, trend: Trend) -> bool:
    """Whether a rising ending goes well above all before it, as the last tooth of a sawtooth does not."""
    curve = whole.last(bounds.WINDOWS[0])
    before = curve.y[curve.x < trend.start]
    return not len(before) or bool(
        curve.y[len(before) :].max() - before.max() > bounds.NEW_GROUND * trend.rise
    )


def _pauses(curve: Curve) -> tuple[float, float]:
    """How long the curve has stood still at its end, and the longest that it did before, as shares."""
    kept = curve.kept
    least_rise = max((kept[-1] - kept[0]) * bounds.RISE_THAT_ENDS_A_PAUSE, curve.resolution)
    risen = np.searchsorted(kept, kept + least_rise, side="right")
    resumed = int(np.searchsorted(risen, len(kept)))
    waits = curve.x[risen[:resumed]] - curve.x[:resumed]
    pause = float(curve.x[-1] - curve.x[resumed]) / curve.span
    return pause, float(waits.max()) / curve.span if resumed else 1.0


def _has_faded(curve: Curve) -> bool:
    """Whether an early rise has given way to next to nothing, or to stillness with a few small jumps."""
    parts = cut(curve.x, bounds.BLOCKS[0])
    tops = np.maximum.accumulate([curve.y[part].max() for part in parts])
    floors = np.array([curve.y[part].min() for part in parts])
    rise = min(tops[-1] - curve.y[0], floors[-2:].min() - floors[:2].min())
    added = np.diff(tops[len(tops) // 2 :])
    if len(added) < FEWEST_BLOCKS or added.sum() >= bounds.FADED_AT_MOST * rise:
        return False
    moved = added > bounds.FADED_MOVE * rise
    if np.count_nonzero(moved) <= bounds.FADED_MOST_MOVES or not moved[-bounds.FADED_STILL_BLOCKS :].any():
        return True
    last_quarter = max(added[len(added) // 2 :].sum(), 2 * (floors[-2:].min() - floors[-4:-2].min()))
    return bool(
        last_quarter < bounds.FADED_LAST_QUARTER * rise and added.sum() < bounds.FADED_LAST_HALF * rise
    )


def deepest_fall(values: Column) -> float:
    """From any value to a later one. Those that are NaN are left out."""
    return float(np.nanmax(np.fmax.accumulate(values) - values, initial=0))


def _floor_keeps_rising(curve: Curve) -> bool:
    """Whether there is a lasting rise both early and late, or three separate ones that reach the second half."""
    least = max(bounds.FLAT_WITHIN * curve.resolution, bounds.GAIN_OF_A_THIRD * deepest_fall(curve.y))
    floors = [curve.y[part].min() for part in cut(curve.x, 3)]
    tops = [curve.y[part].max() for part in cut(curve.x, 3)]
    if np.all(np.diff(floors) > least) and tops[-1] > max(tops[:-1], default=np.inf):
        return True

    rising = _rising_blocks(curve, bounds.FLAT_WITHIN * curve.resolution)
    separate = np.count_nonzero(rising & ~np.roll(rising, 1))
    rises_often = separate >= bounds.SEPARATE_RISES or rising.sum() >= bounds.RISING_BLOCKS
    return bool(rises_often and rising[len(rising) // 2 :].any())
