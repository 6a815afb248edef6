"""What `case.toml` may say."""

import datetime
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from reprokit import frameworks
from reprokit.cases.commands import parse_command
from reprokit.cases.conditions import Conditions as Conditions
from reprokit.cases.conditions import Expectation as Expectation
from reprokit.cases.conditions import Outcome as Outcome
from reprokit.cases.conditions import Verdict as Verdict
from reprokit.cases.doubts import Stored
from reprokit.cases.requests import Request
from reprokit.cases.shorthands import spelled_out
from reprokit.cases.values import Duration, Size, Table, Text, Variables
from reprokit.errors import suggestion
from reprokit.frameworks import Framework
from reprokit.frameworks.in_reports import Allowed
from reprokit.units import GIB, MIB

CASE_FORMAT = 1

Runtime = Literal["python", "node"]
Column = Literal["number", "integer", "date", "text"] | list[str]
MODEL_NAME = r"(?:[A-Za-z0-9][\w.-]{0,95}/)?[A-Za-z0-9][\w.-]{0,95}"
ARCHIVE_SUFFIXES = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")


def is_file(requirement: str) -> bool:
    """Whether it is the path of a wheel or of a source archive."""
    return requirement.endswith(".whl") or (
        requirement.endswith(ARCHIVE_SUFFIXES) and "://" not in requirement
    )


class EnvironmentSpec(Table):
    """The environment that is asked for. Resolving turns it into a lock."""

    tf: Text | None = None
    """A TensorFlow release (2.8, 2.3.1, latest, nightly, a dated nightly), or a wheel."""
    torch: Text | None = Field(default=None, exclude=True)
    """A PyTorch release (2.1, 2.1.2, latest), or a wheel. It is short for an entry of `with`."""
    jax: Text | None = Field(default=None, exclude=True)
    """The same for JAX."""
    python: Text | None = None
    """A Python version, or a specifier such as >=3.9. By default, one that has wheels for the pinned releases."""
    node: Text | None = None
    """A Node version, for a JavaScript case."""
    requirements: list[str] = Field(default=[], alias="with")
    """Other packages: pip requirements, wheels, source folders or archives, or npm specs for a JavaScript case."""
    constraints: list[str] = []
    """Versions for packages that something else brings in, as in pip's constraints file."""
    overrides: list[str] = []
    """Requirements that take the place of what any package asks of the same name, as uv's override-dependencies."""
    project: str | None = None
    """The package that is the case's own project. Its pins give way to those under `with`."""
    as_of: datetime.date | None = None
    """Take packages as they stood on this day. By default, a day that fits the pinned releases."""
    undated: bool = False
    """Take the newest packages that fit, for an index that gives no upload times."""
    gpu: bool = False
    """Install CUDA and run on a GPU."""
    cuda: Text | None = None
    """A CUDA version, in place of the one that the TensorFlow release was built for."""
    env: Variables = {}
    """Environment variables for every variant."""

    @model_validator(mode="before")
    @classmethod
    def _spell_out_shorthands(cls, table: object) -> object:
        return spelled_out(table) if isinstance(table, dict) else table

    def wanted(self, framework: Framework) -> str | None:
        """What a framework's own key says. A JavaScript case has its versions among the requirements."""
        return getattr(self, framework.key) if framework.key else None

    def wanting(self, framework: Framework, wanted: str | None) -> Self:
        """The spec with a framework's own key set or cleared."""
        assert framework.key
        return self.updated(**{framework.key: wanted})

    @property
    def frameworks(self) -> dict[Framework, str]:
        """The frameworks that are asked for by their own keys, each with the release or wheel."""
        return {each: text for each in frameworks.of_runtime("python") if (text := self.wanted(each))}

    @property
    def wheels(self) -> list[str]:
        """The paths of the user's own wheels, and of the source archives that become wheels."""
        return [*filter(is_file, [*self.frameworks.values(), *self.requirements])]

    @property
    def sources(self) -> list[str]:
        """Those of `wheels` that are yet to be built."""
        return [text for text in self.wheels if not text.endswith(".whl")]

    def with_wheels(self, move: Callable[[str], str | None]) -> Self:
        """The spec with each wheel's path replaced. A wheel for which `move` gives None is left out."""
        moved = {text: move(text) for text in self.wheels}
        keyed = {each.key or "": moved.get(text, text) for each, text in self.frameworks.items()}
        requirements = [kept for text in self.requirements if (kept := moved.get(text, text)) is not None]
        return self.updated(**keyed, requirements=requirements)


