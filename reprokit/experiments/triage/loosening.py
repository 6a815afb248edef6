"""What a report's environment falls back on, around the common list. The user's own options stay."""

import contextlib
import datetime
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import dropwhile

from packaging.version import InvalidVersion, Version

from reprokit import frameworks
from reprokit.axes.base import Point
from reprokit.axes.fallbacks import Fallback, Wish, fallbacks, joined, without_pins
from reprokit.axes.projects import PackageReleases, at_its_own_date, release, same_version, with_python
from reprokit.cases.case import Case
from reprokit.cases.model import EnvironmentSpec
from reprokit.cases.requirements import package_name
from reprokit.environments import pypi
from reprokit.environments.deleted_cores import releases_with_a_core
from reprokit.environments.target import is_free_threaded, minor
from reprokit.errors import InputError
from reprokit.experiments.minimize.trimming import unimported
from reprokit.experiments.triage.request import TriageRequest
from reprokit.importing.code.libraries import known_modules
from reprokit.importing.rules.environment import is_too_old
from reprokit.trials.plan import Change

_MOST_RELEASES = 3


def ever_looser(case: Case, request: TriageRequest, platform: str = "linux-64") -> Iterator[Fallback]:
    """The case, then with ever fewer of the report's wishes. The library's release is the last to go."""
    flags, spec = request.overrides, case.config.environment
    changes = {each.name: change for each in spec.frameworks if (change := _obtainable(each, spec, request))}
    own = changes.pop(request.report.library or "", None)
    on_the_cpu = [] if flags.gpu else [Change("on the CPU", lambda case: case.with_environment(gpu=False))]
    yield (start := Fallback(case))
    yield from start.ladder([*on_the_cpu, *changes.values(), *filter(None, [own])])
    start = start.after(*on_the_cpu, *changes.values())
    yield from with_other_packages(start.after(own) if own else start, request, not flags.python)
    yield from _on_the_nearest_releases(start, request, platform)


def _obtainable(
    framework: frameworks.Framework, spec: EnvironmentSpec, request: TriageRequest
) -> Change | None:
    """A release in place of a framework's nightly, or of one that is too old and is not what the report is about."""
    flags, wanted, day = request.overrides, spec.frameworks[framework], spec.as_of
    oldest = next(iter(framework.series.values()), None)

    def on(name: str, why: str) -> Change:
        changes = {framework.key or "": name, "as_of": day if flags.as_of else None}
        return Change(f"on {framework.title} {name}, {why}", lambda case: case.with_environment(**changes))

    if framework.key in flags.frameworks:
        return None
    if following := _release_after_nightly(framework, wanted, day):
        return on(following, "the release that followed that nightly")
    if flags.as_of or not oldest or framework.name == request.report.library:
        return None
    is_early = is_too_old(framework, wanted) or (wanted == "latest" and day and day < oldest.date)
    return on(oldest.name, "the oldest that can be had") if is_early else None


def with_other_packages(
    start: Fallback, request: TriageRequest, on_any_python: bool = False
) -> Iterator[Fallback]:
    """The same release of the library, with other versions of the rest."""
    project = request.library_in(start.case)
    has_a_release = project and (project.asked_for(start.case) or "")[:1].isdigit()
    may_drop: list[Wish] = ["patch", "python", "pins"] if on_any_python else ["pins"]
    if has_a_release and not request.overrides.as_of:
        may_drop.append("date")
    stays = is_kept(start.case, request)
    fewer = Change("without the packages that the script does not import", lambda case: _trimmed(case, stays))
    return fallbacks(start, may_drop, stays, fewer)


def for_another_release(moved: Fallback, request: TriageRequest) -> Iterator[Fallback]:
    """The release that a case was moved to may not fit the reporter's date, Python or other packages."""
    flags = request.overrides
    yield (start := moved if flags.as_of else moved._replace(case=at_its_own_date(moved.case)))
    yield from fallbacks(
        start, ["pins"] if flags.python else ["python", "pins"], is_kept(moved.case, request)
    )


