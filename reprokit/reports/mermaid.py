"""A chart as Mermaid source, which GitHub draws with no upload.

Mermaid spaces a line's points evenly over the whole x axis, however many it has. So every line is
resampled to one grid, and the axis ends where the first of their trials does.
"""

import json
import math
from dataclasses import replace

import numpy as np

from reprokit.reports.curves import LIMIT_COLOUR, NEAR_THE_LIMIT, Chart
from reprokit.runs.samples import Column

# Mermaid adds up the gaps between points, and drops the last point if rounding takes it past the axis.
# 128 gaps, on an axis that ends at a whole number of quarters, add up exactly.
POINTS = 129
_SAME_LENGTH = 0.98
"""A trial that lasted this share of the longest is drawn to the end."""
_LEAST_LENGTH = 0.1
"""A trial that is shorter than this share of the main one is left out, since too little would remain of that one."""


def draw(chart: Chart) -> tuple[str, Chart, bool]:
    """The source, the chart with only what is drawn, and whether a trial went on past the axis."""
    x_title, places = chart.x_axis()
    main = next((place for line, place in zip(chart.lines, places, strict=True) if line.is_main), places[0])
    drawn = [
        each for each in zip(chart.lines, places, strict=True) if each[1].max() >= _LEAST_LENGTH * main.max()
    ]
    longest, last = (choose(float(place.max()) for _, place in drawn) for choose in (max, min))
    is_cut = last < _SAME_LENGTH * longest
    end = max(math.ceil(4 * (last if is_cut else longest)), 1) / 4
    y_title, unit = chart.y_axis()
    series = [(line.colour, resample(place, line.curve.values, end) / unit) for line, place in drawn]
    top = max(float(values.max()) for _, values in series)
    is_near = chart.limit and top * unit > NEAR_THE_LIMIT * chart.limit
    chart = replace(chart, lines=[line for line, _ in drawn], limit=chart.limit if is_near else None)
    if chart.limit:
        series.append((LIMIT_COLOUR[1], np.full(2, chart.limit / unit)))
    series.reverse()  # The last is drawn on top, and the first variant matters most.
    top = max(top, (chart.limit or 0) / unit) * 1.05 or 1.0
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
    return "\n".join(rows), chart, is_cut


def resample(places: Column, values: Column, end: float) -> Column:
    """`POINTS` values from 0 to `end`. Each is the highest sample near it, so that no spike is lost."""
    points = np.rint(places / end * (POINTS - 1)).clip(0, POINTS).astype(np.intp)
    highest = np.full(POINTS + 1, -np.inf)
    np.maximum.at(highest, points, values)
    filled = np.flatnonzero(np.isfinite(highest[:POINTS]))
    if not len(filled):
        return np.zeros(POINTS)
    return np.asarray(np.interp(np.arange(POINTS), filled, highest[filled], left=0))


def _number(value: float, scale: float) -> str:
    """Enough digits for a chart as large as `scale`. Mermaid cannot read an exponent."""
    digits = max(0, 2 - math.floor(math.log10(scale)))
    text = f"{value:.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text
