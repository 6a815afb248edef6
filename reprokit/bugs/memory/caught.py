"""Errors that a script keeps catching. Its memory is flat if its work never runs."""

from collections.abc import Sequence

from reprokit.runs.evidence import Caught
from reprokit.runs.model import Trial

_FEWEST, _SHARE_OF_STEPS = 8, 1 / 4
_SHARE_BESIDE_THE_BUG = 1 / 16
"""Far lower, since counts are rounded down: two trials that catch alike must not fall on either side of it."""


def newly_caught(trial: Trial, shown: Sequence[Trial]) -> str | None:
    """One that ended a loop or came at many steps, as a clause. One that came with the bug is a part of the work."""
    went_as_far = any(
        each.loop == trial.loop and 0 < (each.steps or 0) <= (trial.steps or 0) for each in shown
    )
    for each in trial.caught or []:
        is_frequent = each.times >= max(_FEWEST, _SHARE_OF_STEPS * (trial.steps or 0))
        skipped_work = is_frequent or (each.ends_a_loop and not went_as_far)
        if not skipped_work or any(_may_have_caught(other, each) for other in shown):
            continue
        if not each.line:
            return f"the script's tasks keep failing with `{each.type}`"
        how = "keeps catching" if is_frequent else "leaves a loop by catching"
        return f"the script {how} `{each.type}` at `{each.line}`"
    return None


def _may_have_caught(trial: Trial, error: Caught) -> bool:
    least = 0 if error.ends_a_loop else _SHARE_BESIDE_THE_BUG * (trial.steps or 0)
    alike = (each.type == error.type and each.times >= least for each in trial.caught or [])
    return trial.caught is None or any(alike)
