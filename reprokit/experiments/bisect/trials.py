"""Testing one point for a bisection: its environment, and the question that is asked there."""

import contextlib
import functools
import statistics
import time
from dataclasses import dataclass, replace

from reprokit import paths
from reprokit.axes.base import Axis, Point
from reprokit.axes.fallbacks import on_python
from reprokit.axes.history import Commit
from reprokit.axes.projects import with_python
from reprokit.bugs.tolerance import BISECT
from reprokit.bugs.wording import error_text
from reprokit.cases.case import Case
from reprokit.cases.model import Conditions
from reprokit.deadline import OutOfTime
from reprokit.engines.source_builds import lock_for
from reprokit.environments.lock import Lock, parse_lock
from reprokit.environments.target import is_free_threaded, minor, number, python_of
from reprokit.errors import InputError
from reprokit.experiments.ask.asker import Asker, Length, Question
from reprokit.runs.findings.bisection import Tested
from reprokit.runs.model import Purpose, Trial
from reprokit.trials import budget
from reprokit.trials.plan import Change, Plan
from reprokit.trials.runner import UNTESTABLE, Runner


@dataclass(eq=False, kw_only=True)
class Attempt(Question):
    """One point in one environment."""

    point: Point
    unpinned: bool = False
    least: Length = Length.SHORT

    @property
    def case(self) -> Case:
        return self.plan.case

    def under(self, change: Change) -> "Attempt":
        """A new attempt at the same point."""
        plan = self.plan.under(replace(change, name=self.point.name))
        return Attempt(plan, point=self.point, unpinned=self.unpinned)

    @property
    def is_broken(self) -> bool:
        """It could not be built, or it raised."""
        return self.trials[-1].outcome in ("untested", "failed")

    @property
    def python(self) -> str | None:
        python = self.trials[0].python if self.trials else None
        return minor(python) if python else self.case.config.environment.python


