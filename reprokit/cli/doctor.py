"""`reprokit doctor`"""

import dataclasses
from typing import Any

import typer

import reprokit
from reprokit.cli.options import JsonOption, takes
from reprokit.cli.output import print_json
from reprokit.options import BaseImage, Engine, Platform
from reprokit.text import printable


@takes(engine=Engine, base_image=BaseImage, platform=Platform)
def doctor(as_json: JsonOption = False, **options: Any) -> None:
    """Check this machine with a real job, and say how to fix what is wrong."""
    findings = reprokit.doctor(**options)
    if as_json:
        print_json({"format": 1, "findings": [dataclasses.asdict(finding) for finding in findings]})
    for finding in () if as_json else findings:
        fix = f"\n{'':9}fix: {finding.advice}" if finding.advice else ""
        print(printable(f"{finding.status:9}{finding.subject}: {finding.message}{fix}"))
    if any(finding.status == "problem" for finding in findings):
        raise typer.Exit(3)