class Limits(Table):
    """What one trial may use."""

    memory: Size = 2 * GIB
    """The memory limit. There is no swap."""
    disk: Size = 10 * GIB
    """The most that the case may keep in its working and temporary folders."""
    cpus: Annotated[float, Field(ge=0.01, allow_inf_nan=False)] | None = None
    """Processor time, in cores. By default, all of them."""
    timeout: Duration = 300.0
    """How long a trial may run."""

    @model_validator(mode="after")
    def _leave_room_for_the_probe(self) -> Self:
        if self.memory < 32 * MIB:
            raise ValueError(
                f"A memory limit of {self.memory} bytes is too small to start in. "
                "Give at least 32m; a number with no unit is bytes."
            )
        return self


class Variant(Table):
    """One way to run a case."""

    name: Annotated[str, Field(pattern=r"^\w[\w.+-]*$", max_length=60)]
    description: str = ""
    role: Literal["control", "fix"] | None = None
    """A control leaves the suspect out; a fix does the same work without the bug."""
    args: list[Text] = []
    """Arguments for the script."""
    env: Variables = {}
    """Environment variables."""
    services: bool = True
    """Set to false for a variant that needs none of the case's services."""
    expect: Expectation | None = None


class S3Service(Table):
    """An S3 server, filled with the files under `data/`."""

    bucket: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$")] = "data"


class Services(Table):
    """Servers that run beside the case, outside its memory limit."""

    s3: S3Service | None = None


class Server(Table):
    """The script or the command is an HTTP server, and this is what drives it."""

    requests: Annotated[list[str], Field(max_length=30)] = []
    """Each as "METHOD /path [BODY]". A body "@FILE" is read from that file, and {n} stands for a counter."""
    headers: dict[
        Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], Annotated[str, Field(pattern=r"^[ -~]*$")]
    ] = {}
    """Sent with every request."""
    statuses: list[Annotated[int, Field(ge=300, le=599)]] = []
    """Those that are no error here, beside 200 to 299."""
    count: Annotated[int, Field(ge=1)] | None = None
    """The requests for each route. By default, more where memory is rising."""
    load: str | None = None
    """A client's command, in place of `requests`. {port} stands for the server's port."""
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """By default, the one that the server is found to listen on."""

    @model_validator(mode="after")
    def _has_one_driver(self) -> Self:
        if bool(self.parsed) == bool(self.load_words):
            raise ValueError(
                "A server takes either requests or a client. Give --request or --load, not both."
            )
        return self

    @property
    def parsed(self) -> list[Request]:
        return [*map(Request.parse, self.requests)]

    @property
    def load_words(self) -> list[str]:
        if not self.load:
            return []
        command = parse_command(self.load, 'Write it as --load "python client.py {port}".')
        return ["env", *(f"{name}={value}" for name, value in command.env.items()), *command.words]


class StandIns(Table):
    """What may take the place of the reporter's data, weights or device, where the script asks for them."""

    allow: list[Allowed] = []
    """Well-known data sets, well-known weights, missing pictures, and the CPU for `cuda`."""
    tables: dict[str, dict[str, Column]] = {}
    """The columns of each missing table, by its path. A list is a column of text that has these values."""
    models: list[str] = []
    """Hugging Face models, as NAME or NAME@COMMIT. They are fetched only with --fetch-model."""
    used: list[str] = []
    """What really stood in, as a run writes it down for the reader."""

    @model_validator(mode="after")
    def _models_are_names(self) -> Self:
        for text in self.models:
            if not re.fullmatch(MODEL_NAME + "(?:@[0-9a-f]{40})?", text, re.ASCII):
                raise ValueError(
                    f"{text[:80]!r} is not a model's name. Write OWNER/NAME, or OWNER/NAME@COMMIT with a full hash."
                )
        return self

    @property
    def revisions(self) -> dict[str, str | None]:
        return {name: commit or None for name, _, commit in (text.partition("@") for text in self.models)}


