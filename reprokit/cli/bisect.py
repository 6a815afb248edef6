"""`reprokit bisect`"""

from typing import Any

import reprokit
from reprokit.cli.options import BriefOption, CaseArgument, JsonOption, ScriptArguments, takes
from reprokit.cli.output import print_run
from reprokit.options import BisectOptions


@takes(BisectOptions)
def bisect(
    case: CaseArgument,
    args: ScriptArguments = None,
    as_json: JsonOption = False,
    brief: BriefOption = False,
    **options: Any,
) -> None:
    """Find the release or the commit that brought a bug, and the one that fixed it."""
    print_run(reprokit.bisect(case, args=args, **options), as_json, brief)
