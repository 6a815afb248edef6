"""Rewrites the script's syntax tree so that it keeps its transcript. Nothing is traced, and each node keeps its line.

    STATEMENT               TRANSCRIPT.reached[LINE] = None
                            STATEMENT

    the body of a `try`,    try: BODY
    a `with` or a function  except: TRANSCRIPT.raised(); raise

The mark calls nothing, so it neither nears the recursion limit nor lets another thread in.
"""

import ast
import re
from typing import Any, List, Optional

from .patching import HOOK
from .syntax import COMPREHENSIONS, FUNCTIONS, blocks_of, own_nodes, parse_at, walk

NAME = HOOK + "_transcript"
_CALL = "try: (...)." + NAME + ".{}\nexcept (...)." + NAME + ".limits: pass"
# PyTorch's compiler takes whatever frames it meets, with no word to the agent.
_COMPILES_FRAMES = re.compile(rb"torch\.(?:compile|export|_dynamo)|from torch import .*compile")


class Watcher:
    def __init__(self, line: Optional[int], takes_values: bool) -> None:
        self._line, self._takes_values = line, takes_values

    def rewrite(self, tree: ast.Module, source: bytes) -> None:
        self._enters_functions = not _COMPILES_FRAMES.search(source)
        begun = [each for each in _statements(tree) if _start(each) <= (self._line or 0)]
        self._target = begun[-1] if begun else None
        self._visit(tree, is_top=True)
        if tree.body and not self._line:
            tree.body.append(parse_at(_CALL.format("ended()"), tree.body[-1]))

    def _visit(self, node: Any, is_top: bool) -> None:
        is_function = isinstance(node, FUNCTIONS)
        if is_function and (node.name == "forward" or not self._enters_functions):
            return
        is_top = is_top and not is_function and not isinstance(node, ast.ClassDef)
        for block in blocks_of(node):
            kept = sum(1 for each in block[:1] if _is_text(each))
            kept += sum(getattr(each, "module", None) == "__future__" for each in block)
            rest = [new for each in block[kept:] for new in self._marked(each, is_top)]
            if rest and block is getattr(node, "body", None) and _may_lose_errors(node):
                attempt = parse_at("try: pass\nexcept:\n pass\n raise", block[-1])
                attempt.body, attempt.handlers[0].body[0] = (
                    rest,
                    parse_at(_CALL.format("raised()"), block[-1]),
                )
                rest = [attempt]
            block[kept:] = rest

    def _marked(self, statement: Any, is_top: bool) -> List[ast.stmt]:
        start, end = _start(statement), max(getattr(each, "lineno", 0) for each in walk(statement))
        mark = parse_at(f"(...).{NAME}.reached[{start}] = None", statement)
        self._visit(statement, is_top)
        value = getattr(statement, "value", None)
        for each in [value, *(value.args if isinstance(value, ast.Call) else [])]:
            if isinstance(each, COMPREHENSIONS):
                passes = parse_at(
                    f"(...).{NAME}.reached.setdefault({-start}, True)", each.generators[-1].iter
                )
                each.generators[-1].ifs.append(passes.value)
        is_target = statement is self._target
        is_shown = is_target if self._line and not is_top else is_top
        if self._takes_values and is_shown and isinstance(statement, ast.Expr) and not _is_text(statement):
            call = parse_at(f"(...).{NAME}.show()", statement.value).value
            call.args, statement.value = [statement.value], call
        if not is_target:
            return [mark, statement]
        attempt = parse_at("try: pass\nfinally: pass", statement)
        attempt.body, attempt.finalbody = (
            [statement],
            [parse_at(_CALL.format(f"left({start}, {end})"), statement)],
        )
        return [mark, attempt]


def _statements(node: ast.AST) -> List[ast.stmt]:
    """In the order of the source."""
    return [inner for block in blocks_of(node) for each in block for inner in [each, *_statements(each)]]


def _start(statement: Any) -> int:
    return min(int(each.lineno) for each in [statement, *getattr(statement, "decorator_list", [])])


def _is_text(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Expr) else None
    return type(value).__name__ in ("Str", "Constant") and isinstance(ast.literal_eval(value or ""), str)


def _may_lose_errors(node: Any) -> bool:
    """Special methods raise as a matter of course. A handler would change how a closed generator frees things."""
    if not isinstance(node, FUNCTIONS):
        return type(node).__name__ in ("Try", "TryStar", "With", "AsyncWith")
    yields = any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in own_nodes(node))
    return not yields and not node.name.startswith("__")
