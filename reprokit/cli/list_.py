"""`reprokit list`"""

import enum
from typing import Annotated, Any

import typer

import reprokit
from reprokit import progress
from reprokit.cli.options import JsonOption, takes
from reprokit.cli.output import print_json, print_table
from reprokit.options import Engine
from reprokit.units import format_size

Rows = list[dict[str, Any]]


class Listed(enum.StrEnum):
    CASES = "cases"
    RUNS = "runs"
    ENVIRONMENTS = "environments"


@takes(engine=Engine)
def list_(
    what: Annotated[Listed, typer.Argument(metavar="cases|runs|environments")],
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """List the bundled cases, the stored runs or the built environments."""
    rows = _cases() if what is Listed.CASES else _runs() if what is Listed.RUNS else _environments(**options)
    if as_json:
        print_json({"format": 1, what: rows})
    elif rows:
        heading = [key.removesuffix("_bytes").replace("_", " ") for key in rows[0]]
        print_table(heading, [[_cell(key, value) for key, value in row.items()] for row in rows])
    else:
        progress.say(f"There are no {what} yet.")


def _cell(key: str, value: Any) -> str:
    if key.endswith("_bytes"):
        return format_size(value)
    return {True: "yes", False: "no", None: "-"}[value] if key in ("reproduced", "in_use") else str(value)


def _cases() -> Rows:
    return [{"name": name, "title": title} for name, title in reprokit.list_cases().items()]


def _runs() -> Rows:
    fields = {"id", "case", "command", "status", "reproduced"}
    return [run.model_dump(include=fields) | {"trials": len(run.trials)} for run in reprokit.list_runs()]


def _environments(engine: str | None = None) -> Rows:
    return [
        {
            "id": kept.id,
            "engine": kept.place,
            "size_bytes": kept.size_bytes,
            "shared_bytes": kept.shared_bytes,
            "in_use": kept.in_use,
            "last_used": f"{kept.last_used:%Y-%m-%d}",
            "description": kept.description,
        }
        for kept in reprokit.list_environments(engine=engine)
    ]
