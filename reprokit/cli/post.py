"""`reprokit post`"""

import sys
from typing import Annotated, Any

import typer

import reprokit
from reprokit import progress
from reprokit.cli.options import RunArgument, takes
from reprokit.errors import InputError
from reprokit.options import ApiUrl, ReportFile
from reprokit.text import printable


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
