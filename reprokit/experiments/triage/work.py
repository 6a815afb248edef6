"""What the parts of a triage share."""

from dataclasses import dataclass, replace

from reprokit.axes.projects import PackageReleases
from reprokit.bugs.base import StopWhen
from reprokit.bugs.kinds import kind_of
from reprokit.bugs.signature import judge
from reprokit.cases.case import Case
from reprokit.cases.model import Conditions
from reprokit.experiments.triage.request import TriageRequest
from reprokit.runs.findings.triage import Triage
from reprokit.runs.model import Purpose, Trial
from reprokit.trials import budget
from reprokit.trials.plan import Plan
from reprokit.trials.runner import Runner

SHARE_OF_TIME, _MOST_SHARE = 1 / 4, 0.8
"""For one trial."""
_LEAST_SECONDS = 20
"""The first trial gives the figure that gets quoted, so it runs longer than those of the later stages."""


@dataclass(frozen=True)
class Work:
    runner: Runner
    request: TriageRequest
    found: Triage

    @property
    def library(self) -> PackageReleases | None:
        """The report's, where the case can be moved to another release of it."""
        return None if self.runner.choice.interpreter else self.request.library_in(self.runner.case)

    def plan(self, case: Case, replaces: int | None = None) -> Plan:
        share, left = 0.9 if self.request.overrides.timeout else SHARE_OF_TIME, budget.left()
        case = budget.within(case, max(share * left, min(budget.FAIR_SECONDS, _MOST_SHARE * left)))
        stop_when = _stop_when(case.config.signature)
        return Plan(case, case.config.variants[0], stop_when=stop_when, replaces=replaces)

    def try_out(self, case: Case, purpose: Purpose, label: str) -> Trial:
        """A trial that does not count towards the answer."""
        return self.runner.trial_or_untested(replace(self.plan(case), purpose=purpose, label=label))

    def doubt(self, *clauses: str) -> None:
        """How the environment may hide the bug. The case has these too, so that a replay of the reply does."""
        self.found.doubts += clauses
        self.runner.use(self.runner.case.with_doubts(*self.found.doubts))
        judge(self.runner.run, self.runner.case.config, self.runner.stored.settings())


def _stop_when(signature: Conditions | None) -> StopWhen | None:
    is_seen = kind_of(signature).stop_at_first_sight(signature)
    return is_seen and (
        lambda samples, notes: bool(samples["t"][-1] >= _LEAST_SECONDS) and is_seen(samples, notes)
    )
