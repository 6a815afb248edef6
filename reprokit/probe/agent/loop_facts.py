"""What a loop's text tells of its purpose. The analysis uses it only where the measurements leave a choice."""

import ast
import re
from typing import Any, Dict, Iterator, List, Set

from .results import LoopResults, filled, reads
from .syntax import COMPREHENSIONS, name_of, own_nodes, walk

_WAITS = re.compile(r"sleep|wait|join|communicate")
_LOOKS = re.compile(
    r"is_alive|is_set|poll|done|ready|empty|qsize|print|flush|format|time|monotonic|perf_counter|len|any|all|sum"
)
_POLLS = re.compile(_WAITS.pattern + "|select|poll|get|get_nowait|accept|recv|handle_request")


class LoopFacts:
    def __init__(self, tree: ast.Module) -> None:
        self._used, self._results = used_names(tree), LoopResults(tree)

    def of(self, node: Any) -> Dict[str, Any]:
        """Of one of the file's loops or comprehensions."""
        is_comprehension = isinstance(node, COMPREHENSIONS)
        loop = node.generators[0] if is_comprehension else node
        return {
            "epochs": _is_over_epochs(loop),
            "over_range": isinstance(getattr(loop, "iter", None), ast.Call) and name_of(loop.iter) == "range",
            "waits": "" if is_comprehension else _waiting(loop),
            "polls": isinstance(loop, ast.While) and _polls(loop),
            "builds": self._is_kept(node)
            if is_comprehension
            else not self._used.isdisjoint(map(name_of, filled(loop))),
            "assigned": isinstance(self._results.parents[node], ast.Assign),
            "result_used": self._results.is_used(node),
            "yields": any(isinstance(part, (ast.Yield, ast.YieldFrom)) for part in own_nodes(node)),
        }

    def _is_kept(self, comprehension: ast.AST) -> bool:
        parent = self._results.parents[comprehension]
        if isinstance(parent, ast.Assign) and parent.value is comprehension:
            return any(name_of(target) in self._used or not name_of(target) for target in parent.targets)
        return not isinstance(parent, ast.Expr)


def used_names(tree: ast.AST) -> Set[str]:
    """The variables and attributes that a file reads, other than to fill, count or empty them."""
    return {name_of(node) for node in reads(tree)} | set(_counted_by_tests(tree))


def _counted_by_tests(tree: ast.AST) -> Iterator[str]:
    """A test that checks the size of a container has filled it on purpose."""
    for test in walk(tree):
        if isinstance(test, (ast.FunctionDef, ast.AsyncFunctionDef)) and test.name.startswith("test"):
            for check in walk(test):
                is_call = isinstance(check, ast.Call) and name_of(check).startswith("assert")
                for node in walk(check) if is_call or isinstance(check, ast.Assert) else ():
                    if isinstance(node, ast.Call) and name_of(node) == "len":
                        yield from map(name_of, node.args)


def _is_over_epochs(loop: Any) -> bool:
    head = [loop.test] if isinstance(loop, ast.While) else [loop.target, loop.iter]
    names = [name_of(node).lower() for part in head for node in walk(part)]
    return any("epoch" in name and "per_epoch" not in name for name in names)


def _may_keep(node: ast.AST) -> bool:
    """Whether it can make something large with no call, as `kept += [b"x" * size]` and `rows[n] = n` do."""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        return any(isinstance(part, ast.Name) for part in walk(node.slice))
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)


def _waiting(loop: Any) -> str:
    """`only` for a loop that calls nothing else, and `too` for a `while` loop that also does something."""
    parts = [loop.test, *loop.body] if isinstance(loop, ast.While) else loop.body
    calls = [name_of(node) for part in parts for node in own_nodes(part) if isinstance(node, ast.Call)]
    others = [name for name in calls if not _WAITS.fullmatch(name)]
    if len(others) == len(calls):
        return ""
    if all(map(_LOOKS.fullmatch, others)) and not any(map(_may_keep, own_nodes(loop))):
        return "only"
    return "too" if isinstance(loop, ast.While) else ""


def _polls(loop: ast.While) -> bool:
    """Whether a pass can do no more than look for work, so that passes are no sign of any."""
    always: List[ast.AST] = [loop.test]
    for statement in loop.body:
        if isinstance(statement, ast.If):
            always.append(statement.test)
        else:
            always.append(statement.body[0] if isinstance(statement, ast.Try) else statement)
        if any(isinstance(node, ast.Continue) for node in own_nodes(statement)):
            break
    nodes = [node for part in always for node in own_nodes(part)]
    calls = [name_of(node) for node in nodes if isinstance(node, ast.Call)]
    only_looks = all(_POLLS.fullmatch(name) or _LOOKS.fullmatch(name) for name in calls)
    return only_looks and any(map(_POLLS.fullmatch, calls)) and not any(map(_may_keep, nodes))
