"""The statements of a script, which of them ran, and which may have given a variable its value."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from reprokit.names import Definition, Function, Import, bound_by, is_stored, parameters_in, root_of, start_of

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)
_BLOCKS = (ast.stmt, ast.ExceptHandler, ast.match_case)
_FILE = re.compile(r"[\w./-]+\.[a-z]\w{0,7}")
SHOWS = re.compile(
    r"p?print(?:_exc)?|display|write|repr|str|format|join|debug|info|warn(?:ing)?|error|exception|echo|flush|sleep"
)
"""Calls that pass on what they are given, or do nothing with it."""


class Binding(NamedTuple):
    statement: ast.stmt
    values: Sequence[ast.AST]
    replaces: bool
    """The name loses its earlier value."""
    is_argument: bool = False
    """It was given to a call, which may have changed it."""


def last_name(node: ast.AST) -> str:
    """Of `a.b` or `a.b(...)`."""
    return (
        last_name(node.func) if isinstance(node, ast.Call) else getattr(node, "attr", getattr(node, "id", ""))
    )


def head(node: ast.AST) -> list[ast.AST]:
    """A statement without the statements in it."""
    inner = list(ast.iter_child_nodes(node))
    return [each for each in inner if not isinstance(each, _BLOCKS)] if hasattr(node, "body") else [node]


def variable_of(node: ast.AST) -> str | None:
    """A file's name counts as one, since a library may write what the script then reads."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and _FILE.fullmatch(node.value):
        return node.value
    return node.id if isinstance(node, ast.Name) else None


