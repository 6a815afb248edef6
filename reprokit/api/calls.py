"""What every function of the API does around its work."""

import contextvars
import functools
import inspect
import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar, cast, get_args

from pydantic import ConfigDict, PositiveInt, TypeAdapter, ValidationError

from reprokit import progress
from reprokit.api.flags import Flags
from reprokit.environments import python_indexes
from reprokit.errors import InputError, from_system, suggestion
from reprokit.options import declared

P = ParamSpec("P")
T = TypeVar("T")

_COUNTS = {int: PositiveInt, int | None: PositiveInt | None}


def use_case(function: Callable[P, T]) -> Callable[P, T]:
    """Check a call's arguments, give it its `listener` and its indexes, and raise only our errors."""
    signature = _signature(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return contextvars.copy_context().run(in_own_context, *args, **kwargs)

    def in_own_context(*args: P.args, **kwargs: P.kwargs) -> T:
        given = _checked(f"{function.__name__}()", signature, args, kwargs)
        if "index" in signature.parameters:
            python_indexes.put_first(Flags({"index": given.get("index")}).indexes)
        try:
            with progress.listening(given.get("listener")):
                if kwargs.pop("detach", False):
                    from reprokit.api.detached import start

                    return cast(T, start(call, args, {**kwargs, "listener": None}))
                if "model" in signature.parameters:  # an empty name is no model, whatever the variable says
                    name = kwargs.get("model")
                    kwargs["model"] = (os.environ.get("REPROKIT_MODEL") if name is None else name) or None
                return function(*args, **kwargs)
        except OSError as error:
            raise from_system(error) from error

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _signature(function: Callable[..., object]) -> inspect.Signature:
    """With each of its `**options` as a keyword, and plain types in place of declarations."""
    signature = inspect.signature(function)
    parameters = dict(signature.parameters)
    if unpacked := parameters.pop("options", None):
        for name, hint in get_args(unpacked.annotation)[0].__annotations__.items():
            default = False if declared(hint)[0] is bool else None
            parameters[name] = inspect.Parameter(
                name, unpacked.KEYWORD_ONLY, default=default, annotation=hint
            )
    kinds = ((each, declared(each.annotation)[0]) for each in parameters.values())
    return signature.replace(
        parameters=[each.replace(annotation=_COUNTS.get(kind, kind)) for each, kind in kinds]
    )


def _checked(called: str, signature: inspect.Signature, args: Any, kwargs: Any) -> Mapping[str, Any]:
    for name in kwargs:
        if name not in signature.parameters:
            raise InputError(f"{called} has no option '{name}'.", suggestion(name, signature.parameters))
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        raise InputError(f"{called}: {error}.", "docs/commands.md shows how to call it.") from None
    for name, value in given.items():
        parameter = signature.parameters[name]
        config = ConfigDict(strict=True, arbitrary_types_allowed=True)
        what = "that index" if name == "index" else f"{name}={value!r:.80}"  # it may hold a password
        try:
            if value is not parameter.default:
                json.dumps(value, ensure_ascii=False, skipkeys=True, default=str).encode()
                TypeAdapter(parameter.annotation, config=config).validate_python(value)
        except UnicodeEncodeError:
            raise InputError(
                f"An argument is not UTF-8 text: {what}.",
                "A run and its reply are stored as UTF-8. Rename the file, or spell the value in UTF-8.",
            ) from None
        except ValidationError:
            wanted = re.sub(r"[\w.]+\.(?=[A-Za-z])", "", inspect.formatannotation(parameter.annotation))
            advice = (
                "Give a whole number above 0."
                if parameter.annotation in _COUNTS.values()
                else f"It takes {wanted}."
            )
            raise InputError(f"{called} cannot take {what}.", advice) from None
    return given
