"""A robust line under a curve, and how sure its slope is.

Memory is not a line plus independent noise. Garbage piles up and is collected, so the curve is cut into
blocks and only each block's floor is used. What is left still wanders, so the evidence is the rise from each
floor to the next: a leak adds about the same every time, and one jump, however large, counts once.
"""

import math
from dataclasses import dataclass

import numpy as np

from reprokit.runs.samples import Column

FEWEST_BLOCKS = 4


@dataclass(frozen=True)
class Trend:
    rate: float
    error: float
    """The standard error of the rate."""
    freedom: int
    """The error's degrees of freedom."""
    rates: Column
    """The rate from each floor to the next."""
    start: float
    span: float
    scatter: float
    """How far the floors lie from the line."""

    @property
    def rise(self) -> float:
        return self.rate * self.span

    def margin(self, confidence: float) -> float:
        """What to add to the rate, or take from it, for a one-sided bound."""
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, confidence)) * self.error

    @property
    def interval(self) -> tuple[float, float]:
        margin = self.margin(0.975)
        return self.rate - margin, self.rate + margin


def cut(x: Column, blocks: int) -> list[slice]:
    """Equally wide blocks of an increasing `x`, less those that hold no point."""
    edges = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], blocks + 1)[:-1]))
    return [slice(start, stop) for start, stop in zip(edges, [*edges[1:], len(x)], strict=True)]


def fit_trend(x: Column, y: Column, blocks: int, resolution: float) -> Trend | None:
    """The trend of the floors of equally wide blocks, or None if too few of them hold a point."""
    parts = cut(x, blocks) if len(x) >= blocks else []
    if len(parts) < max(FEWEST_BLOCKS, 0.75 * blocks):
        return None
    start, x = float(x[0]), x - x[0]

    # On a slope a block's lowest point is always its first, so floors are found again without the slope.
    rate = 0.0
    for _ in range(3):
        level = y - rate * x
        lowest = np.array([part.start + np.argmin(level[part]) for part in parts])
        rate = theil_sen(x[lowest], y[lowest])
    residuals = y[lowest] - rate * x[lowest]
    centres = np.array([(x[part][0] + x[part][-1]) / 2 for part in parts])
    rates = rate + np.diff(residuals) / np.diff(centres)

    error, freedom = float(np.std(rates, ddof=1)) / math.sqrt(len(rates)), len(rates) - 1
    scatter = float(np.std(residuals, ddof=2))
    if _is_sampling_noise(scatter, level, parts) and 2 * scatter < _scatter_about_a_jump(y[lowest]):
        # The floors do not wander, so all of them together pin the line, as in ordinary regression.
        error = min(error, 1.5 * scatter / float(np.linalg.norm(x[lowest] - x[lowest].mean())))
    return Trend(
        rate, max(error, resolution / 8 / float(x[-1])), freedom, rates, start, float(x[-1]), scatter
    )


def theil_sen(x: Column, y: Column) -> float:
    """The median slope over all pairs of points. scipy.stats has it too, but takes a second to import."""
    first, second = np.triu_indices(len(x), 1)
    return float(np.median((y[second] - y[first]) / (x[second] - x[first])))


def _is_sampling_noise(scatter: float, level: Column, parts: list[slice]) -> bool:
    """Whether the floors scatter no more than samples miss the true floor, as the runners-up show."""
    gaps = [np.ptp(np.partition(level[part], 1)[:2]) for part in parts if part.stop - part.start >= 4]
    return len(gaps) == len(parts) and scatter <= 1.5 * float(np.mean(gaps))


def _scatter_about_a_jump(floors: Column) -> float:
    """How well two flat levels would fit."""
    squares = min(
        np.var(floors[:split]) * split + np.var(floors[split:]) * (len(floors) - split)
        for split in range(1, len(floors))
    )
    return math.sqrt(squares / (len(floors) - 2))
