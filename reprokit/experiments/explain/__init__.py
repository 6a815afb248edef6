"""`reprokit explain`: why memory grows and what stops it, or what makes another kind of bug go away."""

from dataclasses import replace

from reprokit.analysis.assess import is_settled
from reprokit.bugs.kinds import baseline_of, kind_to_explain
from reprokit.cases.model import Variant
from reprokit.experiments.ask.measuring import measure_once
from reprokit.experiments.explain.baseline import Baseline
from reprokit.experiments.explain.explainer import Explainer
from reprokit.experiments.explain.keepers import Provisional
from reprokit.experiments.explain.switches import SwitchTrials
from reprokit.experiments.explain.trials import plan_of
from reprokit.experiments.explain.window import find_window
from reprokit.runs.findings.explanation import Explanation
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.lab import Lab
from reprokit.trials.lengthening import lengthen
from reprokit.trials.plan import Plan
from reprokit.units import MIB

# Of the time left. The rest is for the trials that explain the measured one.
_SHARE_TO_MEASURE = 1 / 3
_LEAST_OPEN_RISE = 16 * MIB


def explain(lab: Lab, variant: Variant | None = None, stop_early: bool = False) -> Explanation:
    """Explain a variant, by default the first, and set `lab.run.explanation`.

    A measured trial that the run has already is used, and lengthened if its verdict needs that.
    What does not fit in the budget is left out, and named in the explanation.
    """
    variant = variant or lab.case.config.variants[0]
    explanation = lab.run.explanation = Explanation()
    provisional = Provisional(lab.case.files)
    trial = _measured(lab, variant) or _measure(lab, variant, stop_early, provisional)
    kind = kind_to_explain(lab.case.config, trial)
    explanation.bug = kind.kind
    if trial is None or trial.outcome in ("untested", "interrupted"):
        explanation.out_of_time = trial is None
        explanation.reason = (
            f"The cause is unknown. {trial.reason if trial else 'There was no time for a trial.'}"
        )
    elif not kind.has_curves:
        explanation.trial = trial.number
        SwitchTrials(lab, trial, explanation).conclude()
    else:
        _explain_memory(lab, trial, explanation)
    provisional.settle(explanation)
    lab.stored.save()
    return explanation


def _explain_memory(lab: Lab, trial: Trial, explanation: Explanation) -> None:
    """Growth that a longer trial saw end is still explained, where a mechanism accounts for its end too."""

    def explainer(of: Trial, is_steady: bool = False) -> Explainer:
        samples = lab.stored.samples(of)
        window = find_window(of, samples, lab.stored.notes(of))
        if window and window.counter and is_steady:  # so that its cures are judged by growth a step
            window = replace(window, is_steady=True)
        return Explainer(lab, Baseline(of, samples, window), explanation)

    first = explainer(trial)
    longer = trial if first.needs_no_longer_trial() else _settled(lab, trial)
    if longer is trial and not trial.lengthened:
        first.conclude()
        return
    explanation.withdraw_cause()
    explanation.workarounds = []  # they were judged against a trial that is no longer the subject
    written = longer.lengthened and lab.run.numbered(longer.lengthened.of)
    if written and _has_risen(written) and longer.verdict != "growing":
        if explainer(written, is_steady=True).names_a_bounded_mechanism(longer):
            return
        explanation.workarounds = []
    explainer(longer).conclude()


def _has_risen(trial: Trial) -> bool:
    """A cache that is nearly full slows the rise, which leaves the verdict open."""
    return trial.verdict == "growing" or (
        trial.verdict == "inconclusive" and trial.rise_bytes >= _LEAST_OPEN_RISE
    )


def _measured(lab: Lab, variant: Variant) -> Trial | None:
    """The first that shows the bug, or else the first that ran."""
    trials = [trial for trial in lab.run.measured if trial.variant == variant.name]
    return min(
        trials, key=lambda t: (not t.shows_bug, t.outcome in ("untested", "interrupted")), default=None
    )


def _settled(lab: Lab, trial: Trial) -> Trial:
    """A longer trial, where one may settle the verdict or show a cache that was still filling."""
    was_tried = any(each.lengthened and each.lengthened.of == trial.number for each in lab.run.trials)
    if _is_about_a_peak(lab) or was_tried or trial.outcome == "stopped":
        return trial
    with budget.share(_SHARE_TO_MEASURE):
        return lengthen(lab, plan_of(lab, trial), trial)


def _is_about_a_peak(lab: Lab) -> bool:
    """More steps would change a peak, or a comparison with a control, and with it the answer."""
    signature = lab.case.config.signature
    return bool(signature and (signature.min_peak or signature.control))


def _measure(lab: Lab, variant: Variant, stop_early: bool, provisional: Provisional) -> Trial | None:
    case = lab.case
    lab.prepare.require_room(case.config.limits)
    if not budget.prepare_within(lab):
        return None
    with budget.share(_SHARE_TO_MEASURE):
        if budget.left() < 1:
            return None
        case = budget.with_limits(case, timeout=min(case.config.limits.timeout, budget.left()))
        if baseline_of(case):
            return measure_once(lab, Plan(case, variant))
    if not kind_to_explain(case.config, None).has_curves:
        return lab.trial(Plan(case, variant))
    looks = case.runtime == "python" and not _is_about_a_peak(lab)
    agent = {"plugins": {"first_look": {"serves": bool(case.config.server)}}} if looks else {}
    stop_when = is_settled if stop_early else None
    return lab.trial(Plan(case, variant, stop_when=stop_when, on_note=provisional.say, agent=agent))
