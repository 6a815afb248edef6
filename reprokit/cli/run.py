"""`reprokit run`"""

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
from reprokit.cli.output import fail_checks, print_json, print_run
from reprokit.text import printable


@takes(
    option("--variant", "NAME", "Run only this one. Repeatable.", list[str]),
    option("--repeat", "N", "Trials of each variant. Default: 1.", int, min=1),
    option("--stop-early", None, "End a trial once its verdict is settled."),
    option("--lengthen", None, "Run it again for longer where that would settle the verdict."),
    option("--check", None, "Exit 1 unless every expectation is met."),
    option("--also", "CASE", "Another case, with the same options. Repeatable.", list[str]),
    option("--scheduler", "ADDRESS", "Send the trials to this Dask cluster."),
    *PROJECT,
    *ENVIRONMENT,
    *LIMITS,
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
