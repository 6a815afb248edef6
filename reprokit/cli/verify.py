"""`reprokit verify`"""

from typing import Annotated, Any

import typer

import reprokit
from reprokit import progress
from reprokit.cli.options import BriefOption, CaseArgument, JsonOption, ScriptArguments, takes
from reprokit.cli.output import fail_checks, print_for_programs, print_report
from reprokit.options import VerifyOptions


@takes(VerifyOptions)
def verify(
    case: CaseArgument,
    fix: Annotated[
        list[str],
        typer.Option(metavar="REQUIREMENT|WHEEL|FOLDER", help="The release, wheel or checkout. Repeatable."),
    ],
    args: ScriptArguments = None,
    as_json: JsonOption = False,
    brief: BriefOption = False,
    **options: Any,
) -> None:
    """Run a bug before and after a fix, and print a comment for the pull request."""
    failures = []
    try:
        run = reprokit.verify(case, fix, args=args, **options)
    except reprokit.CheckError as error:
        (run,), failures = error.runs, error.failures
    if not print_for_programs(run, as_json, brief):
        print_report(reprokit.report(run))
        progress.say(f"\nStored as {run.id}. `reprokit post URL` puts the comment on the pull request.")
    fail_checks(failures)
