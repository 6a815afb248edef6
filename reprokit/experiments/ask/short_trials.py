"""Short trials that steer a search, for a bug that is measured by its steps. No boundary rests on them alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reprokit.analysis.steps import find_steps
from reprokit.bugs.base import Bug, StopWhen
from reprokit.bugs.growth import may_have_paused, so_far
from reprokit.bugs.tolerance import BISECT, Tolerance
from reprokit.runs.samples import Samples
from reprokit.runs.store import StoredRun

_SHARES = (1 / 2, 1 / 4, 1 / 8, 1 / 16)
"""Of the reference's steps."""
_MOST_SHARE = 1 / 4
"""A bug that needs more of them to show is not worth a short trial."""
_MARGIN = 2
"""A short trial runs this many times the steps needed to show the bug."""


def steps_needed(bug: Bug, stored: StoredRun, tolerance: Tolerance, most_share: float = 1) -> int | None:
    """The fewest steps after which the reference already showed the bug. None if it needed them all."""
    reference, found = bug.reference, None
    if not bug.is_per_step or not bug.stop_when(tolerance):
        return None
    samples, notes = stored.samples(reference), stored.notes(reference)
    if not len(samples) or not (steps := find_steps(samples, notes, cut_short=True)):
        return None
    for share in (each for each in _SHARES if each <= most_share):
        count = int(np.searchsorted(np.nan_to_num(steps.column), share * steps.count, side="right"))
        early = so_far(reference, samples.first(count), notes)
        if not early.steps or not bug.resembles(early, tolerance).same:
            break
        found = early.steps
    return found


@dataclass(frozen=True)
class ShortTrial:
    bug: Bug
    steps: int

    @classmethod
    def at(cls, bug: Bug, stored: StoredRun) -> "ShortTrial | None":
        """None unless the reference, cut short, already shows the bug."""
        has_control = bug.signature and bug.signature.control
        steps = None if has_control else steps_needed(bug, stored, BISECT, _MOST_SHARE)
        return cls(bug, _MARGIN * steps) if steps else None

    @property
    def brief_bug(self) -> Bug:
        """Had the reference been no longer than a short trial."""
        return replace(self.bug, reference=self.bug.reference.model_copy(update={"steps": self.steps}))

    def stop_when(self) -> StopWhen:
        """Far enough, in the reference's loop, and with the same answer at two looks in a row. Or whole."""
        is_whole = self.bug.stop_when(BISECT)
        assert is_whole
        answers: list[bool | None] = []

        def is_decided(samples: Samples, notes: list[dict[str, Any]]) -> bool:
            trial = so_far(self.bug.reference, samples, notes)
            is_far_enough = trial.loop == self.bug.reference.loop and (trial.steps or 0) >= self.steps
            is_unsure = may_have_paused(trial, self.bug.reference)
            answers.append(None if is_unsure else self.bug.resembles(trial, BISECT).same)
            is_clear = is_far_enough and answers[-2:] in ([True, True], [False, False])
            return is_clear or is_whole(samples, notes)

        return is_decided
