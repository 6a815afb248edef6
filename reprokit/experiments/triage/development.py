"""A report on a build between releases: the releases that follow it, and its own commit."""

import contextlib
from collections.abc import Iterator

from packaging.version import Version

from reprokit import frameworks, progress
from reprokit.axes import libraries
from reprokit.axes.commits import LibraryCommits
from reprokit.axes.history import Range
from reprokit.axes.projects import PackageReleases
from reprokit.cases.case import Case
from reprokit.environments import pypi
from reprokit.errors import InputError, NetworkError
from reprokit.experiments.triage.request import TriageRequest


def releases_after(library: str, own: str, stated: str | None) -> list[str]:
    """The first releases, candidates too, that may have the code of a build which came after the release `own`."""
    before = Version(own)
    later = [each.version for each in pypi.releases(library) if each.version > before and not each.yanked]
    later = [each for each in later if not each.is_devrelease]
    if stated and Version(stated) > before:
        return [str(each) for each in later if Version(each.base_version) >= Version(stated)][:1]
    # The next patch release may come from another branch.
    of_next_series = [each for each in later if each.release[:2] != before.release[:2]]
    return [*map(str, dict.fromkeys(later[:1] + of_next_series[:1]))]


def at_their_commit(case: Case, request: TriageRequest) -> Iterator[tuple[Case, str]]:
    """The case at the reporter's commit, if that can be found, with a note for the reply.

    The repository is always the user's choice: `--source`, or that of the issue whose address they gave.
    """
    report = request.report
    name = request.package or report.library
    if not report.development or not name or case.runtime != "python" or request.chooses(name, case):
        return
    if request.source:
        yield from _in(request.source, name, case, request)
    elif request.repository and not frameworks.owner(name):  # no framework builds with pip alone
        try:
            with libraries.opened(request.repository) as library:
                found = [*_in(library, library.named(name) or name, case, request)]
        except (InputError, NetworkError) as error:
            progress.warn(f"The reporter's commit was not built. {error.message}")
        else:
            yield from found


def _in(
    library: libraries.Library, name: str, case: Case, request: TriageRequest
) -> Iterator[tuple[Case, str]]:
    development, day, repository = request.report.development, request.report.date, library.repository
    assert development
    named = next(filter(None, map(repository.find, development.commits)), None)
    commit = named or (repository.last_on(day) if day else None)
    if not commit:
        progress.warn("The repository does not have the reporter's commit, and the report has no date.")
        return
    with contextlib.suppress(InputError):  # it has no build file
        axis = LibraryCommits(repository, Range([commit], commit), library.inner, case, name)
        moved, title = axis.apply(case, commit), PackageReleases.named(name, case).title
        if named and development.is_exact:
            moved = moved.without_doubts("release")
        which = "the one that the report names" if named else f"the last one on the report's day, {day}"
        yield moved, f"{title} was built from source at commit {commit.name}, {which}."
