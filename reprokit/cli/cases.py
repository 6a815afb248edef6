"""The commands that make cases and their environments."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import reprokit
from reprokit.cli.options import JsonOption, OptionalCase, SourceArgument, takes
from reprokit.cli.output import print_json, print_report
from reprokit.options import BuildOptions, ExportOptions, ImportOptions
from reprokit.text import printable

if TYPE_CHECKING:
    from reprokit.importing.imported import ImportedReport


@takes(ImportOptions)
def import_(
    source: SourceArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the case.")],
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Make a case from a bug report. Nothing is run or installed."""
    report = reprokit.import_(source, out, **options)
    if as_json:
        print_json(report.to_json(str(out) if report.case else None))
    else:
        typer.echo(printable(_summary(report, out)))


def _summary(report: "ImportedReport", out: Path) -> str:
    from reprokit.bugs.wording import conditions

    if report.case is None:
        lines = ["No case was written."]
    elif report.runnable:
        lines = [f"Wrote {out}. Read {report.case.config.script}, then: reprokit run {shlex.quote(str(out))}"]
    else:
        lines = [f"Wrote {out}, but it cannot run yet."]
    if report.model and report.model.result == "used":
        lines.append(f"The model {report.model.name} wrote it.")
    stated = {**report.packages, "Python": report.python, "GPU": report.gpu}
    versions = ", ".join(f"{name} {version}" for name, version in stated.items() if version)
    lines.append(f"The report states: {versions or 'no versions'}.")
    if report.case:
        signature = report.case.config.signature
        lines.append(f"The case looks for {conditions(signature) if report.bug else 'nothing yet'}.")
    sections = {
        "Missing": report.missing,
        "Repairs": report.repairs,
        "Guesses": report.guesses,
        "Doubts": report.case.config.reporter.doubts if report.case else [],
        "Ask the reporter": report.questions,
    }
    for title, items in sections.items():
        if items:
            lines += ["", f"{title}:", *(f"  - {item}" for item in items)]
    return "\n".join(lines)


@takes(BuildOptions)
def build(case: OptionalCase = None, as_json: JsonOption = False, **options: Any) -> None:
    """Build an environment ahead of a run. With --gpu, check that its CUDA libraries load."""
    built = reprokit.build(case, **options)
    if as_json:
        print_json(built)
    else:
        print(f"{built['environment']}  {built['description']}")


@takes(ExportOptions)
def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    case: OptionalCase = None,
    **options: Any,
) -> None:
    """Write a Dockerfile, lock and script that reproduce a case without reprokit."""
    reprokit.export(case, out=out, **options)
    print(f"Wrote {out}. Its README.md has the two Docker commands.")


def new(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Start a case from a small working example."""
    reprokit.new(folder)
    print(f"Put your code in {folder / 'repro.py'}, then: reprokit run {shlex.quote(str(folder))}")


def skill(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of skills, such as .agents/skills.")
    ] = None,
) -> None:
    """Print SKILL.md, which teaches a coding agent to use reprokit, or write the skill's folder."""
    text = reprokit.skill(out)
    if not out:
        print_report(text)
