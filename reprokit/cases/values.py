"""The kinds of value in `case.toml`: tables, and the sizes, times, signals and versions that are written as text."""

from collections.abc import Callable
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, WithJsonSchema

from reprokit.cases.signals import SIGNALS
from reprokit.errors import InputError
from reprokit.units import parse_duration, parse_size, size_flag


class Table(BaseModel):
    """A table of `case.toml`. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, defer_build=True)

    def updated(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def _parsed(parse: Callable[[str], float]) -> BeforeValidator:
    def convert(value: object) -> float:
        try:
            return parse(str(value))
        except InputError as error:
            raise ValueError(f"{error.message} {error.advice}") from None

    return BeforeValidator(convert)


def _as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _signal_number(name: str) -> int:
    if name.isdigit():
        return int(name)
    full = "SIG" + name.upper().removeprefix("SIG")
    if full not in SIGNALS:
        raise InputError(f"'{name}' is not a signal.", "Write a number, or a name such as SIGSEGV.")
    return SIGNALS[full]


_TEXT_OR_NUMBER = WithJsonSchema({"type": ["string", "number"]})
_AS_TYPED = PlainSerializer(lambda size, info: size_flag(size) if info.context == "toml" else size)
Size = Annotated[int, _parsed(parse_size), _AS_TYPED, _TEXT_OR_NUMBER]
Duration = Annotated[float, _parsed(parse_duration), _TEXT_OR_NUMBER]
Signal = Annotated[int, _parsed(_signal_number), _TEXT_OR_NUMBER]
# The loader keeps TOML floats as they were typed, so `tf = 2.10` arrives here as "2.10".
Text = Annotated[str, BeforeValidator(_as_text), _TEXT_OR_NUMBER]
Variables = dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Text]
