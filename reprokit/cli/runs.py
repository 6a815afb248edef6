"""The commands that write and post the reply of a stored run."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import reprokit
from reprokit import progress
from reprokit.cli.options import RunArgument, takes
from reprokit.cli.output import print_report
from reprokit.errors import InputError
from reprokit.options import ApiUrl, ReportFile
from reprokit.text import printable


def report(
    run: RunArgument = None,
    format: Annotated[
        Literal["markdown", "html", "json"],
        typer.Option(help="Markdown to paste, a page with zoomable curves, or JSON."),
    ] = "markdown",
    assets: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the charts there as PNG files.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write there, not to standard output."),
    ] = None,
    template: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|NAME",
            help="A Jinja2 template. 'tensorflow', 'pytorch' and 'jax' fill those projects' issue forms.",
        ),
    ] = None,
) -> None:
    """Write the report of a stored run."""
    text = reprokit.report(run, format=format, template=template, assets=assets, output=output)
    if output is None:
        print_report(text)


@takes(file=ReportFile, api_url=ApiUrl)
def post(
    url: Annotated[str, typer.Argument(help="The GitHub issue to comment on.")],
    run: RunArgument = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Send it without asking.")] = False,
    **options: Any,
) -> None:
    """Put a report on an issue, or update your earlier one. The token comes from GH_TOKEN or GITHUB_TOKEN."""
    if address := reprokit.post(url, run, confirm=None if yes else _confirm, **options):
        typer.echo(printable(address))
    else:
        progress.say("Nothing was posted.")


def _confirm(report: str, question: str) -> bool:
    progress.say(report)
    typer.echo(printable(f"{question} [y/N] "), nl=False, err=True)
    answer = sys.stdin.readline()
    if not answer:
        typer.echo(err=True)
        raise InputError("Nothing was posted, as nobody answered.", "In a script, give --yes.")
    return answer.strip().lower() in ("y", "yes")
