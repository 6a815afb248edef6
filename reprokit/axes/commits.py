"""The commits of a repository, as an axis: those of a library that the case uses."""

import contextlib
import datetime
import functools
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from reprokit.axes.base import Axis, Point
from reprokit.axes.fallbacks import without_pins
from reprokit.axes.history import Commit, Range, Repository
from reprokit.axes.projects import PackageReleases, at_its_own_date, with_python
from reprokit.cases import git, sources
from reprokit.cases.case import Case
from reprokit.cases.requirements import package_name
from reprokit.cases.snapshots import LINK, GitFile, Snapshot, SourceFile
from reprokit.engines.cache import trees
from reprokit.environments.target import is_free_threaded
from reprokit.errors import InputError

_SAME_TIME = datetime.timedelta(days=180)
"""A commit that fails with packages this near its own day is broken, and not just too old for them."""


class Commits(Axis):
    """Its points branch and merge, so their order alone does not say which came before which."""

    noun = "commits"

    def __init__(self, repository: Repository, span: Range, name: str) -> None:
        self.repository, self.start = repository, span.start
        self.name = self.title = name
        self.notes: list[str] = []
        """What was put in or left out, for the report's reader."""
        self._commits = span.commits

    def points(self) -> list[Commit]:
        return self._commits

    def point_of(self, case: Case, packages: Mapping[str, str]) -> Point:
        return self._commits[-1]

    def loosened(self, case: Case, point: Point) -> Case:
        """An old commit, with the Python and the packages of its own day."""
        spec = case.config.environment
        if not point.date or spec.undated or (spec.as_of or datetime.date.today()) - point.date < _SAME_TIME:
            return case
        python = spec.python if is_free_threaded(spec.python) else None
        return case.with_environment(as_of=point.date, python=python)


class LibraryCommits(Commits):
    """Each commit is built into a wheel, which takes the place of the library's release."""

    def __init__(
        self, repository: Repository, span: Range, inner: Path, case: Case, name: str | None
    ) -> None:
        """`inner` is the library's folder within the repository. `name` serves where its files state none."""
        super().__init__(repository, span, name or (repository.top / inner).name.removesuffix(".git"))
        self._inner = inner
        self._snapshots: dict[str, CommitSnapshot] = {}
        name = name or package_name(str(self._snapshot(span.commits[-1]).archive), "python")
        self._library = PackageReleases.named(name, case)
        self.name, self.title = self._library.name, self._library.title

    def apply(self, case: Case, point: Point) -> Case:
        """The other packages are those of one day for all commits, so that only the commit varies."""
        assert isinstance(point, Commit)
        snapshot = self._snapshot(point)
        # A reply names the archive of one of the ends, for its reader to give to --with.
        is_whole = point in (self.start, self._commits[-1]) or self.repository.large_files
        archive = str(snapshot.whole() if is_whole else snapshot.archive)
        case = self._library.moved(case, archive)
        # A commit on its own may outlast the clone, and large files show only in a copy.
        if len(self._commits) > 1 and not self.repository.large_files:
            with contextlib.suppress(InputError):
                snapshot.relatives = [self._snapshot(self.start)]
            case = replace(case, snapshots={archive: snapshot})
        spec, today = case.config.environment, datetime.date.today()
        if spec.as_of or spec.undated or (spec.frameworks and not self._library.leads):
            return case
        return case.with_environment(as_of=min(self._commits[-1].date or today, today))

    def loosened(self, case: Case, point: Point) -> Case:
        """Also without the case's other pins."""
        return without_pins().apply(super().loosened(case, point))

    def point_name_in(self, packages: Mapping[str, str]) -> str | None:
        return self._library.version_in(packages)

    def _snapshot(self, commit: Commit) -> "CommitSnapshot":
        if commit.hash not in self._snapshots:
            self._snapshots[commit.hash] = CommitSnapshot(self.repository, commit, self._inner, self.name)
        return self._snapshots[commit.hash]


class CommitSnapshot(Snapshot):
    """Its archive holds only the build files. The rest is read from git, and checked out only for a real build."""

    def __init__(self, repository: Repository, commit: Commit, inner: Path, name: str) -> None:
        self._repository, self._commit, self._inner, self._name = repository, commit, inner, name
        self._tracked = repository.files_at(commit.hash, inner)
        self._whole: Path | None = None
        if not self._tracked.keys() & sources.BUILD_FILES:
            raise InputError(
                f"Commit {commit.name} has no pyproject.toml or setup.py, so it cannot be built.",
                "Give --source the folder that you would give to `pip install`.",
            )
        entries = [
            SourceFile(each, content, is_link=self._tracked[each].mode == LINK)
            for each, content in self._from_git(sources.NAMING_FILES).items()
        ]
        version = functools.partial(git.version_at, repository.top, commit.hash)
        super().__init__(sources.pack(entries, name, f"g{commit.hash[:10]}", version, commit.time))

    @functools.cached_property
    def files(self) -> dict[str, GitFile]:
        return Snapshot(self.archive).files | self._tracked

    def read(self, names: Collection[str]) -> dict[str, bytes]:
        return super().read(names) | self._from_git(names)

    def whole(self) -> Path:
        if not self._whole:
            with trees.scratch() as scratch:
                self._repository.copy(self._commit.hash, scratch / "copy")
                self._whole = sources.pack_folder(
                    scratch / "copy" / self._inner, self._name, self._commit.time
                )
        return self._whole

    def _from_git(self, names: Collection[str]) -> dict[str, bytes]:
        files = {name: self._tracked[name] for name in names if name in self._tracked}
        return dict(zip(files, self._repository.contents([*files.values()]), strict=True)) if files else {}


class Head(LibraryCommits):
    """A repository's last commit, as the newest of all builds. The reporter's date does not fit it."""

    def apply(self, case: Case, point: Point) -> Case:
        return super().apply(at_its_own_date(case), point)

    def loosened(self, case: Case, point: Point) -> Case:
        """The Python of an old report may be too old for it."""
        loose = super().loosened(case, point)
        return loose if is_free_threaded(case.config.environment.python) else with_python(loose, None)
