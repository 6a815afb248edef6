"""`reprokit explain`: the cause of a bug whose kind can find one, or else the switches that make it go away."""

from reprokit.analysis.assess import is_settled
from reprokit.bugs.conditions import NOT_RUN
from reprokit.bugs.explaining import Explainer
from reprokit.bugs.kinds import kind_to_explain
from reprokit.cases.model import Variant
from reprokit.experiments.ask.measuring import measure_once
from reprokit.experiments.explain.switches import try_switches
from reprokit.experiments.explain.trials import SHARE_TO_MEASURE, MoreTrials
from reprokit.runs.findings.explanation import Explanation
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.plan import Plan
from reprokit.trials.runner import Runner


def explain(runner: Runner, variant: Variant | None = None, stop_early: bool = False) -> Explanation:
    """Explain a variant, by default the first, and set `runner.run.explanation`.

    A measured trial that the run has already is used, and lengthened if its verdict needs that.
    What does not fit in the budget is left out, and named in the explanation.
    """
    variant = variant or runner.case.config.variants[0]
    found = runner.run.explanation = Explanation()
    first = explainer_of(runner, None)
    trial = _measured(runner, variant) or _measure(runner, variant, stop_early, first)
    found.bug = kind_to_explain(runner.case.config, trial).kind
    if trial is None or trial.outcome in NOT_RUN:
        found.out_of_time = trial is None
        found.reason = f"The cause is unknown. {trial.reason if trial else 'There was no time for a trial.'}"
    elif explainer := explainer_of(runner, trial):
        explainer.conclude(trial, found)
    else:
        try_switches(runner, trial, found)
    if first:
        first.settle(found)
    runner.stored.save()
    return found


def explainer_of(runner: Runner, trial: Trial | None) -> Explainer | None:
    make = kind_to_explain(runner.case.config, trial).explainer
    return make(MoreTrials(runner)) if make else None


def _measured(runner: Runner, variant: Variant) -> Trial | None:
    """The first that shows the bug, or else the first that ran."""
    trials = [trial for trial in runner.run.measured if trial.variant == variant.name]
    return min(trials, key=lambda each: (not each.shows_bug, each.outcome in NOT_RUN), default=None)


def _measure(runner: Runner, variant: Variant, stop_early: bool, explainer: Explainer | None) -> Trial | None:
    runner.prepare.require_room(runner.case.config.limits)
    if not budget.prepare_within(runner):
        return None
    with budget.share(SHARE_TO_MEASURE):
        if budget.left() < 1:
            return None
        case = budget.with_limits(runner.case, timeout=min(runner.case.config.limits.timeout, budget.left()))
        if not explainer:
            return measure_once(runner, Plan(case, variant))
        agent, stop_when = {"plugins": explainer.plugins()}, is_settled if stop_early else None
        return measure_once(
            runner, Plan(case, variant, stop_when=stop_when, on_note=explainer.say, agent=agent)
        )
