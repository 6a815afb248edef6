"""The options that several commands share, declared once."""

import dataclasses
import functools
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from reprokit.cases.overrides import Overrides
    from reprokit.engines.choose import EngineChoice


def option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


CaseArgument = Annotated[
    str, typer.Argument(metavar="CASE", help="A case folder, a bundled case, a .py or .js file, or a report.")
]
JsonOption = Annotated[bool, option("--json", None, "Print one JSON document.")]
EngineOption = Annotated[
    str | None, option("--engine", "auto|docker|local", "Default: Docker if it answers.")
]
BaseImageOption = Annotated[str | None, option("--base-image", "IMAGE", "Default: debian:bookworm-slim.")]


@dataclass(frozen=True)
class EnvironmentOptions:
    tf: Annotated[
        str | None,
        option("--tf", "VERSIONS|WHEEL", "TensorFlow: 2.8, 2.3.1, latest, nightly, a list or a range."),
    ] = None
    python: Annotated[str | None, option("--python", "VERSIONS|PATH", "Python, or your own interpreter.")] = (
        None
    )
    node: Annotated[str | None, option("--node", "VERSION", "Node, for a JavaScript case.")] = None
    requirements: Annotated[
        list[str] | None, option("--with", "REQUIREMENT|WHEEL", "Another package. Repeatable.")
    ] = None
    as_of: Annotated[
        str | None, option("--as-of", "DATE", "Take packages as of this day; `none` for no date.")
    ] = None
    matrix: Annotated[
        list[str] | None, option("--matrix", "NAME=VERSIONS", "Try these releases of a package. Repeatable.")
    ] = None
    env: Annotated[
        list[str] | None, option("--env", "NAME=VALUE", "A variable for the case. Repeatable.")
    ] = None
    gpu: Annotated[bool, option("--gpu", None, "Install CUDA and run on a GPU.")] = False
    cuda: Annotated[str | None, option("--cuda", "VERSION", "Default: the one TensorFlow was built for.")] = (
        None
    )
    engine: EngineOption = None
    base_image: BaseImageOption = None
    no_sandbox: Annotated[
        bool, option("--no-sandbox", None, "Local engine: let the case reach your files and network.")
    ] = False

    @property
    def interpreter(self) -> Path | None:
        """What `--python` names, if it is a program and not a version."""
        is_path = self.python and (os.sep in self.python or self.python.startswith("python"))
        return Path(str(self.python)).expanduser() if is_path else None

    def choice(self) -> "EngineChoice":
        from reprokit.engines.choose import EngineChoice
        from reprokit.errors import InputError

        if self.interpreter and (self.tf or self.requirements or self.as_of or self.matrix):
            raise InputError(
                "reprokit installs nothing in your own interpreter.",
                "Leave out --tf, --with, --matrix and --as-of, or give --python a version.",
            )
        return EngineChoice(self.engine, self.base_image, not self.no_sandbox, self.interpreter)

    def overrides(self, limits: "LimitOptions | None" = None, args: list[str] | None = None) -> "Overrides":
        from reprokit.cases.overrides import Overrides

        return Overrides(
            tf=self.tf,
            python=None if self.interpreter else self.python,
            node=self.node,
            requirements=self.requirements or [],
            as_of=self.as_of,
            matrix=self.matrix or [],
            env=self.env or [],
            gpu=self.gpu,
            cuda=self.cuda,
            args=args or [],
            **dataclasses.asdict(limits or LimitOptions()),
        )


@dataclass(frozen=True)
class LimitOptions:
    memory: Annotated[str | None, option("--memory", "SIZE", "The memory limit. Default: 2g.")] = None
    disk: Annotated[str | None, option("--disk", "SIZE", "The cap on the case's files. Default: 10g.")] = None
    cpus: Annotated[float | None, option("--cpus", "N", "Processor time, in cores. Default: all.")] = None
    timeout: Annotated[str | None, option("--timeout", "TIME", "For each trial. Default: 5m.")] = None


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each parameter that is one of the dataclasses above."""
    parameters = inspect.signature(command).parameters
    groups = {
        name: p.annotation
        for name, p in parameters.items()
        if p.annotation in (EnvironmentOptions, LimitOptions)
    }
    flat = [parameter for name, parameter in parameters.items() if name not in groups]
    flat += [
        parameter for group in groups.values() for parameter in inspect.signature(group).parameters.values()
    ]

    @functools.wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            )
        command(**values)

    call.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return call


def typed_command() -> list[str]:
    """The command line, as a reader of the report would type it."""
    own = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    return ["reprokit", *(word for word in sys.argv[1:own] if word != "--json"), *sys.argv[own:]]
