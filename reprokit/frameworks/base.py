"""`Framework`: all that reprokit knows of one library. Each default is what holds for any package."""

import datetime
import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from packaging.version import Version

from reprokit.errors import ResolveError
from reprokit.frameworks.editing import Edit
from reprokit.frameworks.in_reports import InReports
from reprokit.frameworks.observed import Observed
from reprokit.frameworks.series import Series, read_table
from reprokit.frameworks.switches import Switch


@dataclass(frozen=True)
class Remedy:
    """A change to how a case runs that may take its bug away."""

    name: str
    how: str
    env: Mapping[str, str] = field(default_factory=dict)
    allocator: str | None = None
    call: str | None = None
    """What the `remedy` plugin calls between steps."""
    shrink: Mapping[str, Any] | None = None
    """The option of the plugin that watches buffers."""
    variant: str | None = None
    """The name of the case's own variant to run."""
    edit: Edit | None = None
    """A change to the case's code."""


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
    is_memory: bool
    awaits_reporter: bool
    """The reporter has to say more, or to try the release that fixes it."""
    shows_in_newest: bool


class Framework:
    """A subclass overrides what is special about its library."""

    name: str
    """Its usual package. Stored runs know it by this name."""
    title: str
    runtime = "python"
    packages: tuple[str, ...] = ()
    """Every package that installs it, where `name` is not the only one."""
    key: str | None = None
    """Its own option and key of `case.toml`, as in `--tf`. Without one, it is asked for as any requirement is."""
    shorthand: str | None = None
    """An option and key that stand for a requirement: `--torch 2.1` for `--with torch==2.1.*`."""
    core: str | None = None
    """A package of compiled code that it cannot do without, numbered as its own releases are."""
    add_ons: tuple[str, ...] = ()
    """Packages that are built for one release of it, so that their pins go when it moves to another."""
    expects: tuple[str, ...] = ()
    """Packages that its users have, although it does not require them."""
    leads = True
    """Its release decides an environment's date and Python, and a reply names it first, by its title."""
    modules: tuple[str, ...] = ()
    """Top-level modules that come with it, which a case's file must not hide."""
    nightly: str | None = None
    """The package of its nightly builds."""
    nightly_add_ons: Mapping[str, str] = {}
    """The packages that take the place of its add-ons beside a nightly."""
    table: str | None = None
    """Its release table, a file in `images/`."""
    cuda_extra: str | None = None
    """The extra that installs CUDA as wheels."""
    cuda_extra_since = "0"
    """The first release that has that extra."""
    hub_weights: str | None = None
    """The pattern of a Hugging Face model's weights in its own format."""
    gpu_check: str | None = None
    """Python 3.6 code that sets `sees_gpu`."""
    gpu_step: str = ""
    """Code that follows `gpu_check` and trains a tiny convolutional model for one step, on the GPU if it sees one."""
    shown_with: tuple[str, ...] = ()
    """Packages whose versions a reply lists even if the case did not ask for them."""
    allocator_variables: tuple[str, ...] = ()
    """The environment variables that change how it allocates."""
    thread_variables: tuple[str, ...] = ()
    """The environment variables that say how many threads it computes in."""
    buffers: Buffers | None = None
    has_mechanisms = False
    """The probe's `mechanisms` plugin knows what to look for in it."""
    in_reports = InReports()

    # Its names.

    def owns(self, package: str) -> bool:
        return package in (self.name, *self.packages)

    def is_called(self, name: str) -> bool:
        """Whether a user who types this name means the framework, in whichever package the case has it."""
        return name.lower() in (self.key, self.name, *self.packages)

    def package_for(self, asked: Iterable[str]) -> str:
        """The package whose releases stand for the framework's, in a case that asks for these packages."""
        return self.name

    def package_in(self, packages: Iterable[str]) -> str | None:
        """The package that installs it, among these."""
        return next((name for name in (self.name, *self.packages) if name in packages), None)

    def version_in(self, packages: Mapping[str, str]) -> str | None:
        return packages.get(self.package_in(packages) or "")

    def is_needed(self, imported: Iterable[str], s3: bool) -> bool:
        """Whether a case uses it, going by the packages that it imports and whether it has an S3 service."""
        return any(map(self.owns, imported))

    def installed_for(self, imports: Iterable[str]) -> list[str]:
        """The packages that a script gets by importing these modules, with no requirement written."""
        return [self.name] if self.name.replace("-", "_") in imports else []

    # Its releases, and what each needs.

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

    def release_after_nightly(self, wanted: str, as_of: datetime.date | None) -> str | None:
        """The release that followed a nightly. None where `wanted` is not a nightly."""
        if wanted == "nightly" and as_of:  # a report that says only "nightly" means the one of its day
            return next((row.name for row in self.series.values() if row.date > as_of), None)
        numbered = re.fullmatch(r"(\d+\.\d+)\.\d+[.-]?dev\d*", wanted)
        return numbered[1] if numbered else None

    def wanted_by(self, package: str) -> str | None:
        """What a requirement with no version means as a value of `key`. None if it stays a requirement."""
        return "nightly" if package == self.nightly else "latest" if self.owns(package) else None

    def companions(self, version: str, s3: bool) -> dict[str, str]:
        """The packages that a release needs at one version, unless the case pins them."""
        return {}

    def native_packages(self, packages: Iterable[str]) -> list[str]:
        """The conda packages that its Node addon is compiled against, if these npm packages have the addon."""
        return []

    def loads_cuda(self, packages: Mapping[str, str]) -> bool:
        """Whether, installed as these packages, it loads the CUDA libraries that its table names."""
        return False

    def require_s3(self, packages: Mapping[str, str]) -> None:
        """Raise if, installed as these packages, it would fail to read from the S3 service."""

    def s3_variables(self, packages: Mapping[str, str], address: str) -> dict[str, str]:
        """The variables that it needs in another form than other S3 clients do."""
        return {}

    def variables(self, packages: Mapping[str, str]) -> dict[str, str]:
        """The variables without which these packages would not use it. The case's own come first."""
        return {}

    # Explaining and replying.

    def build_in(self, packages: Mapping[str, str]) -> str | None:
        """Which of its builds these packages are, where a release has several."""
        return None

    def remedies(self, cause: str) -> list[Remedy]:
        """Its own remedies for a cause of growth, to be tried after `gc.collect()`."""
        return []

    def cures(self, case: Observed) -> Iterable[Remedy]:
        """The usual cures for a mechanism that was seen in it, the likeliest first."""
        return []

    def switches(self, source: str, packages: Mapping[str, str]) -> list[Switch]:
        """What to try on this script against a bug that is not about memory, the likeliest first."""
        return []

    def labels(self, found: Triaged) -> list[str] | None:
        """The labels of its own tracker. None where the generic ones apply."""
        return None
