"""`reprokit export`"""

from pathlib import Path
from typing import Annotated, Any

import typer

import reprokit
from reprokit.cli.options import OptionalCase, takes
from reprokit.options import ExportOptions


@takes(ExportOptions)
def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    case: OptionalCase = None,
    **options: Any,
) -> None:
    """Write a Dockerfile, lock and script that reproduce a case without reprokit."""
    reprokit.export(case, out=out, **options)
    print(f"Wrote {out}. Its README.md has the two Docker commands.")
