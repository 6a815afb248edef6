"""The commits of the case's own repository, as an axis. The case is read afresh from a copy of each."""

import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from reprokit import progress
from reprokit.axes.base import Point
from reprokit.axes.commits import Commits
from reprokit.axes.history import Commit, Repository
from reprokit.cases import git, layout, sources, tests
from reprokit.cases.case import Case
from reprokit.cases.checkout import read_checkout
from reprokit.cases.commands import parse_command
from reprokit.cases.data import is_given, parse_data
from reprokit.cases.overrides import Overrides
from reprokit.engines.cache import trees
from reprokit.errors import InputError

_ADVICE = "For the commits of a library that it uses, give that library's repository with --source."


class OwnCommits(Commits):
    """As with `git bisect`, the files that git does not track are there at every commit."""

    def __init__(
        self,
        span: str,
        reference: str,
        overrides: Overrides,
        load: Callable[[str, Overrides], Case],
        scratch: Path,
    ) -> None:
        path, _, self._test = reference.partition("::")
        self._path = Path(path).resolve()
        folder = self._path if self._path.is_dir() else self._path.parent
        if not os.path.exists(path) or not (repository := Repository.around(folder)):
            raise InputError(f"{reference} is not in a git repository, so it has no commits.", _ADVICE)
        if not overrides.project.command and tests.names_tests(reference):
            self._home = max(tests.top_of(folder), repository.top, key=lambda each: len(each.parts))
        else:
            self._home = folder if self._path.is_dir() else layout.project_around(folder) or folder
        super().__init__(repository, repository.range(span), self._home.name)
        self._overrides, self._load, self._scratch = overrides, load, scratch
        self._data = parse_data(overrides.project.data, self._home)
        self._untracked = self._untracked_files()
        self._cases: dict[str, Case] = {}
        self.last_case = self._last_readable()
        self._package = (self.last_case.config.project and self.last_case.config.project.package) or ""
        self.name = self.title = self._package or self.name
        self._require_a_difference()
        if repository.ask("status", "--porcelain", "-uno", "--", str(self._home)):
            self.notes.append("The checkout has changes that are not committed. No trial had them.")

    def apply(self, case: Case, point: Point) -> Case:
        assert isinstance(point, Commit)
        return self._cases.get(point.hash) or self._case_at(point)

    def point_name_in(self, packages: Mapping[str, str]) -> str | None:
        return packages.get(self._package)

    def _last_readable(self) -> Case:
        """The case at the range's end. If that is broken, the search will say so, and another serves to start."""
        failures = []
        for commit in self._commits[:-4:-1]:
            try:
                return self._case_at(commit)
            except InputError as error:
                failures.append(InputError(f"At commit {commit.name}: {error.message}", error.advice))
        raise failures[0]

    def _require_a_difference(self) -> None:
        try:
            ends = self.apply(self.last_case, self.start), self.last_case
        except InputError:
            return
        first, last = ((each.files, each.data, each.config.environment) for each in ends)
        if first == last and self._commits[-1].hash in self._cases:
            raise InputError(
                f"Nothing that the case uses differs between {self.start.name} and {self._commits[-1].name}.",
                _ADVICE,
            )

    def _case_at(self, commit: Commit) -> Case:
        top, copy = self.repository.top, self._scratch / commit.hash / self.repository.top.name
        trees.remove(copy.parent)
        self.repository.copy(commit.hash, copy)
        self._complete(copy)

        def moved(path: Path) -> Path:
            there = copy / path.relative_to(top) if path.is_relative_to(top) else path
            return there if os.path.lexists(there) else path

        def moved_text(text: str) -> str:
            place, bracket, extras = text.partition("[")
            path = Path(os.path.expanduser(place)).resolve()
            is_folder = place and (sources.is_path(place) or sources.is_buildable(path))
            if is_folder and path.is_dir() and path.is_relative_to(top):
                return f"{copy / path.relative_to(top)}{bracket}{extras}"
            return text

        options = replace(
            self._overrides.project,
            requirement_files=[str(moved(path.resolve())) for path in self._overrides.project.files],
            data=[f"{path}:{name}" for name, path in self._data.items()],
            cwd=moved(Path.cwd().resolve()),
        )
        requirements = [*map(moved_text, self._overrides.requirements)]
        reference = f"{copy / self._path.relative_to(top)}{'::' * bool(self._test)}{self._test}"
        try:
            with progress.listening((lambda _: None) if self._cases else None):  # its remarks are made once
                case = self._load(
                    reference, replace(self._overrides, requirements=requirements, project=options)
                )
        except InputError as error:
            texts = (text.replace(str(copy), str(top)) for text in (error.message, error.advice))
            raise InputError(*texts) from None
        if not any(path.is_relative_to(copy) for path in case.data.values()):
            trees.remove(copy.parent)
        return self._cases.setdefault(commit.hash, case)

    def _complete(self, copy: Path) -> None:
        """Add what the case needs to start, and this commit lacks."""
        top = self.repository.top
        for path in self._entries():
            name, test = path.relative_to(top).as_posix(), self._test if path == self._path else ""
            function = tests.function_of(test)
            if tests.is_in(copy / name, test) if test and path.is_file() else os.path.exists(copy / name):
                continue
            search = [f"-S{function}"] if function else ["--diff-filter=A", "--no-renames"]
            span = f"{self.start.hash}..{self._commits[-1].hash}"
            first = self.repository.ask("log", "--reverse", "--format=%H", *search, span, "--", name).split()
            if first:  # a later version could be what has the bug
                git.output(copy, "checkout", "--quiet", first[0], "--", name, plain=True)
                self.notes.append(
                    f"Where a commit lacks {name}{'::' * bool(test)}{test}, it got that of {first[0][:10]}."
                )
            elif path.is_file():
                _put(path, copy, name)
        for name in self._untracked:
            if not os.path.lexists(copy / name):
                _put(top / name, copy, name)
        settings = self._path if self._path.suffix == ".toml" else self._path / "case.toml"
        if settings.is_file() and settings.name != "pyproject.toml":
            _put(settings, copy, settings.relative_to(top).as_posix())

    def _entries(self) -> list[Path]:
        """The case itself, and the files that its command names."""
        command = self._overrides.project.command
        words = parse_command(command).words if command else []
        named = [(self._home / word).resolve() for word in words if os.path.isfile(self._home / word)]
        top = self.repository.top
        given = [path for path in named if path.is_relative_to(self._home) and self._is_taken(path)]
        return [path for path in (self._path, *given) if path != top]

    def _is_taken(self, path: Path) -> bool:
        name = path.relative_to(self._home).as_posix()
        return not is_given(name, self._data) and not self.repository.ask("check-ignore", "--", str(path))

    def _untracked_files(self) -> list[str]:
        top = self.repository.top
        if not self._home.is_relative_to(top):
            return []
        tracked = {top / name for name in self.repository.files_at("HEAD")}
        present = (
            self._home / name for name in read_checkout(self._home).names if not is_given(name, self._data)
        )
        return [
            path.relative_to(top).as_posix() for path in present if tracked.isdisjoint([path, *path.parents])
        ]


def _put(source: Path, copy: Path, name: str) -> None:
    """A commit may have a link where this file's folder is, and nothing is written through that."""
    target = copy / name
    above = [each for each in target.parents if each.is_relative_to(copy)]
    is_folder = target.is_dir() and not target.is_symlink()
    if is_folder or any(each.is_symlink() or each.is_file() for each in above):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy(source, target, follow_symlinks=False)
