"""Starting a case: a working example, and the schema that editors check `case.toml` against."""

import json
import shutil
from pathlib import Path

from reprokit import paths
from reprokit.cases.loading import require_empty
from reprokit.cases.model import CaseConfig


def new_case(folder: Path) -> None:
    require_empty(folder)
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(paths.bundled("templates") / "new", folder, ignore=ignored, dirs_exist_ok=True)


def case_schema() -> str:
    """The text of docs/case.schema.json."""
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | CaseConfig.model_json_schema()
    return json.dumps(schema, indent=1) + "\n"
