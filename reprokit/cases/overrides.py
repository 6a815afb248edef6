"""Command-line flags, laid over a case."""

import datetime
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from reprokit import frameworks
from reprokit.cases import dependencies, sources
from reprokit.cases.case import Case
from reprokit.cases.config import validated
from reprokit.cases.data import parse_data, with_data
from reprokit.cases.model import EnvironmentSpec, Limits, Runtime, Server, StandIns
from reprokit.cases.project import LoadOptions
from reprokit.cases.requirements import layered, moved_frameworks, package_name
from reprokit.errors import InputError
from reprokit.units import parse_duration, parse_size

_FIRST_DAY = datetime.date(2008, 12, 3)  # Python 3.0; Node came later


@dataclass(frozen=True)
class Overrides:
    """The flags as they were typed."""

    tf: str | None = None
    torch: str | None = None
    jax: str | None = None
    python: str | None = None
    node: str | None = None
    requirements: list[str] = field(default_factory=list)
    as_of: str | None = None
    matrix: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    gpu: bool = False
    cuda: str | None = None
    memory: str | None = None
    disk: str | None = None
    cpus: float | None = None
    timeout: str | None = None
    args: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)
    headers: list[str] = field(default_factory=list)
    load: str | None = None
    port: str | None = None
    project: LoadOptions = field(default_factory=LoadOptions)

    @property
    def load_options(self) -> LoadOptions:
        named = [package_name(text, "python").replace("-", "_") for text in self.requirements + self.matrix]
        keyed = [
            name
            for each in frameworks.FRAMEWORKS
            if (each.key or each.shorthand) in self.frameworks
            for name in each.modules
        ]
        return replace(self.project, provided=self.project.provided.union(named, keyed))

    @property
    def frameworks(self) -> dict[str, str]:
        """The frameworks' own options that were given, by key: `{"tf": "2.8"}`."""
        return {key: text for key in frameworks.options() if (text := getattr(self, key))}

    @property
    def versions(self) -> dict[str, str]:
        """The options that were given and that may list versions: the frameworks', `python` and `node`."""
        typed = {**self.frameworks, "python": self.python, "node": self.node}
        return {key: text for key, text in typed.items() if text}

    @property
    def lists(self) -> list[str]:
        """The flags that ask for more than one environment."""
        found = [f"--{key} {text}" for key, text in self.versions.items() if is_list(text)]
        return found + [f"--matrix {text}" for text in self.matrix]

    def apply(self, case: Case) -> Case:
        """The case in one environment. Lists are refused: a matrix applies each of its cells instead."""
        if self.lists:
            raise InputError(
                f"This command works in one environment, and `{self.lists[0]}` asks for a matrix.",
                "Name one version (a package's as `--with NAME==VERSION`). `reprokit run` takes lists, "
                "and `reprokit bisect` a --range.",
            )
        flagged = {
            "memory": self.memory and parse_size(self.memory),
            "disk": self.disk and parse_size(self.disk),
            "cpus": self.cpus,
            "timeout": self.timeout and parse_duration(self.timeout),
        }
        limits = dict(case.config.limits) | {
            key: value for key, value in flagged.items() if value is not None
        }
        flags = self._without_own_project(case)._environment(case.runtime)
        variants = [
            each.updated(
                args=each.args + self.args,
                env={key: each.env[key] for key in each.env if key not in flags.env},
            )
            for each in case.config.variants
        ]
        below = case.config.environment
        if self.project.requirement_files and not case.config.project:  # a project was loaded with them
            if case.runtime != "python":
                raise InputError("--requirements is for a Python case.", "Give each npm package with --with.")
            below = layered(below, dependencies.of_files(self.project.files), "python")
        if self.project.data:
            case = with_data(case, parse_data(self.project.data, case.folder))
        for framework in frameworks.FRAMEWORKS:
            if framework.shorthand in self.frameworks and case.runtime != framework.runtime:
                raise InputError(f"--{framework.shorthand} does not apply to a Node script.", "Leave it out.")
        if any(
            below.wanted(each) not in (None, "", wanted) for each, wanted in flags.frameworks.items()
        ) or any(each.shorthand in self.frameworks for each in moved_frameworks(below, flags)):
            below = below.updated(as_of=None)  # that date was the other release's
        environment = layered(below, flags, case.runtime)
        return self._with_models(case).with_config(
            environment=environment,
            limits=validated(Limits, limits, "Limits"),
            variants=variants,
            server=self._server(case),
        )

    def _server(self, case: Case) -> Server | None:
        table = case.config.server.model_dump() if case.config.server else {}
        if self.requests or self.load is not None:
            table |= {"requests": self.requests, "load": self.load}
        if self.port:
            table["port"] = self.port
        for name, colon, value in (text.partition(":") for text in self.headers):
            if not colon:
                raise InputError("A --header has no colon.", 'Write it as --header "Accept: text/html".')
            table["headers"] = table.get("headers", {}) | {name.strip(): value.strip()}
        server = validated(Server, table, "Server") if table else None
        for request in server.parsed if server else ():
            if request.file is not None and request.file not in {*case.files, *case.data}:
                raise InputError(
                    f"The body '{request.file[:80]}' is not among the case's files.",
                    "Write its path from the case's folder, or give it with --data.",
                )
        return server

    def _without_own_project(self, case: Case) -> "Overrides":
        """`--with .` asks for what a project gets anyway."""
        if not (case.config.project and case.config.project.archive and case.folder):
            return self
        others = [text for text in self.requirements if (_folder(text) or Path("/")).resolve() != case.folder]
        return replace(self, requirements=others)

    def _with_models(self, case: Case) -> Case:
        """Only the models that the user names are fetched, each at the case's revision if it has one."""
        if not self.models:
            return case
        own = case.config.stand_ins
        pinned = {text.partition("@")[0]: text for text in own.models}
        models = [pinned.get(text, text) for text in self.models]
        stand_ins = validated(StandIns, dict(own) | {"models": models}, "--fetch-model")
        return replace(case, may_fetch_models=True).with_config(stand_ins=stand_ins)

    def _environment(self, runtime: Runtime) -> EnvironmentSpec:
        for setting in self.env:
            if "=" not in setting:
                raise InputError(f"--env {setting} has no value.", f"Write it as --env {setting}=VALUE.")
        undated = (self.as_of or "").lower() == "none"
        try:
            as_of = datetime.date.fromisoformat(self.as_of) if self.as_of and not undated else None
        except ValueError:
            raise InputError(f"'{self.as_of}' is not a date.", "Write it as 2022-03-10, or `none`.") from None
        check_date(as_of)
        requirements = self.requirements
        if runtime == "python":
            requirements = sources.with_folders_packed(requirements, _folder)
        settings = {
            **self.frameworks,
            "python": self.python,
            "node": self.node,
            "with": requirements,
            "as_of": as_of,
            "undated": undated,
            "gpu": self.gpu,
            "cuda": self.cuda,
            "env": dict(setting.split("=", 1) for setting in self.env),
        }
        return validated(EnvironmentSpec, settings, "Options").with_wheels(_located)


def check_date(as_of: datetime.date | None) -> None:
    if as_of and as_of < _FIRST_DAY:
        raise InputError(
            f"There are no packages as of {as_of}: that is before Python 3 and Node.",
            "Give --as-of the day of the report, or leave it out.",
        )


def is_list(text: str) -> bool:
    """Whether VERSIONS is a comma list or a range. A specifier has commas too, and a path has dots."""
    if text.lstrip().startswith(tuple("<>=~!")):
        return False
    return "," in text or (".." in text and "/" not in text)


def _folder(text: str) -> Path | None:
    path = Path(os.path.expanduser(text))
    return path.absolute() if text and (sources.is_path(text) or sources.is_buildable(path)) else None


def _located(wheel: str) -> str:
    return str(Path(wheel).expanduser().absolute())