class Reporter(Table):
    """What the reporter said of their own machine and run."""

    library: str | None = None
    """The package that the report is about, or `python`. A script that never calls it proves nothing."""
    memory: Size | None = None
    """Their machine's memory. The report projects when it would run out."""
    needs_memory: Size | None = None
    """What they said the script needs even when nothing leaks."""
    steps: int | None = None
    """The steps of a realistic run."""
    good_release: Annotated[str, Field(pattern=r"^[\w@][\w./-]*==\d[\w.]*$")] | None = None
    """A release that they found free of the bug, such as scipy==1.6.3. A bisection tries it first."""
    imported: bool = False
    """The script is theirs at full scale, so dying at our limit does not prove the bug."""
    environment: dict[str, Text] = {}
    """Their environment as they stated it, by field."""
    questions: list[str] = []
    """What to ask them for if the bug does not show."""
    unclear: bool = False
    """Their report names nothing to look for, so with no signature a run answers nothing."""
    doubts: list[Stored] = []
    """Why the bug may not show here although it is real. With any, a run never says "Not reproduced"."""
    reader: str | None = None
    """The language model that wrote the case."""
    words: str | None = None
    """The sentence of the report that the model's signature rests on."""
    criterion: bool = False
    """The signature is not the report's own quotation."""
    edited: list[str] = []
    """The files that were changed after the import, as a run writes them down."""


class Project(Table):
    """The project that a case was made from, as a run writes it down. Its files are never published."""

    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")] | None = None
    changed: bool = False
    """Its files differed from that commit."""
    digest: str = ""
    """Of the files that ran."""
    package: str | None = None
    """The name of its distribution."""
    archive: str | None = None
    """The hash of the source archive that it is installed from."""
    start: str = "."
    """The folder that the command starts in."""
    paths: list[str] = ["."]
    """The folders that its modules are imported from."""
    scripts: dict[str, str] = {}
    """Its console script that the command names."""


class CaseConfig(Table):
    """A reprokit case.toml."""

    format: int = CASE_FORMAT
    """The version of this file's format."""
    title: str = ""
    source: str = ""
    """Where the bug was reported."""
    script: str = "repro.py"
    """The .py or .js file that is measured."""
    command: str | None = None
    """What is measured in place of a script, such as "python -m pkg.train". It makes the folder a project."""
    test: str | None = None
    """A pytest id, such as "tests/test_x.py::test_y", that is repeated in place of a script or a command."""
    data: list[str] = []
    """The names of files and folders that must be given with --data."""
    setup: str | None = None
    """A script that writes the case's data to `data/`. It runs first and is not measured."""
    files: list[str] | None = None
    """Glob patterns for the other files that the case needs. By default, all in its folder."""
    publish: list[str] = []
    """Glob patterns for the data files that hold nothing private, so that a reply may show them."""
    environment: EnvironmentSpec = Field(default_factory=EnvironmentSpec)
    project: Project | None = None
    limits: Limits = Field(default_factory=Limits)
    server: Server | None = None
    services: Services = Field(default_factory=Services)
    stand_ins: StandIns = Field(default_factory=StandIns)
    reporter: Reporter = Field(default_factory=Reporter)
    signature: Conditions | None = None
    """What counts as the bug. By default: growing, out of memory, or crashed."""
    variants: list[Variant] = Field(default_factory=lambda: [Variant(name="reported")], min_length=1)
    """The ways to run it. The first is the bug as reported."""

    @model_validator(mode="after")
    def _variants_are_known(self) -> Self:
        names = [variant.name for variant in self.variants]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"Two variants are named '{name}'. Rename one.")
        for conditions in (self.signature, *(variant.expect for variant in self.variants)):
            if conditions and conditions.control and conditions.control not in names:
                advice = suggestion(conditions.control, names)
                raise ValueError(f"The control '{conditions.control}' is not a variant. {advice}")
        baseline = self.signature.slower_than if self.signature else None
        if baseline and baseline not in names[1:] and not re.fullmatch(r"[\w@][\w./-]*==\w[\w.]*", baseline):
            raise ValueError(
                f"`slower_than` is '{baseline}', which is neither a later variant nor a release. "
                'Name a variant, or write a release as "numpy==1.23.5".'
            )
        return self

    def to_table(self) -> dict[str, Any]:
        """The settings that differ from the defaults, as TOML would hold them."""
        table = self.model_dump(by_alias=True, exclude_none=True, exclude_defaults=True, context="toml")
        return {"format": self.format, "script": self.script} | table
