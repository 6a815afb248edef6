"""`reprokit run`"""

from typing import Annotated, Any

import reprokit
from reprokit.cli.options import BriefOption, CaseArgument, JsonOption, ScriptArguments, takes
from reprokit.cli.output import fail_checks, print_json, print_run
from reprokit.errors import InputError
from reprokit.options import Flag, RunOptions
from reprokit.text import printable


@takes(
    RunOptions, also=Annotated[list[str], Flag("CASE", "Another case, with the same options.", repeats=True)]
)
def run(
    case: CaseArgument,
    args: ScriptArguments = None,
    as_json: JsonOption = False,
    brief: BriefOption = False,
    **options: Any,
) -> None:
    """Run a case under a memory limit and say what happened. A folder of cases runs each."""
    cases = [case, *options.pop("also", ())]
    cases = cases if "command" in options else reprokit.cases_in(cases)
    if cases[1:] and (brief or options.get("detach")):
        raise InputError("--brief and --detach take one case.", "Run each by itself.")
    documents, failures = [], []

    def show(done: reprokit.Run) -> None:
        if cases == [case] or brief or options.get("detach"):
            print_run(done, as_json, brief)
        elif as_json:
            documents.append(done.model_dump(mode="json"))
        else:
            print(f"\n== {printable(done.case)}")
            print_run(done, as_json)

    try:
        if options.get("detach"):
            show(reprokit.run(cases[0], args=args, **options))
        else:
            reprokit.run_all(cases, each=show, args=args, **options)
    except reprokit.CheckError as error:
        failures = error.failures
    if documents:
        print_json({"format": 1, "runs": documents})
    fail_checks(failures)
