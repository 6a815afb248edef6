"""From the options of `reprokit bisect` to an axis, and the search along it."""

import contextlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from reprokit.axes import libraries
from reprokit.axes.commits import Commits, LibraryCommits
from reprokit.axes.nightlies import Nightlies
from reprokit.axes.own_commits import OwnCommits
from reprokit.axes.projects import PackageReleases
from reprokit.cases.case import Case
from reprokit.cases.overrides import Overrides
from reprokit.engines.cache import trees
from reprokit.errors import InputError
from reprokit.experiments.bisect import bisect, bisect_along
from reprokit.experiments.bisect.narrowing import narrow
from reprokit.experiments.bisect.starting import require_used, starting_case, usual_package
from reprokit.experiments.replay.source import open_case
from reprokit.runs.store import StoredRun
from reprokit.trials.runner import Runner

OpenRunner = Callable[[Case], AbstractContextManager[Runner]]


@dataclass(frozen=True)
class BisectRequest:
    """The options as they were typed."""

    case: str
    overrides: Overrides
    package: str | None = None
    range: str | None = None
    commits: str | None = None
    source: str | None = None
    nightlies: str | None = None
    variant: str | None = None

    def __post_init__(self) -> None:
        axes = [f"--{name}" for name in ("range", "commits", "nightlies") if getattr(self, name) is not None]
        if len(axes) > 1:
            raise InputError(f"{axes[0]} and {axes[1]} each say what to search.", "Give one of them.")
        if self.commits is not None and self.source is None:
            if self.package:
                raise InputError(
                    f"The commits of {self.package} are in its repository.", "Give that with --source."
                )
        elif self.overrides.project.has_packages:
            raise InputError(
                "A bisection installs releases, so it cannot use your own interpreter.",
                "Give --python a version.",
            )

    def run(self, open_runner: OpenRunner) -> StoredRun:
        if self.commits is not None and self.source is None:
            return self._own_commits(open_runner)
        with contextlib.nullcontext() if self.source is None else libraries.opened(self.source) as library:
            package = library.named(self.package) if library else self.package
            case = self._case_that_installs(package)
            if library and case.runtime != "python":
                raise InputError("Only a Python package can be built from source.", "Leave out --source.")
            if library and self.commits is not None:
                # Such a case runs from the library's files, which would hide a wheel.
                if case.config.project and case.folder == library.folder:
                    return self._own_commits(open_runner)
                span = library.repository.range(self.commits)
                axis = LibraryCommits(library.repository, span, library.inner, case, package)
                return self._search(open_runner, case, axis)
            package = package or (library and library.asked_for_by(case)) or usual_package(case)
            return self._published(open_runner, case, library, package)

    def _case_that_installs(self, package: str | None) -> Case:
        """A script in a library's checkout then means the installed library, and not the folder beside it."""
        modules = frozenset([package.lower().replace("-", "_")] if package else [])
        options = replace(self.overrides.project, provided=modules)
        return open_case(self.case, replace(self.overrides, project=options))

    def _published(
        self, open_runner: OpenRunner, case: Case, library: libraries.Library | None, package: str
    ) -> StoredRun:
        project = PackageReleases.named(package, case)
        if case.config.project and case.config.project.package == project.name:
            raise InputError(
                f"The case runs from the files of {package}, which would hide each of its releases.",
                "Search its history with --commits GOOD..BAD, or give a script from outside its folder.",
            )
        if self.nightlies is None:
            case = starting_case(case, package, self.range)
        else:
            require_used(case, package)
            case = Nightlies(project, self.nightlies).starting_case(case)
        with open_runner(case) as runner:
            if self.nightlies is None:
                found = bisect(runner, package, self.range, self.variant)
            else:
                axis = Nightlies(
                    PackageReleases.named(package, case), self.nightlies, runner.engine.facts.platform
                )
                found = bisect_along(runner, axis, self.variant)
            if library:
                narrow(runner, found, library)
        return runner.stored

    def _own_commits(self, open_runner: OpenRunner) -> StoredRun:
        with trees.scratch() as scratch:
            axis = OwnCommits(self.commits or "", self.case, self.overrides, open_case, scratch)
            return self._search(open_runner, axis.last_case, axis)

    def _search(self, open_runner: OpenRunner, case: Case, axis: Commits) -> StoredRun:
        with open_runner(case) as runner:
            bisect_along(runner, axis, self.variant)
        return runner.stored
