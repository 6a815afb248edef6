"""What a loop's text tells of its purpose. The analysis uses it only where the measurements leave a choice."""

import ast
import re
from collections import Counter
from typing import Any, Dict, Iterator, Set

from .syntax import name_of, own_nodes

_WAITS = re.compile(r"sleep|wait|join|communicate")
_LOOKS = re.compile(
    r"is_alive|is_set|poll|done|ready|empty|qsize|print|flush|format|time|monotonic|perf_counter|len|any|all|sum"
)
_ADDS = re.compile(r"append|extend|add|insert|update|setdefault|write")
# What a script does with a container whose contents it has no use for.
_NOT_USES = re.compile(_ADDS.pattern + "|clear|pop|len")


def facts_of(loop: Any, used: Set[str], is_wanted: bool) -> Dict[str, Any]:
    """Of a loop or a comprehension's first `for`. `used` comes from `used_names`.

    `is_wanted` says whether anything is done with a comprehension's result.
    """
    is_comprehension = isinstance(loop, ast.comprehension)
    return {
        "epochs": _is_over_epochs(loop),
        "over_range": is_over_range(loop),
        "waits": "" if is_comprehension else _waiting(loop),
        "builds": is_wanted if is_comprehension else any(name in used for name in _filled(loop)),
    }


def is_result_wanted(statement: ast.stmt, comprehension: ast.AST, used: Set[str]) -> bool:
    if getattr(statement, "value", None) is not comprehension:
        return True
    if isinstance(statement, ast.Assign):
        return any(name_of(target) in used or not name_of(target) for target in statement.targets)
    return not isinstance(statement, ast.Expr)


def is_over_range(loop: Any) -> bool:
    source = getattr(loop, "iter", None)
    return isinstance(source, ast.Call) and isinstance(source.func, ast.Name) and source.func.id == "range"


def used_names(tree: ast.AST) -> Set[str]:
    """The variables and attributes that a file reads, other than to fill, count or empty them."""
    reads: "Counter[str]" = Counter()
    for node in ast.walk(tree):
        if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load):
            reads[name_of(node)] += 1
        elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            reads[name_of(node.value)] -= 1
        elif isinstance(node, ast.Call) and _NOT_USES.fullmatch(name_of(node)):
            reads.subtract(
                map(name_of, [node.func.value] if isinstance(node.func, ast.Attribute) else node.args)
            )
    return {name for name, count in reads.items() if count > 0} | set(_counted_by_tests(tree))


def _counted_by_tests(tree: ast.AST) -> Iterator[str]:
    """A test that checks the size of a container has filled it on purpose."""
    for test in ast.walk(tree):
        if isinstance(test, (ast.FunctionDef, ast.AsyncFunctionDef)) and test.name.startswith("test"):
            for check in ast.walk(test):
                is_call = isinstance(check, ast.Call) and name_of(check).startswith("assert")
                for node in ast.walk(check) if is_call or isinstance(check, ast.Assert) else ():
                    if isinstance(node, ast.Call) and name_of(node) == "len":
                        yield from map(name_of, node.args)


def _filled(loop: ast.AST) -> Iterator[str]:
    for node in own_nodes(loop):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if _ADDS.fullmatch(node.func.attr):
                yield name_of(node.func.value)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield name_of(node.value)


def _is_over_epochs(loop: Any) -> bool:
    head = [loop.test] if isinstance(loop, ast.While) else [loop.target, loop.iter]
    names = [name_of(node).lower() for part in head for node in ast.walk(part)]
    return any("epoch" in name and "per_epoch" not in name for name in names)


def _may_keep(node: ast.AST) -> bool:
    """Whether it can make something large with no call, as `kept += [b"x" * size]` and `rows[n] = n` do."""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        return any(isinstance(part, ast.Name) for part in ast.walk(node.slice))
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
