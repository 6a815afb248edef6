"""Rewrites a file's syntax tree so that its loops are counted. The file itself is never changed.

    for x in items:         if COUNTER.wanted:
        BODY                    try:
                                    for x in COUNTER.enter(items):
                                        None in COUNTER.ticks or COUNTER.refill()
                                        BODY
                                finally:
                                    COUNTER.leave()
                            else:
                                THE LOOP AS IT WAS

`enter` returns its argument, so the loop runs over the program's own iterator. A comprehension gets the same
calls, with the tick as its first condition. A generator expression is left alone, since it is handed to other
code, which may decompile it. No variable or closure is added, and every node keeps its line.
"""

import ast
import copy
import zlib
from typing import Any, List, Tuple

from .counting import Counters
from .loop_facts import LoopFacts
from .marks import find_marks, insert_at_comment
from .syntax import COMPREHENSIONS, FUNCTIONS, LOOPS, parse_at, walk

_TICK = "None in {0}.ticks or {0}.refill()"
# The text of an f-string or an annotation can be seen, and a lambda cannot be told from another on its line.
_LEFT_ALONE = (ast.Lambda, ast.GeneratorExp, ast.JoinedStr, ast.arguments)


class Rewriter(ast.NodeTransformer):
    def __init__(self, file: str, is_entry: bool, counters: Counters) -> None:
        """`file` is the path within the case. Counters of the entry script have the shortest keys."""
        self._file, self._counters = file, counters
        self._suffix = "" if is_entry else "_%08x" % zlib.crc32(file.encode("utf-8", "replace"))

    def rewrite(self, tree: ast.Module, source: bytes) -> None:
        self._marked_lines, points = find_marks(source)
        facts, lengthening = LoopFacts(tree), self._counters.lengthening
        for node in walk(tree):
            if isinstance(node, LOOPS + COMPREHENSIONS):
                kind, loop, lines = _head(node)
                found = facts.of(node)
                marked = not self._marked_lines.isdisjoint(lines)
                key = f"{kind}_{lines[0]}{self._suffix}"
                counter = self._counters.add(key, file=self._file, line=lines[0], marked=marked, **found)
                vars(node).update(
                    counter=counter.code, yields=found["yields"]
                )  # which a copy of the node keeps
                if key == lengthening.loop and not found["result_used"]:
                    lengthening.rewrite(loop)
        if lengthening.loop == "fit":
            lengthening.rewrite_epochs(tree)
        for line, column in points:
            mark = self._counters.add("mark" + self._suffix, marked=True, file=self._file, line=points[0][0])
            insert_at_comment(tree, line, column, _TICK.format(mark.code), source.splitlines())
        self.visit(tree)

    def visit(self, node: Any) -> Any:
        # A compiler finds a model's `forward` by its frame, and the main loop is never inside it.
        if isinstance(node, _LEFT_ALONE) or (isinstance(node, FUNCTIONS) and node.name == "forward"):
            return node
        if isinstance(node, ast.AnnAssign):
            node.value = node.value and self.visit(node.value)
            return node
        if isinstance(node, LOOPS):
            return self._loop(node)
        return self._comprehension(node) if isinstance(node, COMPREHENSIONS) else self.generic_visit(node)

    def _comprehension(self, node: Any) -> Any:
        counter, first = node.counter, node.generators[0]
        choice = parse_at(f"{counter}.leave() if {counter}.wanted else None", node).value
        choice.body.args, choice.orelse = [node], copy.deepcopy(node)
        first.ifs.insert(0, parse_at(_TICK.format(counter), first.iter).value)
        if not _enter_with_items(first, counter):
            choice.test = parse_at(f"{counter}.wanted and {counter}.enter(True)", node).value
        return choice

    def _loop(self, loop: Any) -> Any:
        counter, plain = loop.counter, copy.deepcopy(loop)
        _drop_declarations(plain)
        inner_lines = (getattr(node, "lineno", 0) for statement in loop.body for node in walk(statement))
        for each in [loop] if self._marked_lines.isdisjoint(inner_lines) else [loop, plain]:
            each.body, each.orelse = self._block(each.body), self._block(each.orelse)
        loop.body.insert(0, parse_at(_TICK.format(counter), loop))
        choice = parse_at(f"if {counter}.wanted:\n try: {counter}.enter()\n finally: {counter}.leave()", loop)
        attempt, choice.orelse = choice.body[0], [plain]
        attempt.body = [loop] if _enter_with_items(loop, counter) else [*attempt.body, loop]
        if loop.yields:  # a handler would change the order in which a closed generator frees its objects
            choice.body = attempt.body + attempt.finalbody
        return choice

    def _block(self, statements: List[ast.stmt]) -> List[ast.stmt]:
        return [self.visit(statement) for statement in statements]


def _head(node: Any) -> Tuple[str, Any, range]:
    """The kind of its counter, the node that has its `iter` or `test`, and the lines that a mark can be on."""
    kind, loop = ("loop", node) if isinstance(node, LOOPS) else ("comprehension", node.generators[0])
    end = loop.test if isinstance(loop, ast.While) else loop.iter
    return kind, loop, range(node.lineno, max(node.lineno, getattr(end, "end_lineno", end.lineno)) + 1)


def _enter_with_items(loop: Any, counter: str) -> bool:
    """The loop then begins once its items are made. Python compiles `for x in {1, 2}` in a way of its own."""
    if isinstance(loop, ast.While) or isinstance(loop.iter, (ast.Set, ast.List)):
        return False
    call = parse_at(f"{counter}.enter()", loop.iter).value
    call.args, loop.iter = [loop.iter], call
    return True


def _drop_declarations(node: ast.AST) -> None:
    """A `global` or `nonlocal` cannot follow a use of its name, and that of the first copy holds for both."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.Global, ast.Nonlocal)):
            child.__class__ = ast.Pass  # type: ignore[assignment]
        elif not isinstance(child, (*FUNCTIONS, ast.ClassDef)):
            _drop_declarations(child)
