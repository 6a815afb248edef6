"""Counts the errors that the case's own `except` clauses catch. A loop whose work keeps failing looks flat."""

import ast
import sys
from typing import Dict, Tuple

from .board import Board
from .patching import HOOK, set_on_builtin_type
from .syntax import FUNCTIONS, name_of, own_nodes, parse_at

_NAME = HOOK + "_handlers"
_CALL = "try: (...).{0}.caught({1!r}, {2})\nexcept (...).{0}.limits: pass"
_FEWEST_OF_A_CHILD = 8
"""There may be thousands of children, and notes have little room."""
_OF_THE_SURROUNDINGS = (ImportError, NameError, OSError)
_ROUTINE = (BlockingIOError, FileExistsError, InterruptedError, TimeoutError)


class Handlers:
    limits = (RecursionError, MemoryError)

    def __init__(self, board: Board) -> None:
        self._board = board
        self._counts: Dict[Tuple[str, str], int] = {}
        board.after_fork.append(self._counts.clear)
        set_on_builtin_type(type(...), _NAME, self)

    def rewrite(self, node: ast.AST, file: str) -> None:
        """It comes after the rewriting of loops, which would take these calls for the program's."""
        if isinstance(node, FUNCTIONS) and node.name == "forward":  # as for loops
            return
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                self.rewrite(child, file)
        if isinstance(node, ast.ExceptHandler) and not isinstance(node.body[-1], ast.Raise):
            names = set(map(name_of, own_nodes(node.type))) if node.type else {"BaseException"}
            takes_any = not names.isdisjoint(("Exception", "BaseException"))
            call = _CALL.format(_NAME, f"{file}:{node.lineno}", takes_any)
            node.body.insert(0, parse_at(call, node.body[0]))

    def caught(self, line: str, takes_any: bool) -> None:
        """A note goes out each time that a count has doubled, so a trial that is killed has them too."""
        kind = type(sys.exc_info()[1])
        # A clause that names any other error was written for it, so that error is a part of the work.
        is_an_obstacle = issubclass(kind, _OF_THE_SURROUNDINGS) and not issubclass(kind, _ROUTINE)
        if is_an_obstacle or (takes_any and issubclass(kind, Exception)):
            times = self._counts[line, kind.__name__] = self._counts.get((line, kind.__name__), 0) + 1
            if not times & (times - 1) and (self._board.is_main or times >= _FEWEST_OF_A_CHILD):
                self._board.note("caught", line=line, type=kind.__name__, times=times)
