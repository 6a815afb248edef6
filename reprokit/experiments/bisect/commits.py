"""Finding the commit that brought a bug or took it away, through branches and merges."""

from typing import Literal

from reprokit import progress
from reprokit.axes.commits import Commits
from reprokit.bugs.kinds import signature_of
from reprokit.cases.model import Conditions
from reprokit.errors import BuildError
from reprokit.experiments.bisect.bisector import Bisector
from reprokit.experiments.bisect.search import Search
from reprokit.experiments.bisect.trials import Attempt, Tester
from reprokit.runs.findings.bisection import Bisection, Boundary, Status
from reprokit.runs.model import Purpose, Trial

Sought = Literal["bug", "fix"]

_MOST_ENDS = 3
"""If the last commit cannot be tested, those before it are tried, up to this many in all."""
_MOST_FILES = 20
_CANNOT_START = {"ImportError", "SyntaxError", "FileNotFoundError"}
"""These say that a commit is broken or lacks something, and are not taken for its bug."""


class CommitBisector(Bisector):
    """With nothing `sought`, it looks for the bug's commit if the last one has the bug, and else for the fix."""

    _axis: Commits

    def __init__(self, tester: Tester, sought: Sought | None = None) -> None:
        super().__init__(tester)
        self._sought = sought
        self._commits = self._axis.points()
        self._places = {commit.hash: place for place, commit in enumerate(self._commits)}
        self._outside = sum(commit.is_outside for commit in self._commits)
        self._first = self._places[self._axis.start.hash]
        self._parents = {
            place: [] if commit.is_outside else [self._places[parent] for parent in commit.parents]
            for place, commit in enumerate(self._commits)
        }
        self._end = len(self._commits) - 1
        self._search: Search | None = None

    def _search_all(self) -> None:
        """The range's start is taken on trust until the answer depends on it, which saves a build."""
        count = len(self._commits) - self._outside
        progress.say(
            f"Searching {count:,} commit{'s' * (count > 1)} of {self._axis.title}, "
            f"from {self._axis.start.name} to {self._commits[-1].name}"
        )
        if self._finds_a_change():
            self._search = search = Search(self._parents, self._answers_so_far(), range(self._outside))
            if search.run() and self._has_an_older_bug_on_a_branch(search):
                self._search = self._only_after_the_start(search)
                self._search.run()

    def _finds_a_change(self) -> bool:
        for _ in range(_MOST_ENDS):
            self._test(self._end)
            earlier = self._parents[self._end][0]
            if self._has_run(self._end) or earlier < self._outside or len(self._at) == _MOST_ENDS:
                break
            self._end = earlier
        last = self._at[len(self._commits) - 1].trials[-1]
        if not self._sought and all(each.trials[-1].outcome == "untested" for each in self._at.values()):
            raise BuildError(
                f"The last commit, {self._commits[-1].name}, cannot be tested. {last.reason}",
                "End the range at a commit that builds.",
            )
        if self._tester.is_bad(self._at[self._end]):
            return self._sought != "fix"
        if self._sought == "bug" or not self._has_run(self._end):
            return False
        self._is_inverted = True
        if not self._tester.bug:
            self._test(self._first)
        return bool(self._tester.bug and self._answer(self._end))

    def _is_skipped(self, place: int) -> bool:
        return self._answer(place) is None if self._tester.bug else not self._has_run(place)

    def _has_an_older_bug_on_a_branch(self, search: Search) -> bool:
        """A branch that forked before the start can carry what the start had already lost."""
        if search.first_with >= self._outside or search.first_with == self._first:
            return False
        if self._first not in self._at:
            self._test(self._first)
        search.answers[self._first] = self._answer(self._first)
        return search.answers[self._first] is False and search.descends(self._end, self._first)

    def _only_after_the_start(self, search: Search) -> Search:
        later = {place: own for place, own in self._parents.items() if search.descends(place, self._first)}
        parents = {place: [parent for parent in own if parent in later] for place, own in later.items()}
        return Search(parents, search.answers, [self._first])

    def _try(self, place: int) -> Attempt:
        tester, is_an_end = self._tester, self._search is None  # the search begins once its ends are tested
        purpose: Purpose = "bisect" if tester.attempts or tester.bug else "measure"
        attempt = tester.test(self._commits[place], may_be_short=not is_an_end, purpose=purpose)
        if not tester.bug and attempt.trials[-1].outcome != "untested":
            self._take_an_error_for_the_bug(attempt.trials[-1], is_the_start=place == self._first)
            tester.take_as_reference(attempt.trials, attempt.case)
            if tester.bug and attempt.case.files != self._runner.case.files:
                self._runner.use(attempt.case)
        return attempt

    def _take_an_error_for_the_bug(self, trial: Trial, is_the_start: bool) -> None:
        """The user calls the last commit bad. An old commit may just lack what the script calls."""
        error = trial.error if trial.outcome == "failed" and trial.shows_bug is None else None
        if not error or signature_of(self._runner.case.config) or self._runner.case.config.reporter.imported:
            return
        names = {error.type, *error.bases}
        if "AssertionError" in names or not (is_the_start or names & _CANNOT_START):
            self._tester.look_for(Conditions(error=error.type))

    def _conclude(self, found: Bisection) -> None:
        for note in self._axis.notes:
            self._runner.warn(note)
        found.oldest, found.releases = self._axis.start.name, len(self._commits) - self._outside
        found.skipped = [self._commits[place].hash for place in sorted(self._at) if self._is_skipped(place)]
        if not (search := self._search) or not search.has_a_change:
            return
        tip, suspects, other = search.first_with, search.suspects(), search.last_without
        starts_without = search.answers.get(self._first) is False
        status: Status = "unknown"
        if self._complete and search.is_sharp:
            status = "found"
        elif tip < self._outside and not starts_without:
            status = "beyond-range"
        if other is None and starts_without:
            other = self._first
        commit = self._commits[tip].hash if status == "found" else None
        if commit:
            found.files = self._axis.repository.files_changed_by(self._commits[tip])[:_MOST_FILES]
        if not self._is_inverted:
            found.older, found.first_bad_status = self._between(tip, other, suspects), status
            found.newer, found.first_bad = Boundary(bad=self._tester.record(self._at[self._end])), commit
            found.first_fixed_status = "beyond-range" if self._end == len(self._commits) - 1 else "unknown"
            found.start = self._commits[self._end].name
        elif other is not None:
            bad = self._first if starts_without else other
            found.newer, found.first_fixed = self._between(other, tip, suspects), commit
            found.first_fixed_status = "found" if commit else "unknown"
            found.older = Boundary(bad=self._tester.record(self._at[bad]))
            found.start = self._commits[bad].name
            found.first_bad_status = "beyond-range" if bad < self._outside else "unknown"

    def _between(self, bad: int, good: int | None, suspects: list[int]) -> Boundary:
        other = None if good is None else self._at[good]
        return self._boundary(self._at[bad], other, suspects[:-1], self._tester.attempts, self._is_inverted)
