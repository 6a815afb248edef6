"""A chart as a PNG file, for places that do not draw Mermaid."""

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from reprokit import progress
from reprokit.bugs.wording import outcome
from reprokit.reports.curves import LIMIT_COLOUR, Chart, charts
from reprokit.reports.finding import results_of
from reprokit.reports.redaction import redactor_for
from reprokit.reports.saving import save
from reprokit.runs.store import StoredRun
from reprokit.text import printable
from reprokit.units import format_size


def write_plots(stored: StoredRun, folder: Path) -> None:
    """Draw each of the run's charts into the folder."""
    results = results_of(stored)
    redact, drawn = redactor_for(stored, results), charts(stored, results)
    for chart in drawn:
        _figure(chart, redact).savefig(picture := io.BytesIO(), dpi=150)
        folder.mkdir(parents=True, exist_ok=True)
        save(folder / f"{chart.quantity.replace('held', 'memory')}.png", picture.getvalue(), "--assets")
    if not drawn:
        progress.say("The run has no samples, so there is no chart to write.")


def _figure(chart: Chart, redact: Callable[[str], str]) -> Figure:
    lines = [replace(line, curve=line.curve.thinned(4000)) for line in chart.lines]
    x_title, places = replace(chart, lines=lines).x_axis()
    y_title, unit = chart.y_axis()
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes = figure.add_subplot()
    handles, names = [], []
    for line, place in zip(lines, places, strict=True):
        values = line.curve.values / unit
        handles += axes.plot(place, values, color=line.colour, linewidth=1.5)
        names.append(printable(redact(line.name))[:60].replace("$", r"\$"))
        if line.group.typical.outcome in ("oom", "crashed", "failed"):
            axes.plot(place[-1], values[-1], "x", color=line.colour, markersize=9, markeredgewidth=2)
            names[-1] += f" ({outcome(line.group.typical)})"
    if chart.limit:
        handles.append(axes.axhline(chart.limit / unit, color=LIMIT_COLOUR[1], linestyle="--"))
        names.append(f"limit, {format_size(chart.limit)}")
    axes.set(xlabel=x_title, ylabel=y_title, xlim=(0, None), ylim=(0, chart.top / unit * 1.08 or 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(handles, names, loc="outside lower center", ncols=min(len(names), 4), frameon=False)
    return figure
