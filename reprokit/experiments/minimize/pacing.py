"""How long a candidate's loop has to run, for a bug that is measured by its steps."""

from dataclasses import replace

import numpy as np

from reprokit.analysis.steps import find_steps
from reprokit.bugs.base import Bug
from reprokit.bugs.growth import so_far
from reprokit.bugs.tolerance import MINIMIZE_SEARCH, Tolerance
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples
from reprokit.runs.store import StoredRun

SECONDS_TO_SAMPLE = 1.5
_SHARES = (1 / 2, 1 / 4, 1 / 8, 1 / 16)


def search_tolerance(bug: Bug, stored: StoredRun) -> Tolerance:
    """The search's tolerance, with the fewest steps after which the original already showed the bug."""
    original = bug.reference
    tolerance = replace(MINIMIZE_SEARCH, enough_steps=original.steps or 0)
    samples, notes = stored.samples(original), stored.notes(original)
    steps = find_steps(samples, notes, cut_short=True) if bug.stop_when(tolerance) else None
    if steps is None:
        return tolerance
    for share in _SHARES:
        count = int(np.searchsorted(np.nan_to_num(steps.column), share * steps.count, side="right"))
        early = so_far(original, Samples.of({name: samples[name][:count] for name in samples.names}), notes)
        if not bug.seen_in(early, tolerance):
            break
        tolerance = replace(tolerance, enough_steps=early.steps or 0)
    return tolerance


def was_too_brief(bug: Bug, trial: Trial, stored: StoredRun) -> bool:
    """Whether the loop was over too soon to show its rate."""
    ends = ("completed", "oom") if bug.stop_when(MINIMIZE_SEARCH) else (bug.reference.outcome,)
    if not bug.is_per_step or trial.outcome not in ends:
        return False
    steps = find_steps(stored.samples(trial), stored.notes(trial), cut_short=trial.outcome != "completed")
    return steps is None or steps.seconds < SECONDS_TO_SAMPLE * 2 / 3
