"""Settling both boundaries of a bug, and storing what is known of them."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from reprokit import progress
from reprokit.axes.base import Axis
from reprokit.deadline import OutOfTime
from reprokit.environments.lock import Lock
from reprokit.environments.target import PYTHONS
from reprokit.experiments.bisect.changes import changes
from reprokit.experiments.bisect.search import NEWER, OLDER, Edge, Search, most_environments
from reprokit.experiments.bisect.starting import good_point, own_attempt
from reprokit.experiments.bisect.trials import Attempt, Tester
from reprokit.runs.findings.bisection import Bisection, Boundary, Status
from reprokit.runs.model import Trial
from reprokit.trials.lab import Lab


def bisect_along(
    lab: Lab, axis: Axis, variant: str | None = None, deadline: float | None = None
) -> Bisection:
    """Search an axis, and keep `lab.run.bisection` up to date while doing so.

    It starts from the lab's measured trials, or measures the case if there are none. At `deadline`, a
    reading of `time.monotonic()`, it returns what is known by then.
    """
    chosen = lab.case.variant(variant) if variant else lab.case.config.variants[0]
    bisector = _Bisector(Tester(lab, axis, chosen, deadline))
    try:
        with contextlib.suppress(OutOfTime):
            bisector.search()
    finally:
        bisection = bisector.publish()
        lab.ahead.close()
    return bisection


@dataclass
class _Side:
    """What is settled in one direction."""

    status: Status = "unknown"
    pair: tuple[Attempt, Attempt] | None = None
    """The bad and the good attempt that the status rests on, where they are not the edge's own."""
    attempts: list[Attempt] = field(default_factory=list)


