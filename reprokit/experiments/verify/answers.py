"""What one trial after a fix says. The bug is gone only if the script did the same work, and nothing else broke."""

from typing import NamedTuple

from reprokit.analysis.loops import counted_loops
from reprokit.analysis.nesting import ENOUGH_PASSES
from reprokit.bugs.base import Bug
from reprokit.bugs.signature import judged_growth
from reprokit.bugs.tolerance import BISECT, VERIFY, VERIFY_IF_NOISY
from reprokit.bugs.tracebacks import exceptions_in
from reprokit.runs.findings.verification import Finding
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun
from reprokit.text import printable
from reprokit.units import format_size

_LEAST_SHARE_OF_STEPS = 0.5
_SHARE_OF_THE_RISE = 0.8
"""A fix whose peak still has this much of what leaked has only moved the growth."""
_LEAK_IN_THE_PEAK = 0.25
"""A smaller leak is lost in the other differences between two peaks."""


class Answer(NamedTuple):
    finding: Finding
    detail: str | None = None

    @property
    def shows_bug(self) -> bool | None:
        return False if self.finding == "gone" else True if self.finding in ("remains", "weaker") else None


def answer_of(stored: StoredRun, bug: Bug, trial: Trial) -> Answer:
    before = bug.reference
    if trial.outcome == "untested":
        return Answer("untested", trial.reason)
    match = bug.compare(trial, VERIFY)
    if _breaks(before, trial) and not (match.same and _may_be_the_bug(bug, trial)):
        return Answer("raises-instead" if bug.kind == "crash" and match.same is False else "fails-otherwise")
    if bug.kind == "memory" and _grows(before):
        # A signature draws a line, and a leak that only slips under it is still there.
        is_alike = bug.resembles(trial, BISECT).same
        if match.same or is_alike:
            return Answer("weaker" if is_alike is False else "remains")
        if match.same is None and not bug.signature and not _creeps(trial, before):
            match = bug.compare(trial, VERIFY_IF_NOISY)
    if match.same:
        return Answer("remains")
    if match.same is None:
        return _doubt_of_memory(stored, bug, trial) or Answer("unclear", match.difference)
    return _new_printed_error(stored, before, trial) or _doubt_of_memory(stored, bug, trial) or Answer("gone")


def _grows(trial: Trial) -> bool:
    return judged_growth(trial).verdict == "growing"


def _creeps(trial: Trial, before: Trial) -> bool:
    """Whether it surely rises by enough to be the same leak, even if by too little for a verdict."""
    least = VERIFY.per_step[0] * (judged_growth(before).growth_bytes_per_step or 0)
    return _grows(trial) or (judged_growth(trial).growth_interval or (0,))[0] > least


def _breaks(before: Trial, trial: Trial) -> bool:
    """Whether it ends badly, or loses a thread or a worker that lived before."""
    has_new_loss = (trial.error and not before.error) or (trial.crash and not before.crash)
    is_late = trial.outcome == "timeout" and before.outcome == "completed"
    is_stuck = trial.hang and trial.hang.kind == "deadlock"
    return bool(has_new_loss or is_late or is_stuck) or trial.outcome in (
        "failed",
        "crashed",
        "oom",
        "capped",
    )


def _may_be_the_bug(bug: Bug, trial: Trial) -> bool:
    """Memory that rose on the way to a new failure says nothing of a script that would have gone on."""
    return bug.kind != "memory" or trial.outcome in ("oom", "timeout", bug.reference.outcome)


def _new_printed_error(stored: StoredRun, before: Trial, trial: Trial) -> Answer | None:
    """A script that catches its errors completes whatever the fix does."""

    def printed(each: Trial) -> dict[str, str]:
        output = printable(f"{stored.log(each, 'stdout')}\n{stored.log(each, 'stderr')}")
        return {error.type: error.text for error in exceptions_in(output)}

    known = printed(before)
    new = [text for name, text in printed(trial).items() if name not in known]
    return Answer("prints-error", new[0].splitlines()[0][:200]) if new else None


def _doubt_of_memory(stored: StoredRun, bug: Bug, trial: Trial) -> Answer | None:
    before = bug.reference
    if bug.kind != "memory" or not _grows(before):
        return None
    # A test is repeated for a time, so the number of its runs says nothing of the work.
    if trial.outcome == "completed" and (before.steps or 0) >= ENOUGH_PASSES and before.step_kind != "test":
        loops = counted_loops(stored.samples(trial), stored.notes(trial))
        loops = [loop for loop in loops if loop.kind != "test"]
        most = int(max((loop.counts[-1] for loop in loops), default=0))
        if most < _LEAST_SHARE_OF_STEPS * (before.steps or 0):
            return Answer("less-work", f"its longest loop made {most:,} steps, and {before.steps:,} before")
    rise = before.rise_bytes
    then, now = before.peak_bytes or 0, trial.peak_bytes or 0
    if rise > _LEAK_IN_THE_PEAK * then and now >= then - (1 - _SHARE_OF_THE_RISE) * rise:
        return Answer("holds-as-much", f"its peak is {format_size(now)}, and was {format_size(then)}")
    alike = bug.resembles(trial, BISECT)
    return Answer("unclear", alike.difference) if alike.same is None and trial.verdict == "bounded" else None
