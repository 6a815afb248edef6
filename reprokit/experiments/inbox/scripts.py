"""What two reporters' scripts have in common, whatever their comments and their own names."""

import ast
import builtins
import re
from collections.abc import Iterator

from reprokit.cases.case import Case
from reprokit.names import imports_in
from reprokit.new_syntax import parse

_AROUND_ANY_BUG = {
    "gc",
    "logging",
    "os",
    "psutil",
    "random",
    "resource",
    "sys",
    "time",
    "tracemalloc",
    "warnings",
}
_ANY_SCRIPTS = {name for kind in (builtins, str, list, dict, set) for name in dir(kind)}


class ScriptOutline:
    def __init__(self, case: Case) -> None:
        self._case, self.file = case, case.config.script
        self._tree = parse(case.source) if case.runtime == "python" else None
        nodes = list(ast.walk(self._tree)) if self._tree else []
        self._own = {name for node in nodes if (name := _defined_by(node))}
        self._imported = dict(imports_in(self._tree)) if self._tree else {}
        self._calls = [
            (node, name) for node in nodes if isinstance(node, ast.Call) and (name := self._called(node))
        ]

    def calls(self, line: int | None = None) -> frozenset[str]:
        """The names of other people's functions and methods that it calls, anywhere or on one line."""
        if self._tree is None:
            lines = self._case.source.split("\n")
            return frozenset(re.findall(r"\.(\w+)\(", "\n".join(lines[line - 1 : line] if line else lines)))
        return frozenset(
            name for node, name in self._calls if not line or node.lineno <= line <= (node.end_lineno or 0)
        )

    def inputs(self) -> frozenset[str]:
        """The data that it spells out. A lone number is a size or a setting, so only its type and sign count."""
        if self._tree is None:
            return frozenset(re.findall(r"""(?:'[^'\n]*'|"[^"\n]*"|\[[^][]*\])""", self._case.source))
        return frozenset(_literals(self._tree, is_data=False))

    def shape(self) -> tuple[object, ...]:
        """Equal for scripts that differ only in layout, comments, their variables' names and the lengths of loops."""
        others = sorted(each for each in self._case.files.items() if each[0] != self.file)
        if self._tree is None:
            return (self._case.source.strip(), *others)
        return (*self._words(self._tree, {}), *others)

    def _words(self, node: object, renamed: dict[str, int]) -> Iterator[object]:
        if isinstance(node, list):
            for each in node:
                yield from self._words(each, renamed)
            yield "end"
        elif isinstance(node, ast.AST):
            yield type(node).__name__
            is_counted = isinstance(node, ast.For) and re.fullmatch(r"range\(\d+\)", ast.unparse(node.iter))
            for field, value in ast.iter_fields(node):
                is_name = field in ("id", "name") or isinstance(node, ast.arg)
                if is_name and value in self._own and not isinstance(node, ast.alias):
                    yield renamed.setdefault(value, len(renamed))
                elif not (is_counted and field == "iter"):
                    yield from self._words(value, renamed)
        else:
            yield repr(node)

    def _called(self, call: ast.Call) -> str | None:
        root = call.func
        while isinstance(root, ast.Attribute):
            root = root.value
        module = self._imported.get(root.id, "") if isinstance(root, ast.Name) else ""
        if module.partition(".")[0] in _AROUND_ANY_BUG:
            return None
        if isinstance(call.func, ast.Attribute):
            return call.func.attr if module or call.func.attr not in _ANY_SCRIPTS else None
        if isinstance(call.func, ast.Name) and call.func.id not in {*self._own, *_ANY_SCRIPTS} - {
            *self._imported
        }:
            return (module or call.func.id).rpartition(".")[2]
        return None


def _literals(node: ast.AST, is_data: bool) -> Iterator[str]:
    is_shown = isinstance(node, ast.Expr) or (
        isinstance(node, ast.Call) and ast.unparse(node.func) == "print"
    )
    if isinstance(node, ast.Constant):
        is_setting = type(node.value) in (int, float) and node.value and not is_data
        yield type(node.value).__name__ if is_setting else repr(node.value)
    elif isinstance(node, ast.USub | ast.Pow):
        yield type(node).__name__
    for child in ast.iter_child_nodes(node):
        if not (is_shown and isinstance(child, ast.Constant)):  # a label or a docstring
            yield from _literals(
                child, is_data or isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict)
            )


def _defined_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    if isinstance(node, ast.FunctionDef) and node.col_offset == 0:  # a method's name may matter to a library
        return node.name
    return node.arg if isinstance(node, ast.arg) else None
