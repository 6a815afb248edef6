"""The keywords of a call, as a command line and as the settings that the experiments take."""

import datetime
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reprokit import frameworks
from reprokit.cases.overrides import Overrides
from reprokit.cases.project import LoadOptions
from reprokit.engines.choose import EngineChoice
from reprokit.environments import python_indexes
from reprokit.errors import InputError
from reprokit.options import InboxOptions, declared, flag_name
from reprokit.text import listed
from reprokit.trials.choice import EngineAndIndexes
from reprokit.units import parse_duration

if TYPE_CHECKING:
    from reprokit.importing.model.chat import Model

_INSTALLING = (*frameworks.options(), "with_", "requirements", "extra", "matrix", "index", "as_of")


class Flags:
    """Keywords as the flags that a user would type for them, so that a call does what its command does."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in options.items():
            is_given = name != "listener" and value is not None and value is not False
            if value is True:
                self._values[name] = []
            elif is_given and (texts := _texts(name, value)):
                self._values[name] = texts

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def all(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def one(self, name: str) -> str | None:
        return next(iter(self.all(name)), None)

    @property
    def indexes(self) -> tuple[python_indexes.Index, ...]:
        return tuple(map(python_indexes.parse_index, self.all("index")))

    def command(self, name: str, *subject: object) -> list[str]:
        """The command that repeats the call. Which cluster did the work is of no use to a reader."""
        words = ["reprokit", name, *map(str, subject)]
        for key, values in self._values.items():
            flag = flag_name(key)
            if key == "index":
                values = [*map(str, self.indexes)]  # with no password
            if key not in ("args", "scheduler"):
                words += [word for value in values for word in (flag, value)] or [flag]
        return [*words, "--", *self.all("args")] if "args" in self else words

    @property
    def _interpreter(self) -> Path | None:
        """What `python` names, if it is a program and not a version."""
        python = self.one("python") or ""
        if os.sep in python:  # the sandbox has no folder for `..` to pass through
            return Path(os.path.abspath(os.path.expanduser(python)))
        return Path(python) if python.startswith("python") else None

    def choice(self) -> EngineChoice:
        if self._interpreter and any(name in self for name in _INSTALLING):
            raise InputError(
                "reprokit installs nothing in your own interpreter.",
                f"Leave out {listed([*map(flag_name, _INSTALLING)])}, or give --python a version.",
            )
        return EngineAndIndexes(
            self.one("engine"),
            self.one("base_image"),
            "no_sandbox" not in self,
            self._interpreter,
            self.indexes,
            platform=self.one("platform"),
        )

    def model(self) -> "Model | None":
        if not (name := self.one("model")):
            return None
        if "no_sandbox" in self:
            raise InputError(
                "What a model writes runs only in the sandbox.", "Leave out --no-sandbox, or give --model ''."
            )
        from reprokit.importing.model.chat import Model

        return Model.named(name, self.one("model_timeout"))

    def seconds(self, name: str, default: float) -> float:
        return parse_duration(text) if (text := self.one(name)) else default

    def overrides(self) -> Overrides:
        single = (*frameworks.options(), "node", "as_of", "cuda", "memory", "disk", "timeout", "load", "port")
        values: dict[str, Any] = {name: self.one(name) for name in single}
        values |= {name: self.all(name) for name in ("matrix", "env", "args")}
        return Overrides(
            python=None if self._interpreter else self.one("python"),
            requirements=self.all("with_"),
            models=self.all("fetch_model"),
            requests=self.all("request"),
            headers=self.all("header"),
            gpu="gpu" in self,
            cpus=float(self.all("cpus")[0]) if "cpus" in self else None,
            project=LoadOptions(
                command=self.one("command"),
                requirement_files=tuple(self.all("requirements")),
                extras=tuple(name for text in self.all("extra") for name in text.split(",")),
                data=tuple(self.all("data")),
                install="no_install" not in self,
                has_packages=bool(self._interpreter),
            ),
            **values,
        )


def _texts(name: str, value: Any) -> list[str]:
    """The value of the flag, for each time that it is given."""
    if isinstance(value, Mapping):
        return [f"{key}={','.join(_texts(name, each))}" for key, each in value.items()]
    if name == "python" and isinstance(value, Path):
        value = value.expanduser().absolute()
    if name == "cpus":
        value = f"{value:g}"
    texts = [
        _as_text(each)
        for each in (value if isinstance(value, Sequence) and not isinstance(value, str) else [value])
    ]
    flag = declared(InboxOptions.__annotations__.get(name))[1]  # it has every option that takes a comma list
    return [",".join(texts)] if texts and flag and not flag.repeats else texts


def _as_text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, datetime.date):
        return f"{value:%Y-%m-%d}"
    return str(value)
