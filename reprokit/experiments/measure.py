"""`reprokit run`: each chosen variant, as often as asked."""

from reprokit.cases.model import Variant
from reprokit.runs.model import Run
from reprokit.trials.lab import Lab
from reprokit.trials.plan import Plan


def measure(lab: Lab, variants: list[Variant], repeat: int = 1, stop_early: bool = False) -> None:
    stop_when = None
    if stop_early:
        from reprokit.analysis.assess import is_settled

        stop_when = is_settled
    # With one environment, its failure is the command's. A variant that it cannot serve is only untested.
    lab.bench.require_room(lab.case.config.limits)
    lab.bench.data(lab.case, lab.bench.environment(lab.case))
    for _ in range(repeat):
        for variant in variants:
            lab.trial_or_untested(Plan(lab.case, variant, stop_when=stop_when))


def passes_check(lab: Lab) -> bool:
    """Whether every expectation of the variants that ran was seen to hold."""
    run: Run = lab.run
    return all(trial.expectation_met for trial in run.measured if lab.case.variant(trial.variant).expect)
