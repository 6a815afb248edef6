"""The limit of detection: the largest leak that a curve with no lasting rise could still hide."""

from dataclasses import dataclass, replace

import numpy as np

from reprokit.analysis import thresholds as bounds
from reprokit.analysis.shape import Curve, Shape
from reprokit.analysis.trend import cut


@dataclass(frozen=True)
class Limit:
    rate: float
    margin: float
    grain: float = 0
    """However still the curve, one more jump of the counter may have been about to come."""
    share: float = 0
    """What a leak at the limit would add over the phase, as a share of the memory in use. 0 if next to nothing."""

    @property
    def most(self) -> float:
        return max(self.rate, 0) + max(self.margin, self.grain)


def detection_limit(whole: Curve, shape: Shape) -> Limit:
    """A steady leak is in every stretch of the curve, so the quietest stretch bounds it."""
    stretches = [whole.last(share) for share in bounds.LIMIT_WINDOWS]
    if shape.kind == "jump":
        stretches += [Curve(whole.x[part], whole.y[part], whole.resolution) for part in cut(whole.x, 3)]
    stretches = [each for each in stretches if len(each.x) >= bounds.FEWEST_POINTS]
    trends = [shape.trend, *(trend for each in stretches for trend in each.trends()[:1])]
    found = [
        Limit(trend.rate, trend.margin(bounds.LIMIT_CONFIDENCE), whole.resolution / trend.span)
        for trend in trends
    ]
    best = min([*found, *map(_by_halves, stretches[:2])], key=lambda limit: limit.most - min(limit.rate, 0))
    level = float(np.quantile(whole.last(0.5).y, 0.9))
    hidden = best.most * whole.span
    is_tiny = hidden <= bounds.MATTERS_JUMPS * whole.resolution
    return replace(best, share=0 if is_tiny else hidden / max(level, whole.resolution))


def _by_halves(curve: Curve) -> Limit:
    """For teeth that are wider than any block: a leak lifts both the lowest and the highest point."""
    first, second = (np.sort(curve.y[part]) for part in cut(curve.x, 2))
    low, high = second[0] - first[0], second[-1] - first[-1]
    # Extremes that no other sample comes near can agree by chance.
    lonely = max(np.ptp(end) for half in (first, second) for end in (half[:3], half[-3:]))
    margin = 2 * max(abs(low) + abs(high), lonely) + curve.resolution
    return Limit(float(low + high) / curve.span, float(margin) / curve.span)
