"""What the repeated trials of one release add up to.

A bug can stay away by chance: cache_s3 sometimes does on TensorFlow 2.6. It seldom shows by chance.
So the count is no majority, and good takes more trials than bad.
"""

from dataclasses import dataclass

_SIGHTINGS = 2
_CLEAN_TRIALS, _CLEAN_TRIALS_IF_INTERMITTENT = 3, 6
_MOST_WITHOUT_ANSWER = 3


def is_mixed(answers: list[bool | None]) -> bool:
    return True in answers and False in answers


@dataclass(frozen=True)
class Tally:
    answers: list[bool | None]
    is_crash: bool = False
    """A crash cannot be a fault of measurement, so one sighting outweighs any number of clean trials."""
    is_intermittent: bool = False
    """Whether the trials of any release have disagreed."""

    @property
    def answer(self) -> bool | None:
        """The best answer so far."""
        sightings = self.answers.count(True)
        if is_mixed(self.answers) and sightings < _SIGHTINGS and not self.is_crash:
            return None
        return True if sightings else False if False in self.answers else None

    @property
    def is_confirmed(self) -> bool:
        if self.answer:
            return (len(self.answers) if self.is_crash else self.answers.count(True)) >= _SIGHTINGS
        return self.answer is False and self._has_enough_clean_trials

    @property
    def wants_another(self) -> bool:
        gave_up = self.answers.count(None) >= _MOST_WITHOUT_ANSWER or self._has_enough_clean_trials
        return not self.is_confirmed and not gave_up

    @property
    def _has_enough_clean_trials(self) -> bool:
        return self.answers.count(False) >= (
            _CLEAN_TRIALS_IF_INTERMITTENT if self.is_intermittent else _CLEAN_TRIALS
        )
