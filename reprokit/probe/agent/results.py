"""Whether a program uses what a loop makes. More passes of such a loop would change what it computes."""

import ast
import re
from typing import Any, Dict, Iterator, List, Set, Tuple

from .syntax import COMPREHENSIONS, FUNCTIONS, name_of, own_nodes, walk

_ADDS = re.compile(r"append(left)?|extend|add|insert|update|setdefault|write")
# What a script does with a container whose contents it has no use for.
_NOT_USES = re.compile(_ADDS.pattern + "|clear|pop|len")
_NAMED = (ast.Name, ast.Attribute)
_SCOPES = (*FUNCTIONS, *COMPREHENSIONS, ast.GeneratorExp, ast.Lambda)


def reads(tree: ast.AST) -> List[Any]:
    """Where variables and attributes are read, other than to fill, count or empty them."""
    nodes = walk(tree)
    idle: Set[ast.AST] = set()
    for node in nodes:
        if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            idle.add(node.value)
        elif isinstance(node, ast.Call) and _NOT_USES.fullmatch(name_of(node)):
            idle.update([node.func.value] if isinstance(node.func, ast.Attribute) else node.args)
    return [each for each in nodes if isinstance(each, _NAMED) and _is_load(each) and each not in idle]


def filled(loop: ast.AST) -> Iterator[ast.expr]:
    for node in own_nodes(loop):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if _ADDS.fullmatch(node.func.attr):
                yield node.func.value
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield node.value


class LoopResults:
    def __init__(self, tree: ast.Module) -> None:
        nodes = walk(tree)
        self.parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._reads = set(reads(tree))
        self._locals: Dict[ast.AST, Set[str]] = {
            node: _locals(node) for node in nodes if isinstance(node, _SCOPES)
        }
        self._functions: Dict[str, List[ast.AST]] = {}
        self._known: Dict[ast.AST, Tuple[List[str], List[object]]] = {}
        self._mentions: Dict[object, List[Any]] = {}
        for node in nodes:
            if isinstance(node, _NAMED):
                self._mentions.setdefault(self._variable(node), []).append(node)
            elif isinstance(node, FUNCTIONS):
                self._functions.setdefault(node.name, []).append(node)

    def is_used(self, loop: Any) -> bool:
        """Whether it returns a value, or anything outside it reads what it builds or leaves in a variable."""
        if any(isinstance(part, ast.Return) and part.value for part in own_nodes(loop)):
            return True
        built = [*filled(loop), *filter(self._is_update, _stores(loop))]
        if isinstance(loop, COMPREHENSIONS):
            parent = self.parents[loop]
            if isinstance(parent, ast.Assign):
                built += parent.targets
            elif not isinstance(parent, ast.Expr):
                return True
        return (
            any(self._is_read(each, loop, is_built=True) for each in built)
            or any(self._is_read(each, loop, is_built=False) for each in _stores(loop))
            or self._is_built_by_calls(loop)
        )

    def _is_built_by_calls(self, loop: Any) -> bool:
        """Whether the file's functions that it calls build or add up something that is read outside all of them."""
        names = _called(loop)
        functions: List[Any] = []
        for name in names:  # which grows meanwhile
            for function in self._functions.get(name, ()):
                functions.append(function)
                names += [each for each in self._effects(function)[0] if each not in names]
        inside = {loop, *functions}
        built = {variable for function in functions for variable in self._effects(function)[1]}
        readers = (each for variable in built for each in self._reads.intersection(self._mentions[variable]))
        return any(inside.isdisjoint(self._around(each)) for each in readers)

    def _effects(self, function: ast.AST) -> Tuple[List[str], List[object]]:
        """The names that it calls, and the variables that it builds or adds up."""
        if function not in self._known:
            built = [*filled(function), *filter(self._is_update, _stores(function))]
            self._known[function] = (
                _called(function),
                [self._variable(each) for each in built if isinstance(each, _NAMED)],
            )
        return self._known[function]

    def _is_read(self, value: Any, loop: Any, is_built: bool) -> bool:
        """A variable that is only set in each pass counts if the same function reads it later, and not to print it."""
        while isinstance(value, ast.Subscript):  # as in `groups[key].append(row)`
            value = value.value
        if not isinstance(value, _NAMED):
            return True
        variable = self._variable(value)
        arguments = walk(variable[0].args) if isinstance(variable[0], FUNCTIONS) else []
        if is_built and any(getattr(each, "arg", None) == variable[1] for each in arguments):
            return True  # the caller may read it
        function, end = self._function(loop), max(getattr(part, "lineno", 0) for part in _passes(loop))
        mentions = self._mentions[variable]
        later = [each for each in mentions if each.lineno > end and self._function(each) is function]
        set_anew = [_place(each) for each in later if not _is_load(each) and not self._is_update(each)]
        inside, last = set(_passes(loop)), min(set_anew, default=(float("inf"), 0))
        for each in self._reads.intersection(mentions) - inside:
            if each in later and _place(each) < last:
                if is_built or not any(name_of(around) == "print" for around in self._around(each)):
                    return True
            elif is_built and each not in later:
                return True
        return False

    def _is_update(self, store: Any) -> bool:
        """As in `total += n` and `total = total + n`."""
        statement = next(each for each in self._around(store) if isinstance(each, ast.stmt))
        if isinstance(statement, ast.Assign):
            return any(
                _is_load(each) and each in self._mentions[self._variable(store)] for each in _named(statement)
            )
        return isinstance(statement, ast.AugAssign) and statement.target is store

    def _variable(self, node: Any) -> Tuple[object, str]:
        """Its scope and name. All attributes of one name are taken for the same."""
        if isinstance(node, ast.Attribute):
            return ast.Attribute, node.attr
        return next(
            (each for each in self._around(node) if node.id in self._locals.get(each, ())), None
        ), node.id

    def _function(self, node: ast.AST) -> object:
        return next((each for each in self._around(node) if isinstance(each, FUNCTIONS)), None)

    def _around(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node


def _passes(loop: Any) -> List[ast.AST]:
    """All of a loop but its `else`."""
    parts = (part for part in ast.iter_child_nodes(loop) if part not in getattr(loop, "orelse", ()))
    return [node for part in parts for node in walk(part)]


def _called(node: ast.AST) -> List[str]:
    return list({name_of(part) for part in walk(node) if isinstance(part, ast.Call)})


def _locals(scope: ast.AST) -> Set[str]:
    parts = list(own_nodes(scope))
    shared = {name for part in parts if isinstance(part, (ast.Global, ast.Nonlocal)) for name in part.names}
    names = {each.id for each in _stores(scope) if isinstance(each, ast.Name)}
    return names.union(part.arg for part in parts if isinstance(part, ast.arg)) - shared


def _named(node: ast.AST) -> List[Any]:
    return [part for part in own_nodes(node) if isinstance(part, _NAMED)]


def _stores(node: ast.AST) -> List[Any]:
    return [part for part in _named(node) if not _is_load(part)]


def _place(node: Any) -> Tuple[float, int]:
    return node.lineno, node.col_offset


def _is_load(node: Any) -> bool:
    return isinstance(node.ctx, ast.Load)
