"""What one trial after a fix says. The bug is gone only if the script did the same work, and nothing else broke."""

from typing import NamedTuple

from reprokit.analysis.tracebacks import exceptions_in
from reprokit.runs.findings.verification import Finding
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun
from reprokit.text import printable


class Effect(NamedTuple):
    finding: Finding
    detail: str | None = None

    @property
    def shows_bug(self) -> bool | None:
        return False if self.finding == "gone" else True if self.finding in ("remains", "weaker") else None


def breaks(before: Trial, trial: Trial) -> bool:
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


def new_printed_error(stored: StoredRun, before: Trial, trial: Trial) -> Effect | None:
    """A script that catches its errors completes whatever the fix does."""

    def printed(each: Trial) -> dict[str, str]:
        output = printable(f"{stored.log(each, 'stdout')}\n{stored.log(each, 'stderr')}")
        return {error.type: error.text for error in exceptions_in(output)}

    known = printed(before)
    new = [text for name, text in printed(trial).items() if name not in known]
    return Effect("prints-error", new[0].splitlines()[0][:200]) if new else None