class Variables:
    def __init__(self, trees: Sequence[ast.Module], reached: Collection[int] | None) -> None:
        """The script's tree comes first, then its helpers'."""
        self._reached, self._tree = reached, trees[0]
        self._parents = {
            child: node for tree in trees for node in ast.walk(tree) for child in ast.iter_child_nodes(node)
        }
        found = (node for node in ast.walk(trees[0]) if isinstance(node, ast.stmt))
        self.statements = sorted(found, key=lambda each: (start_of(each), each.col_offset))
        self._own = set(self.statements)
        self._bindings: dict[str, list[Binding]] = defaultdict(list)
        self._mentions: dict[str, list[ast.stmt]] = defaultdict(list)
        for node in self._parents:
            if isinstance(node, ast.Name | ast.Attribute):
                self._mentions[last_name(node)].append(self.statement_of(node) or ast.Pass())
            self._bind(node)

    def at(self, line: int) -> ast.stmt | None:
        return next((each for each in self.statements[::-1] if start_of(each) <= line), None)

    def statement_of(self, node: ast.AST) -> ast.stmt | None:
        return next((each for each in [node, *self._around(node)] if isinstance(each, ast.stmt)), None)

    def place(self, expression: ast.expr, after: ast.stmt | None) -> None:
        """Takes in an expression that is not part of the script, as if it stood after a statement, or last."""
        line = (after.end_lineno or 0) if after else 1 << 30
        statement = ast.Expr(expression, lineno=line, col_offset=1 << 30)
        self._parents[statement] = self._parents[after] if after else self._tree
        self._parents |= {child: node for node in ast.walk(statement) for child in ast.iter_child_nodes(node)}

    def was_reached(self, statement: ast.stmt) -> bool | None:
        """None in a function that was named and left no mark: a compiler may have taken its plain code."""
        if self._reached is None or statement not in self._own:
            return None
        if start_of(statement) in self._reached:
            return not self._is_never_run(statement)
        function = self._function(statement)
        if not function or any(start_of(each) in self._reached for each in function.body):
            return False
        names = [each.name for each in [function, *self._around(function)] if isinstance(each, Definition)]
        is_named = any(start_of(each) in self._reached for name in names for each in self._mentions[name])
        is_given = function.decorator_list or getattr(self._parents[function], "bases", None)
        is_lazy = isinstance(function, ast.AsyncFunctionDef) or any(
            isinstance(each, ast.Yield) for each in ast.walk(function)
        )
        return None if (is_named and not is_lazy) or (is_given and self.was_reached(function)) else False

    def _is_never_run(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Lambda() | ast.GeneratorExp()):
                return len(self._mentions[name]) == 1
        return False

    def had_no_items(self, statement: ast.stmt) -> bool:
        """Whether its comprehension made no pass. The agent marks one that did with the negative of its line."""
        value = getattr(statement, "value", None)
        has_one = any(
            isinstance(each, _COMPREHENSIONS)
            for each in [value, *(value.args if isinstance(value, ast.Call) else [])]
        )
        return (
            has_one
            and bool(self.was_reached(statement))
            and -start_of(statement) not in (self._reached or ())
        )

    def guards(self, statement: ast.stmt) -> list[ast.AST]:
        """What decides whether it runs: conditions, and what a `try` does before it."""
        found: list[ast.AST] = []
        for inner, outer in zip([statement, *self._around(statement)], self._around(statement), strict=False):
            if isinstance(outer, ast.If | ast.While):
                found.append(outer.test)
            elif isinstance(outer, ast.Try) and inner not in outer.finalbody:
                found += outer.body[: outer.body.index(inner)] if inner in outer.body else outer.body
        return found

    def is_in_handler(self, statement: ast.stmt) -> bool:
        return any(isinstance(each, ast.ExceptHandler) for each in self._around(statement))

    def _bind(self, node: ast.AST) -> None:
        statement = self.statement_of(node) or ast.Pass()

        def bind(target: ast.AST, values: Sequence[ast.AST], replaces: bool = False) -> None:
            if name := bound_by(target) or variable_of(root_of(target)):
                self._bindings[name].append(Binding(statement, values, replaces))

        match node:
            case ast.alias():
                bind(node, [node])
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                results = [each for each in ast.walk(node) if isinstance(each, ast.Return | ast.Yield)]
                bind(node, [*node.decorator_list, *(results or node.body)], True)
            case ast.ClassDef():
                bind(node, [node], True)
            case ast.ExceptHandler():
                bind(node, getattr(statement, "body", []))
            case _ if is_stored(node):
                is_plain = isinstance(statement, ast.Assign) and node in statement.targets
                values = [statement] if isinstance(statement, ast.With | ast.AsyncWith) else head(statement)
                bind(node, values, is_plain and isinstance(node, ast.Name))
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
                if not SHOWS.fullmatch(last_name(call)):
                    bind(call.func, [call])
            case ast.Call(_, arguments, keywords) if not SHOWS.fullmatch(last_name(node)):
                for each in [*arguments, *(keyword.value for keyword in keywords)]:
                    if not isinstance(each, ast.Call) and (given := variable_of(root_of(each))):
                        self._bindings[given].append(Binding(statement, [node], False, is_argument=True))

    def _bound(self, node: ast.AST, callers: Sequence[ast.stmt]) -> list[Binding]:
        """What may have given a variable the value that it has here."""
        name, here = variable_of(node) or "", self.statement_of(node) or ast.Pass()
        if isinstance(node, ast.Attribute):
            return [
                each for each in self._bindings.get(node.attr, []) if isinstance(each.statement, Function)
            ]
        found = self._bindings.get(name, []) if name else []
        values = [getattr(each.statement, "value", None) for each in found if not each.is_argument]
        is_fixed = values and all(isinstance(each, ast.Constant) and not variable_of(each) for each in values)
        found = [each for each in found if not (each.is_argument and (is_fixed or each.statement is here))]
        fixed = [each for each in found if isinstance(each.statement, Import | Definition)]
        found = [each for each in found if each.replaces or each in fixed] if fixed else found
        function = self._function(node)
        local = [each for each in found if self._function(each.statement) is function]
        for outer in (each for each in self._around(node) if isinstance(each, Function)):
            if name in parameters_in(outer.args):
                return [*local, *self._arguments(outer, callers)]
        place = (getattr(here, "lineno", 0), getattr(here, "col_offset", 0))
        ran = [each for each in local if each.replaces and self.was_reached(each.statement)]
        earlier = [each for each in ran if (each.statement.lineno, each.statement.col_offset) < place]
        if not earlier or any(isinstance(each, ast.For | ast.While) for each in self._around(here)):
            return found
        first = max(each.statement.lineno for each in earlier)
        others = [] if function else [each for each in found if each not in local and not each.replaces]
        return others + [each for each in local if first <= each.statement.lineno <= place[0]]

    def _arguments(self, function: Function, callers: Sequence[ast.stmt]) -> list[Binding]:
        owner = self._parents[function]
        naming = self._mentions[function.name] + self._mentions[getattr(owner, "name", "")]
        given = [*function.decorator_list, *(head(owner) if isinstance(owner, ast.ClassDef) else [])]
        naming = [each for each in naming if each in callers] or naming
        return [Binding(function, given, False), *(Binding(each, head(each), False) for each in naming)]

    def _function(self, node: ast.AST) -> Function | None:
        return next((each for each in self._around(node) if isinstance(each, Function)), None)

    def _around(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node
