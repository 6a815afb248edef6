"""Counts the errors that the case's own `except` clauses catch. A loop whose work keeps failing looks flat."""

import ast
import sys
from typing import Dict, Tuple

from .board import Board
from .patching import HOOK, set_on_builtin_type
from .syntax import name_of, own_nodes, parse_at, walk

_NAME = HOOK + "_handlers"
_CALL = "try: (...).{0}.caught({1!r}, {2})\nexcept (...).{0}.limits: pass"
_FEWEST_NOTED = 8
_OF_THE_SURROUNDINGS = (ImportError, NameError, OSError)
"""A clause that names any other error was written for it, so that error is a part of the work."""


class Handlers:
    limits = (RecursionError, MemoryError)

    def __init__(self, board: Board) -> None:
        self._board = board
        self._counts: Dict[Tuple[str, str], int] = {}
        board.after_fork.append(self._counts.clear)
        set_on_builtin_type(type(...), _NAME, self)

    def rewrite(self, tree: ast.Module, file: str) -> None:
        for node in walk(tree):
            if isinstance(node, ast.ExceptHandler) and not isinstance(node.body[-1], ast.Raise):
                names = set(map(name_of, own_nodes(node.type))) if node.type else {"BaseException"}
                takes_any = not names.isdisjoint(("Exception", "BaseException"))
                call = _CALL.format(_NAME, f"{file}:{node.lineno}", takes_any)
                node.body.insert(0, parse_at(call, node.body[0]))

    def caught(self, place: str, takes_any: bool) -> None:
        """A note goes out each time that a count has doubled, so a trial that is killed has them too."""
        kind = type(sys.exc_info()[1])
        if issubclass(kind, Exception if takes_any else _OF_THE_SURROUNDINGS):
            count = self._counts[place, kind.__name__] = self._counts.get((place, kind.__name__), 0) + 1
            if count >= _FEWEST_NOTED and not count & (count - 1):
                self._board.note("caught", place=place, type=kind.__name__, count=count)
