"""Starting a case: a working example, and the schema that editors check `case.toml` against."""

import ast
import inspect
import itertools
import json
import shutil
from pathlib import Path

from reprokit import paths
from reprokit.cases import model
from reprokit.cases.loading import require_empty
from reprokit.cases.model import CaseConfig


def new_case(folder: Path) -> None:
    require_empty(folder)
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(paths.bundled("templates") / "new", folder, ignore=ignored, dirs_exist_ok=True)


def case_schema() -> str:
    """The text of docs/case.schema.json."""
    schema = CaseConfig.model_json_schema()
    texts = _field_docstrings()
    for name, table in {CaseConfig.__name__: schema, **schema["$defs"]}.items():
        cls = getattr(model, name)
        for field, info in cls.model_fields.items():
            for owner in cls.__mro__:
                if text := texts.get((owner.__name__, field)):
                    table["properties"][info.alias or field]["description"] = text
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema, indent=1) + "\n"


def _field_docstrings() -> dict[tuple[str, str], str]:
    """By class and field. pydantic can read them too, but on import, which would cost every command 50 ms."""
    found = {}
    for table in (
        node for node in ast.parse(inspect.getsource(model)).body if isinstance(node, ast.ClassDef)
    ):
        for pair in itertools.pairwise(table.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(field)), ast.Expr(ast.Constant(str(text))):
                    found[table.name, field] = text
    return found
