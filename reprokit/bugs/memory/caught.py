"""Errors that a script keeps catching. Its memory is flat if its work never runs."""

from collections.abc import Sequence

from reprokit.runs.model import Trial

_FEWEST, _SHARE_OF_STEPS = 8, 1 / 4
_SHARE_BESIDE_THE_BUG = 1 / 16
"""Far lower, since counts are rounded down: two trials that catch alike must not fall on either side of it."""


def newly_caught(trial: Trial, shown: Sequence[Trial]) -> str | None:
    """One that it caught at many steps, as a clause. An error that came with the bug is a part of the work."""
    for each in trial.caught or []:
        is_frequent = each.times >= max(_FEWEST, _SHARE_OF_STEPS * (trial.steps or 0))
        if is_frequent and not any(_may_have_caught(other, each.type) for other in shown):
            if not each.line:
                return f"the script's tasks keep failing with `{each.type}`"
            return f"the script keeps catching `{each.type}` at `{each.line}`"
    return None


def _may_have_caught(trial: Trial, kind: str) -> bool:
    least = _SHARE_BESIDE_THE_BUG * (trial.steps or 0)
    return trial.caught is None or any(each.type == kind and each.times >= least for each in trial.caught)
