"""`reprokit minimize`"""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import reprokit
from reprokit import progress
from reprokit.cli.options import BriefOption, CaseArgument, JsonOption, takes
from reprokit.cli.output import print_run
from reprokit.options import MinimizeOptions


@takes(MinimizeOptions)
def minimize(
    case: CaseArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the smaller case.")],
    as_json: JsonOption = False,
    brief: BriefOption = False,
    **options: Any,
) -> None:
    """Shrink a Python case to the few lines and requirements that show the same bug."""
    run = reprokit.minimize(case, out, **options)
    print_run(run, as_json, brief)
    if run.status != "running" and run.minimization and run.minimization.status != "no-bug":
        progress.say(f"Wrote {out}. `reprokit run {shlex.quote(str(out))}` runs it.")
