"""`Axis`: an ordered line of things to try. It is all that a bisection knows of them."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from reprokit.cases.case import Case


@dataclass(frozen=True)
class Point:
    """One thing to try, such as a release."""

    name: str
    date: datetime.date | None = None
    yanked: bool = False
    """Users do not get it, so a fix here is looked for in the next point too."""
    pythons: tuple[str, ...] = ()
    """The Pythons that it was built for, oldest first. Empty if that is not known."""
    series: Hashable = None
    """Neighbours that share it are a branch, which may get a fix after the next one has begun."""
    is_local: bool = False
    """It is the user's own wheel, which may differ from the point of the same name."""
    free_threaded: tuple[str, ...] = ()
    """The Pythons with no GIL that it was built for. None of them is chosen unless it was asked for."""


class Axis(ABC):
    name: str
    """What a stored run calls it, such as the name of a package."""
    title: str
    noun: str = "points"
    """What its points are, in the plural."""
    is_chosen: bool = True
    """The user chose its ends, so they are worth trying where the case itself does not show the bug."""
    reaches_newest: bool = False
    """Nothing comes after its last point."""

    @abstractmethod
    def points(self) -> Sequence[Point]:
        """At least one, oldest first."""

    @abstractmethod
    def apply(self, case: Case, point: Point) -> Case:
        """The case at that point."""

    @abstractmethod
    def point_of(self, case: Case, packages: Mapping[str, str]) -> Point:
        """Where the case stands, given what its environment has. That need not be one of `points`."""

    def nearest(self, point: Point) -> Point:
        """The one of `points` to try in place of a point that is not among them."""
        return self.points()[-1]

    def loosened(self, case: Case, point: Point) -> Case:
        """Another try for an applied case that cannot run. Each try is a build, so it drops all that it may at once."""
        return case

    def point_name_in(self, packages: Mapping[str, str]) -> str | None:
        """The name of the point that these packages install, where the axis is made of packages."""
        return None
