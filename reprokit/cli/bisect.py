"""`reprokit bisect`"""

from typing import Any

import reprokit
from reprokit.cli.options import (
    ENVIRONMENT,
    LIMITS,
    PROJECT,
    CaseArgument,
    JsonOption,
    ScriptArguments,
    option,
    takes,
)
from reprokit.cli.output import print_run


@takes(
    option("--package", "NAME", "A PyPI or npm package. Default: the case's framework."),
    option("--range", "A..B", "The releases to search. Default: all."),
    option("--variant", "NAME", "Default: the first."),
    *PROJECT,
    *ENVIRONMENT,
    *LIMITS,
)
def bisect(
    case: CaseArgument, args: ScriptArguments = None, as_json: JsonOption = False, **options: Any
) -> None:
    """Find the release that brought a bug, and the one that fixed it."""
    print_run(reprokit.bisect(case, args=args, **options), as_json)
