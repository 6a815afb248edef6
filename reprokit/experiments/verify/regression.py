"""A case as a regression test: its first variant must run without the bug."""

from collections.abc import Sequence
from pathlib import Path

from reprokit.cases import layout
from reprokit.cases.case import Case
from reprokit.cases.overrides import Overrides
from reprokit.experiments.ask.asker import Asker, Length, Question
from reprokit.experiments.replay.source import open_case
from reprokit.experiments.verify.fixes import Fix, packages_fix, require_installable, with_fix
from reprokit.runs.model import Trial
from reprokit.trials.plan import Plan
from reprokit.trials.runner import Runner

_BROKEN = ("failed", "crashed", "oom", "capped")


def open_regression(
    reference: str, fixes: Sequence[str], project: Path | None, overrides: Overrides
) -> tuple[Case, Fix]:
    """With no other fix, `project` is the fix, if it is a package and not the case itself."""
    case = open_case(reference, overrides)
    # Whoever keeps a case as a test has seen it show the bug.
    case = case.with_config(reporter=case.config.reporter.model_copy(update={"doubts": []}))
    if not fixes and project and case.runtime == "python" and layout.is_installable(project):
        fixes = [str(project.absolute())] if project.resolve() != case.folder else []
    return case, packages_fix(case, fixes)


def recheck(runner: Runner, fix: Fix) -> str | None:
    """What is wrong, or None if the bug stays away."""
    require_installable(runner, fix)
    runner.prepare.require_room(runner.case.config.limits)
    runner.use(case := with_fix(runner, fix))
    runner.prepare.data(case, runner.prepare.environment(case))
    asker, question = Asker(runner), Question(Plan(case, case.config.variants[0]), least=Length.FULL)
    asker.ask(question, "first")
    return next(filter(None, (_complaint(trial) for trial, _ in asker.counted(question))), None)


def _complaint(trial: Trial) -> str | None:
    if trial.shows_bug:
        return "The bug shows."
    if trial.outcome in _BROKEN or (trial.hang and trial.hang.is_hang):
        return "The script fails in another way."
    return None if trial.shows_bug is False else "Could not tell whether the bug stays away."