class Tester(Asker):
    def __init__(self, runner: Runner, axis: Axis, variant: str | None = None) -> None:
        super().__init__(runner)
        self.axis = axis
        self.variant = runner.case.variant(variant) if variant else runner.case.config.variants[0]
        self.python: str | None = None
        """The Python to hold fixed."""
        self._first_trial_seconds: list[float] = []
        self._built: dict[str, bool] = {}

    @property
    def attempts(self) -> list[Attempt]:
        return [each for each in self.questions if isinstance(each, Attempt)]

    def take_as_reference(self, trials: list[Trial], case: Case | None = None) -> None:
        if not self.bug:
            super().take_as_reference(trials, case)
            if self.bug or not self.python:
                self.python = minor(trials[0].python) if trials[0].python else None

    def look_for(self, signature: Conditions) -> None:
        """For a case with no signature, before any trial has shown a bug."""
        self.runner.look_for(signature)
        for attempt in self.attempts:
            attempt.plan = replace(attempt.plan, case=attempt.case.with_config(signature=signature))

    def attempt(self, point: Point, lock: Lock | None = None) -> Attempt:
        """Of the runner's case as it is."""
        return Attempt(
            Plan(self.runner.case, self.variant, "bisect", point.name, lock, shares_machine=True), point=point
        )

    def case_at(self, point: Point) -> Case:
        """What `test` tries first."""
        case = self.axis.apply(self.runner.case, point).with_config(
            signature=self.runner.case.config.signature
        )
        return with_python(case, python) if (python := self._nearest_python(point)) else case

    def test(self, point: Point, may_be_short: bool = False, purpose: Purpose = "bisect") -> Attempt:
        """Try the point with as little else changed as will let it run."""
        attempt = self.attempt(point)
        try:
            attempt = attempt.under(Change(point.name, lambda _: self.case_at(point)))
        except UNTESTABLE as error:
            self.resume(attempt, [self.runner.untested(attempt.plan, error.message)])
            return attempt
        self.try_out(attempt, purpose, may_be_short)
        if self.is_bad(attempt) is None and attempt.is_broken:
            loose = attempt.under(Change(point.name, lambda case: self.axis.loosened(case, point)))
            before, after = (each.case.config.environment for each in (attempt, loose))
            lock = self._resolved(loose.case) if before != after else None
            tried = self.runner.stored.lock(attempt.trials[-1].environment)
            if lock and (not tried or lock.digest != tried.digest):
                loose.unpinned = {*before.requirements} != {*after.requirements}
                return self.try_out(loose, purpose, may_be_short)
        return attempt

    def test_on(self, other: Attempt, python: str) -> Attempt:
        """The same point and packages, on another Python."""
        for attempt in self.attempts:
            if (attempt.point, attempt.python) == (other.point, python):
                return attempt
        return self.try_out(other.under(on_python(python)))

    def try_out(self, attempt: Attempt, purpose: Purpose = "bisect", may_be_short: bool = False) -> Attempt:
        """Give the attempt its first answer, from the runner's earlier trials if it has some."""
        if purpose == "bisect" and (earlier := self.earlier_trials(attempt)):
            self.resume(attempt, earlier)
            return attempt
        if not self.has_time_for(1):
            raise OutOfTime
        began, plan = time.monotonic(), attempt.plan
        if purpose != "bisect":
            attempt.plan = replace(plan, purpose=purpose, label=None)
        self.ask(attempt, "first", Length.SHORT if may_be_short else Length.SETTLED)
        attempt.plan = plan
        self._first_trial_seconds.append(time.monotonic() - began)
        return attempt

    def has_time_for(self, points: int) -> bool:
        """Whether this many more would fit, if they take as long as those before."""
        return points * statistics.median(self._first_trial_seconds or [0]) < budget.left()

    def is_bad(self, attempt: Attempt) -> bool | None:
        return self.answer(attempt).shows_bug

    def other_error(self, attempt: Attempt) -> str | None:
        error = self.bug and self.bug.other_error_in(attempt.trials[-1])
        is_other = self.bug and self.bug.seen_in(attempt.trials[-1], BISECT) is None
        return error_text(error).splitlines()[0][:200] if error and is_other else None

    def count_other_errors(self, attempt: Attempt) -> None:
        """From now on, another error at the bug's line is the bug at this point."""
        plain = attempt.judge
        attempt.judge = lambda bug, trial: True if bug.other_error_in(trial) else plain(bug, trial)

    def record(self, attempt: Attempt) -> Tested:
        point, counted = attempt.point, self.counted(attempt)
        tested = Tested(
            release=f"{point.name} (local wheel)" if point.is_local else point.name,
            date=point.date,
            yanked=point.yanked,
            python=attempt.python,
            environment=attempt.trials[0].environment,
            unpinned=attempt.unpinned,
            bad=self.is_bad(attempt),
            other_error=self.other_error(attempt),
            trials=[trial.number for trial, _ in counted],
            answers=[seen for _, seen in counted],
            short_trials=[trial.number for trial, _ in counted if trial.number in attempt.short_trials],
        )
        if isinstance(point, Commit):
            tested.commit, tested.subject, tested.parents = point.hash, point.subject, [*point.parents]
            tested.place = next(place for place, each in enumerate(self.axis.points()) if each is point)
        return tested

    def is_built(self, point: Point) -> bool:
        """Resolving takes seconds, so it is done only for a point that some earlier lock has."""
        if point.name not in self._built:
            python, engine = self._nearest_python(point), self.runner.engine
            is_likely = any(
                self.axis.point_name_in(lock.versions) == point.name
                and python in (None, minor(python_of(lock)))
                and engine.find(lock)
                for lock in self._earlier_locks
            )
            lock = self._resolved(self.case_at(point)) if is_likely else None
            self._built[point.name] = bool(lock and engine.find(lock))
        return self._built[point.name]

    def earlier_trials(self, attempt: Attempt) -> list[Trial]:
        run, spec = self.runner.run, attempt.case.config.environment
        same = {identity for identity, record in run.environments.items() if record.spec == spec}
        return [
            trial
            for trial in run.trials
            if (trial.purpose, trial.variant, trial.label)
            == ("bisect", self.variant.name, attempt.point.name)
            and trial.environment in same
            and trial.outcome != "interrupted"
            and not trial.is_set_aside
        ]

    def _resolved(self, case: Case) -> Lock | None:
        try:
            return lock_for(self.runner.engine, case)
        except UNTESTABLE:
            return None

    def _nearest_python(self, point: Point) -> str | None:
        """The held Python if the point has wheels for it, or none at all."""
        held = self.python
        if not held:
            return None
        alike = [each for each in point.pythons if is_free_threaded(each) == is_free_threaded(held)]
        if held in alike or not alike:
            asked = self.runner.case.config.environment.python or ""
            return asked if minor(asked) == held else held
        return min(alike, key=lambda python: abs(_number(python) - _number(held)))

    @functools.cached_property
    def _earlier_locks(self) -> list[Lock]:
        locks = []
        for folder in (paths.cache("locks"), paths.bundled("images") / "locks"):
            for path in folder.glob("*.lock"):
                with contextlib.suppress(InputError, OSError, UnicodeError):
                    locks.append(parse_lock(path.read_text()))
        return locks


def _number(python: str) -> int:
    return int(number(python).split(".")[1])
