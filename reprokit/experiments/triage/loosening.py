"""Environments to fall back on, each further from the report's than the last. The user's own options stay."""

import contextlib
import datetime
import re
from collections.abc import Iterator, Mapping
from itertools import dropwhile

from packaging.version import InvalidVersion, Version

from reprokit import frameworks
from reprokit.axes.base import Point
from reprokit.axes.projects import Project, at_its_own_date, same_version, unpinned, with_python
from reprokit.cases.model import Case
from reprokit.cases.requirements import package_name
from reprokit.environments.target import is_free_threaded, minor, number
from reprokit.errors import InputError
from reprokit.experiments.triage.request import Request
from reprokit.importing import syntax
from reprokit.importing.environment import is_too_old
from reprokit.importing.libraries import canonical, known_modules

_MOST_RELEASES = 3

Change = tuple[Case, str]
"""A case, and how it differs, as in "this ran on the CPU"."""


def ever_looser(case: Case, request: Request, platform: str = "linux-64") -> Iterator[Change]:
    """The case, then with ever fewer of the report's wishes. The library's release is the last to go."""
    flags, spec = request.overrides, case.config.environment
    changes: list[str] = []
    yield case, ""
    if spec.gpu and not flags.gpu:
        case = _changed(case, gpu=False)
        yield case, _joined(changes, "on the CPU")
    on_the_cpu, before = case, [*changes]
    for framework, wanted in spec.frameworks.items():
        key = framework.key or ""
        if key not in flags.frameworks and (release := _release_after_nightly(framework, wanted, spec.as_of)):
            case = _changed(case, **{key: release})
            case = case if flags.as_of else at_its_own_date(case)
            change = f"on {framework.title} {release}, the release that followed that nightly"
            yield case, _joined(changes, change)
    for framework, wanted in case.config.environment.frameworks.items():
        oldest, day = next(iter(framework.series.values()), None), case.config.environment.as_of
        is_chosen = flags.as_of or framework.key in flags.frameworks
        if is_chosen or not oldest or framework.name == request.report.library:
            continue
        if is_too_old(framework, wanted) or (wanted == "latest" and day and day < oldest.date):
            case = at_its_own_date(_changed(case, **{framework.key or "": oldest.name}))
            yield case, _joined(changes, f"on {framework.title} {oldest.name}, the oldest that can be had")
            on_the_cpu, before = case, [*changes]
    if not flags.python and (patch := re.fullmatch(r"\d\.\d+\.\d+t?", spec.python or "")):
        case = with_python(case, minor(patch[0]))
        yield case, f"on another patch release of Python {minor(patch[0])}"
    if is_free_threaded(spec.python) and not flags.python:  # the GIL matters more than the other packages
        for other, change in with_other_packages(case, request):
            yield other, " and ".join([*changes, change])
        case = with_python(case, number(minor(spec.python or "")))
        yield case, _joined(changes, "with the GIL")
    if spec.python and not flags.python:
        case = with_python(case, None)
        yield case, _joined(changes, "on another Python")
    for other, change in with_other_packages(case, request):
        yield other, " and ".join([*changes, change])
    for other, change in _on_the_nearest_releases(on_the_cpu, request, platform):
        yield other, " and ".join([*before, change])


def with_other_packages(case: Case, request: Request) -> Iterator[Change]:
    """The same release of the library, with other versions of the rest."""
    changes: list[str] = []
    if case.config.environment.as_of and not request.overrides.as_of and _has_a_release(case, request):
        case = at_its_own_date(case)
        yield case, "with packages of the release's own date"
    if (free := _unpinned(case, request)) != case:
        case = free
        yield case, _joined(changes, "without the other packages' stated versions")
    if (fewer := _only_what_it_imports(case, request)) != case:
        yield fewer, _joined(changes, "without the packages that the script does not import")


def with_a_later_release(case: Case, request: Request, installed: Mapping[str, str]) -> Iterator[Change]:
    """Where a package of its family could only be had in a later release: the library of that later day."""
    project, framework = library_of(case, request), frameworks.owner(request.report.library)
    if not project or not framework or project.name in _chosen(case, request) or request.overrides.versions:
        return
    with contextlib.suppress(InputError):
        family = [Project.named(name, case) for name in framework.in_reports.family if name in installed]
        days = (_day_of(one.releases(), installed[one.name]) for one in family)
        day, releases = max(filter(None, days), default=None), project.releases()
        timely = [each for each in releases if day and each.date and each.date <= day and not each.yanked]
        own = project.version_in(installed)
        if timely and own and Version(timely[-1].name) > Version(own):
            moved = project.pinned(_unpinned(at_its_own_date(case), request), timely[-1].name)
            change = f"on {project.title} {timely[-1].name}, the nearest to {own} that works"
            yield moved, change
            if case.config.environment.python and not request.overrides.python:
                yield with_python(moved, None), f"{change}, and on another Python"


