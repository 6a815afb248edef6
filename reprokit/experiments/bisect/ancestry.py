"""Which commit to test next. It knows commits by their place in a list, and runs nothing itself.

An answer is True for a commit that has the change which is looked for, False for one from before the change,
and None for one that could not be tested. A set of commits is an integer with a bit for each.
"""

import itertools
from collections.abc import Sequence

_MOST_MISSES_INSIDE = 6
"""Commits that cannot be tested mostly come in one stretch. After this many tries inside it, it is let be."""


class Ancestry:
    """A commit's parents come before it, and the first `outside` commits are taken to be from before the change.

    `answers` starts with at least one True. The caller adds to it, and may correct it.
    """

    def __init__(
        self, parents: Sequence[Sequence[int]], outside: int, answers: dict[int, bool | None]
    ) -> None:
        self.parents, self.answers = parents, answers
        self._outside = outside
        self._misses_inside = 0
        self._last_inside: int | None = None
        self._ancestors: list[int] = []
        for place, own in enumerate(parents):
            found = 1 << place
            for parent in own:
                found |= self._ancestors[parent]
            self._ancestors.append(found)

    @property
    def earliest(self) -> int:
        """The earliest commit that is known to have the change."""
        return min(place for place, answer in self.answers.items() if answer)

    def descends(self, place: int, ancestor: int) -> bool:
        return bool(self._ancestors[place] >> ancestor & 1)

    def suspects(self) -> list[int]:
        """The commits that may have made the change, `earliest` last."""
        tip, cleared = self.earliest, (1 << self._outside) - 1
        for place, answer in self.answers.items():
            if answer is False and not self.descends(place, tip):
                cleared |= self._ancestors[place]
        bits = f"{self._ancestors[tip] & ~cleared:b}"[::-1]
        found = {tip, *(place for place, bit in enumerate(bits) if bit == "1")}
        # Another branch may seem to clear a parent, but only its own trial can.
        while untestable := {each for each in self._parents_of(found) if self._is_untestable(each)}:
            found |= untestable
        return sorted(found)

    def before(self) -> list[int]:
        """The commits that the suspects build on, first parents first. None of them may have the change."""
        return self._parents_of(set(self.suspects()))

    def next(self) -> int | None:
        """The suspect that says the most about the others. None if no test is worth making."""
        suspects = self.suspects()
        untested = [place for place in suspects if place not in self.answers]
        if not untested:
            return None
        if sum(map(self._is_untestable, suspects)) > 1:
            return self._away_from_the_untestable(suspects)
        counted, count = sum(1 << place for place in untested), len(untested) + 1
        return min(
            untested, key=lambda place: abs(count - 2 * (self._ancestors[place] & counted).bit_count())
        )

    def _away_from_the_untestable(self, suspects: list[int]) -> int | None:
        """The middle of the longest untested stretch. One between two untestable commits comes last."""
        if self._last_inside is not None:
            self._misses_inside += self._is_untestable(self._last_inside)
        groups = itertools.groupby(suspects[:-1], key=self.answers.__contains__)
        stretches = [list(places) for is_tested, places in groups if not is_tested]
        outer = [each for each in stretches if each[0] == suspects[0] or each[-1] == suspects[-2]]
        longest = max(outer or stretches, key=len)
        middle = longest[len(longest) // 2]
        self._last_inside = None if outer else middle
        return middle if outer or self._misses_inside < _MOST_MISSES_INSIDE else None

    def _is_untestable(self, place: int) -> bool:
        return place >= self._outside and self.answers.get(place, False) is None

    def _parents_of(self, places: set[int]) -> list[int]:
        found = (parent for place in sorted(places) for parent in self.parents[place] if parent not in places)
        return list(dict.fromkeys(found))
