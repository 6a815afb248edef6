"""Reading and writing `case.toml`, with errors that name the key and the fix."""

import re
import tomllib
import typing
import unicodedata
from collections.abc import Mapping
from typing import Any, TypeVar

import tomli_w
from pydantic import BaseModel, ValidationError

from reprokit.cases.model import CASE_FORMAT, CaseConfig
from reprokit.errors import InputError, NewerFormatError, suggestion

ModelT = TypeVar("ModelT", bound=BaseModel)


def parse_config(text: str, origin: str = "case.toml") -> CaseConfig:
    """The settings in a `case.toml`. `origin` names the file in errors."""
    try:
        # Floats stay text until the model says what they are: `tf = 2.10` is not 2.1.
        table = tomllib.loads(text, parse_float=str)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{origin} is not valid TOML: {error}.", _advice(text, error)) from None
    found = table.get("format")
    if isinstance(found, int) and found > CASE_FORMAT:
        raise NewerFormatError(origin, found, CASE_FORMAT)
    return validated(CaseConfig, table, origin)


def dump_config(config: CaseConfig) -> str:
    """The text of a `case.toml` that `parse_config` reads back to the same settings."""
    return tomli_w.dumps(config.to_table())


def validated(model: type[ModelT], table: Mapping[str, Any], origin: str) -> ModelT:
    """The table as a model, or an `InputError` about its first fault."""
    try:
        return model.model_validate(table)
    except ValidationError as failure:
        fault = failure.errors()[0]
    location = fault["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if fault["type"] == "extra_forbidden":
        advice = suggestion(str(location[-1]), _keys_at(model, location[:-1]))
        raise InputError(f"{origin}: unknown key '{key}'.", advice)
    where = f"{origin}: {key}" if key else origin
    if fault["type"] == "value_error":
        cause, _, advice = str(fault["ctx"]["error"]).partition(". ")
        raise InputError(f"{where}: {cause}.", advice)
    found = "" if fault["type"] == "missing" else f", not {fault['input']!r:.60}"
    raise InputError(f"{where}: {fault['msg']}{found}.", "Correct that value; docs/cases.md lists every key.")


def _advice(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Names the character that the parser stopped at, where it is one that a reader cannot see."""
    place = re.search(r"at line (\d+), column (\d+)", str(error))
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if found and not found.isascii() and unicodedata.category(found) in ("Zs", "Cf"):
        name = unicodedata.name(found).lower().replace("no-break", "non-breaking")
        return f"There is a {name} (U+{ord(found):04X}) there. Type that line again with plain spaces."
    if found == "`":
        return "Remove the backticks of Markdown."
    return 'Mend that line. Text needs straight quotes, as in tf = "2.8.4" or memory = "2g".'


def _keys_at(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    for part in location:
        if isinstance(part, str):
            hint = model.model_fields[part].annotation
            inner = (hint, *typing.get_args(hint))
            model = next(kind for kind in inner if isinstance(kind, type) and issubclass(kind, BaseModel))
    return [field.alias or name for name, field in model.model_fields.items()]
