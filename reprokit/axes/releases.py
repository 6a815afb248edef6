"""The releases of a package, as an axis."""

import itertools
from collections.abc import Mapping

from packaging.version import InvalidVersion, Version

from reprokit.axes.base import Axis, Point
from reprokit.axes.fallbacks import without_pins
from reprokit.axes.projects import PackageReleases, VersionRange, at_its_own_date, same_version, with_python
from reprokit.cases.case import Case
from reprokit.cases.model import is_file
from reprokit.environments.target import PYTHONS, minor
from reprokit.errors import InputError


class Published(Axis):
    """Some of the builds of a package that an index has."""

    def __init__(self, project: PackageReleases, published: list[Point], chosen: list[Point]) -> None:
        self._project, self._published, self._points = project, published, chosen
        self.name, self.title = project.name, project.title
        self.reaches_newest = chosen[-1] == published[-1]

    def points(self) -> list[Point]:
        return self._points

    def apply(self, case: Case, point: Point) -> Case:
        return at_its_own_date(self._project.moved(case, point.name))

    def point_of(self, case: Case, packages: Mapping[str, str]) -> Point:
        version = self.point_name_in(packages) or ""
        return next((each for each in self._published if same_version(each.name, version)), Point(version))

    def point_name_in(self, packages: Mapping[str, str]) -> str | None:
        return self._project.version_in(packages)


class Releases(Published):
    noun = "releases"

    def __init__(
        self, project: PackageReleases, span: VersionRange | None = None, platform: str = "linux-64"
    ) -> None:
        published = project.releases(None, platform)
        super().__init__(project, published, project.releases(span, platform) if span else published)
        if not span and self._published[-1].pythons:
            # Releases from before the first wheel for any Python that reprokit has would not build.
            self._points = list(itertools.dropwhile(lambda release: not release.pythons, self._points))
        self.is_chosen = span is not None

    def point_of(self, case: Case, packages: Mapping[str, str]) -> Point:
        version = self.point_name_in(packages)
        if version is None:
            raise InputError(
                f"The case's environment has no {self.title}.",
                "Name one of its packages with --package, or add this one with --with.",
            )
        if is_file(self._project.asked_for(case) or ""):
            return Point(version, is_local=True)
        return super().point_of(case, packages)

    def nearest(self, point: Point) -> Point:
        try:
            own = Version(point.name)
        except InvalidVersion:
            return self._points[-1]
        return next((each for each in reversed(self._points) if Version(each.name) <= own), self._points[0])

    def loosened(self, case: Case, point: Point) -> Case:
        """The release without the case's other pins, and on a Python of its own time."""
        spec, loose = case.config.environment, self.apply(without_pins().apply(case), point)
        python_day = PYTHONS.get(minor(spec.python or ""))
        # A pure-Python wheel claims every Python to come.
        if python_day and point.date and point.date < python_day and not self._project.leads:
            return with_python(loose, None)
        after = loose.config.environment
        return (
            case
            if {*after.requirements, *after.constraints} == {*spec.requirements, *spec.constraints}
            else loose
        )
