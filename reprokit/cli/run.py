"""`reprokit run`"""

from typing import Annotated

import typer

from reprokit.cli.options import (
    CaseArgument,
    EnvironmentOptions,
    JsonOption,
    LimitOptions,
    option,
    typed_command,
)
from reprokit.cli.output import print_run


def run(
    reference: CaseArgument,
    environment: EnvironmentOptions,
    limits: LimitOptions,
    args: Annotated[list[str] | None, typer.Argument(metavar="[-- SCRIPT ARGS]", show_default=False)] = None,
    variant: Annotated[
        list[str] | None, option("--variant", "NAME", "Run only this one. Repeatable.")
    ] = None,
    repeat: Annotated[int, typer.Option(metavar="N", min=1, help="Trials of each variant.")] = 1,
    stop_early: Annotated[
        bool, option("--stop-early", None, "End a trial once its verdict is settled.")
    ] = False,
    check: Annotated[bool, option("--check", None, "Exit 1 unless every expectation is met.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run a case under a memory limit and say what happened."""
    from reprokit.cases.loading import load_case
    from reprokit.experiments.measure import measure, passes_check
    from reprokit.trials.lab import open_lab

    case = environment.overrides(limits, args).apply(load_case(reference))
    variants = [case.variant(name) for name in variant or ()] or case.config.variants
    with open_lab(environment.choice(), case, "run", typed_command()) as lab:
        measure(lab, variants, repeat, stop_early)
    print_run(lab.stored, as_json)
    if check and not passes_check(lab):
        raise typer.Exit(1)
