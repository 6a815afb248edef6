"""`reprokit run`"""

from typing import Annotated, Any

import reprokit
from reprokit.cli.options import CaseArgument, JsonOption, ScriptArguments, takes
from reprokit.cli.output import fail_checks, print_json, print_run
from reprokit.options import Flag, RunOptions
from reprokit.text import printable


@takes(
    RunOptions, also=Annotated[list[str], Flag("CASE", "Another case, with the same options.", repeats=True)]
)
def run(
    case: CaseArgument, args: ScriptArguments = None, as_json: JsonOption = False, **options: Any
) -> None:
    """Run a case under a memory limit and say what happened. A folder of cases runs each."""
    cases = [case, *options.pop("also", ())]
    cases = cases if "command" in options else reprokit.cases_in(cases)
    documents, failures = [], []

    def show(done: reprokit.Run) -> None:
        if cases == [case]:
            print_run(done, as_json)
        elif as_json:
            documents.append(done.model_dump(mode="json"))
        else:
            print(f"\n== {printable(done.case)}")
            print_run(done, as_json)

    try:
        reprokit.run_all(cases, each=show, args=args, **options)
    except reprokit.CheckError as error:
        failures = error.failures
    if documents:
        print_json({"format": 1, "runs": documents})
    fail_checks(failures)
