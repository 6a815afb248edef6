"""The commands about what reprokit keeps on this machine, and whether it can work there."""

import dataclasses
from typing import Annotated, Any, Literal

import typer

import reprokit
from reprokit import progress
from reprokit.cli.options import JsonOption, takes
from reprokit.cli.output import print_json, print_table
from reprokit.options import BaseImage, CleanOptions, Engine, Platform
from reprokit.text import printable
from reprokit.units import format_size

Rows = list[dict[str, Any]]


@takes(engine=Engine)
def list_(
    what: Annotated[
        Literal["cases", "runs", "environments"], typer.Argument(metavar="cases|runs|environments")
    ],
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """List the bundled cases, the stored runs or the built environments."""
    rows = _cases() if what == "cases" else _runs() if what == "runs" else _environments(**options)
    if as_json:
        print_json({"format": 1, what: rows})
    elif rows:
        heading = [key.removesuffix("_bytes").replace("_", " ") for key in rows[0]]
        print_table(heading, [[_cell(key, value) for key, value in row.items()] for row in rows])
    else:
        progress.say(f"There are no {what} yet.")


def _cell(key: str, value: Any) -> str:
    if key.endswith("_bytes"):
        return format_size(value)
    return {True: "yes", False: "no", None: "-"}[value] if key in ("reproduced", "in_use") else str(value)


def _cases() -> Rows:
    return [{"name": name, "title": title} for name, title in reprokit.list_cases().items()]


def _runs() -> Rows:
    fields = {"id", "case", "command", "status", "reproduced"}
    return [run.model_dump(include=fields) | {"trials": len(run.trials)} for run in reprokit.list_runs()]


def _environments(engine: str | None = None) -> Rows:
    return [
        {
            "id": kept.id,
            "engine": kept.place,
            "size_bytes": kept.size_bytes,
            "shared_bytes": kept.shared_bytes,
            "in_use": kept.in_use,
            "last_used": f"{kept.last_used:%Y-%m-%d}",
            "description": kept.description,
        }
        for kept in reprokit.list_environments(engine=engine)
    ]


@takes(CleanOptions)
def clean(**options: Any) -> None:
    """Remove reprokit's environments and downloads. Stored runs stay."""
    removed = reprokit.clean(**options)
    verb = "Would remove" if options["dry_run"] else "Removed"
    files = [entry for entry in removed if entry.place == "downloads"]
    for entry in removed:
        if entry.place != "downloads":
            shared = f", {format_size(entry.shared_bytes)} of it shared" if entry.shared_bytes else ""
            print(
                f"{verb} {entry.id} ({entry.place}, {format_size(entry.size_bytes)}{shared}): {entry.description}"
            )
    print(f"{verb} {len(files)} downloads ({format_size(sum(entry.size_bytes for entry in files))}).")


@takes(engine=Engine, base_image=BaseImage, platform=Platform)
def doctor(as_json: JsonOption = False, **options: Any) -> None:
    """Check this machine with a real job, and say how to fix what is wrong."""
    findings = reprokit.doctor(**options)
    if as_json:
        print_json({"format": 1, "findings": [dataclasses.asdict(finding) for finding in findings]})
    for finding in () if as_json else findings:
        fix = f"\n{'':9}fix: {finding.advice}" if finding.advice else ""
        print(printable(f"{finding.status:9}{finding.subject}: {finding.message}{fix}"))
    if any(finding.status == "problem" for finding in findings):
        raise typer.Exit(3)
