"""`Framework`: a table of all that reprokit knows of one library. Each default is what holds for any package."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from packaging.version import Version

from reprokit.errors import ResolveError
from reprokit.frameworks.in_reports import InReports
from reprokit.frameworks.remedies import Remedy
from reprokit.frameworks.series import Series, read_table
from reprokit.frameworks.sighting import Observed


@dataclass(frozen=True)
class Buffers:
    """The buffers of a framework's input pipelines."""

    title: str
    """As in "a tf.data buffer"."""
    call: re.Pattern[bytes]
    """Matches source that may make one."""
    plugin: str
    """The probe's plugin that notes and shrinks them."""
    remedies: Callable[[str, str, int], list[Remedy]]
    """From a buffer's op, its line and a size that fits: the ways to do without its memory, the mildest first."""


@dataclass(frozen=True)
class Triaged:
    """What a triage found, as far as labels depend on it."""

    source: str
    version: str | None
    is_about_resources: bool
    awaits_reporter: bool
    """The reporter has to say more, or to try the release that fixes it."""
    shows_in_newest: bool


@dataclass(frozen=True)
class Gpu:
    """How a framework is seen to use a GPU."""

    check: str
    """Python 3.6 code that sets `sees_gpu`."""
    step: str = ""
    """Code that follows `check` and trains a tiny convolutional model for one step, on the GPU if it sees one."""


@dataclass(frozen=True, eq=False)
class Framework:
    name: str
    """Its usual package. Stored runs know it by this name."""
    title: str
    runtime: str = "python"
    packages: tuple[str, ...] = ()
    """Every package that installs it, where `name` is not the only one."""
    key: str | None = None
    """Its own option and key of `case.toml`, as in `--tf`. Without one, it is asked for as any requirement is."""
    shorthand: str | None = None
    """An option and key that stand for a requirement: `--torch 2.1` for `--with torch==2.1.*`."""
    core: str | None = None
    """A package of compiled code that it cannot do without, numbered as its own releases are."""
    core_kept_from: str = "0"
    """The index has deleted most releases of its core before this one. conda-forge has builds of them."""
    core_needs: Mapping[str, str] = field(default_factory=dict)
    """The Python packages that such a build may need: the index's name for each of conda's."""
    add_ons: tuple[str, ...] = ()
    """Packages that are built for one release of it, so that their pins go when it moves to another."""
    expects: tuple[str, ...] = ()
    """Packages that its users have, although it does not require them."""
    leads: bool = True
    """Its release decides an environment's date and Python, and a reply names it first, by its title."""
    modules: tuple[str, ...] = ()
    """Top-level modules that come with it, which a case's file must not hide."""
    nightly: str | None = None
    """The package of its nightly builds."""
    nightly_add_ons: Mapping[str, str] = field(default_factory=dict)
    """The packages that take the place of its add-ons beside a nightly."""
    table: str | None = None
    """Its release table, a file in `images/`."""
    needed_by: tuple[str, ...] = ()
    """How the names of other packages start that cannot work without it."""
    s3_package: str | None = None
    """What it reads from S3 with, in the releases whose row of the table does not say `built-in`."""
    native: Mapping[str, str] = field(default_factory=dict)
    """For each npm package with a Node addon, the conda package that it is compiled against."""
    cuda_extra: str | None = None
    """The extra that installs CUDA as wheels."""
    cuda_extra_since: str = "0"
    """The first release that has that extra."""
    gpu: Gpu | None = None
    hub_weights: str | None = None
    """The pattern of a Hugging Face model's weights in its own format."""
    shown_with: tuple[str, ...] = ()
    """Packages whose versions a reply lists even if the case did not ask for them."""
    allocator_variables: tuple[str, ...] = ()
    """The environment variables that change how it allocates."""
    thread_variables: tuple[str, ...] = ()
    """The environment variables that say how many threads it computes in."""
    buffers: Buffers | None = None
    remedies: tuple[Remedy, ...] = ()
    """Tried after `gc.collect()`, against the same causes of growth."""
    in_reports: InReports = field(default_factory=InReports)

    companions: Callable[[str, bool], dict[str, str]] = lambda version, s3: {}
    """The packages that a release needs at one version, with or without S3, unless the case pins them."""
    cures: Callable[[Observed], Iterable[Remedy]] | None = None
    """The usual cures for what the probe's `mechanisms` plugin saw, the likeliest first. None if it cannot look."""
    switches: Callable[[str, Mapping[str, str]], Iterable[Remedy]] = lambda source, packages: []
    """What to try on a script against a bug that is not about memory, the likeliest first."""
    build_in: Callable[[Mapping[str, str]], str | None] = lambda packages: None
    """Which of its builds these packages are, where a release has several."""
    labels: Callable[[Triaged], list[str] | None] = lambda found: None
    """The labels of its own tracker. None where the generic ones apply."""

    def owns(self, package: str) -> bool:
        """On npm, a framework is all the packages whose names start with its own."""
        return (
            package.startswith(self.name)
            if self.runtime == "node"
            else package in (self.name, *self.packages)
        )

    def package_in(self, packages: Iterable[str]) -> str | None:
        """The package that installs it, among these."""
        if self.runtime == "node":
            return next(filter(self.owns, packages), None)
        return next((name for name in (self.name, *self.packages) if name in packages), None)

    def version_in(self, packages: Mapping[str, str]) -> str | None:
        return packages.get(self.package_in(packages) or "")

    @functools.cached_property
    def series(self) -> dict[str, Series]:
        """Every row of its table, oldest first."""
        rows = read_table(self.table)["releases"] if self.table else {}
        return {name: Series(name, **row) for name, row in rows.items()}

    def supports(self, version: str) -> bool:
        """Whether reprokit can build this release: it is no older than the table."""
        return Version(version).release[:2] >= Version(next(iter(self.series), "0")).release

    def series_of(self, version: str) -> Series | None:
        """The row for a version, where there is a table. One that is newer than the table gets the last row."""
        if not self.supports(version):
            raise ResolveError(
                f"{self.title} {version} is older than reprokit supports.",
                f"Use {next(iter(self.series))} or later.",
            )
        wanted = Version(version).release[:2]
        return next(
            (row for row in reversed(self.series.values()) if Version(row.name).release <= wanted), None
        )
