"""`reprokit triage`"""

from typing import Any

import reprokit
from reprokit import progress
from reprokit.cli.options import BriefOption, JsonOption, SourceArgument, takes
from reprokit.cli.output import print_for_programs, print_report
from reprokit.options import TriageOptions


@takes(TriageOptions)
def triage(
    source: SourceArgument, as_json: JsonOption = False, brief: BriefOption = False, **options: Any
) -> None:
    """Import a bug report, run it, explain, bisect and minimize it, and print the reply."""
    run = reprokit.triage(source, **options)
    if print_for_programs(run, as_json, brief):
        return
    print_report(reprokit.report(run))
    progress.say(f"\nStored as {run.id}. `reprokit post URL` puts the reply on the issue.")
