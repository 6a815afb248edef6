"""Gives one loop more passes than the case wrote, for a trial that is lengthened.

Options: `loop`, the key of that loop's counter, or `fit` for Keras's epochs; `factor`, how many times as long
it becomes; `step`, the key of the counter that makes the steps; `pause`, the least seconds that a step takes.
"""

import ast
from _thread import _local
from itertools import chain, repeat
from typing import Any, Callable, Dict, Iterable, Iterator, Optional

from .board import Board
from .patching import HOOK
from .syntax import name_of, parse_at, walk

_CALL = f"(...).{HOOK}.lengthening."


class _Passes(_local):
    """Of the `while` loop, in one thread."""

    made = 0
    wanted = 0


class Lengthener:
    def __init__(self, board: Board, options: Dict[str, Any]) -> None:
        self.loop: Optional[str] = options.get("loop")
        self.step: Optional[str] = options.get("step")
        self._factor: int = options.get("factor", 1)
        self._pause: float = options.get("pause", 0.0)
        self._board = board
        self._passes = _Passes()
        self._repeats = False
        if options and board.is_main:
            board.note("lengthened", step=self.step)

    def pause_for(self, key: str) -> float:
        return self._pause if key == self.step else 0.0

    def rewrite(self, loop: Any) -> None:
        """Changes a `while` loop's condition, or what a `for` loop or a comprehension runs over."""
        if isinstance(loop, ast.AsyncFor) or getattr(loop, "is_async", False):
            return
        if isinstance(loop, ast.While):
            loop.test = _call("keeps_going", loop.test)
            return
        calls = [node for node in walk(loop.iter) if isinstance(node, ast.Call)]
        counted = next((call for call in calls if name_of(call) in ("range", "trange")), None)
        if counted:
            # In place, since the call may lie anywhere, as in `tqdm(range(n))`.
            counted.args = [
                ast.copy_location(ast.Starred(_call("bounds", *counted.args), ast.Load()), counted)
            ]
        elif isinstance(loop.iter, ast.Call) and name_of(loop.iter) == "enumerate" and loop.iter.args:
            # The numbers go on, so that what is done for one of them alone is still done once.
            loop.iter.args[0] = _again(loop.iter.args[0])
        else:
            loop.iter = _again(loop.iter)

    def rewrite_epochs(self, tree: ast.AST) -> None:
        for call in [node for node in walk(tree) if isinstance(node, ast.Call)]:
            for keyword in call.keywords if name_of(call) in ("fit", "fit_generator") else ():
                if keyword.arg == "epochs":
                    keyword.value = _call("times", keyword.value)

    def times(self, count: int) -> int:
        return count * self._factor

    def bounds(self, *bounds: int) -> Iterable[int]:
        numbers = range(*bounds)
        return numbers.start, numbers.start + self.times(len(numbers)) * numbers.step, numbers.step

    def again(self, make: Callable[[], Iterable[Any]]) -> Iterable[Any]:
        """A range goes on counting. Anything else is made afresh, and so gives the same items again."""
        first = make()
        if isinstance(first, range):
            return range(*self.bounds(first.start, first.stop, first.step))
        if not self._repeats:
            self._repeats = True
            self._board.note("repeats-items")
        return chain(first, self._rounds(make))

    def _rounds(self, make: Callable[[], Iterable[Any]]) -> Iterator[Any]:
        for _ in repeat(None, self._factor - 1):
            yield from make()

    def keeps_going(self, condition: object) -> bool:
        passes = self._passes
        if not passes.wanted and not condition:
            passes.wanted = self.times(passes.made) or -1
        passes.made += 1
        if passes.wanted and passes.made > passes.wanted:
            passes.made = passes.wanted = 0
            return False
        return True


def _again(items: ast.expr) -> Any:
    maker = parse_at("lambda: None", items).value
    maker.body = items
    return _call("again", maker)


def _call(method: str, *arguments: ast.expr) -> Any:
    call = parse_at(_CALL + method + "()", arguments[0]).value
    call.args = list(arguments)
    return call
