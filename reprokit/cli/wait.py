"""`reprokit wait`"""

from typing import Any

import reprokit
from reprokit.cli.options import BriefOption, JsonOption, RunArgument, takes
from reprokit.cli.output import fail_checks, print_run
from reprokit.options import WaitTimeout


@takes(timeout=WaitTimeout)
def wait(
    run: RunArgument = None, as_json: JsonOption = False, brief: BriefOption = False, **options: Any
) -> None:
    """Wait for a run that was started with --detach, and say what happened."""
    failures = []
    try:
        done = reprokit.wait(run, **options)
    except reprokit.CheckError as error:
        (done,), failures = error.runs, error.failures
    print_run(done, as_json, brief)
    fail_checks(failures)
