"""Cures that are the same for every framework."""

import ast
from collections.abc import Iterator

from reprokit.frameworks.base import Remedy
from reprokit.frameworks.editing import FUNCTIONS, LOOPS, Source, names
from reprokit.frameworks.keeping import filled
from reprokit.frameworks.observed import Observed
from reprokit.text import listed


def edited(name: str, how: str, source: Source) -> Iterator[Remedy]:
    """The remedy that makes the source's changes, if there are any."""
    if edit := source.edit():
        yield Remedy(name, how, edit=edit)


def keep_less(case: Observed) -> Iterator[Remedy]:
    """A line that only adds to a collection goes. One that fills a cache, which is read again, empties it first."""
    source = case.source()
    if not source or not (collection := filled(source.statement)):
        return
    if isinstance(source.statement, ast.Assign):
        source.insert_before(source.statement, f"{source.text(collection)}.clear()")
    else:
        source.remove(source.statement)
    how = f"stop filling `{source.text(collection)}` at `{case.seen.line}`, if you can do without it"
    yield from edited("keep-less", how, source)


def smaller_kernel_cache() -> Iterator[Remedy]:
    """PyTorch keeps a cache of its own in front of oneDNN's, and that one must have room for an entry."""
    env = dict.fromkeys(
        ["ONEDNN_PRIMITIVE_CACHE_CAPACITY", "DNNL_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"], "8"
    )
    yield Remedy("small-kernel-cache", f"set {listed([f'`{name}=8`' for name in env])}", env=env)


def loop_around(source: Source) -> ast.stmt | None:
    return next((each for each in source.around()[1:] if isinstance(each, LOOPS)), None)


def is_invariant(node: ast.AST, loop: ast.stmt) -> bool:
    """Whether it reads no variable that the rest of the loop sets."""
    inside = set(ast.walk(node))
    changing = {each.id for each in names(loop, ast.Store) if each not in inside}
    changing |= {each.name for each in ast.walk(loop) if isinstance(each, FUNCTIONS) and each not in inside}
    if isinstance(node, ast.Assign):  # which may read what it set in the pass before
        changing |= {each.id for target in node.targets for each in names(target, ast.Store)}
    parameters = {each.arg for each in inside if isinstance(each, ast.arg)}
    return changing.isdisjoint({each.id for each in names(node)} - parameters)


def define_once(case: Observed) -> Iterator[Remedy]:
    """Moves the definition of the function that the sighting's line calls out of its loop."""
    source = case.source()
    loop = loop_around(source) if source else None
    if source is None or loop is None:
        return
    called = {case.seen.function, *(ast.unparse(each.func) for each in source.calls())}
    for statement in getattr(loop, "body", []):
        is_def = isinstance(statement, FUNCTIONS) and statement.name in called
        is_assigned = isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) in called
        if is_def or is_assigned:
            if not is_invariant(statement, loop):
                return
            source.move_before(statement, loop)
    yield from edited(
        "define-once", f"define the function once, before the loop at `{source.file}:{loop.lineno}`", source
    )


def changing_argument(case: Observed) -> tuple[Source, ast.expr] | None:
    """The expression that the sighting's line passes for the argument that changes."""
    seen, source = case.seen, case.source()
    if source is None or seen.change is None or seen.change.position is None:
        return None
    position = seen.change.position
    calls = list(source.calls())
    # A function may be compiled under another name. Then the call is the one that is made through a plain name.
    named = [each for each in calls if ast.unparse(each.func).rpartition(".")[2] == seen.function]
    for call in named or [each for each in calls if isinstance(each.func, ast.Name)][::-1]:
        given = [each.value for each in call.keywords if each.arg == seen.change.argument]
        given += call.args[position : position + 1]
        if given and not any(isinstance(each, ast.Starred) for each in call.args):
            return source, given[0]
    return None


def compiling_calls(source: Source, function: str | None, compiler: str) -> Iterator[ast.expr]:
    """The decorators and calls by which a function is given to a compiler of this name."""
    for node in ast.walk(source.tree):
        found: list[ast.expr] = []
        if isinstance(node, FUNCTIONS) and node.name == function:
            found = node.decorator_list
        elif isinstance(node, ast.Call) and node.args and ast.unparse(node.args[0]).endswith(f"{function}"):
            found = [node]
        for each in found:
            parts = [each.func, *each.args[:1]] if isinstance(each, ast.Call) else [each]
            if any(ast.unparse(part).rpartition(".")[2] == compiler for part in parts):
                yield each
