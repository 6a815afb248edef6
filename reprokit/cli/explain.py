"""`reprokit explain`"""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from reprokit.cli.options import (
    CaseArgument,
    EnvironmentOptions,
    JsonOption,
    LimitOptions,
    option,
    typed_command,
)
from reprokit.cli.output import print_run, print_table
from reprokit.errors import InputError
from reprokit.units import format_size, parse_duration

if TYPE_CHECKING:
    from reprokit.runs.findings.explanation import Explanation


def explain(
    reference: CaseArgument,
    environment: EnvironmentOptions,
    limits: LimitOptions,
    args: Annotated[list[str] | None, typer.Argument(metavar="[-- SCRIPT ARGS]", show_default=False)] = None,
    variant: Annotated[
        str | None, option("--variant", "NAME", "The one to explain. Default: the first.")
    ] = None,
    budget: Annotated[
        str | None, option("--budget", "TIME", "Leave out what does not fit in this time.")
    ] = None,
    stop_early: Annotated[
        bool, option("--stop-early", None, "End the measured trial once its verdict is settled.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Say why a case's memory grows, and try what might stop it."""
    from reprokit.experiments import explain as experiment
    from reprokit.experiments.replay_source import open_case
    from reprokit.trials.lab import open_lab

    if environment.matrix or (
        any(mark in (environment.tf or "") for mark in (",", ".."))
        and not (environment.tf or "").endswith(".whl")
    ):
        raise InputError(
            "explain takes one environment.", "Compare releases with `reprokit run`, then explain one."
        )
    deadline = time.monotonic() + parse_duration(budget) if budget else None
    case = open_case(reference, environment.overrides(limits, args))
    chosen = case.variant(variant) if variant else None
    with open_lab(environment.choice(), case, "explain", typed_command()) as lab:
        found = experiment.explain(lab, deadline, chosen, stop_early)
    print_run(lab.stored, as_json)
    if not as_json:
        _print_evidence(found)


def _print_evidence(found: "Explanation") -> None:
    from reprokit.reports.sections.explanation import part_rows, result, time_ratio

    def size(value: float | None) -> str:
        return "-" if value is None else format_size(value)

    growth = f"growth/{found.unit}"
    sites = [
        [site.line or "-", site.function or site.inside or "-", size(site.growth_bytes)]
        for site in found.sites
    ]
    remedies = [
        [
            each.name,
            result(each, found),
            size(each.growth_bytes),
            size(each.peak_bytes),
            time_ratio(each) or "-",
        ]
        for each in found.workarounds
    ]
    for heading, rows in (
        (["kind of memory", growth, "share"], part_rows(found)),
        (["allocated at", "inside", growth], sites),
        (["type", f"objects/{found.unit}"], [[name, f"{rate:,.3g}"] for name, rate in found.types.items()]),
        (["remedy", "result", growth, "peak", "time"], remedies),
        (["left out"], [[line] for line in found.skipped]),
    ):
        if rows:
            print()
            print_table(heading, rows)