def _day_of(releases: list[Point], name: str) -> datetime.date | None:
    """A release whose files were uploaded again came out no later than those that follow it."""
    later = dropwhile(lambda each: each.name != name, releases)
    return min((each.date for each in later if each.date), default=None)


def _on_the_nearest_releases(case: Case, request: Request, platform: str) -> Iterator[Change]:
    project, flags = library_of(case, request), request.overrides
    if not project or project.name in _chosen(case, request) or flags.frameworks:
        return
    with contextlib.suppress(InputError, InvalidVersion):
        releases, day = project.releases(None, platform), case.config.environment.as_of
        # With no version stated, the report's date says which release it is about.
        timely = [each.name for each in releases if day and each.date and each.date <= day]
        stated = request.report.packages.get(request.report.library or "")
        wanted = Version(stated or (timely[-1] if timely else "0" if day else ""))
        for point in nearest(wanted, releases)[:_MOST_RELEASES]:
            moved = project.pinned(case if flags.as_of else at_its_own_date(case), point.name)
            python = minor(case.config.environment.python or "")
            if python and point.pythons and python not in point.pythons and not flags.python:
                moved = with_python(moved, None)
            change = (
                f"on {project.title} {point.name}, the nearest to {stated or 'the report'} that can be had"
            )
            change += ", with the GIL" * (is_free_threaded(python) and not moved.config.environment.python)
            yield moved, change
            if (free := _unpinned(moved, request)) != moved:
                yield free, f"{change}, and without the other packages' stated versions"


def nearest(stated: Version, releases: list[Point]) -> list[Point]:
    """The other releases that can be installed, the likeliest to behave as this one first."""
    has_wheels = any(point.pythons for point in releases)
    usable = [point for point in releases if not point.yanked and (point.pythons or not has_wheels)]
    usable = [point for point in usable if not same_version(point.name, str(stated))]
    later = [point for point in usable if Version(point.name) > stated]
    earlier = [point for point in reversed(usable) if point not in later]
    series = (*stated.release, 0)[:2]
    if not any(point.series == series for point in releases) and len(stated.release) > 2:
        # No such series was ever released, so its first digit may be a slip.
        slips = [point for point in usable if Version(point.name).release[1:] == stated.release[1:]]
        was_deleted = not any(Version(point.name) < stated for point in releases) and stated.major > 0
        later = [*([] if was_deleted or stated.minor < 10 else slips[:1]), *later]
    own = [point for point in [*later, *earlier] if point.series == series]
    # What keeps one release from being built mostly holds for its whole series.
    firsts = {point.series: point for point in reversed([*own, *later[:1], *earlier[:1], *later])}
    return list(dict.fromkeys(firsts[point.series] for point in [*own, *later[:1], *earlier[:1], *later]))


def library_of(case: Case, request: Request) -> Project | None:
    """The report's library, where the case installs it."""
    name = request.report.library
    project = Project.for_library(name, case) if name else None
    return project if project and project.asked_for(case) else None


def _has_a_release(case: Case, request: Request) -> bool:
    project = library_of(case, request)
    return bool(project and (project.asked_for(case) or "")[:1].isdigit())


def _chosen(case: Case, request: Request) -> set[str]:
    flags = request.overrides
    return {package_name(text, case.runtime) for text in flags.requirements} | {*flags.frameworks}


def _unpinned(case: Case, request: Request) -> Case:
    kept = {request.report.library, *_chosen(case, request)}
    free = [
        text if case.runtime == "node" or package_name(text, "python") in kept else unpinned(text, "python")
        for text in case.config.environment.requirements
    ]
    return _changed(case, requirements=free)


def _only_what_it_imports(case: Case, request: Request) -> Case:
    """A notebook installs much that its one cell does not need."""
    if case.runtime != "python":
        return case
    code = "\n".join(
        file.decode(errors="replace") for name, file in case.files.items() if name.endswith(".py")
    )
    kept = {request.report.library, *_chosen(case, request), *known_modules().values()}
    kept |= set(map(canonical, syntax.imports(code, False)))
    needed = [text for text in case.config.environment.requirements if package_name(text, "python") in kept]
    return _changed(case, requirements=needed)


def _release_after_nightly(
    framework: frameworks.Framework, wanted: str, as_of: datetime.date | None
) -> str | None:
    """The release that followed a nightly. None where `wanted` is not a nightly."""
    if wanted == "nightly" and as_of:  # a report that says only "nightly" means the one of its day
        return next((row.name for row in framework.series.values() if row.date > as_of), None)
    numbered = re.fullmatch(r"(\d+\.\d+)\.\d+[.-]?dev\d*", wanted)
    return numbered[1] if numbered else None


def _changed(case: Case, **fields: object) -> Case:
    return case.with_config(environment=case.config.environment.model_copy(update=fields))


def _joined(changes: list[str], another: str) -> str:
    changes.append(another)
    return " and ".join(changes)
