"""Which commit to test next. It knows commits by their place in a list, and runs nothing itself.

An answer is True for a commit that has the change which is looked for, False for one from before the change,
and None for one that could not be tested. A set of commits is an integer with a bit for each.
"""

from collections.abc import Sequence

from reprokit.experiments.bisect.search import stretch_to_halve

_MOST_UNTESTABLE = 12


class Ancestry:
    """A commit's parents come before it, and the first `outside` commits are taken to be from before the change.

    `answers` starts with at least one True. The caller adds to it, and may correct it.
    """

    def __init__(
        self, parents: Sequence[Sequence[int]], outside: int, answers: dict[int, bool | None]
    ) -> None:
        self.parents, self.answers = parents, answers
        self._outside = outside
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
        """The suspect that says the most about the others, and at last those that the suspects build on."""
        place = self._halving(self.suspects())
        return next(
            (each for each in [place, *self.before()] if each is not None and each not in self.answers), None
        )

    def _halving(self, suspects: list[int]) -> int | None:
        untested = [place for place in suspects if place not in self.answers]
        if not untested or sum(map(self._is_untestable, suspects)) > 1:
            run = stretch_to_halve(suspects[:-1], self.answers, _MOST_UNTESTABLE)
            return run[len(run) // 2] if run else None
        counted, count = sum(1 << place for place in untested), len(untested) + 1
        return min(
            untested, key=lambda place: abs(count - 2 * (self._ancestors[place] & counted).bit_count())
        )

    def _is_untestable(self, place: int) -> bool:
        return place >= self._outside and self.answers.get(place, False) is None

    def _parents_of(self, places: set[int]) -> list[int]:
        found = (parent for place in sorted(places) for parent in self.parents[place] if parent not in places)
        return list(dict.fromkeys(found))
