"""The trials that define a bug, which later trials are compared with."""

from dataclasses import dataclass, replace

from reprokit.bugs.base import Bug
from reprokit.bugs.kinds import bug_in, signature_of
from reprokit.bugs.tolerance import REPLAY
from reprokit.cases.case import Case
from reprokit.experiments.ask.lengthening import shortest
from reprokit.experiments.ask.moved_loops import followed
from reprokit.experiments.ask.short_trials import ShortTrial
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun


@dataclass(frozen=True)
class Reference:
    case: Case
    bug: Bug
    longer: Bug | None = None
    """The same bug, in the lengthened trial that ruled out a cache."""
    short_trial: ShortTrial | None = None

    @classmethod
    def among(cls, trials: list[Trial], case: Case, stored: StoredRun) -> "Reference | None":
        """From the typical one of those that show the bug."""
        outdone = {trial.lengthened.of for trial in trials if trial.lengthened}
        showing = [trial for trial in trials if trial.shows_bug and trial.number not in outdone]
        showing = [trial for trial in showing if trial.lengthened] or showing
        if not showing:
            return None
        typical = sorted(showing, key=lambda trial: trial.growth_bytes_per_step or 0)[len(showing) // 2]
        whole = bug_in(typical, signature_of(case.config))
        short = shortest(stored.run, typical)
        # Where the two rates differ, the shorter trial measured a cache as well as the leak.
        bug = whole if whole.resembles(short, REPLAY).same is False else bug_in(short, whole.signature)
        return cls(case, bug, whole if typical.lengthened else None, ShortTrial.at(bug, stored))

    def moved_to(self, case: Case) -> "Reference":
        """With its loops at the lines that they have in another case."""
        if case.files is self.case.files:
            return self

        def moved(bug: Bug) -> Bug:
            return replace(bug, reference=followed(bug.reference, self.case, case))

        bug = moved(self.bug)
        short_trial = self.short_trial and replace(self.short_trial, bug=bug)
        return Reference(case, bug, self.longer and moved(self.longer), short_trial)

    def bug_for(self, trial: Trial, is_short: bool = False) -> Bug:
        """As it showed in a trial of the same length."""
        if is_short and self.short_trial:
            return self.short_trial.brief_bug
        return self.longer if self.longer and trial.lengthened else self.bug
