"""What the source of a `while` loop says about how it can end."""

import ast
import collections
import functools
import linecache
from typing import Any, Callable, List, NamedTuple, Optional, Set, Tuple

from .syntax import walk

_ITERATING = (ast.For, ast.AsyncFor, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_EXITS = (ast.Break, ast.Return, ast.Raise, ast.Assert, ast.Yield, ast.YieldFrom)
_CALLS = (ast.Call, ast.With, ast.MatMult)


class WhileLoop(NamedTuple):
    node: ast.While
    lines: Set[int]
    own_lines: Set[int]
    """Those outside any inner loop, which run once in a pass."""
    names: Set[str]
    has_no_exit: bool
    """It is a `while True` that no statement leaves."""
    makes_calls: bool

    @property
    def repeats_on_purpose(self) -> bool:
        """As a script does that tries a call until it hangs. That the loop goes on is then no bug."""
        return self.has_no_exit and self.makes_calls


def outermost_while(path: str, function_line: int, line: Optional[int]) -> Optional[WhileLoop]:
    around = (loop for loop in _whiles(path) if function_line <= loop.node.lineno and line in loop.lines)
    return next(around, None)


def is_iterating(path: str, line: Optional[int]) -> bool:
    """Whether the line is in a `for`, whose position no variable need show."""
    return line in _iterating_lines(path)


def idle_names(loop: WhileLoop, value_of: Callable[[str], Any]) -> Set[str]:
    """Numbers that change and cannot end the loop: an unread tally, a runaway counter, or all if it has no exit."""
    parts = walk(loop.node)
    uses = collections.Counter(part.id for part in parts if isinstance(part, ast.Name))
    updates = [
        part for part in parts if isinstance(part, ast.AugAssign) and isinstance(part.target, ast.Name)
    ]
    updated = collections.Counter(vars(update.target)["id"] for update in updates)
    idle = {name for name in updated if uses[name] == updated[name]}
    if loop.has_no_exit and all(type(value_of(name)) in (int, float) for name in uses):
        return set(uses)
    for update in updates:
        name = vars(update.target)["id"]
        if uses[name] == 2 and _runs_away(loop.node.test, update, value_of):
            idle.add(name)
    return {name for name in idle if type(value_of(name)) in (int, float)}


def _runs_away(test: ast.expr, update: ast.AugAssign, value_of: Callable[[str], Any]) -> bool:
    if not isinstance(test, ast.Compare) or len(test.ops) != 1 or not isinstance(test.left, ast.Name):
        return False
    if test.left.id != vars(update.target)["id"] or not isinstance(update.op, (ast.Add, ast.Sub)):
        return False
    numbers = [_number(node, value_of) for node in (test.left, test.comparators[0], update.value)]
    if any(type(number) not in (int, float) for number in numbers):
        return False
    value, limit, step = numbers
    step = step if isinstance(update.op, ast.Add) else -step
    is_open = {ast.NotEq: True, ast.Lt: step < 0, ast.LtE: step < 0, ast.Gt: step > 0, ast.GtE: step > 0}
    return bool(is_open.get(type(test.ops[0])) and step * (value - limit) > 0)


def _number(node: ast.expr, value_of: Callable[[str], Any]) -> Any:
    try:
        return value_of(node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)
    except (TypeError, ValueError):
        return None


@functools.lru_cache(maxsize=None)
def _nodes(path: str) -> List[ast.AST]:
    """Its loops, outer ones first."""
    try:
        tree = ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):
        return []
    return [node for node in walk(tree) if isinstance(node, (ast.While, *_ITERATING))]


@functools.lru_cache(maxsize=None)
def _whiles(path: str) -> List[WhileLoop]:
    found = []
    for loop in _nodes(path):
        if isinstance(loop, ast.While):
            parts = walk(loop)
            inner = [_lines(part) for part in parts[1:] if isinstance(part, (ast.While, *_ITERATING))]
            names = {getattr(part, "id", None) or getattr(part, "attr", "") for part in parts}
            has_no_exit = bool(_number(loop.test, lambda _: None)) and not _has(parts, _EXITS)
            lines = _lines(loop)
            found.append(
                WhileLoop(loop, lines, lines.difference(*inner), names, has_no_exit, _has(parts, _CALLS))
            )
    return found


@functools.lru_cache(maxsize=None)
def _iterating_lines(path: str) -> Set[int]:
    return {line for node in _nodes(path) if isinstance(node, _ITERATING) for line in _lines(node)}


def _has(parts: List[ast.AST], kinds: Tuple[type, ...]) -> bool:
    return any(isinstance(part, kinds) for part in parts)


def _lines(node: ast.AST) -> Set[int]:
    lines = [vars(part)["lineno"] for part in walk(node) if "lineno" in vars(part)]
    return set(range(min(lines), max(lines) + 1))
