"""Which point to test next. It knows points by their place in a list, and runs nothing itself.

An answer is True for a bad point, False for a good one, and None for one that could not be tested.
"""

import datetime
import functools
import itertools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from reprokit.axes.base import Point

OLDER, NEWER = -1, 1

_MOST_UNTESTABLE = 4
# A backport comes out about when the fix does, or later.
_BACKPORT_LEAD = datetime.timedelta(days=60)


@dataclass(frozen=True)
class Edge:
    """The furthest bad point in one direction, and the nearest good one beyond it."""

    bad: int
    good: int | None

    @property
    def is_sharp(self) -> bool:
        return self.good is not None and abs(self.good - self.bad) == 1


def most_environments(count: int) -> int:
    """What one boundary among this many points may cost."""
    return int(math.log2(count) + 3)


def stretch_to_halve(
    suspects: Sequence[int], answers: Mapping[int, object], most_untestable: int
) -> list[int]:
    """The longest run of untested suspects. The others are those that could not be tested.

    These mostly come together, so a run between two of them comes last, and is let be once they are many.
    """
    groups = itertools.groupby(suspects, key=answers.__contains__)
    runs = [list(places) for is_tested, places in groups if not is_tested]
    outer = [run for run in runs if run[0] == suspects[0] or run[-1] == suspects[-1]]
    has_hope = sum(place in answers for place in suspects) < most_untestable
    return max(outer or (runs if has_hope else []), key=len, default=[])


class Search:
    """`answers` starts with at least one bad point. The caller may correct an answer and search again.

    With `looks_nearby`, the neighbours of that point are tried first, where the bound leaves room for that.
    """

    def __init__(
        self,
        points: Sequence[Point],
        answers: dict[int, bool | None],
        test: Callable[[int], bool | None],
        is_built: Callable[[int], bool] = lambda place: False,
        looks_nearby: bool = False,
    ) -> None:
        self.points = points
        self.answers = answers
        self._test = test
        self._is_built = is_built
        self._places: dict[Hashable, list[int]] = {}
        for place, point in enumerate(points):
            self._places.setdefault(point.series, []).append(place)
        self._starts = {way: self.edge(way).bad for way in (OLDER, NEWER)}
        self._reach = functools.cache(self._furthest)
        self._neighbours = {way: self._neighbour(way) for way in (OLDER, NEWER) if looks_nearby}

    def end(self, direction: int) -> int:
        return 0 if direction == OLDER else len(self.points) - 1

    def edge(self, direction: int) -> Edge:
        """What the answers so far show."""
        bad = direction * max(direction * place for place, answer in self.answers.items() if answer)
        beyond = range(bad, self.end(direction) + direction, direction)
        return Edge(bad, next((place for place in beyond if self.answers.get(place) is False), None))

    def ask(self, place: int) -> bool | None:
        if place not in self.answers:
            self.answers[place] = self._test(place)
        return self.answers[place]

    def narrow(self, direction: int) -> Edge:
        """Test points until the edge in that direction is as sharp as it can be made."""
        while (place := self.next(direction)) is not None:
            self.ask(place)
        return self.edge(direction)

    def next(self, direction: int) -> int | None:
        """None if the edge in that direction is as sharp as it can be made."""
        edge, end = self.edge(direction), self.end(direction)
        far = end if edge.good is None else edge.good
        neighbour = self._neighbours.get(direction)
        wanted = (
            end if direction == NEWER else None,  # a fix is no fix if the newest point has the bug
            neighbour if neighbour in range(edge.bad, far, direction) else None,
            far,
        )
        untested = [place for place in wanted if place is not None and place not in self.answers]
        place = untested[0] if untested else self._between(edge.bad, far, direction)
        if place is None:
            place = self._bad_beyond_a_backport(edge, direction)
        return None if place in self.answers else place

    def _neighbour(self, direction: int) -> int | None:
        """Bugs are mostly reported on the series that brought them, and often fixed in the next release."""
        bad, end = self._starts[direction], self.end(direction)
        place = bad + 1 if direction == NEWER else self._series(bad)[0] - 1
        if (end - place) * direction <= 0:
            return None
        worst = 2 + max(self._tests(direction, bad, place), self._tests(direction, place, end))
        return place if worst <= most_environments(len(self.points)) else None

    def backports(self, may_guess: bool = True) -> list[Edge]:
        """Find the patches that brought the fix to series before the one that is first fixed.

        Without `may_guess`, it looks only at series that are already known to end in a good point.
        """
        oldest, fix = self.edge(OLDER).bad, self.edge(NEWER)
        fixed_on = None if fix.good is None else self.points[fix.good].date
        first = self._series(fix.bad)[0]
        while first > oldest:
            places = self._series(first - 1)
            first, last, day = max(places[0], oldest), places[-1], self.points[places[-1]].date
            is_timely = bool(day and fixed_on and day >= fixed_on - _BACKPORT_LEAD)
            if first == last or not (last in self.answers or (is_timely and may_guess)):
                continue
            if self.ask(last) is not False:
                may_guess = False  # a project that left out this series has left out the older ones
                continue
            while self.ask(bad := next((each for each in reversed(places) if self.answers.get(each)), first)):
                good = next(each for each in range(bad, last + 1) if self.answers.get(each) is False)
                if (place := self._between(bad, good, NEWER)) is None:
                    break
                self.ask(place)
        return self.known_backports()

    def known_backports(self) -> list[Edge]:
        """Series that go from bad to good and stay so, although a later point is bad."""
        last_bad, found = self.edge(NEWER).bad, []
        for bad in sorted(place for place, answer in self.answers.items() if answer and place < last_bad):
            rest = [place for place in self._series(bad) if place > bad and place in self.answers]
            if rest and rest[0] == bad + 1 and all(self.answers[place] is False for place in rest):
                found.append(Edge(bad, bad + 1))
        return found

    def _between(self, bad: int, far: int, direction: int) -> int | None:
        """What halves the stretch from a bad point to one that is good or could not be tested."""
        suspects = range(bad + direction, far + direction * (self.answers[far] is None), direction)
        if not (run := stretch_to_halve(suspects, self.answers, _MOST_UNTESTABLE)):
            return None
        low, high, start, end = min(run) - 1, max(run) + 1, self._starts[direction], self.end(direction)
        spent = sum(place in self.answers for place in range(start + direction, end, direction))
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
        if low == len(self.points) - 1 or tests < self._further_tests(direction, low):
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
        edge = Edge(*(low, low + 1)[::direction])
        may_change_python = self.points[low].pythons != self.points[low + 1].pythons
        return (self._bad_beyond_a_backport(edge, direction) is not None) + may_change_python

    def _bad_beyond_a_backport(self, edge: Edge, direction: int) -> int | None:
        """The point that would be bad if the good side of this edge were good only through a backport."""
        if edge.good is None or self._opens_series(edge.good):
            return None
        places = self._series(edge.good)
        if direction == OLDER:
            rival, doubt = places[-1] + 1, places[0]
            if edge.bad in places:
                return None
        else:
            rival = doubt = places[-1] + 1
        if rival == len(self.points):
            return None
        patched, next_series = self.points[edge.good].date, self.points[rival].date
        return None if patched and next_series and patched < next_series else doubt

    def _opens_series(self, place: int) -> bool:
        return place == 0 or self.points[place].series != self.points[place - 1].series

    def _series(self, place: int) -> list[int]:
        return self._places[self.points[place].series]
