"""A table that is not there is made up, with the columns that `case.toml` gives it."""

import csv
import datetime
import functools
import os
import random
import sys
import zlib
from typing import Any, Dict, List, Optional, Union

from .stage import StandInContext, with_other_path

_ROWS = 10_000
_GROUPS = 10
_FIRST_DAY = datetime.date(2000, 1, 1)
_READERS = {
    "pandas": ("read_csv", "read_table", "read_parquet", "read_feather", "read_json", "read_excel"),
    "polars": ("read_csv", "scan_csv", "read_parquet", "scan_parquet"),
}

Columns = Dict[str, Union[str, List[str]]]


def _values(name: str, kind: Union[str, List[str]]) -> List[object]:
    draw = random.Random(name)
    if kind == "number":
        return [round(draw.uniform(0, 100), 3) for _ in range(_ROWS)]
    if kind == "integer":
        return [draw.randrange(_GROUPS) for _ in range(_ROWS)]
    if kind == "date":
        return [_FIRST_DAY + datetime.timedelta(row) for row in range(_ROWS)]
    texts = [*([] if kind == "text" else kind), *("%s %d" % (name, number) for number in range(_GROUPS))]
    return [draw.choice(texts) for _ in range(_ROWS)]


def _write(path: str, columns: Columns, library: str, form: str, options: Dict[str, Any]) -> None:
    if options.get("index_col") == 0 and options["index_col"] is not False and not options.get("names"):
        columns = {"index": "date" if options.get("parse_dates") else "integer", **columns}
    values = {name: _values(name, kind) for name, kind in columns.items()}
    if form in ("csv", "table"):
        given = options.get("sep") or options.get("delimiter") or options.get("separator")
        separator = given or ("\t" if form == "table" else ",")
        with open(path, "w", newline="", encoding=options.get("encoding") or "utf-8") as file:
            writer = csv.writer(file, delimiter={r"\t": "\t", r"\s+": "\t"}.get(separator, separator))
            if not options.get("names") or options.get("header") == 0:
                writer.writerow(list(values))
            writer.writerows(zip(*values.values()))
        return
    frame = sys.modules[library].DataFrame(values)
    if library == "polars":
        frame.write_parquet(path)
        return
    for name in [name for name, kind in columns.items() if kind == "date"]:
        frame[name] = sys.modules[library].to_datetime(frame[name])
    settings = {
        "json": {"orient": options.get("orient", "records"), "lines": options.get("lines", False)},
        "excel": {"index": False},
    }
    getattr(frame, "to_" + form)(path, **settings.get(form, {}))


def _read(stage: StandInContext, library: str, form: str, read: Any, *args: Any, **kwargs: Any) -> Any:
    def other(path: str) -> Optional[str]:
        columns = stage.options["tables"].get(path)
        if not columns or os.path.exists(path):
            return None
        stage.declare("tables", "a made-up table of {:,} rows for `{}`".format(_ROWS, path))
        name = "table." + ("xlsx" if form == "excel" else form)
        folder = stage.made(
            "%s-%d" % (name, zlib.crc32(path.encode())),
            lambda folder: _write(os.path.join(folder, name), columns, library, form, kwargs),
        )
        return os.path.join(folder, name)

    args, given = with_other_path(read, 0, args, kwargs, other)
    return read(*args, **given)


def install(stage: StandInContext) -> None:
    for library, readers in _READERS.items():
        for reader in readers:
            stage.wrap(library, reader, functools.partial(_read, stage, library, reader.partition("_")[2]))
