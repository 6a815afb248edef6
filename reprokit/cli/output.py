"""Results, on stdout."""

import json
import sys
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

import reprokit
from reprokit import progress
from reprokit.text import printable
from reprokit.units import format_duration, format_size

if TYPE_CHECKING:
    from reprokit.results import Run
    from reprokit.runs.model import Trial


def print_json(document: object) -> None:
    print(json.dumps(document, indent=1))


def print_report(text: str) -> None:
    """A report is UTF-8 whatever the locale, since it is usually redirected to a file."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def fail_checks(failures: list[str]) -> None:
    if failures:
        progress.say("\n".join(f"check failed: {failure}" for failure in failures))
        raise typer.Exit(1)


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [[printable(cell) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_for_programs(run: "Run", as_json: bool, brief: bool) -> bool:
    """The run as JSON, or only the id of one that is under way. False, with nothing printed, for any other."""
    if brief:
        print(json.dumps(reprokit.brief(run)))
    elif as_json:
        print(run.model_dump_json(indent=1))
    elif run.status == "running":
        print(run.id)
    return brief or as_json or run.status == "running"


def print_run(run: "Run", as_json: bool = False, brief: bool = False) -> None:
    """The run as JSON, or its finding and a table of its measured trials."""
    if print_for_programs(run, as_json, brief):
        return
    from reprokit.bugs.wording import how_lengthened

    print(textwrap.fill(printable(run.headline), 100, break_on_hyphens=False))
    trials, has_evidence = run.measured, _print_evidence(run)
    if trials and not has_evidence:
        print()
        print_table(
            ["variant", "outcome", "verdict", "growth", "steps", "peak", "time"], [*map(_row, trials)]
        )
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
    if rows:
        print()
        print_table(["variant", "route", "verdict", "growth/request", "requests", "errors"], rows)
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
    if found.times:
        print()
        print_table(
            [f"median of {found.pairs}", "time", "imports"],
            [[cell or "-" for cell in row] for row in found.times],
        )
    if len(results.groups) > 1:
        print()
        print_table(
            ["variant", "bug shown", "what happened"],
            [[row.name, row.shows_bug, row.happened] for row in rows(results)],
        )
    return True


def _row(trial: "Trial") -> list[str]:
    from reprokit.bugs.wording import rate, verdict

    return [
        trial.title,
        trial.outcome,
        verdict(trial),
        (rate(trial) or "-").replace(" a second", "/s").replace(" a ", "/"),
        "-" if trial.steps is None else f"{trial.steps:,}",
        "-" if trial.peak_bytes is None else format_size(trial.peak_bytes),
        "-" if trial.seconds is None else format_duration(trial.seconds),
    ]
