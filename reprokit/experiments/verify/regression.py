"""A case as a regression test: its first variant must run without the bug."""

from collections.abc import Sequence
from pathlib import Path

from reprokit.bugs.kinds import signature_of
from reprokit.cases import layout
from reprokit.cases.model import Case
from reprokit.cases.overrides import Overrides
from reprokit.experiments.replay.source import open_case
from reprokit.experiments.timing import baseline_of, time_pairs
from reprokit.experiments.verify.fixes import Fix, packages_fix, require_installable, with_fix
from reprokit.runs.model import Trial
from reprokit.trials.lab import Lab
from reprokit.trials.lengthening import lengthen
from reprokit.trials.plan import Plan

_BROKEN = ("failed", "crashed", "oom", "capped")


def open_regression(
    reference: str, fixes: Sequence[str], project: Path | None, overrides: Overrides
) -> tuple[Case, Fix]:
    """With no other fix, `project` is the fix, if it is a package and not the case itself."""
    case = open_case(reference, overrides)
    if not fixes and project and case.runtime == "python" and layout.is_installable(project):
        fixes = [str(project.absolute())] if project.resolve() != case.folder else []
    return case, packages_fix(case, fixes)


def recheck(lab: Lab, fix: Fix) -> str | None:
    """What is wrong, or None if the bug stays away."""
    require_installable(lab, fix)
    lab.prepare.require_room(lab.case.config.limits)
    lab.case = case = with_fix(lab, fix)
    lab.prepare.environment(case)
    lab.stored.save_case(case)
    plan, signature = Plan(case, case.config.variants[0]), signature_of(case.config)
    if baseline_of(case):
        return _complaint(time_pairs(lab, plan))
    if signature and signature.control and signature.control != plan.variant.name:
        lab.trial(Plan(case, case.variant(signature.control)))
    trial = lab.trial(plan)
    if lab.run.bug == "memory" and trial.outcome == "completed" and trial.shows_bug is not False:
        trial = lengthen(lab, plan, trial)
    return _complaint(trial)


def _complaint(trial: Trial) -> str | None:
    if trial.shows_bug:
        return "The bug shows."
    if trial.outcome in _BROKEN or (trial.hang and trial.hang.is_hang):
        return "The script fails in another way."
    return None if trial.shows_bug is False else "Could not tell whether the bug stays away."
