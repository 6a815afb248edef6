"""Testing one point for a bisection: its environment, its trials and their answer."""

import math
import statistics
import time
from dataclasses import dataclass, field, replace

from reprokit import paths
from reprokit.axes.base import Axis, Point
from reprokit.axes.projects import with_python
from reprokit.bugs.base import Bug
from reprokit.bugs.kinds import bug_in, kind_of, signature_of
from reprokit.bugs.tolerance import BISECT
from reprokit.cases.model import Case, Conditions, Variant
from reprokit.deadline import OutOfTime, cut_off_at
from reprokit.engines.source_builds import lock_for
from reprokit.environments.lock import Lock, parse_lock
from reprokit.environments.target import minor
from reprokit.errors import InputError
from reprokit.experiments.bisect.glances import Glance
from reprokit.experiments.bisect.moved_loops import followed
from reprokit.experiments.bisect.tally import Tally, confidence, is_mixed
from reprokit.experiments.timing import baseline_of, time_pair, time_pairs
from reprokit.runs.findings.bisection import Tested
from reprokit.runs.model import Purpose, Trial
from reprokit.trials.ahead import may_share_machine
from reprokit.trials.lab import UNTESTABLE, Lab
from reprokit.trials.lengthening import lengthen, like, shortest
from reprokit.trials.plan import Plan


@dataclass
class Attempt:
    """One point in one environment, with its trials so far."""

    point: Point
    case: Case
    unpinned: bool = False
    lock: Lock | None = None
    trials: list[Trial] = field(default_factory=list)
    glances: set[int] = field(default_factory=set)
    """The numbers of those trials that were ended as soon as they gave an answer."""
    bug: Bug | None = None
    """The tester's bug, with its loop at the line that it has in this case."""

    @property
    def python(self) -> str | None:
        python = self.trials[0].python if self.trials else None
        return minor(python) if python else self.case.config.environment.python