class _Bisector:
    def __init__(self, tester: Tester) -> None:
        self._tester, self._lab, self._axis = tester, tester.lab, tester.axis
        self._points = self._axis.points()
        self._at: dict[int, Attempt] = {}
        self._search: Search | None = None
        self._start: int | None = None
        self._sides = {OLDER: _Side(), NEWER: _Side()}
        self._instead_of_yanked: str | None = None
        self._complete = False

    def search(self) -> None:
        self._start = self._find_start()
        if self._start is not None:
            good = good_point(self._lab.case, self._axis)
            if good and self._points.index(good) not in self._at:
                self._test(self._points.index(good))
            answers = {place: self._tester.is_bad(attempt) for place, attempt in self._at.items()}
            self._search = search = Search(
                self._points, answers, self._test, self._is_built, looks_nearby=not self._axis.is_chosen
            )
            progress.say(
                f"Searching {len(self._points)} {self._axis.noun} of {self._axis.title}, "
                f"from {self._points[0].name} to {self._points[-1].name}"
            )
            self._search_sides(search, NEWER, OLDER)
            # The older side may have shown the bug to be intermittent, and then the fix needs more trials.
            fixed = search.edge(NEWER).good if self._search else None
            if fixed is not None and not self._tester.answer(self._at[fixed]).is_sure:
                self._search_sides(search, NEWER)
            self._look_around_the_fix(search)
        self._complete = True

    def _find_start(self) -> int | None:
        """The place of a point that shows the bug: the case's own if it can be, or else an end of the range."""
        tester, own = self._tester, own_attempt(self._tester)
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

    def _test(self, place: int) -> bool | None:
        self.publish()
        point = self._points[place]
        # What is said of the ends of the range rests on one trial.
        may_glance = 0 < place < len(self._points) - 1
        self._at[place] = self._tester.test(point, may_glance)
        answer = self._tester.is_bad(self._at[place])
        words = {True: "is bad", False: "is good", None: "could not be tested"}
        progress.say(f"{self._axis.title} {point.name} {words[answer]}")
        return answer

    def _is_built(self, place: int) -> bool:
        return self._tester.is_built(self._points[place])

    def _search_sides(self, search: Search, *directions: int) -> None:
        """Settle these directions afresh. They take turns, and one's next point is built during the other's turn."""
        turns = {direction: self._settling(search, direction) for direction in directions}
        upcoming = {direction: next(turn) for direction, turn in turns.items()}
        while upcoming and self._search:
            direction, *waiting = upcoming
            # Whether it is fixed matters most, should time run out.
            if NEWER in upcoming and not self._tester.has_time_for(most_environments(len(self._points))):
                direction, waiting = NEWER, []
            for place in (upcoming[other] for other in waiting):
                if place is not None:
                    self._lab.ahead.build(self._tester.case_at(self._points[place]))
            del upcoming[direction]
            tried = len(self._tester.attempts)
            try:
                with contextlib.suppress(StopIteration):
                    upcoming[direction] = next(turns[direction])
            finally:
                self._sides[direction].attempts += self._tester.attempts[tried:]

    def _settling(self, search: Search, direction: int) -> Iterator[int | None]:
        """Pauses before each new point to give its place, and with None before it repeats trials."""
        side = self._sides[direction]
        side.status, side.pair = "unknown", None
        while True:
            yield from search.narrowing(direction)
            yield None
            if self._holds(search, edge := search.edge(direction)):
                break
            if not any(search.answers.values()):
                self._search = None  # the bug did not show again even where it started
                return
        bad = self._at[edge.bad]
        if edge.good is None:
            if edge.bad == search.end(direction):
                side.status = "beyond-range"
            if direction == OLDER:
                self._try_older_python(side, search)
            return
        good = self._at[edge.good]
        if bad.python != good.python:
            side.pair = self._on_one_python(bad, good)
        if side.pair and side.pair[0].point == side.pair[1].point:
            side.status = "python"
        elif edge.is_sharp:
            side.status = "found"

    def _holds(self, search: Search, edge: Edge) -> bool:
        """Repeat the trials on each side of an edge. False if that changed an answer."""
        for place in (edge.bad, edge.good):
            if place is None:
                continue
            attempt, before = self._at[place], search.answers[place]
            search.answers[place] = self._tester.ask(attempt).sure_answer
            if search.answers[place] != before:
                return False
        return True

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

    def _look_around_the_fix(self, search: Search) -> None:
        while self._has_fix() and self._bug_returns_after_yanked_fix(search):
            self._search_sides(search, NEWER)
        if not self._has_fix():
            return
        has_room = _count(self._sides[NEWER].attempts) < most_environments(len(self._points))
        for edge in search.backports(may_guess=has_room):
            self._holds(search, edge)

    def _has_fix(self) -> bool:
        return self._search is not None and self._sides[NEWER].status == "found"

    def _bug_returns_after_yanked_fix(self, search: Search) -> bool:
        """Where the fix is yanked, test the point that users would get in its place."""
        fixed = search.edge(NEWER).good
        assert fixed is not None
        later = [place for place, each in enumerate(self._points) if place > fixed and not each.yanked]
        if not self._points[fixed].yanked or not later:
            return False
        if search.ask(later[0]) is False:
            search.answers[later[0]] = self._tester.ask(self._at[later[0]]).sure_answer
        answer = search.answers[later[0]]
        if answer is False:
            self._instead_of_yanked = self._points[later[0]].name
        return bool(answer)

    def publish(self) -> Bisection:
        """Store what is known, so that an interrupted run has it too."""
        tester, search, points = self._tester, self._search, self._points
        found = Bisection(
            package=self._axis.name,
            axis=self._axis.noun,
            oldest=points[0].name,
            newest=points[-1].name,
            releases=len(points),
            is_newest_release=self._axis.reaches_newest,
            variant=tester.variant.name,
            criterion=tester.bug.describe() if tester.bug else None,
            python=tester.python,
            instead_of_yanked=self._instead_of_yanked,
            tested=[tester.record(attempt) for attempt in tester.attempts if attempt.trials],
            complete=self._complete,
        )
        if search and self._start is not None and any(search.answers.values()):
            found.start = points[self._start].name
            found.older, found.first_bad_status = self._conclusion(search, OLDER)
            found.newer, found.first_fixed_status = self._conclusion(search, NEWER)
            if found.first_bad_status == "found":
                found.first_bad = found.older.bad.release
            if found.first_fixed_status == "found" and found.newer.good:
                found.first_fixed = found.newer.good.release
            for edge in search.known_backports():
                bad, good = self._at[edge.bad], self._at[edge.bad + 1]
                if tester.answer(bad).is_sure and tester.answer(good).is_sure:
                    found.backports.append(Boundary(bad=tester.record(bad), good=tester.record(good)))
        self._lab.run.bisection = found
        self._lab.stored.save()
        return found

    def _conclusion(self, search: Search, direction: int) -> tuple[Boundary, Status]:
        side, edge = self._sides[direction], search.edge(direction)
        bad, good = side.pair or (self._at[edge.bad], None if edge.good is None else self._at[edge.good])
        stop = search.end(direction) + direction if edge.good is None else edge.good
        between = sorted(range(edge.bad + direction, stop, direction))
        boundary = Boundary(
            bad=self._tester.record(bad),
            between=[self._points[place].name for place in between],
            environments=_count(side.attempts),
        )
        if good:
            boundary.good = self._tester.record(good)
            boundary.confidence = self._tester.answer(good).confidence
            before, after = (self._lock(each.trials[0]) for each in (bad, good)[::direction])
            if before and after:
                boundary.changes = changes(before, after, self._axis)
        # A later trial may have moved the edge since it was settled.
        return boundary, "unknown" if side.status == "found" and not edge.is_sharp else side.status

    def _lock(self, trial: Trial) -> Lock | None:
        return self._lab.stored.lock(trial.environment)


def _count(attempts: list[Attempt]) -> int:
    return len({trial.environment for attempt in attempts for trial in attempt.trials} - {None})
