"""`reprokit watch`"""

from typing import Annotated, Any

import typer

import reprokit
from reprokit.cli.options import JsonOption, takes
from reprokit.cli.output import print_run
from reprokit.options import WatchOptions


@takes(WatchOptions)
def watch(
    pid: Annotated[int | None, typer.Argument(metavar="[PID]", min=1, show_default=False)] = None,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Measure a process that is running already, with its children."""
    print_run(reprokit.watch(pid, **options), as_json)