class Tester:
    def __init__(self, lab: Lab, axis: Axis, variant: Variant, deadline: float | None) -> None:
        self.lab = lab
        self.axis = axis
        self.variant = variant
        self.bug: Bug | None = None
        self.python: str | None = None
        """The Python to hold fixed."""
        self.attempts: list[Attempt] = []
        self._signature = signature_of(lab.case.config)
        self._deadline = math.inf if deadline is None else deadline
        self._first_trial_seconds: list[float] = []
        self._known_locks: list[Lock] | None = None
        self._built: dict[str, bool] = {}
        self._glance: Glance | None = None
        self._reference_case = lab.case
        self._was_misled = False
        """A glance and a whole trial have disagreed."""

    def take_as_reference(self, trials: list[Trial], case: Case | None = None) -> None:
        """Let the typical one of those that show the bug define it, unless one does already."""
        showing = sorted((t for t in trials if t.shows_bug), key=lambda t: t.growth_bytes_per_step or 0)
        if self.bug:
            return
        if showing:
            self.bug = bug_in(shortest(self.lab.run, showing[len(showing) // 2]), self._signature)
            self._glance = Glance.at(self.bug, self.lab.stored)
            self._reference_case = case or self.lab.case
        if showing or not self.python:
            self.python = minor(trials[0].python) if trials[0].python else None

    def look_for(self, signature: Conditions) -> None:
        """For a case with no signature, before any trial has shown a bug."""
        self.lab.look_for(signature)
        self._signature = signature
        for attempt in self.attempts:
            attempt.case = attempt.case.with_config(signature=signature)

    def case_at(self, point: Point) -> Case:
        """What `test` tries first."""
        return self._case(point, self._nearest_python(point))

    def test(self, point: Point, may_glance: bool = False, purpose: Purpose = "bisect") -> Attempt:
        """Try the point with as little else changed as will let it run."""
        try:
            case = self.case_at(point)
        except UNTESTABLE as error:
            trial = self.lab.untested(Plan(self.lab.case, self.variant, "bisect", point.name), error.message)
            self.attempts.append(Attempt(point, self.lab.case, trials=[trial]))
            return self.attempts[-1]
        attempt = self.try_out(Attempt(point, case), purpose, may_glance)
        last = attempt.trials[-1]
        if self.answer(attempt) is None and last.outcome in ("untested", "failed"):
            loose = self.axis.loosened(case, point)
            lock = self._resolved(loose[0]) if loose else None
            tried = self.lab.stored.lock(last.environment)
            if loose and lock and (not tried or lock.digest != tried.digest):
                return self.try_out(Attempt(point, *loose), purpose, may_glance)
        return attempt

    def test_on(self, other: Attempt, python: str) -> Attempt:
        """The same point and packages, on another Python."""
        for attempt in self.attempts:
            if (attempt.point, attempt.python) == (other.point, python):
                return attempt
        return self.try_out(Attempt(other.point, with_python(other.case, python), other.unpinned))

    def try_out(self, attempt: Attempt, purpose: Purpose = "bisect", may_glance: bool = False) -> Attempt:
        """Give the attempt its first answer, from the lab's earlier trials if it has some."""
        attempt.trials = self._earlier_trials(attempt) if purpose == "bisect" else []
        if attempt.trials:
            self.attempts.append(attempt)
            return attempt
        if not self.has_time_for(1):
            raise OutOfTime
        began = time.monotonic()
        self.attempts.append(attempt)
        self._run(attempt, purpose, may_glance=may_glance)
        self._first_trial_seconds.append(time.monotonic() - began)
        if (
            self.bug
            and self.bug.kind in ("memory", "slowdown")
            and self.answer(attempt) is None
            and attempt.trials[-1].outcome in ("completed", "stopped")
        ):
            self._run(attempt, purpose, in_full=True)
        return attempt

    def confirm(self, attempt: Attempt) -> bool | None:
        """Repeat its trial until the tally is settled, and give the answer then."""
        while self._tally(attempt).wants_another:
            pairs = zip(attempt.trials, self.answers(attempt), strict=True)
            was_too_short = any(trial.outcome == "stopped" and answer is None for trial, answer in pairs)
            may_glance = not self._tally(attempt).only_glances
            self._run(attempt, "bisect", in_full=was_too_short, may_glance=may_glance)
        return self.answer(attempt)

    def has_time_for(self, points: int) -> bool:
        """Whether this many more would fit, if they take as long as those before."""
        return (
            points * statistics.median(self._first_trial_seconds or [0]) < self._deadline - time.monotonic()
        )

    def is_confirmed(self, attempt: Attempt) -> bool:
        return self._tally(attempt).is_confirmed

    def answers(self, attempt: Attempt) -> list[bool | None]:
        return [self._answer_of(attempt, trial, trial.number in attempt.glances) for trial in attempt.trials]

    def _answer_of(self, attempt: Attempt, trial: Trial, is_glance: bool) -> bool | None:
        if is_glance and (glance := self._glance_in(attempt)):
            return glance.answer(trial)
        return bug.seen_in(trial, BISECT) if (bug := self._bug_in(attempt)) else trial.shows_bug

    def _bug_in(self, attempt: Attempt) -> Bug | None:
        if not self.bug or attempt.case.files is self._reference_case.files:
            return self.bug
        if not attempt.bug:
            reference = followed(self.bug.reference, self._reference_case, attempt.case)
            attempt.bug = replace(self.bug, reference=reference)
        return attempt.bug

    def _glance_in(self, attempt: Attempt) -> Glance | None:
        bug = self._bug_in(attempt)
        return Glance(bug, self._glance.steps) if bug and self._glance else None

    def answer(self, attempt: Attempt) -> bool | None:
        return self._tally(attempt).answer

    def _tally(self, attempt: Attempt) -> Tally:
        answers = self.answers(attempt)
        return Tally(
            answers,
            is_proof=bool(self.bug and self.bug.one_sighting_is_proof),
            is_intermittent=self._was_misled
            or any(is_mixed(self.answers(each)) for each in (attempt, *self.attempts)),
            only_glances=len(answers) - answers.count(None) == len(attempt.glances),
        )

    def confidence_in(self, good: Attempt) -> float:
        """The chance that its trials would have shown the bug, if it had it."""
        seen = [answer for each in self.attempts if self.answer(each) for answer in self.answers(each)]
        return confidence(seen, self.answers(good).count(False))

    def record(self, attempt: Attempt) -> Tested:
        point = attempt.point
        return Tested(
            release=f"{point.name} (local wheel)" if point.is_local else point.name,
            date=point.date,
            yanked=point.yanked,
            python=attempt.python,
            environment=attempt.trials[0].environment,
            unpinned=attempt.unpinned,
            bad=self.answer(attempt),
            trials=[trial.number for trial in attempt.trials],
            answers=self.answers(attempt),
            short_trials=sorted(attempt.glances),
        )

    def is_built(self, point: Point) -> bool:
        """Resolving takes seconds, so it is done only for a point that some earlier lock has."""
        if point.name not in self._built:
            python, engine = self._nearest_python(point), self.lab.engine
            is_likely = any(
                self.axis.point_name_in(lock.versions) == point.name
                and python in (None, minor(lock.conda_version("python") or ""))
                and engine.find(lock)
                for lock in self._earlier_locks()
            )
            lock = self._resolved(self._case(point, python)) if is_likely else None
            self._built[point.name] = bool(lock and engine.find(lock))
        return self._built[point.name]

    def _run(
        self, attempt: Attempt, purpose: Purpose, in_full: bool = False, may_glance: bool = False
    ) -> None:
        label = attempt.point.name if purpose == "bisect" else None
        if baseline_of(attempt.case):
            # With no reference yet, only a whole series of pairs can show that it is slower.
            time_it = time_pair if self.bug else time_pairs
            with cut_off_at(self._deadline):
                attempt.trials.append(
                    time_it(self.lab, Plan(attempt.case, self.variant, purpose, label, attempt.lock))
                )
            return
        bug = self._bug_in(attempt)
        stop_when = (
            bug.stop_when(BISECT) if bug else kind_of(self._signature).stop_at_first_sight(self._signature)
        )
        glance = self._glance_in(attempt) if may_glance and not (in_full or self._was_misled) else None
        stop_when = glance.stop_when() if glance else None if in_full else stop_when
        is_shared = bool(
            self.bug and not in_full and may_share_machine(self.bug.reference, attempt.case.config)
        )
        control = self._signature.control if self._signature else None
        names = [self.variant.name] + ([control] if control and control != self.variant.name else [])
        trials: list[Trial] = []
        for name in names:
            variant = attempt.case.variant(name)
            plan = Plan(
                attempt.case, variant, purpose, label, attempt.lock, stop_when, shares_machine=is_shared
            )
            plan = like(plan, bug.reference) if bug else plan
            with cut_off_at(self._deadline):
                trial = self.lab.trial_or_untested(plan)
                if not trials and self._needs_longer(bug, trial):
                    trial = lengthen(self.lab, plan, trial, self._deadline)
            trials.append(trial)
            if trial.outcome in ("untested", "failed"):
                break
        trial, is_glance = trials[0], bool(glance) and trials[0].outcome == "stopped"
        is_unclear = self._answer_of(attempt, trial, is_glance) is None
        if is_unclear and is_glance:
            self._run(attempt, purpose)
        elif is_unclear and is_shared and trial.outcome == "timeout":  # a build may have slowed it
            self._run(attempt, purpose, in_full=True)
        else:
            self._keep(attempt, trial, is_glance)

    def _keep(self, attempt: Attempt, trial: Trial, is_glance: bool) -> None:
        """Whole trials come first, and outweigh glances that disagree with them."""
        attempt.trials.append(trial)
        attempt.glances |= {trial.number} if is_glance else set()
        attempt.trials.sort(key=lambda each: each.number in attempt.glances)
        if attempt.glances and is_mixed(self.answers(attempt)):
            attempt.trials = [each for each in attempt.trials if each.number not in attempt.glances]
            attempt.glances, self._was_misled = set(), True

    def _needs_longer(self, bug: Bug | None, trial: Trial) -> bool:
        """The first sight of growth may be a cache, and a later trial may be too short to compare."""
        kind = type(bug) if bug else kind_of(self._signature)
        if kind.kind != "memory" or trial.outcome == "stopped":
            return False
        return not bug or (trial.verdict == "inconclusive" and bug.seen_in(trial, BISECT) is None)

    def _earlier_trials(self, attempt: Attempt) -> list[Trial]:
        run, spec = self.lab.run, attempt.case.config.environment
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
            return lock_for(self.lab.engine, case)
        except UNTESTABLE:
            return None

    def _case(self, point: Point, python: str | None) -> Case:
        case = self.axis.apply(self.lab.case, point).with_config(signature=self.lab.case.config.signature)
        return with_python(case, python) if python else case

    def _nearest_python(self, point: Point) -> str | None:
        """The held Python if the point has wheels for it, or none at all."""
        held = self.python
        if not held:
            return None
        if held in point.pythons or not point.pythons:
            asked = self.lab.case.config.environment.python or ""
            return asked if asked.startswith(f"{held}.") else held
        return min(point.pythons, key=lambda python: abs(_number(python) - _number(held)))

    def _earlier_locks(self) -> list[Lock]:
        if self._known_locks is None:
            self._known_locks = []
            for folder in (paths.cache("locks"), paths.bundled("images") / "locks"):
                for path in folder.glob("*.lock"):
                    try:
                        self._known_locks.append(parse_lock(path.read_text()))
                    except (InputError, OSError):
                        continue
        return self._known_locks


def _number(python: str) -> int:
    return int(python.split(".")[1])
