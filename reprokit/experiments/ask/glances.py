"""Short trials that steer a search, for a bug that is measured by its steps. No boundary rests on them alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reprokit.analysis.steps import find_steps
from reprokit.bugs.base import Bug, StopWhen
from reprokit.bugs.growth import may_have_paused, so_far
from reprokit.bugs.tolerance import BISECT
from reprokit.runs.samples import Samples
from reprokit.runs.store import StoredRun

_SHARES = (1 / 4, 1 / 8, 1 / 16)
"""Of the reference's steps. A bug that needs more to show is not worth a glance."""
_MARGIN = 2
"""A glance goes this many times as far as the reference had to."""


@dataclass(frozen=True)
class Glance:
    bug: Bug
    steps: int

    @classmethod
    def at(cls, bug: Bug, stored: StoredRun) -> "Glance | None":
        """None unless the reference, cut short, already shows the bug."""
        reference = bug.reference
        if not bug.is_per_step or not bug.stop_when(BISECT) or (bug.signature and bug.signature.control):
            return None
        samples, notes, found = stored.samples(reference), stored.notes(reference), None
        steps = find_steps(samples, notes, cut_short=True) if len(samples) else None
        for share in _SHARES if steps else ():
            assert steps
            count = int(np.searchsorted(np.nan_to_num(steps.column), share * steps.count, side="right"))
            early = so_far(reference, samples.first(count), notes)
            if not early.steps or not bug.resembles(early, BISECT).same:
                break
            found = cls(bug, _MARGIN * early.steps)
        return found

    @property
    def brief_bug(self) -> Bug:
        """Had the reference been no longer than a glance."""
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
