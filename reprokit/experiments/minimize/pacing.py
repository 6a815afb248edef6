"""How long a candidate's loop has to run, for a bug that is measured by its steps."""

from dataclasses import replace

from reprokit.analysis.steps import find_steps
from reprokit.bugs.base import Bug
from reprokit.bugs.tolerance import MINIMIZE_SEARCH, Tolerance
from reprokit.experiments.ask.short_trials import steps_needed
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun

SECONDS_TO_SAMPLE = 1.5


def search_tolerance(bug: Bug, stored: StoredRun) -> Tolerance:
    """The search's tolerance, with the fewest steps after which the original already showed the bug."""
    steps = steps_needed(bug, stored, MINIMIZE_SEARCH) or bug.reference.steps or 0
    return replace(MINIMIZE_SEARCH, enough_steps=steps)


def was_too_brief(bug: Bug, trial: Trial, stored: StoredRun) -> bool:
    """Whether the loop was over too soon to show its rate."""
    ends = ("completed", "oom") if bug.stop_when(MINIMIZE_SEARCH) else (bug.reference.outcome,)
    if not bug.is_per_step or trial.outcome not in ends:
        return False
    steps = find_steps(stored.samples(trial), stored.notes(trial), cut_short=trial.outcome != "completed")
    return steps is None or steps.seconds < SECONDS_TO_SAMPLE * 2 / 3
