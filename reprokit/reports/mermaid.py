"""A chart as Mermaid source, which GitHub draws with no upload.

Mermaid spaces a line's points evenly over the whole x axis, however many it has. So every line is
resampled to one grid, and is zero from where its trial ended.
"""

import json
import math

import numpy as np

from reprokit.reports.curves import LIMIT_COLOUR, Chart
from reprokit.runs.samples import Column

# Mermaid adds up the gaps between points, and drops the last point if rounding takes it past the axis.
# 128 gaps, on an axis that ends at a whole number of quarters, add up exactly.
POINTS = 129
_SAME_LENGTH = 0.98
"""A trial that lasted this share of the longest is drawn to the end."""


def draw(chart: Chart) -> tuple[str, bool]:
    """The source, and whether some line falls to zero before the axis ends."""
    x_title, places = chart.x_axis()
    y_title, unit = chart.y_axis()
    last = max(float(place.max()) for place in places)
    end = max(math.ceil(4 * last), 1) / 4
    series = [
        (
            line.colour,
            resample(place, line.curve.values, end, to_the_end=place.max() > _SAME_LENGTH * last) / unit,
        )
        for line, place in zip(chart.lines, places, strict=True)
    ]
    ends_early = any(place.max() <= _SAME_LENGTH * last for place in places)
    if chart.limit:
        series.append((LIMIT_COLOUR[1], np.full(2, chart.limit / unit)))
    series.reverse()  # The last is drawn on top, and the first variant matters most.
    top = chart.top / unit * 1.05 or 1.0
    settings = {
        "xyChart": {"width": 800, "height": 280},
        "themeVariables": {"xyChart": {"plotColorPalette": ", ".join(colour for colour, _ in series)}},
    }
    rows = [
        f"%%{{init: {json.dumps(settings)}}}%%",
        "xychart-beta",
        f'  x-axis "{x_title}" 0 --> {_number(end, 1)}',
        f'  y-axis "{y_title}" 0 --> {_number(top, top)}',
        *(f"  line [{','.join(_number(value, top) for value in values)}]" for _, values in series),
    ]
    return "\n".join(rows), ends_early


def resample(places: Column, values: Column, end: float, *, to_the_end: bool) -> Column:
    """`POINTS` values from 0 to `end`. Each is the highest sample near it, so that no spike is lost."""
    points = np.rint(places / end * (POINTS - 1)).clip(0, POINTS - 1).astype(np.intp)
    highest = np.full(POINTS, -np.inf)
    np.maximum.at(highest, points, values)
    filled = np.flatnonzero(np.isfinite(highest))
    return np.asarray(
        np.interp(np.arange(POINTS), filled, highest[filled], left=0, right=None if to_the_end else 0)
    )


def _number(value: float, scale: float) -> str:
    """Enough digits for a chart as large as `scale`. Mermaid cannot read an exponent."""
    digits = max(0, 2 - math.floor(math.log10(scale)))
    text = f"{value:.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text
