"""`reprokit skill`"""

from pathlib import Path
from typing import Annotated

import typer

import reprokit
from reprokit.cli.output import print_report


def skill(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of skills, such as .agents/skills.")
    ] = None,
) -> None:
    """Print SKILL.md, which teaches a coding agent to use reprokit, or write the skill's folder."""
    text = reprokit.skill(out)
    if not out:
        print_report(text)
