"""A loaded case."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from reprokit.cases.doubts import About, about
from reprokit.cases.lines import followed
from reprokit.cases.model import CaseConfig, EnvironmentSpec, Runtime, Variant
from reprokit.cases.snapshots import Snapshot
from reprokit.cases.values import Table
from reprokit.errors import InputError, suggestion


class Original(Table):
    """A case as the importer's rules made it."""

    files: dict[str, str]
    doubts: list[str] = []
    """Those of the case's doubts that are about this code."""
    library: str | None = None
    report: str = ""
    """The report's text."""
    minimized: str | None = None
    """A cut of the script that was seen to show the bug."""


@dataclass(frozen=True)
class Case:
    """A case in memory: its settings, and its files by relative POSIX path."""

    name: str
    config: CaseConfig
    files: Mapping[str, bytes]
    locked: tuple[EnvironmentSpec, str] | None = None
    """For a case from a report: the environment that it asked for, and the text of the lock that it got."""
    may_fetch_models: bool = False
    """The user has agreed to the download of its models. No file can say so."""
    data: Mapping[str, Path] = field(default_factory=dict)
    """The user's paths that it may read, by their names in the working folder. No file can name one."""
    folder: Path | None = field(default=None, compare=False)
    """Where it was loaded from."""
    original: Original | None = field(default=None, compare=False)
    snapshots: Mapping[str, Snapshot] = field(default_factory=dict, compare=False)
    """The whole of each source archive that holds only its build files. No file can name one."""

    @property
    def runtime(self) -> Runtime:
        return "python" if self.config.command or self.config.script.lower().endswith(".py") else "node"

    @property
    def source(self) -> str:
        """The text of the measured script. Empty for a command that starts in no file of the project."""
        return self.files.get(self.config.script, b"").decode("utf-8", "replace")

    @property
    def has_another_project(self) -> bool:
        """Whether a release, a wheel or another checkout is installed in place of its project's own package."""
        from_files = {Path(path).parent.name for path in self.config.environment.sources}
        project = self.config.project
        return bool(project and project.archive and project.archive not in from_files)

    def variant(self, name: str) -> Variant:
        for variant in self.config.variants:
            if variant.name == name:
                return variant
        names = (variant.name for variant in self.config.variants)
        raise InputError(f"The case has no variant '{name}'.", suggestion(name, names))

    def with_config(self, **changes: object) -> "Case":
        return replace(self, config=self.config.updated(**changes))

    def with_environment(self, **changes: object) -> "Case":
        return self.with_config(environment=self.config.environment.updated(**changes))

    def with_reporter(self, **changes: object) -> "Case":
        return self.with_config(reporter=self.config.reporter.updated(**changes))

    def with_doubts(self, *doubts: str) -> "Case":
        return self.with_reporter(doubts=[*dict.fromkeys([*doubts, *self.config.reporter.doubts])])

    def without_doubts(self, settled: About) -> "Case":
        return self.with_reporter(
            doubts=[each for each in self.config.reporter.doubts if about(each) != settled]
        )

    def having_used(self, stand_ins: list[str]) -> "Case":
        return self.with_config(stand_ins=self.config.stand_ins.updated(used=stand_ins))

    def with_source(self, source: str) -> "Case":
        """The signature's line follows its statement."""
        case = replace(self, files={**self.files, self.config.script: source.encode()})
        signature = self.config.signature
        if signature and signature.line and (line := followed(signature.line, self.source, source)):
            return case.with_config(signature=signature.updated(line=line))
        return case
