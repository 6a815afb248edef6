"""What a fix did to a leak. It may only be smaller, or have moved, or the script may do less."""

from reprokit.bugs import wording
from reprokit.bugs.base import Bug
from reprokit.bugs.conditions import judged_growth
from reprokit.bugs.fixes import Effect, new_printed_error
from reprokit.bugs.memory import words
from reprokit.bugs.tolerance import BISECT, VERIFY, VERIFY_IF_NOISY
from reprokit.runs.findings.verification import Finding
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.text import rounded
from reprokit.units import format_size

_LEAST_SHARE_OF_STEPS = 0.5
_SHARE_OF_THE_RISE = 0.8
"""A fix whose peak still has this much of what leaked has only moved the growth."""
_LEAK_IN_THE_PEAK = 0.25
"""A smaller leak is lost in the other differences between two peaks."""


def effect_on_a_leak(stored: StoredRun, bug: Bug, trial: Trial) -> Effect:
    match, before = bug.compare(trial, VERIFY), bug.reference
    # A signature draws a line, and a leak that only slips under it is still there.
    is_alike = bug.resembles(trial, BISECT).same
    if match.same or is_alike:
        return Effect("weaker" if is_alike is False else "remains")
    if match.same is None and not bug.signature and not _creeps(trial, before):
        match = bug.compare(trial, VERIFY_IF_NOISY)
    if match.same:
        return Effect("remains")
    if match.same is None:
        return _doubt(stored, bug, trial) or Effect("unclear", match.difference)
    return new_printed_error(stored, before, trial) or _doubt(stored, bug, trial) or Effect("gone")


def behaviour(run: Run, trial: Trial) -> str:
    """A script that failed may not have had the time to leak."""
    is_early = trial.outcome == "failed" and trial.verdict == "bounded"
    did = wording.ending(trial) if is_early else words.behaviour(run, trial)
    return f"{did}, by {wording.error_in_brief(trial.error, 120)}" if trial.error else did


def what_is_left(finding: Finding, before: Trial, after: Trial) -> str | None:
    then, now = judged_growth(before), judged_growth(after)
    if then.verdict != "growing":
        return None
    if finding not in ("gone", "weaker"):
        return now.verdict_reason if now.verdict == "inconclusive" else None
    was, left = then.growth_bytes_per_step, now.growth_bytes_per_step
    if (now.verdict == "growing" or finding == "weaker") and was and left:
        return f"The growth that is left is {rounded(100 * left / was)}% of what it was."
    return wording.rules_out(after)


def _creeps(trial: Trial, before: Trial) -> bool:
    """Whether it surely rises by enough to be the same leak, even if by too little for a verdict."""
    growth = judged_growth(trial)
    least = VERIFY.per_step[0] * (judged_growth(before).growth_bytes_per_step or 0)
    return growth.verdict == "growing" or (growth.growth_interval or (0,))[0] > least


def _doubt(stored: StoredRun, bug: Bug, trial: Trial) -> Effect | None:
    from reprokit.analysis.loops import counted_loops  # these need NumPy
    from reprokit.analysis.nesting import ENOUGH_PASSES

    before = bug.reference
    # A test is repeated for a time, so the number of its runs says nothing of the work.
    if trial.outcome == "completed" and (before.steps or 0) >= ENOUGH_PASSES and before.step_kind != "test":
        loops = counted_loops(stored.samples(trial), stored.notes(trial))
        loops = [loop for loop in loops if loop.kind != "test"]
        most = int(max((loop.counts[-1] for loop in loops), default=0))
        if most < _LEAST_SHARE_OF_STEPS * (before.steps or 0):
            return Effect("less-work", f"its longest loop made {most:,} steps, and {before.steps:,} before")
    rise = before.rise_bytes
    then, now = before.peak_bytes or 0, trial.peak_bytes or 0
    if rise > _LEAK_IN_THE_PEAK * then and now >= then - (1 - _SHARE_OF_THE_RISE) * rise:
        return Effect("holds-as-much", f"its peak is {format_size(now)}, and was {format_size(then)}")
    alike = bug.resembles(trial, BISECT)
    return Effect("unclear", alike.difference) if alike.same is None and trial.verdict == "bounded" else None
