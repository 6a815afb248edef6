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
    option("--commits", "GOOD..BAD", "Search these commits of the case's own repository, or of --source."),
    option(
        "--source",
        "REPOSITORY",
        "The library's repository. Without --commits, it narrows a release to a commit.",
    ),
    option("--nightlies", "A..B", "Search the package's nightly builds between two days."),
    option("--variant", "NAME", "Default: the first."),
    *PROJECT,
    *ENVIRONMENT,
    *LIMITS,
)
def bisect(
    case: CaseArgument, args: ScriptArguments = None, as_json: JsonOption = False, **options: Any
) -> None:
    """Find the release or the commit that brought a bug, and the one that fixed it."""
    print_run(reprokit.bisect(case, args=args, **options), as_json)
