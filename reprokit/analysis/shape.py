"""Tells the shape of one curve.

Every bound here is a share of the curve's own length or rise, or a number of its counter's jumps.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reprokit.analysis.trend import Trend, cut, fit_trend
from reprokit.runs.samples import Column

Kind = Literal["steady", "flat", "levelled", "jump", "wandering", "slowing", "uneven", "late", "faint"]

FEWEST_POINTS = 8
CONFIDENCE = 0.999
# The last so much of the curve. The first leaves out warm-up; the others find a leak behind a cache.
_WINDOWS = (0.9, 0.55, 0.33)
# A sawtooth's floor shows only in blocks that are at least as wide as its teeth.
_BLOCKS = (16, 11, 8, 6, 5)
# A share of a window. Pauses this long leave room for four rises at most.
_LONG_PAUSE = 0.27


@dataclass(frozen=True)
class Shape:
    kind: Kind
    trend: Trend
    """Of the part of the curve that the shape rests on, which always reaches its end."""


@dataclass(frozen=True)
class _Curve:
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

    def last(self, share: float) -> "_Curve":
        first = np.searchsorted(self.x, self.x[-1] - share * self.span)
        return _Curve(self.x[first:], self.y[first:], self.resolution)

    def trends(self) -> list[Trend]:
        """The trend at each block size, the surest first."""
        fits = [fit_trend(self.x, self.y, blocks, self.resolution) for blocks in _BLOCKS]
        return sorted((fit for fit in fits if fit), key=lambda fit: fit.margin(CONFIDENCE))


def find_shape(x: Column, y: Column, resolution: float) -> Shape | None:
    """The shape of `y` over an increasing `x`, or None if there are too few points to have one."""
    if len(x) < FEWEST_POINTS:
        return None
    whole = _Curve(x, y, resolution)
    curve = whole.last(_WINDOWS[0])
    trends = curve.trends()
    if not trends:
        return None
    if steady := _steady_trend(whole):
        return Shape("steady", steady)

    def ending(kind: Kind, share: float = 0.5) -> Shape:
        # A short ending can be one tooth of a sawtooth, whose slope the longer one shows not to last.
        surest = [found[0] for part in dict.fromkeys([share, 0.5]) if (found := curve.last(part).trends())]
        return Shape(kind, min(surest, key=lambda trend: abs(trend.rate), default=trends[0]))

    if np.ptp(curve.last(0.5).y) <= 2 * resolution and not _is_sure(trends[0], resolution):
        return ending("levelled" if np.ptp(curve.y) > 4 * resolution else "flat")
    pause, longest_before = _pauses(curve)
    if pause >= 0.12 and pause > 3 * longest_before:
        return ending("levelled", pause)
    if _has_faded(curve):
        return ending("levelled", min(max(pause, 0.2), 0.5))
    is_sure = _is_sure(trends[0], resolution)
    if is_sure and trends[0].rise <= 4 * resolution:
        return Shape("faint", trends[0])
    if is_sure or _floor_keeps_rising(curve):
        is_slowing = pause > 2 * longest_before or _is_slowing(trends[0], 0.8 if is_sure else 0.5)
        return Shape("slowing" if is_slowing else "uneven", trends[0])
    if late := _late_trend(whole):
        return Shape("late", late)

    shape = ending("wandering")
    if _deepest_fall(curve) < (curve.kept[-1] - curve.kept[0]) / 2:
        # One jump is no rate, but the line through it has a slope.
        return Shape("jump", replace(shape.trend, rate=float(np.median(shape.trend.rates))))
    return shape


def _steady_trend(whole: _Curve) -> Trend | None:
    """The trend of the longest ending that rises surely, evenly and to the last."""
    found = None
    for share in _WINDOWS:
        curve = whole.last(share)
        trends = curve.trends() if len(curve.x) >= FEWEST_POINTS - 1 else []
        trend = trends[0] if trends and _is_sure(trends[0], curve.resolution) else None
        if trend is None and share == _WINDOWS[0]:
            trend = _ragged_trend(curve, trends)
        if trend is None:
            continue
        pause, longest_before = _pauses(curve)
        # The same bend shows less in a shorter window.
        if pause > 2 * longest_before or _is_slowing(trend, 1 - share / 4):
            continue
        # A few jumps can fall evenly by chance.
        if max(pause, longest_before) > _LONG_PAUSE or _is_one_tooth(curve, trend):
            continue
        if trend.rise < (2 if share == _WINDOWS[0] else 8) * curve.resolution:
            continue
        if share != _WINDOWS[0] and (_stopped_once(whole, trend) or not _breaks_new_ground(whole, trend)):
            continue
        found = trend
        early, late = _early_and_late(trend)
        if late <= 1.25 * early:
            break
    return found


def _ragged_trend(curve: _Curve, trends: list[Trend]) -> Trend | None:
    """A rise that is uneven from block to block, but sets a new high in most and dwarfs its unevenness."""
    trend = max(trends, key=lambda trend: len(trend.rates), default=None)
    if trend is None or len(trend.rates) < 10 or trend.rise < 9 * max(trend.scatter, 2 * curve.resolution):
        return None
    highs = np.maximum.accumulate([curve.y[part].max() for part in cut(curve.x, _BLOCKS[0])])
    is_new = np.diff(highs) > trend.rise / 50
    return trend if is_new.mean() >= 0.65 and is_new[-3:].any() and trend.interval[0] > 0 else None


def _late_trend(whole: _Curve) -> Trend | None:
    """A steady rise that began too near the end to be judged."""
    for share in (0.2, 0.1):
        curve = whole.last(share)
        for trend in curve.trends()[:1]:
            if _is_sure(trend, 4 * curve.resolution) and _breaks_new_ground(whole, trend):
                return trend
    return None


def _is_sure(trend: Trend, resolution: float) -> bool:
    return trend.rise > resolution and trend.rate > trend.margin(CONFIDENCE)


def _early_and_late(trend: Trend) -> tuple[float, float]:
    third = max(2, round(len(trend.rates) / 3))
    return float(np.mean(trend.rates[:third])), float(np.mean(trend.rates[-third:]))


def _is_slowing(trend: Trend, least_ratio: float) -> bool:
    early, late = _early_and_late(trend)
    return bool(late < least_ratio * max(early, trend.rate) or np.mean(trend.rates[-2:]) < trend.rate / 3)


def _is_one_tooth(curve: _Curve, trend: Trend) -> bool:
    """Whether the rise only makes up for a fall in the first block, or is given back in the last."""
    first, *_, last = cut(curve.x, 8)
    lasting = min(np.median(curve.y[last]) - np.median(curve.y[first]), curve.kept[-1] - curve.kept[0])
    return bool(lasting < trend.rise / 3)


def _stopped_once(whole: _Curve, trend: Trend) -> bool:
    """Whether it rose at about this rate before and then stood still for long, and so may again.

    Garbage that waits for a rare full collection does that.
    """
    curve = whole.last(_WINDOWS[0])
    opening = curve.kept[cut(curve.x, 5)[0]]
    early_rate = (opening[-1] - opening[0]) / (curve.span / 5)
    return bool(_pauses(curve)[1] > _LONG_PAUSE and trend.rate / 3 < early_rate < 2 * trend.rate)


def _breaks_new_ground(whole: _Curve, trend: Trend) -> bool:
    """Whether a rising ending goes well above all before it, as the last tooth of a sawtooth does not."""
    curve = whole.last(_WINDOWS[0])
    before = curve.y[curve.x < trend.start]
    return not len(before) or bool(curve.y[len(before) :].max() - before.max() > trend.rise / 2)


def _pauses(curve: _Curve) -> tuple[float, float]:
    """How long the curve has stood still at its end, and the longest that it did before, as shares."""
    kept = curve.kept
    least_rise = max((kept[-1] - kept[0]) / 50, curve.resolution)
    risen = np.searchsorted(kept, kept + least_rise, side="right")
    resumed = int(np.searchsorted(risen, len(kept)))
    waits = curve.x[risen[:resumed]] - curve.x[:resumed]
    pause = float(curve.x[-1] - curve.x[resumed]) / curve.span
    return pause, float(waits.max()) / curve.span if resumed else 1.0


def _has_faded(curve: _Curve) -> bool:
    """Whether an early rise has given way to next to nothing, or to stillness with a few small jumps."""
    parts = cut(curve.x, 16)
    tops = np.maximum.accumulate([curve.y[part].max() for part in parts])
    floors = np.array([curve.y[part].min() for part in parts])
    rise = min(tops[-1] - curve.y[0], floors[-2:].min() - floors[:2].min())
    added = np.diff(tops[len(tops) // 2 :])
    if len(added) < 4 or added.sum() >= rise / 4:
        return False
    moved = added > rise / 200
    if np.count_nonzero(moved) <= 2 or not moved[-3:].any():
        return True
    last_quarter = max(added[len(added) // 2 :].sum(), 2 * (floors[-2:].min() - floors[-4:-2].min()))
    return bool(last_quarter < 0.04 * rise and added.sum() < 0.15 * rise)


def _deepest_fall(curve: _Curve) -> float:
    return float(np.max(np.maximum.accumulate(curve.y) - curve.y))


def _floor_keeps_rising(curve: _Curve) -> bool:
    """Whether there is a lasting rise both early and late, or three separate ones that reach the second half."""
    least = max(2 * curve.resolution, _deepest_fall(curve) / 10)
    floors = [curve.y[part].min() for part in cut(curve.x, 3)]
    tops = [curve.y[part].max() for part in cut(curve.x, 3)]
    if np.all(np.diff(floors) > least) and tops[-1] > max(tops[:-1], default=np.inf):
        return True

    kept, top = curve.kept, np.maximum.accumulate(curve.y)
    least = max(2 * curve.resolution, (kept[-1] - kept[0]) / 20)
    rising = np.array(
        [kept[min(part.stop, len(kept) - 1)] - top[part.start] > least for part in cut(curve.x, 16)]
    )
    separate = np.count_nonzero(rising & ~np.roll(rising, 1))
    return bool((separate >= 3 or rising.sum() >= 6) and rising[len(rising) // 2 :].any())
