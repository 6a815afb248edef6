"""What every bisection does: test points, repeat the trials on each side of a boundary, and store what is known."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from reprokit import progress
from reprokit.deadline import OutOfTime
from reprokit.experiments.bisect.search import Answers
from reprokit.experiments.bisect.trials import Attempt, Tester
from reprokit.runs.findings.bisection import Bisection, Boundary, LockDifference


class Bisector(ABC):
    """A subclass chooses the points, by their places on the axis, and concludes from their answers."""

    def __init__(self, tester: Tester) -> None:
        self._tester, self._runner, self._axis = tester, tester.runner, tester.axis
        self._points = self._axis.points()
        self._at: dict[int, Attempt] = {}
        self._is_inverted = False
        """The search's answers are True for a point that lacks the bug."""
        self._outside = 0
        """This many of the first points are from before the range, and are taken on trust."""
        self._complete = False
        self._store: Callable[[Bisection], None] = lambda found: setattr(self._runner.run, "bisection", found)

    def run(self, store: Callable[[Bisection], None] | None = None) -> Bisection:
        """At the budget's end it returns what is known by then. `store` keeps that, in place of the run."""
        self._store = store or self._store
        try:
            with contextlib.suppress(OutOfTime):
                self._search_all()
                self._complete = True
        finally:
            found = self._publish()
            self._runner.background.close()
        return found

    @abstractmethod
    def _search_all(self) -> None: ...

    @abstractmethod
    def _conclude(self, found: Bisection) -> None: ...

    @abstractmethod
    def _try(self, place: int) -> Attempt:
        """What is said of an end of the range rests on one trial, so that one must not be cut short."""

    def _test(self, place: int) -> bool | None:
        self._publish()
        self._at[place] = attempt = self._try(place)
        if self._tester.other_error(attempt) and self._may_be_in_other_words(place):
            self._tester.count_other_errors(attempt)
        words = {True: "is bad", False: "is good", None: "could not be tested"}
        if not self._tester.bug and self._has_run(place):
            words[None] = "shows no bug"
        progress.say(f"{self._axis.title} {attempt.point.name} {words[self._tester.is_bad(attempt)]}")
        return self._answer(place)

    def _may_be_in_other_words(self, place: int) -> bool:
        """Between a good point and the bug. A later error may be the fix, and an earlier one a missing feature."""
        answers = {other: self._tester.is_bad(attempt) for other, attempt in self._at.items()}
        follows_good = any(answer is False for other, answer in answers.items() if other < place)
        follows_good |= 0 < self._outside <= place and not self._is_inverted  # a start that is taken for good
        return follows_good and any(answer for other, answer in answers.items() if other > place)

    def _has_run(self, place: int) -> bool:
        return self._answer(place) is not None or not self._at[place].is_broken

    def _answer(self, place: int) -> bool | None:
        return self._has_the_change(self._tester.is_bad(self._at[place]))

    def _confirm(self, place: int) -> bool | None:
        return self._has_the_change(self._tester.ask(self._at[place]).sure_answer)

    def _has_the_change(self, is_bad: bool | None) -> bool | None:
        return None if is_bad is None else is_bad != self._is_inverted

    def _answers_so_far(self) -> Answers:
        return Answers({place: self._answer(place) for place in self._at}, self._test, self._confirm)

    def _publish(self) -> Bisection:
        """Store what is known, so that an interrupted run has it too."""
        tester = self._tester
        found = Bisection(
            package=self._axis.name,
            axis=self._axis.noun,
            oldest=self._points[0].name,
            newest=self._points[-1].name,
            releases=len(self._points),
            is_newest_release=self._axis.reaches_newest,
            variant=tester.variant.name,
            criterion=tester.bug.describe() if tester.bug else None,
            python=tester.python,
            tested=[tester.record(attempt) for attempt in tester.attempts if attempt.trials],
            complete=self._complete,
        )
        self._conclude(found)
        self._store(found)
        self._runner.stored.save()
        return found

    def _boundary(
        self, bad: Attempt, good: Attempt | None, between: Iterable[int], cost: list[Attempt], is_fix: bool
    ) -> Boundary:
        boundary = Boundary(
            bad=self._tester.record(bad),
            between=[self._points[place].name for place in sorted(between)],
            environments=environments_of(cost),
        )
        if good:
            boundary.good = self._tester.record(good)
            boundary.confidence = self._tester.answer(good).confidence
            old, new = map(self._versions, (bad, good) if is_fix else (good, bad))
            boundary.changes = [
                LockDifference(name=name, before=old.get(name), after=new.get(name))
                for name in (old | new if old and new else ())
                if old.get(name) != new.get(name)
            ]
        return boundary

    def _versions(self, attempt: Attempt) -> dict[str, str]:
        """All that it had but the axis's own package: the interpreter, CUDA, and what the case can import."""
        if not (lock := self._runner.stored.lock(attempt.trials[0].environment)):
            return {}
        tools = {name: lock.conda_version(name) for name in ("python", "nodejs", "cudatoolkit", "cudnn")}
        others = {name: v for name, v in lock.versions.items() if not self._axis.point_name_in({name: v})}
        return {name: version for name, version in tools.items() if version} | others


def environments_of(attempts: list[Attempt]) -> int:
    return len({trial.environment for attempt in attempts for trial in attempt.trials} - {None})
