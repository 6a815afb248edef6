"""Which parts of a script rest on the report's library, and which are the script's own literals.

It follows names, not objects. So it may find a dependence that is none, and it misses one through global state.
"""

import ast
import builtins
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal

from reprokit.analysis.variables import SHOWS, Variables, head, last_name, variable_of
from reprokit.names import Definition, Function, Import, is_stored, root_of, start_of
from reprokit.text import printable

_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript, ast.Attribute, ast.AugAssign, ast.For)
_VERSION = re.compile(r"(?!Version$)(?i:_*(?:\w*_)?(?:hex)?versions?(?:_info|_tuple)?_*)")
"""A class of that name only holds what it is given."""
_BUILDS = re.compile(
    r"(?:as_?(?:any)?)?(?:array|tensor)|constant|convert_to_tensor|(?:deep)?copy|clone|(?:to_?)?(?:list|numpy)|item"
    r"|tuple|(?:u?int|float|str|bool)\d*_?|Series|DataFrame|DataArray|Index|Matrix|Tensor|Variable|Symbol|Integer"
)
"""Calls that only put a value in a container or take it out."""
_DECODES = re.compile(r"chr|fromhex|unhexlify|b\d\ddecode|decompress")
_RUNS_BY_NAME = re.compile(r"run|call|check_\w+|system|[Pp]open|import_module|__import__|exec|eval")


Trail = Literal["possible", "sure", "direct"]
"""All that a value may come from; not through calls that were only given it; not through what the library computes."""


