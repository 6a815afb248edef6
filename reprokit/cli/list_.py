"""`reprokit list`"""

import enum
from typing import Annotated, Any

import typer

from reprokit import progress
from reprokit.cli.options import EngineOption, JsonOption
from reprokit.cli.output import print_json, print_table
from reprokit.errors import InputError
from reprokit.units import format_size

Rows = list[dict[str, Any]]


class Listed(enum.StrEnum):
    CASES = "cases"
    RUNS = "runs"
    ENVIRONMENTS = "environments"


def list_(
    what: Annotated[Listed, typer.Argument(metavar="cases|runs|environments")],
    engine: EngineOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the bundled cases, the stored runs or the built environments."""
    rows = _cases() if what is Listed.CASES else _runs() if what is Listed.RUNS else _environments(engine)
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
    return {True: "yes", False: "no", None: "-"}[value] if key == "reproduced" else str(value)


def _cases() -> Rows:
    from reprokit.cases.loading import bundled_cases, load_case

    return [{"name": name, "title": load_case(path).config.title} for name, path in bundled_cases().items()]


def _runs() -> Rows:
    from reprokit.runs.store import StoredRun, run_folders

    rows = []
    for folder in run_folders():
        try:
            run = StoredRun.open(folder).run
        except InputError as error:
            progress.warn(error.message)
            continue
        fields = run.model_dump(include={"id", "case", "command", "status", "reproduced"})
        rows.append(fields | {"trials": len(run.trials)})
    return rows


def _environments(engine: str | None) -> Rows:
    from reprokit.engines import storage

    return [
        {
            "id": kept.id,
            "engine": kept.place,
            "size_bytes": kept.size_bytes,
            "last_used": f"{kept.last_used:%Y-%m-%d}",
            "description": kept.description,
        }
        for kept in storage.environments(storage.reachable_engines(engine))
    ]
