"""Starting a case: a working example, and the schema that editors check `case.toml` against."""

import ast
import inspect
import itertools
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from reprokit import paths
from reprokit.cases import model
from reprokit.cases.loading import require_empty
from reprokit.cases.model import CaseConfig
from reprokit.cases.values import Table


def new_case(folder: Path) -> None:
    require_empty(folder)
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(paths.bundled("templates") / "new", folder, ignore=ignored, dirs_exist_ok=True)


def case_schema() -> str:
    """The text of docs/case.schema.json."""
    schema = CaseConfig.model_json_schema()
    for name, table in {CaseConfig.__name__: schema, **schema["$defs"]}.items():
        cls = getattr(model, name)
        for field, text in _field_docstrings(cls):
            table["properties"][cls.model_fields[field].alias or field]["description"] = text
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema, indent=1) + "\n"


def _field_docstrings(cls: type[Table]) -> Iterator[tuple[str, str]]:
    """pydantic can read them too, but on import, which would cost every command 50 ms."""
    for owner in cls.__mro__[: cls.__mro__.index(Table)]:
        for pair in itertools.pairwise(ast.iter_child_nodes(ast.parse(inspect.getsource(owner)).body[0])):
            match pair:
                case ast.AnnAssign(target=ast.Name(field)), ast.Expr(ast.Constant(str(text))):
                    yield field, text