def with_a_later_release(
    case: Case, request: TriageRequest, installed: Mapping[str, str]
) -> Iterator[Fallback]:
    """Where a package of its family could only be had in a later release: the library of that later day."""
    project, framework = request.library_in(case), frameworks.owner(request.report.library)
    if not project or not framework or request.chooses(project.name, case) or request.overrides.versions:
        return
    with contextlib.suppress(InputError):
        family = [
            PackageReleases.named(name, case) for name in framework.in_reports.family if name in installed
        ]
        days = (_day_of(one.releases(), installed[one.name]) for one in family)
        day, releases = max(filter(None, days), default=None), project.releases()
        timely = [each for each in releases if day and each.date and each.date <= day and not each.yanked]
        own = project.version_in(installed)
        if timely and own and Version(timely[-1].name) > Version(own):
            free = without_pins(is_kept(case, request)).apply(case)
            words = f"on {project.title} {timely[-1].name}, the nearest to {own} that works"
            yield from for_another_release(Fallback(project.pinned(free, timely[-1].name), words), request)


def _day_of(releases: list[Point], name: str) -> datetime.date | None:
    """A release whose files were uploaded again came out no later than those that follow it."""
    later = dropwhile(lambda each: each.name != name, releases)
    return min((each.date for each in later if each.date), default=None)


def _on_the_nearest_releases(start: Fallback, request: TriageRequest, platform: str) -> Iterator[Fallback]:
    case, project, flags = start.case, request.library_in(start.case), request.overrides
    if not project or request.chooses(project.name, case) or flags.frameworks:
        return
    with contextlib.suppress(InputError, InvalidVersion):
        releases, day = project.releases(None, platform), case.config.environment.as_of
        published = releases
        if project.framework and case.runtime == "python":
            own = {str(each.version) for each in pypi.releases(project.name)}
            rebuilt = releases_with_a_core(project.framework, platform)
            older = sorted(own & rebuilt.keys(), key=Version)
            releases = [*(release(name, pythons=tuple(rebuilt[name])) for name in older), *releases]
        # With no version stated, the report's date says which release it is about.
        timely = [each.name for each in releases if day and each.date and each.date <= day]
        stated = request.report.packages.get(request.report.library or "")
        wanted = Version(stated or (timely[-1] if timely else "0" if day else ""))
        if stated and f"{project.name}<{stated}" in case.config.environment.requirements:
            wanted = Version(f"{stated}.dev0")
        python = minor(case.config.environment.python or "")
        likeliest = [*nearest(wanted, releases)[:_MOST_RELEASES], *nearest(wanted, published)[:1]]
        for point in dict.fromkeys(likeliest):
            moved = project.pinned(case if flags.as_of else at_its_own_date(case), point.name)
            lacks_a_wheel = python and point.pythons and python not in point.pythons + point.free_threaded
            moved = with_python(moved, None) if lacks_a_wheel and not flags.python else moved
            change = (
                f"on {project.title} {point.name}, the nearest to {stated or 'the report'} that can be had"
            )
            change += ", with the GIL" * (is_free_threaded(python) and not moved.config.environment.python)
            yield (near := Fallback(moved, joined(start.words, change)))
            may_need_gil = is_free_threaded(moved.config.environment.python) and not flags.python
            may_drop: list[Wish] = ["pins", "python"] if may_need_gil else ["pins"]
            yield from fallbacks(near, may_drop, is_kept(case, request))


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


def is_kept(case: Case, request: TriageRequest) -> Callable[[str], bool]:
    """Tells the packages whose versions must stay."""
    return lambda name: case.runtime == "node" or name in {request.report.library, *request.chosen(case)}


def _trimmed(case: Case, stays: Callable[[str], bool]) -> Case:
    """A notebook installs much that its one cell does not need."""
    names = (
        {text: package_name(text, "python") for text in unimported(case)} if case.runtime == "python" else {}
    )
    spare = [text for text, name in names.items() if not stays(name) and name not in known_modules().values()]
    needed = [text for text in case.config.environment.requirements if text not in spare]
    return case.with_environment(requirements=needed)


def _release_after_nightly(
    framework: frameworks.Framework, wanted: str, as_of: datetime.date | None
) -> str | None:
    """The release that followed a nightly. None where `wanted` is not a nightly."""
    if wanted == "nightly" and as_of:  # a report that says only "nightly" means the one of its day
        return next((row.name for row in framework.series.values() if row.date > as_of), None)
    numbered = re.fullmatch(r"(\d+\.\d+)\.\d+[.-]?dev\d*", wanted)
    return numbered[1] if numbered else None
