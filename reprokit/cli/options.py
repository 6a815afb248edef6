"""Options that a command hands to the API as they were typed. Those that commands share are declared here."""

import functools
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

Command = Callable[..., None]


def option(name: str, metavar: str | None, text: str, kind: Any = str, **more: Any) -> Parameter:
    """An option whose keyword in the API is its name. With no `metavar` it is a switch."""
    declared = typer.Option(name, metavar=metavar, help=text, show_default=False, **more)
    keyword = "with_" if name == "--with" else name[2:].replace("-", "_")
    annotation: Any = Annotated[kind | None if metavar else bool, declared]
    return Parameter(
        keyword, Parameter.KEYWORD_ONLY, default=None if metavar else False, annotation=annotation
    )


def takes(*options: Parameter) -> Callable[[Command], Command]:
    """Show typer these options too. The command's `**options` are those that were given, as they were ordered."""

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
ScriptArguments = Annotated[list[str] | None, typer.Argument(metavar="[-- SCRIPT ARGS]", show_default=False)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

API_URL = option("--api-url", "URL", "GitHub's API. By default, GITHUB_API_URL or github.com's.")
ENGINE = option("--engine", "auto|docker|local", "Default: Docker if it answers.")
BASE_IMAGE = option("--base-image", "IMAGE", "Default: debian:bookworm-slim.")
PLATFORM = option(
    "--platform", "linux/amd64|linux/arm64", "Default: the engine's own, if the packages exist for it."
)
ENVIRONMENT = (
    option("--tf", "VERSIONS|WHEEL", "TensorFlow: 2.8, 2.3.1, latest, nightly, a list or a range."),
    option("--torch", "VERSIONS|WHEEL", "PyTorch: 2.1, 2.1.2, latest, a list or a range."),
    option("--jax", "VERSIONS|WHEEL", "JAX, with its jaxlib: 0.4.23, latest, a list or a range."),
    option("--python", "VERSIONS|PATH", "Python, or your own interpreter."),
    option("--node", "VERSION", "Node, for a JavaScript case."),
    option(
        "--with", "REQUIREMENT|WHEEL|FOLDER", "Another package. A folder is built. Repeatable.", list[str]
    ),
    option("--requirements", "FILE", "A requirements.txt or a lock file. Repeatable.", list[str]),
    option("--index", "URL", "A package index to try before the default. Repeatable.", list[str]),
    option("--as-of", "DATE", "Take packages as of this day; `none` for no date."),
    option("--matrix", "NAME=VERSIONS", "Try these releases of a package. Repeatable.", list[str]),
    option("--env", "NAME=VALUE", "A variable for the case. Repeatable.", list[str]),
    option("--gpu", None, "Install CUDA and run on a GPU."),
    option("--cuda", "VERSION", "Default: the one TensorFlow was built for."),
    ENGINE,
    BASE_IMAGE,
    PLATFORM,
    option("--no-sandbox", None, "Local engine: let the case reach your files and network."),
)
PROJECT = (
    option("--command", "TEXT", 'What to run in a project\'s folder, as "python -m pkg.train".'),
    option("--extra", "NAME", "An extra or a dependency group of the project. Repeatable.", list[str]),
    option("--no-install", None, "Run the project from its files, and do not build it."),
)
LIMITS = (
    option("--data", "PATH[:NAME]", "A large file or folder that the case may read. Repeatable.", list[str]),
    option("--memory", "SIZE", "The memory limit. Default: 2g."),
    option("--disk", "SIZE", "The cap on the case's files. Default: 10g."),
    option("--cpus", "N", "Processor time, in cores. Default: all.", float),
    option("--timeout", "TIME", "For each trial. Default: 5m."),
    option("--fetch-model", "NAME", "Download this Hugging Face model for the case. Repeatable.", list[str]),
)
