"""The report as one self-contained HTML page with zoomable curves. Nothing is cut from it."""

import base64
import hashlib
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from reprokit import paths
from reprokit.reports.content import Content
from reprokit.reports.curves import COLOURS, COLUMNS, ChartCurve, column_of, line_name, read_curves
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun

_POINTS_IN_ALL, _MOST_POINTS, _FEWEST_POINTS = 60_000, 20_000, 400
_PLACE_OF_CURVES = "<!-- curves -->"


def render_html(stored: StoredRun, template: str = "report") -> str:
    """The page of a run. `template` is the name or file of the page; its body is the Markdown report."""
    content = Content(stored)
    markdown = content.render("report", content.whole, page=True)
    before, _, after = MarkdownIt("commonmark").enable("table").render(markdown).partition(_PLACE_OF_CURVES)
    script = (paths.bundled("templates") / "page" / "curves.js").read_text(encoding="utf-8")
    variables = {
        "title": content.redact(content.variables["title"]),
        "before_curves": Markup(before),
        "after_curves": Markup(after),
        "curves": _curves(stored, content),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return content.templates.html(template, variables)


def _curves(stored: StoredRun, content: Content) -> dict[str, Any]:
    """Every trial's curves. Those of the Markdown's chart keep their colours, and are shown at first."""
    results, charts = content.results, content.whole.charts
    colours = {line.group.typical.number: line.colour for chart in charts for line in chart.lines}
    names = {group.typical.number: line_name(results, group) for group in results.groups}
    points = min(_MOST_POINTS, max(_FEWEST_POINTS, _POINTS_IN_ALL // max(1, len(stored.run.trials))))
    trials: list[dict[str, Any]] = []
    for trial in stored.run.trials if results.details.has_curves else []:
        columns = {
            column: _points(whole.thinned(points if column == "held" else points // 4))
            for column, whole in read_curves(stored, trial).items()
            if whole.values.any()
        }
        if columns:
            trials.append(
                {
                    "name": content.redact(names.get(trial.number) or _name(trial)),
                    "colour": colours.get(trial.number) or COLOURS[-trial.number % len(COLOURS)][1],
                    "dashed": bool(colours) and trial.number not in colours,
                    "shown": trial.number in colours or not colours,
                    "limit": trial.limit_bytes,
                    "columns": columns,
                }
            )
    used = [column for column in COLUMNS if any(column in trial["columns"] for trial in trials)]
    return {
        "columns": [{"key": column, "title": COLUMNS[column]} for column in used],
        "first": column_of(charts[0].quantity, charts[0].lines[0].group.typical) if charts else "held",
        "by_steps": bool(charts) and charts[0].by_steps,
        "trials": trials,
    }


def _name(trial: Trial) -> str:
    return ", ".join(filter(None, [trial.label, trial.variant, f"trial {trial.number}"]))


def _points(thinned: ChartCurve) -> dict[str, Any]:
    return {
        "seconds": thinned.seconds.round(3).tolist(),
        "steps": [int(step) for step in thinned.steps],
        "values": [int(value) for value in thinned.values],
    }
