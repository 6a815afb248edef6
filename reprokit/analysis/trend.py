"""A robust line under a curve, and how sure its slope is.

Memory is not a line plus independent noise. Garbage piles up and is collected, so the curve is cut into
blocks and only each block's floor is used. What is left still wanders, so the evidence is the rise from each
floor to the next: a leak adds about the same every time, and one jump, however large, counts once.
"""

import math
from dataclasses import dataclass

import numpy as np

from reprokit.runs.samples import Column


@dataclass(frozen=True)
class Trend:
    rate: float
    error: float
    """The standard error of the rate."""
    rates: Column
    """The rate from each floor to the next."""
    span: float
    scatter: float
    """How far the floors lie from the line."""

    @property
    def rise(self) -> float:
        return self.rate * self.span

    def margin(self, confidence: float) -> float:
        """What to add to the rate, or take from it, for a one-sided bound."""
        if self.error == 0:
            return 0.0
        from scipy.special import stdtrit

        return float(stdtrit(len(self.rates) - 1, confidence)) * self.error

    @property
    def interval(self) -> tuple[float, float]:
        margin = self.margin(0.975)
        return self.rate - margin, self.rate + margin


def fit_trend(x: Column, y: Column, blocks: int) -> Trend | None:
    """The trend of the floors of equally wide blocks, or None if too few hold a point. `x` must increase."""
    edges = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], blocks + 1)[:-1]))
    if len(edges) < 4:
        return None
    parts = [slice(start, stop) for start, stop in zip(edges, [*edges[1:], len(x)], strict=True)]
    centres = np.array([(x[part][0] + x[part][-1]) / 2 for part in parts])

    # On a slope a block's lowest point is always its first, so floors are found again without the slope.
    rate = 0.0
    for _ in range(3):
        level = y - rate * (x - x[0])
        lowest = np.array([part.start + np.argmin(level[part]) for part in parts])
        rate = theil_sen(x[lowest], y[lowest])
    residuals = y[lowest] - rate * (x[lowest] - x[0])
    rates = rate + np.diff(residuals) / np.diff(centres)
    return Trend(
        rate=rate,
        error=float(np.std(rates, ddof=1)) / math.sqrt(len(rates)),
        rates=rates,
        span=float(x[-1] - x[0]),
        scatter=float(np.std(residuals, ddof=2)),
    )


def theil_sen(x: Column, y: Column) -> float:
    """The median slope over all pairs of points. scipy.stats has it too, but takes a second to import."""
    first, second = np.triu_indices(len(x), 1)
    return float(np.median((y[second] - y[first]) / (x[second] - x[first])))
