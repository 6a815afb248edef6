"""Counts the errors that the case catches or leaves in futures. A loop whose work keeps failing looks flat."""

import ast
import sys
from functools import partial
from typing import Any, Callable, Dict, Iterable, Optional, Tuple

from .board import Board
from .patching import HOOK, patch_module, set_on_builtin_type
from .syntax import FUNCTIONS, LOOPS, name_of, own_nodes, parse_at
from .wrapping import wrap

_NAME = HOOK + "_handlers"
_CALL = "try: (...).{0}.caught({1!r}, {2}, {3})\nexcept (...).{0}.limits: pass"
_FEWEST_OF_A_CHILD = 8
"""There may be thousands of children, and notes have little room."""
_OF_THE_SURROUNDINGS = (ImportError, NameError, OSError)
_ROUTINE = (BlockingIOError, FileExistsError, InterruptedError, TimeoutError)

_Results = Callable[..., Iterable[object]]
_FUTURES: Dict[str, Tuple[str, str, _Results]] = {
    "concurrent.futures._base": ("Future", "set_exception", lambda exception: [exception]),
    "multiprocessing.pool": ("ApplyResult", "_set", lambda _, outcome: [] if outcome[0] else [outcome[1]]),
    "asyncio.tasks": ("_GatheringFuture", "set_result", lambda results: results),
    "asyncio.base_events": ("BaseEventLoop", "call_exception_handler", lambda context: context.values()),
}
"""For each module, the class and method that are handed an error in place of its being raised, and where it is."""


class Handlers:
    limits = (RecursionError, MemoryError)

    def __init__(self, board: Board) -> None:
        self._board = board
        self._counts: Dict[Tuple[Optional[str], str], int] = {}
        board.after_fork.append(self._counts.clear)
        set_on_builtin_type(type(...), _NAME, self)
        for module, place in _FUTURES.items():
            patch_module(module, partial(self._watch, *place))

    def rewrite(self, node: ast.AST, file: str) -> None:
        """It comes after the rewriting of loops, which would take these calls for the program's."""
        if isinstance(node, FUNCTIONS) and node.name == "forward":  # as for loops
            return
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                self.rewrite(child, file)
        for handler in getattr(node, "handlers", ()):
            if not isinstance(handler.body[-1], ast.Raise):
                line = f"{file}:{handler.lineno}"
                handler.body.insert(0, _counting(handler.type, line, node, handler.body[0]))
        if isinstance(node, ast.With):
            for manager in (item.context_expr for item in node.items):
                if name_of(manager) == "suppress":
                    attempt = parse_at("try: pass\nexcept: raise", node.body[0])
                    attempt.handlers[0].body.insert(
                        0, _counting(manager, f"{file}:{node.lineno}", node, attempt)
                    )
                    attempt.body, node.body = node.body, [attempt]

    def caught(self, line: str, takes_any: bool, ends_a_loop: bool) -> None:
        kind = type(sys.exc_info()[1])
        # A clause that names any other error was written for it, so that error is a part of the work.
        is_an_obstacle = issubclass(kind, _OF_THE_SURROUNDINGS) and not issubclass(kind, _ROUTINE)
        if is_an_obstacle or (takes_any and issubclass(kind, Exception)):
            self._count(line, kind, ends_a_loop)

    def _watch(self, owner: str, method: str, results: _Results, module: Any) -> None:
        def around(original: Any, future: Any, *args: Any, **options: Any) -> Any:
            for kind in map(type, results(*args, **options)):
                if issubclass(kind, Exception) and not issubclass(kind, _ROUTINE):
                    self._count(None, kind)
            return original(future, *args, **options)

        if hasattr(getattr(module, owner, None), method):
            wrap(getattr(module, owner), method, around)

    def _count(self, line: Optional[str], kind: type, ends_a_loop: bool = False) -> None:
        """A note goes out each time that a count has doubled, so a trial that is killed has them too."""
        times = self._counts[line, kind.__name__] = self._counts.get((line, kind.__name__), 0) + 1
        if not times & (times - 1) and (self._board.is_main or times >= _FEWEST_OF_A_CHILD):
            self._board.note("caught", line=line, type=kind.__name__, times=times, ends_a_loop=ends_a_loop)


def _counting(errors: Optional[ast.expr], line: str, guard: Any, place: ast.AST) -> Any:
    """The statement that counts what a clause for these errors has caught in the guard's body."""
    takes_any = not errors or any(
        name_of(each) in ("Exception", "BaseException") for each in own_nodes(errors)
    )
    body = (statement for statement in guard.body if not isinstance(statement, FUNCTIONS))
    ends_a_loop = any(isinstance(each, LOOPS) for statement in body for each in own_nodes(statement))
    return parse_at(_CALL.format(_NAME, line, takes_any, ends_a_loop), place)
