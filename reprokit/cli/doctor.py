"""`reprokit doctor`"""

import dataclasses

import typer

from reprokit.cli.options import BaseImageOption, EngineOption, JsonOption
from reprokit.cli.output import print_json
from reprokit.text import printable


def doctor(
    engine: EngineOption = None, base_image: BaseImageOption = None, as_json: JsonOption = False
) -> None:
    """Check this machine with a real job, and say how to fix what is wrong."""
    from reprokit.trials.doctor import examine

    findings = list(examine(engine, base_image))
    if as_json:
        print_json({"format": 1, "findings": [dataclasses.asdict(finding) for finding in findings]})
    for finding in () if as_json else findings:
        fix = f"\n{'':9}fix: {finding.advice}" if finding.advice else ""
        print(printable(f"{finding.status:9}{finding.subject}: {finding.message}{fix}"))
    if any(finding.status == "problem" for finding in findings):
        raise typer.Exit(3)
