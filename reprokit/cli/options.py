"""Showing typer the options that `reprokit.options` declares, and the arguments that commands share."""

import functools
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from reprokit.options import Flag, ProjectOptions, TrialOptions, declared, flag_name

Command = Callable[..., None]

_SHARED = [*ProjectOptions.__annotations__.items(), *TrialOptions.__annotations__.items()]
"""In the order in which the help lists them, after a command's own."""


@functools.cache
def _parameter(keyword: str, hint: Any) -> Parameter:
    """Only numbers are parsed here. The API gets any other value as it was typed."""
    hint = _ScriptArguments if keyword == "args" else hint
    kind, flag = declared(hint)
    if not isinstance(flag, Flag):  # it is declared for typer already
        return Parameter(
            keyword, Parameter.KEYWORD_ONLY, default=False if kind is bool else None, annotation=hint
        )
    is_count = kind in (int, int | None)
    typed: Any = list[str] if flag.repeats else int if is_count else float if kind == float | None else str
    text, least = flag.help + " Repeatable." * flag.repeats, 1 if is_count else None
    option = typer.Option(flag_name(keyword), metavar=flag.metavar, help=text, show_default=False, min=least)
    typed, default = (typed | None, None) if flag.metavar else (bool, False)
    return Parameter(keyword, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[typed, option])


def takes(group: type | None = None, /, **more: Any) -> Callable[[Command], Command]:
    """Show typer these options too. The command's `**options` are those that were given, as they were ordered."""
    hints = [*more.items(), *(group.__annotations__ if group else {}).items()]
    hints.sort(key=lambda each: _SHARED.index(each) if each in _SHARED else -1)
    options = [_parameter(keyword, hint) for keyword, hint in hints if keyword != "listener"]

    def decorate(command: Command) -> Command:
        own = [each for each in signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        context = Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)
        flat = [each.replace(kind=each.KEYWORD_ONLY) for each in (context, *own, *options)]

        @functools.wraps(command)
        def call(context: typer.Context, **values: Any) -> None:
            command(**{name: values[name] for name in context.params if values.get(name) is not None})

        call.__signature__ = Signature(flat)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in flat}
        return call

    return decorate


CaseArgument = Annotated[
    str,
    typer.Argument(
        metavar="CASE",
        help="A script, a notebook, a test, a project's or a case's folder, a bundled case, or a report.",
    ),
]
OptionalCase = Annotated[
    str | None, typer.Argument(metavar="[CASE]", help="By default, only what the options name.")
]
RunArgument = Annotated[
    str | None,
    typer.Argument(help="A run's id, folder or case name. By default, the newest.", show_default=False),
]
SourceArgument = Annotated[
    str,
    typer.Argument(
        help="An issue's URL, `gh issue view --json` output, a text file, a notebook, or - for stdin."
    ),
]
_ScriptArguments = Annotated[list[str] | None, typer.Argument(metavar="[-- SCRIPT ARGS]", show_default=False)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
FOR_PROGRAMS = {
    "as_json": JsonOption,
    "brief": Annotated[bool, Flag(None, "Print a short JSON answer, and what to try next.")],
}