class Dependence(Variables):
    def __init__(
        self, trees: Sequence[ast.Module], modules: Collection[str] | None, reached: Collection[int] | None
    ) -> None:
        """No `modules` means that the library is Python."""
        super().__init__(trees, reached)
        self._modules = modules
        self._steps: dict[object, list[ast.AST]] = {}
        self._uses: dict[ast.AST, bool] = {}

    def needs(self, nodes: Iterable[ast.AST]) -> list[int]:
        """The first lines of the script's statements that these nodes depend on."""
        found = (
            each
            for each in self._follow(nodes, (), "sure")
            if isinstance(each, ast.stmt | ast.Call | ast.alias)
        )
        return sorted(start_of(each) for each in self._own.intersection(map(self.statement_of, found)))

    def sources(self, nodes: Iterable[ast.AST], callers: Sequence[ast.stmt] = ()) -> list[ast.AST]:
        """The nodes, and all that their values may come from. A version is no result, and ends the trail."""
        return list(self._follow(nodes, callers, "possible"))

    def uses(self, nodes: Iterable[ast.AST], callers: Sequence[ast.stmt] = ()) -> bool:
        return any(map(self._is_library, self._follow(nodes, callers, "possible")))

    def tests_library(self, test: ast.AST, callers: Sequence[ast.stmt] = ()) -> bool:
        """Whether a condition turns on something that the library did, in each of its parts."""
        match test:
            case ast.BoolOp(values=parts):
                return all(self.tests_library(each, callers) for each in parts)
            case ast.UnaryOp(operand=operand):
                return self.tests_library(operand, callers)
            case ast.Tuple() | ast.List() | ast.GeneratorExp() | ast.Lambda() | ast.JoinedStr():
                return False  # true, whatever is in it
            case ast.Compare(left, [how, *_], [right, *_]) if not isinstance(how, ast.Eq | ast.Is):
                if ast.dump(left) == ast.dump(right):
                    return False
        found = self.sources([test], callers)
        if any(_VERSION.fullmatch(last_name(each)) for each in found if not self._is_defined(each)):
            return False
        for node in found:
            match node:
                case ast.Assign(value=ast.BoolOp(ast.And(), parts)):
                    if not all(self.uses([part], callers) for part in parts):
                        return False
        done = (
            each for each in found if isinstance(each, (ast.Call, ast.ClassDef, ast.BinOp, ast.Subscript))
        )
        return any(map(self._is_library, found)) and any(self._uses_one(each) for each in done)

    def actions(self, nodes: Iterable[ast.AST]) -> list[ast.AST]:
        """What the library is made to do by these nodes, and by the script's functions that they name."""
        found = dict.fromkeys(inner for node in nodes for inner in ast.walk(node))
        pending = list(found)
        for node in pending:
            bound = (
                self._bindings.get(last_name(node), []) if isinstance(node, ast.Name | ast.Attribute) else []
            )
            for binding in bound:
                if isinstance(binding.statement, Definition) and binding.statement not in found:
                    found |= dict.fromkeys(inner := list(ast.walk(binding.statement)))
                    pending += inner
        return [each for each in found if self._is_action(each)]

    def literals(self, nodes: Iterable[ast.AST], callers: Sequence[ast.stmt] = ()) -> str:
        """The script's own values that come out of these nodes with nothing done to them."""
        return _written(self._follow(nodes, callers, "direct"))

    def decodes(self, nodes: Sequence[ast.AST], callers: Sequence[ast.stmt] = ()) -> bool:
        """Whether what comes out of these nodes has text that the script spelt in some code."""
        found = self.sources(self._own_reprs(nodes, callers))
        found += self._follow(nodes, callers, "direct")
        return any(
            _DECODES.fullmatch(last_name(each)) and not self._uses_one(self._parents[each]) for each in found
        )

    def is_own_container(self, node: ast.AST) -> bool:
        """Whether it is a display of the script's, whatever is in it."""
        values = [getattr(each.statement, "value", None) for each in self._bound(node, ())] or [node]
        return all(isinstance(each, ast.Dict | ast.List | ast.Tuple | ast.Set) for each in values)

    def _own_reprs(self, nodes: Sequence[ast.AST], callers: Sequence[ast.stmt]) -> list[ast.AST]:
        methods = (
            each
            for each in self.sources(nodes, callers)
            if getattr(each, "name", "") in ("__repr__", "__str__")
        )
        return [each for method in methods for each in ast.walk(method) if isinstance(each, ast.Return)]

    def texts(self, nodes: Iterable[ast.AST], callers: Sequence[ast.stmt] = ()) -> str:
        """The strings that go into these nodes."""
        return _written(each for each in self.sources(nodes, callers) if isinstance(each, ast.Constant))

    def patches_library(self) -> bool:
        """Whether the script puts code of its own in the place of the library's."""
        for node in self._parents:
            match node:
                case ast.Assign([ast.Attribute() as owner], value) | ast.Call(
                    ast.Name("setattr"), [owner, _, value]
                ):
                    is_code = isinstance(value, ast.Lambda) or "Mock" in last_name(value)
                    is_replaced = (is_code or self._is_defined(value)) and "option" not in ast.unparse(owner)
                    if is_replaced and self._is_imported(owner) and self.uses([owner]):
                        return True
                case ast.Call(args=[target, *_]) if re.search(
                    r"\bpatch(?:\.object)?$", ast.unparse(node.func)
                ):
                    if self.uses([target]) or self._names_library(target):
                        return True
        return False

    def _follow(
        self, nodes: Iterable[ast.AST], callers: Sequence[ast.stmt], trail: Trail
    ) -> Iterator[ast.AST]:
        seen, pending = set(), list(nodes)[::-1]
        while pending:
            node = pending.pop()
            if node not in seen and not (trail == "direct" and self._computes(node)):
                seen.add(node)
                yield node
                key = (node, trail, *callers[1:])
                if key not in self._steps:
                    self._steps[key] = self._step(node, callers[1:], trail)[::-1]
                pending += self._steps[key]

    def _step(self, node: ast.AST, callers: Sequence[ast.stmt], trail: Trail) -> list[ast.AST]:
        if _VERSION.fullmatch(last_name(node)) and not self._is_defined(node):
            return []
        is_target = isinstance(node, ast.Name) and is_stored(node)
        bound = [] if is_target else self._bound(node, callers)
        bound = [each for each in bound if not (each.is_argument and trail == "sure")]
        changes = (
            each.values[0]
            for each in bound
            if isinstance(each.statement, ast.Expr) and not SHOWS.fullmatch(last_name(each.statement.value))
        )
        if trail == "direct" and any(map(self._computes, changes)):
            return []
        found = list(ast.iter_child_nodes(node))
        for binding in bound:
            found += binding.values if self.was_reached(binding.statement) is not False else []
            found += [] if trail == "direct" else self.guards(binding.statement)
        return found

    def _computes(self, node: ast.AST) -> bool:
        """Whether the library makes a new value here."""
        is_text = isinstance(node, ast.BinOp) and any(
            isinstance(each, ast.JoinedStr) or isinstance(getattr(each, "value", None), str)
            for each in (node.left, node.right)
        )
        is_built = isinstance(node, ast.Call) and _BUILDS.fullmatch(last_name(node))
        return not (is_text or is_built or isinstance(node, ast.stmt)) and self._is_action(node)

    def _is_action(self, node: ast.AST) -> bool:
        if isinstance(node, Definition):
            return self.uses([*node.decorator_list, *getattr(node, "bases", [])])
        if isinstance(node, ast.Call):
            name, owner = last_name(node), getattr(node.func, "value", None)
            is_its_own = self._modules and owner and name not in ("print", "echo") and self._uses_one(owner)
            is_idle = (SHOWS.fullmatch(name) and not is_its_own) or _VERSION.fullmatch(name)
            return not is_idle and not self._is_defined(node.func) and self._uses_one(node)
        if isinstance(node, ast.Attribute):
            has_call = any(isinstance(each, ast.Call) for each in ast.walk(node))
            is_of_module = not has_call and self._is_imported(node)
            if is_of_module or getattr(self._parents[node], "func", None) is node:
                return False
        is_signed = isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)
        return isinstance(node, _OPERATIONS) and not is_signed and self._uses_one(node)

    def _uses_one(self, node: ast.AST) -> bool:
        if node not in self._uses:
            self._uses[node] = self.uses(head(node) if isinstance(node, ast.stmt) else [node])
        return self._uses[node]

    def _is_library(self, node: ast.AST) -> bool:
        if self._modules is None:
            is_call = isinstance(node, ast.Call) and not SHOWS.fullmatch(last_name(node))
            is_version = _VERSION.fullmatch(last_name(node))
            return not is_version and (is_call or isinstance(node, ast.BinOp | ast.Subscript | ast.alias))
        match node:
            case ast.alias(name):
                module = getattr(self._parents[node], "module", None) or name
                return module.partition(".")[0] in self._modules
            case ast.Name(name) if not hasattr(builtins, name) and all(
                each.is_argument or isinstance(each.statement, ast.Expr)
                for each in self._bindings.get(name, [])
            ):
                return any(self._is_library(each.values[0]) for each in self._bindings.get("*", []))
            case ast.Call() if _RUNS_BY_NAME.fullmatch(last_name(node)):
                return any(map(self._names_library, self.sources(node.args)))
        return False

    def _names_library(self, node: ast.AST) -> bool:
        words = (
            re.findall(r"\w+", node.value)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
            else []
        )
        return any(word in (self._modules or words) for word in words)

    def _is_imported(self, node: ast.AST) -> bool:
        bound = self._bindings.get(variable_of(root_of(node)) or "", [])
        return any(isinstance(each.statement, Import) for each in bound)

    def _is_defined(self, node: ast.AST) -> bool:
        """Whether it names one of the script's own functions."""
        bound = self._bindings.get(last_name(node), [])
        is_of_library = isinstance(node, ast.Attribute) and self._modules and self.uses([root_of(node)])
        return any(isinstance(each.statement, Function) for each in bound) and not is_of_library


def _written(nodes: Iterable[ast.AST]) -> str:
    """A line for each string, and one for the values of each display, such as `[1, 2]`."""
    lines: dict[ast.AST, list[str]] = {}
    displays: dict[ast.AST, ast.AST] = {}
    negated = set()
    for node in nodes:
        if isinstance(node, ast.List | ast.Tuple | ast.Dict | ast.Set) and node not in displays:
            displays |= dict.fromkeys(ast.walk(node), node)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            negated.add(node.operand)
        elif isinstance(node, ast.Constant) or last_name(node) in ("nan", "inf"):
            value = node.value if isinstance(node, ast.Constant) else last_name(node)
            lines.setdefault(displays.get(node, node), []).append(f"{'-' * (node in negated)}{value!s}")
    return printable("\n".join(dict.fromkeys(map(" ".join, lines.values())))[:8000])
