"""`reprokit inbox`"""

from pathlib import Path
from typing import Annotated, Any

import typer

import reprokit
from reprokit import progress
from reprokit.cli.options import JsonOption, takes
from reprokit.cli.output import print_table
from reprokit.options import InboxOptions


@takes(InboxOptions)
def inbox(
    source: Annotated[
        str, typer.Argument(help="A repository's URL, or a JSON file from `gh issue list` or the REST API.")
    ],
    out: Annotated[
        Path,
        typer.Option("--out", metavar="DIR", help="For the page and the replies. Use it again to resume."),
    ],
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Triage many issues, and sort them on one page by what to do. Nothing is posted."""
    found = reprokit.inbox(source, out, **options)
    if as_json:
        print(found.model_dump_json(indent=1))
        return
    from reprokit.reports.inbox import news, piles

    print_table(["issues", "pile"], [[f"{len(pile.issues):,}", pile.title] for pile in piles(found)])
    if fixed := news(found):
        print(f"\n{fixed}")
    progress.say(f"\nThe page is {found.markdown}, and {found.html}.")
