"""What a search cannot know of releases: which are likeliest to settle it, and where backports may be."""

import datetime
import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence

from reprokit.axes.base import Point
from reprokit.experiments.bisect.search import Answers, Search, line

OLDER, NEWER = -1, 1

# Each release is a build of its own, so few are spent between untestable ones.
_PATIENCE = 4
# A backport comes out about when the fix does, or later.
_BACKPORT_LEAD = datetime.timedelta(days=60)


def most_environments(count: int) -> int:
    """What one boundary among this many points may cost."""
    return int(math.log2(count) + 3)


class Guide:
    """Suggests points to a search in each direction. In both, the change is the bug: one reads time backwards.

    With `looks_nearby`, the neighbours of the known bad points come first, where the bound leaves room for that.
    """

    def __init__(
        self,
        points: Sequence[Point],
        answers: Answers,
        is_built: Callable[[int], bool] = lambda place: False,
        looks_nearby: bool = False,
    ) -> None:
        self._points, self._answers, self._is_built = points, answers, is_built
        self._places: dict[Hashable, list[int]] = {}
        for place, point in enumerate(points):
            self._places.setdefault(point.series, []).append(place)
        self.searches = {way: self._search(range(len(points)), way) for way in (OLDER, NEWER)}
        self._starts = {way: search.first_with for way, search in self.searches.items()}
        self._ends = {OLDER: 0, NEWER: len(points) - 1}
        self._reach = functools.cache(self._furthest)
        self._neighbours = {way: self._neighbour(way) for way in (OLDER, NEWER) if looks_nearby}

    def look_for_backports(self, may_guess: bool = True) -> None:
        """Find the patches that brought the fix to series before the one that is first fixed.

        Without `may_guess`, it looks only at series that are already known to end in a good point.
        """
        answers, oldest, fix = self._answers, self.searches[OLDER].first_with, self.searches[NEWER]
        fixed_on = None if fix.last_without is None else self._points[fix.last_without].date
        first = self._series(fix.first_with)[0]
        while first > oldest:
            places = self._series(first - 1)
            first, last, day = max(places[0], oldest), places[-1], self._points[places[-1]].date
            is_timely = bool(day and fixed_on and day >= fixed_on - _BACKPORT_LEAD)
            if first == last or not (last in answers or (is_timely and may_guess)):
                continue
            if answers.ask(last) is not False:
                may_guess = False  # a project that left out this series has left out the older ones
            elif any(map(answers.get, places)) or answers.ask(first):
                search = self._search(places, NEWER)
                while (place := self._evenly(search, NEWER)) is not None:
                    answers.ask(place)

    def backports(self) -> list[int]:
        """The last bad point of each series that then stays good, although a later series is bad."""
        answers, found = self._answers, []
        for bad in filter(answers.get, range(self.searches[NEWER].first_with)):
            rest = [place for place in self._series(bad) if place > bad and place in answers]
            if rest and rest[0] == bad + 1 and all(answers[place] is False for place in rest):
                found.append(bad)
        return found

    def _search(self, places: Sequence[int], direction: int) -> Search:
        suggest = functools.partial(self._suggest, direction)
        return Search(line(places[::-direction]), self._answers, suggest=suggest, patience=_PATIENCE)

    def _suggest(self, direction: int, search: Search) -> Iterator[int | None]:
        if direction == NEWER:
            yield self._ends[NEWER]  # a fix is no fix if the newest point has the bug
        suspects = search.suspects()
        yield from (
            each for each in (self._neighbours.get(direction), self._ends[direction]) if each in suspects
        )
        yield self._evenly(search, direction)
        yield self._bad_beyond_a_backport(search.first_with, search.last_without, direction)

    def _neighbour(self, direction: int) -> int | None:
        """Bugs are mostly reported on the series that brought them, and often fixed in the next release."""
        bad, end = self._starts[direction], self._ends[direction]
        place = bad + 1 if direction == NEWER else self._series(bad)[0] - 1
        if (end - place) * direction <= 0:
            return None
        worst = 2 + max(self._tests(direction, bad, place), self._tests(direction, place, end))
        return place if worst <= most_environments(len(self._points)) else None

    def _evenly(self, search: Search, direction: int) -> int | None:
        """A suspect that keeps the worst case within the bound."""
        if not (run := search.stretch()):
            return None
        low, high, start, end = min(run) - 1, max(run) + 1, self._starts[direction], self._ends[direction]
        spent = sum(place in self._answers for place in range(start + direction, end, direction))
        worst = {
            place: max(self._tests(direction, low, place), self._tests(direction, place, high))
            for place in run
        }
        # Where an earlier test was lucky, this one need not halve evenly.
        allowed = max(min(worst.values()), self._tests(direction, start, end) - spent - 1)
        return self._choose(low, high, [place for place in run if worst[place] <= allowed])

    def _tests(self, direction: int, one: int, other: int) -> int:
        """How many it takes at worst to settle a boundary between two points."""
        low, high = sorted((one, other))
        return next(tests for tests in itertools.count() if self._reach(direction, low, tests) >= high)

    def _furthest(self, direction: int, low: int, tests: int) -> int:
        """How far up from `low` this many tests reach."""
        if low == len(self._points) - 1 or tests < self._further_tests(direction, low):
            return low
        halves = self._reach(direction, self._reach(direction, low, tests - 1), tests - 1) if tests else low
        return max(halves, low + 1)

    def _choose(self, low: int, high: int, fitting: list[int]) -> int:
        """Of points that all keep the worst case, one that is built, or else the likeliest to settle it."""
        # Most changes come with a new series, so its first point and the one before say the most.
        openings = [place for place in range(low + 1, high + 1) if self._opens_series(place)]
        if not openings:
            aim = (low + high) // 2
        elif len(openings) == 1:
            aim = openings[0] - (openings[0] == high)
        else:
            aim = openings[(len(openings) - 1) // 2]
        by_distance = sorted(fitting, key=lambda place: (abs(place - aim), place))
        return next((place for place in by_distance if self._is_built(place)), by_distance[0])

    def _further_tests(self, direction: int, low: int) -> int:
        """What a boundary just after this point would still cost: for a backport, and for Python."""
        bad, good = (low, low + 1)[::direction]
        may_change_python = self._points[low].pythons != self._points[low + 1].pythons
        return (self._bad_beyond_a_backport(bad, good, direction) is not None) + may_change_python

    def _bad_beyond_a_backport(self, bad: int, good: int | None, direction: int) -> int | None:
        """The point that would be bad if the good one were good only through a backport."""
        if good is None or self._opens_series(good):
            return None
        places = self._series(good)
        if direction == OLDER:
            rival, doubt = places[-1] + 1, places[0]
            if bad in places:
                return None
        else:
            rival = doubt = places[-1] + 1
        if rival == len(self._points):
            return None
        patched, next_series = self._points[good].date, self._points[rival].date
        return None if patched and next_series and patched < next_series else doubt

    def _opens_series(self, place: int) -> bool:
        return place == 0 or self._points[place].series != self._points[place - 1].series

    def _series(self, place: int) -> list[int]:
        return self._places[self._points[place].series]
