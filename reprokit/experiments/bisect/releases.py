"""Settling both boundaries of a bug along a line of points, such as releases or nightlies."""

from dataclasses import dataclass, field

from reprokit import progress
from reprokit.environments.target import PYTHONS
from reprokit.experiments.bisect.bisector import Bisector, environments_of
from reprokit.experiments.bisect.search import Search
from reprokit.experiments.bisect.series import NEWER, OLDER, Guide, most_environments
from reprokit.experiments.bisect.starting import good_point, own_attempt
from reprokit.experiments.bisect.trials import Attempt, Tester
from reprokit.runs.findings.bisection import Bisection, Boundary, Status


@dataclass
class _Side:
    """What is settled in one direction."""

    status: Status = "unknown"
    pair: tuple[Attempt, Attempt] | None = None
    """The bad and the good attempt that the status rests on, where they are not the edge's own."""
    attempts: list[Attempt] = field(default_factory=list)


class ReleaseBisector(Bisector):
    """It starts from the runner's measured trials, or measures the case if there are none."""

    def __init__(self, tester: Tester) -> None:
        super().__init__(tester)
        self._guide: Guide | None = None
        self._start: int | None = None
        self._sides = {OLDER: _Side(), NEWER: _Side()}
        self._instead_of_yanked: str | None = None

    def _search_all(self) -> None:
        self._start = self._find_start()
        if self._start is None:
            return
        points, good = self._points, good_point(self._runner.case, self._axis)
        if good and points.index(good) not in self._at:
            self._test(points.index(good))
        self._guide = guide = Guide(
            points,
            self._answers_so_far(),
            lambda place: self._tester.is_built(points[place]),
            looks_nearby=not self._axis.is_chosen,
        )
        noun, title = self._axis.noun, self._axis.title
        progress.say(f"Searching {len(points)} {noun} of {title}, from {points[0].name} to {points[-1].name}")
        self._search_sides(guide, NEWER, OLDER)
        # The older side may have shown the bug to be intermittent, and then the fix needs more trials.
        fix = guide.searches[NEWER]
        fixed = fix.last_without if fix.has_a_change else None
        if fixed is not None and not self._tester.answer(self._at[fixed]).is_sure:
            self._search_sides(guide, NEWER)
        self._look_around_the_fix(guide)

    def _find_start(self) -> int | None:
        """The place of a point that shows the bug: the case's own if it can be, or else an end of the range."""
        tester, own = self._tester, own_attempt(self._tester)
        tester.ask(own, "first")  # the run's earlier trials may lack the test for a cache
        tester.take_as_reference(own.trials)
        if own.point in self._points:
            self._at[place := self._points.index(own.point)] = own
            if tester.is_bad(own):
                return place
        if not tester.bug and not self._axis.is_chosen:
            return None
        nearest = [self._points.index(self._axis.nearest(own.point))] if tester.bug else []
        for place in dict.fromkeys([*nearest, len(self._points) - 1, 0]):
            if place not in self._at:
                self._test(place)
                tester.take_as_reference(self._at[place].trials)
                if tester.is_bad(self._at[place]):
                    return place
        return None

    def _try(self, place: int) -> Attempt:
        return self._tester.test(self._points[place], may_be_short=0 < place < len(self._points) - 1)

    def _search_sides(self, guide: Guide, *directions: int) -> None:
        """Settle these directions afresh. They take turns, and one's next point is built during the other's turn."""
        waiting = [*directions]
        for direction in directions:
            self._sides[direction].status, self._sides[direction].pair = "unknown", None
        # The bug may not show again even where it started.
        while waiting and guide.searches[NEWER].has_a_change:
            direction, *others = waiting
            # Whether it is fixed matters most, should time run out.
            if NEWER in waiting and not self._tester.has_time_for(most_environments(len(self._points))):
                direction, others = NEWER, []
            for other in others:
                if (place := guide.searches[other].next()) is not None:
                    self._runner.background.build(self._tester.case_at(self._points[place]))
            waiting.remove(direction)
            tried, search = len(self._tester.attempts), guide.searches[direction]
            try:
                if search.step():
                    waiting.append(direction)
                else:
                    self._settle(search, direction)
            finally:
                self._sides[direction].attempts += self._tester.attempts[tried:]

    def _settle(self, search: Search, direction: int) -> None:
        """Say what an edge whose answers are sure amounts to."""
        side, bad = self._sides[direction], self._at[search.first_with]
        if search.last_without is None:
            if not search.parents[search.first_with]:
                side.status = "beyond-range"
            if direction == OLDER:
                self._try_older_python(side, search)
            return
        good = self._at[search.last_without]
        if bad.python != good.python:
            side.pair = self._on_one_python(bad, good)
        if side.pair and side.pair[0].point == side.pair[1].point:
            side.status = "python"
        elif search.is_sharp:
            side.status = "found"

    def _on_one_python(self, bad: Attempt, good: Attempt) -> tuple[Attempt, Attempt] | None:
        """Both the point and Python differ between these. Find a pair in which only one does."""
        for moved, other in ((bad, good), (good, bad)):
            if other.python and other.python in moved.point.pythons:
                crossed = self._tester.test_on(moved, other.python)
                if self._tester.is_bad(crossed) is not None and self._tester.ask(crossed).is_sure:
                    return (crossed, good) if self._tester.is_bad(crossed) else (bad, crossed)
        return None

    def _try_older_python(self, side: _Side, search: Search) -> None:
        """With no good point before the bug, what sets the start apart may be its Python."""
        assert self._start is not None
        bad = self._at[self._start]
        earlier = list(PYTHONS)[: list(PYTHONS).index(bad.python)] if bad.python in PYTHONS else []
        if search.answers[self._start] and earlier and earlier[-1] in bad.point.pythons:
            crossed = self._tester.test_on(bad, earlier[-1])
            if self._tester.is_bad(crossed) is False and self._tester.ask(crossed).sure_answer is False:
                side.status, side.pair = "python", (bad, crossed)

    def _look_around_the_fix(self, guide: Guide) -> None:
        search = guide.searches[NEWER]
        while self._has_fix(search) and self._bug_returns_after_yanked_fix(search):
            self._search_sides(guide, NEWER)
        if not self._has_fix(search):
            return
        has_room = environments_of(self._sides[NEWER].attempts) < most_environments(len(self._points))
        guide.look_for_backports(may_guess=has_room)
        for bad in guide.backports():
            search.answers.hold(bad, bad + 1)

    def _has_fix(self, search: Search) -> bool:
        return search.has_a_change and self._sides[NEWER].status == "found"

    def _bug_returns_after_yanked_fix(self, search: Search) -> bool:
        """Where the fix is yanked, test the point that users would get in its place."""
        fixed = search.last_without
        assert fixed is not None
        later = [place for place, each in enumerate(self._points) if place > fixed and not each.yanked]
        if not self._points[fixed].yanked or not later:
            return False
        if search.answers.ask(later[0]) is False:
            search.answers.hold(later[0])
        answer = search.answers[later[0]]
        if answer is False:
            self._instead_of_yanked = self._points[later[0]].name
        return bool(answer)

    def _conclude(self, found: Bisection) -> None:
        tester, guide = self._tester, self._guide
        found.instead_of_yanked = self._instead_of_yanked
        if guide and self._start is not None and guide.searches[NEWER].has_a_change:
            found.start = self._points[self._start].name
            found.older, found.first_bad_status = self._conclusion(guide.searches[OLDER], OLDER)
            found.newer, found.first_fixed_status = self._conclusion(guide.searches[NEWER], NEWER)
            if found.first_bad_status == "found":
                found.first_bad = found.older.bad.release
            if found.first_fixed_status == "found" and found.newer.good:
                found.first_fixed = found.newer.good.release
            for place in guide.backports():
                bad, good = self._at[place], self._at[place + 1]
                if tester.answer(bad).is_sure and tester.answer(good).is_sure:
                    found.backports.append(Boundary(bad=tester.record(bad), good=tester.record(good)))

    def _conclusion(self, search: Search, direction: int) -> tuple[Boundary, Status]:
        side, other = self._sides[direction], search.last_without
        bad, good = side.pair or (self._at[search.first_with], None if other is None else self._at[other])
        between = search.suspects()[:-1]
        boundary = self._boundary(bad, good, between, side.attempts, is_fix=direction == NEWER)
        # A later trial may have moved the edge since it was settled.
        return boundary, "unknown" if side.status == "found" and not search.is_sharp else side.status
