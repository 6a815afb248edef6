"""The dated builds of a package on an index, as an axis."""

import contextlib
import datetime
import re

from packaging.version import InvalidVersion, Version

from reprokit.axes.base import Point
from reprokit.axes.projects import PackageReleases, same_version
from reprokit.axes.releases import Published
from reprokit.cases.case import Case
from reprokit.cases.model import is_file
from reprokit.cases.requirements import package_name
from reprokit.environments import pypi
from reprokit.environments.target import pythons_with_wheels
from reprokit.errors import InputError

_DAY = re.compile(r"(?:dev|git\.?|\+d?)(20\d{6})")
_COMPANION_DAYS = range(-7, 2)
"""A companion's build for a nightly is of about its day. Its own requirements say which one it is."""


class Nightlies(Published):
    noun = "nightlies"

    def __init__(self, project: PackageReleases, span: str, platform: str = "linux-64") -> None:
        if project.runtime != "python":
            raise InputError("Only a Python package's nightlies can be searched.", "Leave out --nightlies.")
        self._platform = platform
        package = (project.framework and project.framework.nightly) or project.name
        pypi.known_releases(package)
        if not (published := _nightlies(package, platform)):
            raise InputError(
                f"The index has no nightly builds of {package} that can be told apart by their day.",
                "Give an index that has them with --index. Where each night's build replaces the last, "
                "as NumPy's and SciPy's do, search the releases, or the commits with --commits and --source.",
            )
        super().__init__(project, published, _within(span, published, project.title))

    def apply(self, case: Case, point: Point) -> Case:
        case = super().apply(case, point)
        asked = case.config.environment.requirements
        return case.with_environment(requirements=[self._beside(text, point) for text in asked])

    def starting_case(self, case: Case) -> Case:
        """The case at the nightly that it names, or else at the newest of the range."""
        asked = self._project.asked_for(case) or ""
        is_among = any(same_version(point.name, asked) for point in self._points)
        return case if is_among else self.apply(case, self._points[-1])

    def _beside(self, requirement: str, point: Point) -> str:
        """A companion is held to its own nightlies, or the solver could take an old release that pins nothing."""
        name, framework = package_name(requirement, "python"), self._project.framework
        if not framework or name not in framework.add_ons or is_file(requirement):
            return requirement
        name = framework.nightly_add_ons.get(name, name)
        near = [
            Version(each.name).public
            for each in _nightlies(name, self._platform)
            if each.date and point.date and (each.date - point.date).days in _COMPANION_DAYS
        ]
        if not near:  # a release beside the nightly that the framework requires would be a second copy
            return name if name in framework.nightly_add_ons.values() else requirement
        own_day = [each for each in near if point.date and f"{point.date:%Y%m%d}" in each]
        return f"{name}>={min(near, key=Version)},<={max(own_day or near, key=Version)}"


def _within(span: str, published: list[Point], title: str) -> list[Point]:
    not_a_range = InputError(
        f"'{span[:100]}' is not a range of nightlies.",
        "Write it as 2025-03-01..2025-04-15, or with two versions. Either end may be left out.",
    )

    def day_of(end: str) -> datetime.date | None:
        if end in ("", "latest"):
            return None
        with contextlib.suppress(ValueError):
            return datetime.date.fromisoformat(end)
        with contextlib.suppress(InvalidVersion):
            listed = (each.date for each in published if same_version(each.name, end))
            if day := _day_in(Version(end)) or next(listed, None):
                return day
        raise not_a_range

    if len(ends := span.split("..")) != 2:
        raise not_a_range
    first, last = day_of(ends[0].strip()) or datetime.date.min, day_of(ends[1].strip()) or datetime.date.max
    if first > last:
        raise InputError(f"The range {span} runs backwards.", f"Write it as {ends[1]}..{ends[0]}.")
    if chosen := [each for each in published if each.date and first <= each.date <= last]:
        return chosen
    raise InputError(
        f"{title} has no nightly in that range.",
        f"The index has those of {published[0].date} to {published[-1].date}. Old ones get deleted.",
    )


def _nightlies(package: str, platform: str) -> list[Point]:
    """Oldest first. The builds of one night for several devices are one point."""
    found: dict[str, Point] = {}
    for each in pypi.releases(package):
        version, pythons = each.version, tuple(pythons_with_wheels(each, platform))
        is_replaced_each_night = version.dev == 0 and not version.local
        if version.is_devrelease and not is_replaced_each_night and (day := _day_in(version) or each.date):
            name = version.public if _DAY.search(version.public) else str(version)
            found.setdefault(name, Point(name, day, each.yanked, pythons))
    return sorted(found.values(), key=lambda point: point.date or datetime.date.min)


def _day_in(version: Version) -> datetime.date | None:
    with contextlib.suppress(ValueError):
        if found := _DAY.search(str(version)):
            return datetime.date.fromisoformat(found[1])
    return None
