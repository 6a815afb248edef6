"""`reprokit import`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import reprokit
from reprokit.cli.options import JsonOption, SourceArgument, takes
from reprokit.cli.output import print_json
from reprokit.options import ImportOptions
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
        "Why the bug may not show here": report.case.config.reporter.doubts if report.case else [],
        "Ask the reporter": report.questions,
    }
    for title, items in sections.items():
        if items:
            lines += ["", f"{title}:", *(f"  - {item}" for item in items)]
    return "\n".join(lines)
