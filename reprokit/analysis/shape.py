"""Tells the shape of one curve."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reprokit.analysis.trend import Trend, fit_trend
from reprokit.runs.samples import Column

Kind = Literal["steady", "flat", "levelled", "jump", "wandering", "slowing", "uneven", "faint"]

FEWEST_POINTS = 8
CONFIDENCE = 0.999


@dataclass(frozen=True)
class Shape:
    kind: Kind
    trend: Trend
    start: float
    """Where the part of the curve that the trend describes begins."""


def find_shape(x: Column, y: Column, resolution: float) -> Shape | None:
    if len(x) < FEWEST_POINTS:
        return None
    keep = x >= x[0] + 0.15 * (x[-1] - x[0])
    x, y = x[keep], y[keep]
    trends = [trend for blocks in (16, 8, 5) if (trend := fit_trend(x, y, blocks))]
    if not trends:
        return None
    for trend in trends:
        if trend.rise > 2 * resolution and trend.rate > trend.margin(CONFIDENCE):
            if np.mean(trend.rates[-2:]) > trend.rate / 2:
                return Shape("steady", trend, x[0])
    late = x >= (x[0] + x[-1]) / 2
    trend = fit_trend(x[late], y[late], 8) or trends[0]
    return Shape(
        "flat" if np.median(trend.rates) * trend.span <= 2 * resolution else "uneven", trend, x[late][0]
    )
