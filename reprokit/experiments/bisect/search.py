"""The one search for the point that made a change. It knows points only by number, and runs nothing itself."""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

Parents = Mapping[int, Sequence[int]]
"""A history: each point with those that it builds on, and after them."""
Predicate = Callable[[int], bool | None]
"""Whether a point has the change. None if it could not be tested."""


def line(places: Sequence[int]) -> Parents:
    return {place: places[max(at - 1, 0) : at] for at, place in enumerate(places)}


class Answers(dict[int, bool | None]):
    """What a predicate has said, which several searches may share. `confirm` asks again until it is sure."""

    def __init__(self, known: Mapping[int, bool | None], test: Predicate, confirm: Predicate) -> None:
        super().__init__(known)
        self._test, self._confirm = test, confirm

    def ask(self, place: int) -> bool | None:
        if place not in self:
            self[place] = self._test(place)
        return self[place]

    def hold(self, *places: int) -> bool:
        """Confirm these answers in turn. False as soon as that corrects one."""
        for place in places:
            if (before := self[place]) is not None:
                self[place] = self._confirm(place)
                if self[place] != before:
                    return False
        return True


class Search:
    """Finds the point of a history that made a change, given answers of which one is True.

    The invariant: the change was made by one of `suspects()`. They are `first_with` and those of its ancestors
    that no answer clears. A False clears that point and its ancestors, and a None clears nothing. All is computed
    from the answers, so a corrected answer moves the search. It ends when no suspect is worth testing, and the
    answers of `first_with` and of all that the suspects build on have held.

    `trusted` points are taken to lack the change until the result rests on them. `suggest` names points to test
    before the search's own choice. After `patience` untestable suspects, it tests no more between them.
    """

    def __init__(
        self,
        parents: Parents,
        answers: Answers,
        trusted: Collection[int] = (),
        suggest: "Callable[[Search], Iterable[int | None]]" = lambda search: (),
        patience: int = 12,
    ) -> None:
        self.parents, self.answers = parents, answers
        self._trusted, self._suggest, self._patience = trusted, suggest, patience
        self._ancestors: dict[int, int] = {}
        """Each with itself, as an integer that has a bit for each point."""
        for place, own in parents.items():
            self._ancestors[place] = 1 << place
            for parent in own:
                self._ancestors[place] |= self._ancestors[parent]

    @property
    def has_a_change(self) -> bool:
        """False once every True has been corrected. Then there is nothing to search for."""
        return any(map(self.answers.get, self.parents))

    @property
    def first_with(self) -> int:
        return next(filter(self.answers.get, self.parents))

    @property
    def last_without(self) -> int | None:
        return next((place for place in self._before() if self.answers.get(place) is False), None)

    @property
    def is_sharp(self) -> bool:
        """`first_with` is the only suspect, and each of its parents was seen to lack the change."""
        return {self.answers.get(parent) for parent in self.parents[self.first_with]} == {False}

    def descends(self, place: int, ancestor: int) -> bool:
        return bool(self._ancestors[place] >> ancestor & 1)

    def suspects(self) -> list[int]:
        """In order, so `first_with` is last."""
        tip, cleared = self.first_with, sum(1 << place for place in self._trusted)
        for place, answer in self.answers.items():
            if answer is False and place in self.parents and not self.descends(place, tip):
                cleared |= self._ancestors[place]
        bits = f"{self._ancestors[tip] & ~cleared:b}"[::-1]
        found = {tip, *(place for place, bit in enumerate(bits) if bit == "1")}
        # Another branch may seem to clear a parent, but only its own trial can.
        while untestable := {*filter(self._is_untestable, self._parents_of(found))}:
            found |= untestable
        return [place for place in self.parents if place in found]

    def stretch(self) -> list[int]:
        """The longest run of untested suspects. Untestable ones mostly come together, so what they enclose waits."""
        others = self.suspects()[:-1]
        groups = itertools.groupby(others, key=self.answers.__contains__)
        runs = [list(places) for is_tested, places in groups if not is_tested][::-1]
        outer = [run for run in runs if run[0] == others[0] or run[-1] == others[-1]]
        has_hope = sum(map(self._is_untestable, others)) < self._patience
        return max(outer or (runs if has_hope else []), key=len, default=[])

    def next(self) -> int | None:
        wanted = itertools.chain(self._suggest(self), [self._halving()], self._before())
        return next((place for place in wanted if place is not None and place not in self.answers), None)

    def step(self) -> bool:
        """Test one more point, or else confirm the boundary. False once the search has ended."""
        if (place := self.next()) is None:
            return not self.answers.hold(self.first_with, *self._before())
        self.answers.ask(place)
        return True

    def run(self) -> bool:
        """Search to the end. False if no change is left."""
        while self.has_a_change:
            if not self.step():
                return True
        return False

    def _halving(self) -> int | None:
        """The suspect that has about half of the others among its ancestors. One untestable suspect is no stretch."""
        others = self.suspects()[:-1]
        untested = [place for place in others if place not in self.answers]
        places = untested if len(others) - len(untested) <= 1 else self.stretch()
        bits = sum(1 << place for place in places)
        return min(
            places,
            key=lambda place: abs(len(places) + 1 - 2 * (self._ancestors[place] & bits).bit_count()),
            default=None,
        )

    def _before(self) -> list[int]:
        """What the suspects build on, first parents first."""
        return self._parents_of(dict.fromkeys(self.suspects()))

    def _is_untestable(self, place: int) -> bool:
        return place not in self._trusted and self.answers.get(place, False) is None

    def _parents_of(self, places: Collection[int]) -> list[int]:
        found = (parent for place in places for parent in self.parents[place] if parent not in places)
        return list(dict.fromkeys(found))
