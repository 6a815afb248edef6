"""A run's answer and evidence, as a terminal shows them."""

import json
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import reprokit
from reprokit import progress
from reprokit.cli.output import print_table
from reprokit.text import printable
from reprokit.units import format_duration, format_size

if TYPE_CHECKING:
    from reprokit.results import Run
    from reprokit.runs.findings.explanation import Explanation
    from reprokit.runs.model import Trial


def print_for_programs(run: "Run", as_json: bool, brief: bool) -> bool:
    """The run as JSON, or only the id of one that is under way. False, with nothing printed, for any other."""
    if brief:
        print(json.dumps(reprokit.brief(run)))
    elif as_json:
        print(run.model_dump_json(indent=1))
    elif run.status == "running":
        print(run.id)
    return brief or as_json or run.status == "running"


def print_run(run: "Run") -> None:
    """Its finding, and a table of its measured trials."""
    from reprokit.bugs.wording import how_lengthened

    print(textwrap.fill(printable(run.headline), 100, break_on_hyphens=False))
    trials, has_evidence = run.measured, _print_evidence(run)
    if not has_evidence:
        _table(["variant", "outcome", "verdict", "growth", "steps", "peak", "time"], [*map(_row, trials)])
        _print_routes(trials)
    notes = [(trial, trial.reason) for trial in trials if trial.reason and not (has_evidence and trial.stack)]
    notes += [(trial, how_lengthened(trial.lengthened)) for trial in trials if trial.lengthened]
    if run.command != "bisect":  # it stops trials before they could do as expected
        for trial in trials:
            answer = "Not as expected" if trial.expectation_met is False else "Could not be checked"
            notes += [(trial, f"{answer}: {unmet}") for unmet in trial.unmet]
    for line in dict.fromkeys(f"{trial.title}: {note}" for trial, note in notes):
        print(printable(line))
    progress.say(f"\nStored as {run.id}. `reprokit report` writes the reply.")


def _print_routes(trials: Sequence["Trial"]) -> None:
    routes = [(trial.title, route) for trial in trials for route in trial.routes if route.requests]
    rows = []
    for title, route in routes:
        size = route.rules_out_bytes_per_request or route.growth_bytes_per_request
        growth = "-" if size is None else "under " * (route.verdict == "bounded") + format_size(size)
        rows.append([title, route.route, route.verdict, growth, f"{route.requests:,}", f"{route.errors:,}"])
    _table(["variant", "route", "verdict", "growth/request", "requests", "errors"], rows)
    for title, route in routes:
        if route.verdict == "inconclusive":
            print(printable(f"{title}, {route.route}: {route.verdict_reason}"))


def _print_evidence(run: "Run") -> bool:
    """False for a run that has curves instead."""
    from reprokit.reports.finding import results_of
    from reprokit.reports.table import rows
    from reprokit.runs.store import StoredRun

    stored = StoredRun(run.folder, run)
    results = results_of(stored)
    if not (found := results.evidence(stored)):
        return False
    for text in filter(None, [found.text, found.stack.shown if found.stack else ""]):
        print(f"\n{printable(text)}")
    times = [[cell or "-" for cell in row] for row in found.times]
    _table([f"median of {found.pairs}", "time", "imports"], times)
    if len(results.groups) > 1:
        happened = [[row.name, row.shows_bug, row.happened] for row in rows(results)]
        _table(["variant", "bug shown", "what happened"], happened)
    return True


def _row(trial: "Trial") -> list[str]:
    from reprokit.bugs.wording import rate_of, verdict

    rate = rate_of(trial)
    return [
        trial.title,
        trial.outcome,
        verdict(trial),
        f"{rate.amount}/{'s' if rate.unit == 'second' else rate.unit}" if rate else "-",
        "-" if trial.steps is None else f"{trial.steps:,}",
        _size(trial.peak_bytes),
        "-" if trial.seconds is None else format_duration(trial.seconds),
    ]


def print_explained(run: "Run") -> None:
    print_run(run)
    if run.explanation:
        print_explanation(run, run.explanation)


def print_explanation(run: "Run", found: "Explanation") -> None:
    from reprokit.bugs.kinds import kind_named
    from reprokit.reports.sections.explanation import cure, part_rows, rate, result, time_ratio

    if shown := cure(found):
        print(f"\n{printable(shown.diff or '')}", end="")
    growth = f"growth/{found.unit}"
    sites = [
        [site.line or "-", site.function or site.inside or "-", _size(site.growth_bytes)]
        for site in found.sites
    ]
    holders = [
        [", ".join(each.lines) + " (running)" * each.is_running, each.code or "-", _size(each.bytes)]
        for each in (found.peak.holders if found.peak else [])
    ]
    remedies = [
        [
            each.name,
            result(each, found),
            (rate(run, each) if found.growth_bytes is not None else None) or "-",
            _size(each.peak_bytes),
            time_ratio(each) or "-",
        ]
        for each in found.workarounds
    ]
    switches = [[each.name, result(each, found), each.note or ""] for each in found.workarounds]
    objects = [[name, f"{count:,.3g}"] for name, count in found.types.items()]
    _table(["kind of memory", growth, "share"], part_rows(found))
    _table(["made or stored at", "inside", growth], sites)
    _table(["at the peak, from", "code", "held"], holders)
    _table(["type", f"objects/{found.unit}"], objects)
    if kind_named(found.bug).explainer:
        _table(["remedy", "result", "growth", "peak", "time"], remedies)
    else:
        _table(["switch", "result", "note"], switches)
    _table(["left out"], [[line] for line in found.skipped])


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print()
        print_table(heading, rows)


def _size(value: float | None) -> str:
    return "-" if value is None else format_size(value)
