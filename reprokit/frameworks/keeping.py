"""A variable that was seen to keep memory, and what the case's code says of it."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from reprokit.frameworks.editing import Loop, Source
from reprokit.names import Function, bound_by, filled, is_stored

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class KeeperNote:
    """As the probe notes it."""

    path: str
    owner: Literal["case", "library"]
    library: str | None = None
    bytes: float = 0
    share: float = 1
    """Of the growth that the probe saw."""
    lines: list[str] = field(default_factory=list)
    """The line that adds to it, and then the lines that called that one."""
    container: str | None = None
    """The built-in type that it is, such as `list`."""
    item_bytes: float | None = None
    reset: Literal["reset", "reset_state", "reset_states"] | None = None
    """The method that empties the object which has it."""

    @property
    def line(self) -> str | None:
        return next(iter(self.lines), None)

    @property
    def names(self) -> list[str]:
        """The variables, attributes and keys of its path. The last is its own."""
        return re.findall(r"\w+", self.path) or [self.path]


def last_name(node: ast.AST | None) -> str | None:
    """`rows`, of `rows`, `log.rows`, `state["rows"]` and `rows[kind]`."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(str(name))):
            return name
        case ast.Subscript(value):
            return last_name(value)
    return None


def cache_of(function: ast.AST, kept: KeeperNote) -> ast.expr | None:
    """The decorator of a function whose cache is the keeper."""
    decorators = (
        function.decorator_list if isinstance(function, Function) and function.name == kept.names[-1] else []
    )
    return next(
        (each for each in decorators if last_name(getattr(each, "func", each)) in ("cache", "lru_cache")),
        None,
    )


def mentions(files: Files, name: str) -> Iterator[tuple[Source, ast.AST]]:
    """Every node of the files that have this name in their text."""
    for file, content in files.items():
        if file.endswith(".py") and name.encode() in content and (source := Source.of(files, file)):
            yield from ((source, node) for node in ast.walk(source.tree))


def placed(kept: KeeperNote, files: Files) -> KeeperNote:
    """With what the probe cannot see: a line that another thread runs, and whose object hangs on a library's."""
    name = kept.names[-1]
    for source, node in mentions(files, name):
        if decorator := cache_of(node, kept):
            return replace(kept, lines=[f"{source.file}:{decorator.lineno}"])
    adders = _adders(files, name, may_be_bare=len(kept.names) == 1)
    # A library sets its own attributes. A key, or an attribute of an object on the path, is the case's if it sets it.
    targets = [
        ast.unparse(node)
        for _, node in mentions(files, name)
        if isinstance(node, ast.Attribute | ast.Subscript) and is_stored(node) and _is_named(node, name)
        if kept.path.endswith("]") or last_name(node.value) in kept.names
    ]
    if kept.owner == "library" and adders and targets:
        kept = replace(kept, path=targets[0], owner="case", library=None)
    if kept.reset and not adders and not kept.lines and len(kept.names) > 1:
        adders = _adders(files, kept.names[-2], may_be_bare=True)  # the library fills a metric's list
    seen = Source.at(files, kept.line)
    is_seen = seen and any(map(filled, seen.around()))
    return replace(kept, lines=adders) if kept.owner == "case" and len(adders) == 1 and not is_seen else kept


def _adders(files: Files, name: str, may_be_bare: bool) -> list[str]:
    """The lines that may run again and again, and add to something of this name."""
    return [
        f"{source.file}:{node.lineno}"
        for source, node in mentions(files, name)
        if isinstance(node, ast.stmt) and (collection := filled(node)) and last_name(collection) == name
        if may_be_bare or not isinstance(collection, ast.Name)
        if source.loop(node.lineno) or source.function(node.lineno)
    ]


def only_grows(kept: KeeperNote, files: Files, step_line: str | None) -> bool:
    """Whether every step adds a new item to it, and nothing can shorten or replace it while the loop runs.

    Whatever is not known to be harmless, such as passing it to a function, makes this false.
    """
    stack = [source for line in kept.lines if (source := Source.at(files, line))]
    steps = Source.at(files, step_line)
    if kept.container not in ("list", "dict") or not steps or not steps.loop() or not stack:
        return False
    # The function that has the loop must run once, or its variables are made anew.
    if not all(map(_always_runs, stack)) or sum(bool(each.loop()) for each in stack) > 1:
        return False
    loop = [each for each in steps.around() if isinstance(each, Loop)][-1]

    def is_beside(source: Source, line: int) -> bool:
        return (source.file, source.function(line)) == (steps.file, steps.function())

    name, adds, reads, uses = kept.names[-1], set(), set(), set()
    for source, node in mentions(files, name):
        line = getattr(node, "lineno", 0)
        match node:
            case ast.Attribute(value, "append" | "extend") if kept.container == "list":
                adds.add(value)
            case ast.Subscript(value, ast.Name(key), ast.Store()) if key == _counted_by(loop):
                adds |= {value} if is_beside(source, line) else set()
            case ast.Call(ast.Name("len" | "sum" | "min" | "max"), [value]):
                reads.add(value)
        is_made = is_stored(node) or isinstance(node, ast.Call)
        if _is_named(node, name) or (is_made and _is_named(getattr(node, "func", node), *kept.names)):
            function, is_near = source.function(line), is_beside(source, line)
            runs_once = (is_near or not function or function[0] == "__init__") and not source.loop(line)
            if not (runs_once and (is_made or (is_near and line > loop.lineno))):
                uses.add(node)
    return bool(uses & adds) and uses <= adds | reads


def _counted_by(loop: ast.stmt) -> str | None:
    """The variable that has a new number at each pass."""
    match loop:
        case ast.For(ast.Name(name), ast.Call(ast.Name("range"))):
            return name if [*map(bound_by, ast.walk(loop))].count(name) == 1 else None
    return None


def _is_named(node: ast.AST, *wanted: str) -> bool:
    is_item = isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Constant)
    return last_name(node) in wanted and not is_item


def _always_runs(source: Source) -> bool:
    """Whether no condition lies in the line, around it or before it."""
    around = [
        each for each in source.around() if "__name__" not in ast.unparse(getattr(each, "test", ast.Pass()))
    ]
    scope = next(
        (each for each in around if isinstance(each, Function)), around[-1] if around else source.statement
    )
    return not any(
        isinstance(node, ast.If | ast.Try | ast.Match | ast.IfExp | ast.BoolOp)
        for node in [*around, *ast.walk(source.statement)]
    ) and not any(
        isinstance(node, ast.Continue | ast.Return) and node.lineno < source.line for node in ast.walk(scope)
    )
