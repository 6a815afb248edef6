"""What repeated trials add up to.

A flaky bug can stay away by luck, so clean trials never outvote a sighting, and a no takes more trials than a yes.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reprokit.bugs.kinds import kind_of
from reprokit.cases.model import Conditions
from reprokit.runs.model import Trial

_SURE = 0.949
"""Two sightings in two trials and then three clean ones give 95%."""
_SIGHTINGS = 2
_FEWEST_CLEAN, _MOST_CLEAN = 3, 20
_MOST_CLEAN_AFTER_ONE_SIGHTING = 6
_MOST_UNCLEAR = 3


@dataclass(frozen=True)
class Answer:
    seen: Sequence[bool | None]
    """For each trial, whether it showed the bug. None where it could not tell."""
    is_proof: bool = False
    """One sighting cannot be a fault of measurement."""
    with_the_bug: Sequence[bool | None] = ()
    """The same as `seen`, for all trials of the cases that have shown the bug."""
    is_brief: bool = False
    """Only trials that were ended at their first answer have given one."""

    @classmethod
    def of(cls, trials: Iterable[Trial], signature: Conditions | None) -> "Answer":
        """By the trials' own `shows_bug`."""
        ended = [trial for trial in trials if trial.outcome != "interrupted"]
        is_proof = any(each.shows_bug and kind_of(signature, each).one_sighting_is_proof for each in ended)
        return cls([trial.shows_bug for trial in ended], is_proof)

    @property
    def shows_bug(self) -> bool | None:
        """The best answer so far."""
        if self.seen.count(True) >= (1 if self.is_proof else _SIGHTINGS):
            return True
        told = [each for each in self.seen if each is not None]
        return told[0] if len(set(told)) == 1 and 2 * len(told) > len(self.seen) else None

    @property
    def confidence(self) -> float:
        """The chance that the clean trials would have shown the bug, if it were there.

        How often the bug shows is learned from `with_the_bug`, with every rate alike beforehand.
        """
        hits, misses = self.with_the_bug.count(True), self.with_the_bug.count(False)
        return 1 - math.prod(
            (misses + n + 1) / (hits + misses + n + 2) for n in range(self.seen.count(False))
        )

    @property
    def is_sure(self) -> bool:
        if self.is_brief:
            return False
        if self.shows_bug is not False:
            return bool(self.shows_bug) and len(self.seen) >= _SIGHTINGS
        rules_out_luck = self.confidence >= _SURE or True not in self.with_the_bug
        return self.seen.count(False) >= _FEWEST_CLEAN and rules_out_luck

    @property
    def sure_answer(self) -> bool | None:
        return self.shows_bug if self.is_sure else None

    @property
    def is_hopeless(self) -> bool:
        """Whether so many trials have not settled it that more are not worth their time."""
        most_clean = _MOST_CLEAN_AFTER_ONE_SIGHTING if True in self.seen else _MOST_CLEAN
        return self.seen.count(None) >= _MOST_UNCLEAR or self.seen.count(False) >= most_clean
