"""The API's keywords: their types, and what they are on a command line."""

import contextvars
import datetime
import functools
import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ParamSpec, TypedDict, TypeVar, get_args, get_type_hints

from pydantic import ConfigDict, PositiveInt, TypeAdapter, ValidationError

from reprokit import frameworks, progress
from reprokit.cases.overrides import Overrides
from reprokit.cases.project import LoadOptions
from reprokit.engines.choose import EngineChoice
from reprokit.environments import python_indexes
from reprokit.errors import InputError, from_system, suggestion
from reprokit.trials.choice import EngineAndIndexes

P = ParamSpec("P")
T = TypeVar("T")

Location = str | Path
Size = str | int
"""As "1g", or in bytes."""
Time = str | float | datetime.timedelta
"""As "5m", or in seconds."""
Word = str | int | float | Path


class EnvironmentOptions(TypedDict, total=False):
    tf: Location | Sequence[Location] | None
    torch: Location | Sequence[Location] | None
    jax: Location | Sequence[Location] | None
    python: Location | Sequence[str] | None
    node: str | int | Sequence[str | int] | None
    with_: Location | Sequence[Location] | None
    requirements: Location | Sequence[Location] | None
    index: str | Sequence[str] | None
    as_of: str | datetime.date | None
    matrix: Mapping[str, str | Sequence[str]] | str | Sequence[str] | None
    env: Mapping[str, Word] | Sequence[str] | None
    gpu: bool
    cuda: str | None
    engine: str | None
    base_image: str | None
    platform: str | None
    no_sandbox: bool
    listener: progress.Listener | None


class ProjectOptions(TypedDict, total=False):
    command: str | None
    extra: str | Sequence[str] | None
    no_install: bool


class BuildOptions(EnvironmentOptions, ProjectOptions, total=False):
    pass


class TrialOptions(EnvironmentOptions, total=False):
    data: Location | Sequence[Location] | None
    fetch_model: str | Sequence[str] | None
    memory: Size | None
    disk: Size | None
    cpus: float | None
    timeout: Time | None


class ExportOptions(TrialOptions, ProjectOptions, total=False):
    pass


class MeasureOptions(TrialOptions, ProjectOptions, total=False):
    args: Sequence[Word] | None
    stop_early: bool
    check: bool


class RunOptions(MeasureOptions, total=False):
    variant: str | Sequence[str] | None
    repeat: PositiveInt
    lengthen: bool
    scheduler: str | None


class ExplainOptions(MeasureOptions, total=False):
    variant: str | None
    budget: Time | None


class BisectOptions(TrialOptions, ProjectOptions, total=False):
    args: Sequence[Word] | None
    variant: str | None
    package: str | None
    range: str | None
    commits: str | None
    source: Location | None
    nightlies: str | None


class MinimizeOptions(TrialOptions, total=False):
    budget: Time | None


class VerifyOptions(MeasureOptions, total=False):
    variant: str | None


class TriageOptions(TrialOptions, total=False):
    package: str | None
    budget: Time | None
    stages: str | Sequence[str] | None
    max_memory: Size | None
    api_url: str | None


class InboxOptions(TriageOptions, total=False):
    label: str | Sequence[str] | None
    since: str | datetime.date | None
    limit: PositiveInt | None
    scheduler: str | None


def use_case(function: Callable[P, T]) -> Callable[P, T]:
    """Check a call's arguments, give it its `listener` and its indexes, and raise only our errors."""
    signature = inspect.signature(function)
    parameters = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    if unpacked := signature.parameters.get("options"):
        hints = get_type_hints(get_args(unpacked.annotation)[0], include_extras=True)
        parameters += [
            inspect.Parameter(
                name, unpacked.KEYWORD_ONLY, default=False if hint is bool else None, annotation=hint
            )
            for name, hint in hints.items()
        ]
    signature = signature.replace(parameters=parameters)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return contextvars.copy_context().run(in_own_context, *args, **kwargs)

    def in_own_context(*args: P.args, **kwargs: P.kwargs) -> T:
        given = _checked(f"{function.__name__}()", signature, args, kwargs)
        if "index" in signature.parameters:
            python_indexes.put_first(Flags({"index": given.get("index")}).indexes)
        try:
            with progress.listening(given.get("listener")):
                return function(*args, **kwargs)
        except OSError as error:
            raise from_system(error) from error

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _checked(called: str, signature: inspect.Signature, args: Any, kwargs: Any) -> Mapping[str, Any]:
    for name in kwargs:
        if name not in signature.parameters:
            raise InputError(f"{called} has no option '{name}'.", suggestion(name, signature.parameters))
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        raise InputError(f"{called}: {error}.", "docs/api.md shows how to call it.") from None
    for name, value in given.items():
        parameter = signature.parameters[name]
        config = ConfigDict(strict=True, arbitrary_types_allowed=True)
        try:
            if value is not parameter.default:
                TypeAdapter(parameter.annotation, config=config).validate_python(value)
        except ValidationError:
            wanted = re.sub(r"[\w.]+\.(?=[A-Za-z])", "", inspect.formatannotation(parameter.annotation))
            advice = (
                "Give a whole number above 0."
                if parameter.annotation in (PositiveInt, PositiveInt | None)
                else f"It takes {wanted}."
            )
            what = "that index" if name == "index" else f"{name}={value!r:.80}"  # it may hold a password
            raise InputError(f"{called} cannot take {what}.", advice) from None
    return given


def as_text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, datetime.date):
        return f"{value:%Y-%m-%d}"
    return str(value)


class Flags:
    """Keywords as the flags that a user would type for them, so that a call does what its command does."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in options.items():
            if value is True:
                self._values[name] = []
            elif (
                name != "listener"
                and value is not None
                and value is not False
                and (texts := _texts(name, value))
            ):
                self._values.setdefault(name, []).extend(texts)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def all(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def one(self, name: str) -> str | None:
        return next(iter(self.all(name)), None)

    @property
    def indexes(self) -> tuple[python_indexes.Index, ...]:
        return tuple(map(python_indexes.parse_index, self.all("index")))

    def command(self, name: str, subject: Location) -> list[str]:
        """The command that repeats the call. Which cluster did the work is of no use to a reader."""
        words = ["reprokit", name, str(subject)]
        for key, values in self._values.items():
            flag = f"--{key.rstrip('_').replace('_', '-')}"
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
        if self._interpreter and any(
            name in self
            for name in (*frameworks.options(), "with_", "requirements", "extra", "as_of", "matrix", "index")
        ):
            raise InputError(
                "reprokit installs nothing in your own interpreter.",
                "Leave out --tf, --torch, --jax, --with, --requirements, --extra, --matrix, --index and --as-of, "
                "or give --python a version.",
            )
        return EngineAndIndexes(
            self.one("engine"),
            self.one("base_image"),
            "no_sandbox" not in self,
            self._interpreter,
            self.indexes,
            platform=self.one("platform"),
        )

    def overrides(self) -> Overrides:
        single = (*frameworks.options(), "node", "as_of", "cuda", "memory", "disk", "timeout")
        values: dict[str, Any] = {name: self.one(name) for name in single}
        values |= {name: self.all(name) for name in ("matrix", "env", "args")}
        return Overrides(
            python=None if self._interpreter else self.one("python"),
            requirements=self.all("with_"),
            models=self.all("fetch_model"),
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
        as_text(each)
        for each in (value if isinstance(value, Sequence) and not isinstance(value, str) else [value])
    ]
    is_comma_list = name in (*frameworks.options(), "python", "node", "stages")
    return [",".join(texts)] if texts and is_comma_list else texts
