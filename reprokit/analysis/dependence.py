"""Which parts of a script rest on the report's library, and which are the script's own literals.

It follows names, not objects. So it may find a dependence that is none, and it misses one through global state.
"""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_BLOCKS = (ast.stmt, ast.ExceptHandler, ast.match_case)
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript, ast.Attribute, ast.AugAssign, ast.For)
_VERSION = re.compile(r"(?i)_*(?:\w*_)?(?:hex)?versions?(?:_info|_tuple)?_*")
_FILE = re.compile(r"[\w./-]+\.[a-z]\w{0,7}")
_SHOWS = re.compile(
    r"p?print(?:_exc)?|display|write|repr|str|format|join|debug|info|warn(?:ing)?|error|exception|echo|flush|sleep"
)
"""Calls that pass on what they are given, or do nothing with it."""
_BUILDS = re.compile(
    r"(?:as_?(?:any)?)?(?:array|tensor)|constant|convert_to_tensor|(?:deep)?copy|clone|(?:to_?)?(?:list|numpy)|item"
    r"|tuple|(?:u?int|float|str|bool)\d*_?|Series|DataFrame|DataArray|Index|Matrix|Tensor|Variable|Symbol|Integer"
)
"""Calls that only put a value in a container or take it out."""
_RUNS_BY_NAME = re.compile(r"run|call|check_\w+|system|[Pp]open|import_module|__import__|exec|eval")


class Binding(NamedTuple):
    statement: ast.stmt
    values: Sequence[ast.AST]
    replaces: bool
    """The name loses its earlier value."""


def start_of(statement: ast.stmt) -> int:
    return min(each.lineno for each in [statement, *getattr(statement, "decorator_list", [])])


def last_name(node: ast.AST) -> str:
    """Of `a.b` or `a.b(...)`."""
    return (
        last_name(node.func) if isinstance(node, ast.Call) else getattr(node, "attr", getattr(node, "id", ""))
    )


def head(node: ast.AST) -> list[ast.AST]:
    """A statement without the statements in it."""
    inner = list(ast.iter_child_nodes(node))
    return [each for each in inner if not isinstance(each, _BLOCKS)] if hasattr(node, "body") else [node]


def _root(node: ast.AST) -> ast.AST:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Starred | ast.Await):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node


def _variable(node: ast.AST) -> str | None:
    """A file's name counts as one, since a library may write what the script then reads."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and _FILE.fullmatch(node.value):
        return node.value
    return node.id if isinstance(node, ast.Name) else None


class Dependence:
    def __init__(
        self, trees: Sequence[ast.Module], modules: Collection[str] | None, reached: Collection[int] | None
    ) -> None:
        """The script's tree comes first, then its helpers'. No `modules` means that the library is Python."""
        self._modules, self._reached, self._tree = modules, reached, trees[0]
        self._parents = {
            child: node for tree in trees for node in ast.walk(tree) for child in ast.iter_child_nodes(node)
        }
        found = (node for node in ast.walk(trees[0]) if isinstance(node, ast.stmt))
        self.statements = sorted(found, key=lambda each: (start_of(each), each.col_offset))
        self._own = set(self.statements)
        self._bindings: dict[str, list[Binding]] = defaultdict(list)
        self._mentions: dict[str, list[ast.stmt]] = defaultdict(list)
        self._steps: dict[object, list[ast.AST]] = {}
        self._uses: dict[ast.AST, bool] = {}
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
            return True
        function = self._function(statement)
        if not function or any(start_of(each) in self._reached for each in function.body):
            return False
        names = [each.name for each in [function, *self._around(function)] if isinstance(each, _DEFINITIONS)]
        is_named = any(start_of(each) in self._reached for name in names for each in self._mentions[name])
        is_given = function.decorator_list or getattr(self._parents[function], "bases", None)
        return None if is_named or (is_given and self.was_reached(function)) else False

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

    def needs(self, nodes: Iterable[ast.AST]) -> list[int]:
        """The first lines of the script's statements that these nodes depend on."""
        found = (each for each in self.sources(nodes) if isinstance(each, ast.stmt | ast.Call | ast.alias))
        return sorted(start_of(each) for each in self._own.intersection(map(self.statement_of, found)))

    def sources(self, nodes: Iterable[ast.AST], callers: Sequence[ast.stmt] = ()) -> list[ast.AST]:
        """The nodes, and all that their values may come from. A version is no result, and ends the trail."""
        return list(self._follow(nodes, callers, is_direct=False))

    def uses(self, nodes: Iterable[ast.AST], callers: Sequence[ast.stmt] = ()) -> bool:
        return any(map(self._is_library, self._follow(nodes, callers, is_direct=False)))

    def tests_library(self, test: ast.AST, callers: Sequence[ast.stmt] = ()) -> bool:
        """Whether a condition turns on something that the library did, in each of its parts."""
        if isinstance(test, ast.BoolOp):
            return all(self.tests_library(each, callers) for each in test.values)
        if isinstance(test, ast.UnaryOp):
            return self.tests_library(test.operand, callers)
        is_with_itself = isinstance(test, ast.Compare) and ast.dump(test.left) == ast.dump(
            test.comparators[0]
        )
        if is_with_itself and isinstance(test, ast.Compare) and not isinstance(test.ops[0], ast.Eq | ast.Is):
            return False
        found = self.sources([test], callers)
        if any(_VERSION.fullmatch(last_name(each)) for each in found if not self._is_defined(each)):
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
                if isinstance(binding.statement, _DEFINITIONS) and binding.statement not in found:
                    found |= dict.fromkeys(inner := list(ast.walk(binding.statement)))
                    pending += inner
        return [each for each in found if self._is_action(each)]

    def literals(self, nodes: Iterable[ast.AST], callers: Sequence[ast.stmt] = ()) -> str:
        """The script's own values that come out of these nodes with nothing done to them."""
        return _written(self._follow(nodes, callers, is_direct=True))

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
                    bound = self._bindings.get(_variable(_root(owner)) or "", [])
                    is_imported = any(isinstance(each.statement, _IMPORTS) for each in bound)
                    if (is_code or self._is_defined(value)) and is_imported and self.uses([owner]):
                        return True
                case ast.Call(args=[target, *_]) if re.search(
                    r"\bpatch(?:\.object)?$", ast.unparse(node.func)
                ):
                    if self.uses([target]) or self._names_library(target):
                        return True
        return False

    def _bind(self, node: ast.AST) -> None:
        statement = self.statement_of(node) or ast.Pass()

        def bind(target: ast.AST | str, values: Sequence[ast.AST], replaces: bool = False) -> None:
            if name := target if isinstance(target, str) else _variable(_root(target)):
                self._bindings[name].append(Binding(statement, values, replaces))

        match node:
            case ast.alias(name, asname):
                bind(asname or name.partition(".")[0], [node])
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                results = [each for each in ast.walk(node) if isinstance(each, ast.Return | ast.Yield)]
                bind(name, [*node.decorator_list, *(results or node.body)], True)
            case ast.ClassDef(name):
                bind(name, [node], True)
            case ast.ExceptHandler(name=str(name)):
                bind(name, getattr(statement, "body", []))
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                is_plain = isinstance(statement, ast.Assign) and node in statement.targets
                values = [statement] if isinstance(statement, ast.With | ast.AsyncWith) else head(statement)
                bind(node, values, is_plain and isinstance(node, ast.Name))
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
                changed = [*call.args, *(each.value for each in call.keywords)]
                for each in [call.func, *changed] if not _SHOWS.fullmatch(last_name(call)) else []:
                    if not isinstance(each, ast.Call) or each is call.func:
                        bind(each, [call])

    def _bound(self, node: ast.AST, callers: Sequence[ast.stmt]) -> list[Binding]:
        """What may have given a variable the value that it has here."""
        name, here = _variable(node) or "", self.statement_of(node) or ast.Pass()
        if isinstance(node, ast.Attribute):
            return [
                each for each in self._bindings.get(node.attr, []) if isinstance(each.statement, _FUNCTIONS)
            ]
        found = self._bindings.get(name, []) if name else []
        fixed = [each for each in found if isinstance(each.statement, (*_IMPORTS, *_DEFINITIONS))]
        found = [each for each in found if each.replaces or each in fixed] if fixed else found
        function = self._function(node)
        local = [each for each in found if self._function(each.statement) is function]
        for outer in (each for each in self._around(node) if isinstance(each, _FUNCTIONS)):
            if name in (each.arg for each in ast.walk(outer.args) if isinstance(each, ast.arg)):
                return [*local, *self._arguments(outer, callers)]
        place = (getattr(here, "lineno", 0), getattr(here, "col_offset", 0))
        ran = [each for each in local if each.replaces and self.was_reached(each.statement)]
        earlier = [each for each in ran if (each.statement.lineno, each.statement.col_offset) < place]
        if not earlier or any(isinstance(each, ast.For | ast.While) for each in self._around(here)):
            return found
        first = max(each.statement.lineno for each in earlier)
        others = [] if function else [each for each in found if each not in local and not each.replaces]
        return others + [each for each in local if first <= each.statement.lineno <= place[0]]

    def _arguments(
        self, function: ast.FunctionDef | ast.AsyncFunctionDef, callers: Sequence[ast.stmt]
    ) -> list[Binding]:
        owner = self._parents[function]
        naming = self._mentions[function.name] + self._mentions[getattr(owner, "name", "")]
        given = [*function.decorator_list, *(head(owner) if isinstance(owner, ast.ClassDef) else [])]
        naming = [each for each in naming if each in callers] or naming
        return [Binding(function, given, False), *(Binding(each, head(each), False) for each in naming)]

    def _follow(
        self, nodes: Iterable[ast.AST], callers: Sequence[ast.stmt], is_direct: bool
    ) -> Iterator[ast.AST]:
        seen, pending = set(), list(nodes)[::-1]
        while pending:
            node = pending.pop()
            if node not in seen and not (is_direct and self._computes(node)):
                seen.add(node)
                yield node
                key = (node, is_direct, *callers[1:])
                if key not in self._steps:
                    self._steps[key] = self._step(node, callers[1:], is_direct)[::-1]
                pending += self._steps[key]

    def _step(self, node: ast.AST, callers: Sequence[ast.stmt], is_direct: bool) -> list[ast.AST]:
        if _VERSION.fullmatch(last_name(node)) and not self._is_defined(node):
            return []
        is_target = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        bound = [] if is_target else self._bound(node, callers)
        changes = (each.values[0] for each in bound if isinstance(each.statement, ast.Expr) and each.values)
        if is_direct and any(map(self._computes, changes)):
            return []
        found = list(ast.iter_child_nodes(node))
        for binding in bound:
            found += binding.values if self.was_reached(binding.statement) is not False else []
            found += [] if is_direct else self.guards(binding.statement)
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
        if isinstance(node, _DEFINITIONS):
            return self.uses([*node.decorator_list, *getattr(node, "bases", [])])
        if isinstance(node, ast.Call):
            name, owner = last_name(node), getattr(node.func, "value", None)
            is_its_own = self._modules and owner and name not in ("print", "echo") and self._uses_one(owner)
            is_idle = (_SHOWS.fullmatch(name) and not is_its_own) or _VERSION.fullmatch(name)
            return not is_idle and not self._is_defined(node.func) and self._uses_one(node)
        if isinstance(node, ast.Attribute):
            bound = self._bindings.get(_variable(_root(node)) or "", [])
            has_call = any(isinstance(each, ast.Call) for each in ast.walk(node))
            is_of_module = not has_call and any(isinstance(each.statement, _IMPORTS) for each in bound)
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
            is_call = isinstance(node, ast.Call) and not _SHOWS.fullmatch(last_name(node))
            is_version = _VERSION.fullmatch(last_name(node))
            return not is_version and (is_call or isinstance(node, ast.BinOp | ast.Subscript | ast.alias))
        match node:
            case ast.alias(name):
                module = getattr(self._parents[node], "module", None) or name
                return module.partition(".")[0] in self._modules
            case ast.Name(name) if not hasattr(builtins, name) and all(
                isinstance(each.statement, ast.Expr) for each in self._bindings.get(name, [])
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

    def _is_defined(self, node: ast.AST) -> bool:
        """Whether it names one of the script's own functions."""
        bound = self._bindings.get(last_name(node), [])
        is_of_library = isinstance(node, ast.Attribute) and self._modules and self.uses([_root(node)])
        return any(isinstance(each.statement, _FUNCTIONS) for each in bound) and not is_of_library

    def _function(self, node: ast.AST) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
        return next((each for each in self._around(node) if isinstance(each, _FUNCTIONS)), None)

    def _around(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node


def _written(nodes: Iterable[ast.AST]) -> str:
    """A line for each value, with a display such as `[1, 2]` whole."""
    found, inside = [], set[ast.AST]()
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.append(node.value)
        elif node not in inside and (
            isinstance(node, ast.Constant | ast.UnaryOp | ast.List | ast.Tuple | ast.Dict | ast.Set)
            or last_name(node) in ("nan", "inf")
        ):
            found.append(re.sub(r"\w+\.(?=nan|inf)", "", ast.unparse(node)))
            inside.update(ast.walk(node))
    return "\n".join(dict.fromkeys(found))[:8000]
