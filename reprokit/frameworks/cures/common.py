"""Cures that are the same for every framework."""

import ast
from collections.abc import Iterator

from reprokit.frameworks.editing import Loop, Source
from reprokit.frameworks.remedies import Remedy, edited, setting
from reprokit.frameworks.sighting import Observed
from reprokit.names import Function, bound_by, filled, parameters_in, variables_in

# PyTorch keeps a cache of its own in front of oneDNN's, and that one must have room for an entry.
SMALL_KERNEL_CACHE = setting(
    "small-kernel-cache",
    ONEDNN_PRIMITIVE_CACHE_CAPACITY="8",
    DNNL_PRIMITIVE_CACHE_CAPACITY="8",
    LRU_CACHE_CAPACITY="8",
)


def call_in_the_loop(
    case: Observed, module: str, function: str, usual: str | None = None
) -> Iterator[Remedy]:
    """Begins each step with a call, unless the loop makes it already. `usual` is the module's usual alias."""
    name = function.rpartition(".")[2]
    if (found := case.loop()) and f"{name}()" not in ast.unparse(found[1]):
        source, loop = found
        source.insert_before(loop.body[0], f"{source.module(module, usual)}.{function}()")
        yield from edited(name, f"call `{usual or module}.{function}()` in the loop", source)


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


def loop_around(source: Source) -> ast.stmt | None:
    return next((each for each in source.around()[1:] if isinstance(each, Loop)), None)


def is_invariant(node: ast.AST, loop: ast.stmt) -> bool:
    """Whether it reads no variable that the rest of the loop sets."""
    inside = set(ast.walk(node))
    changing = {bound_by(each) for each in ast.walk(loop) if each not in inside}
    if isinstance(node, ast.Assign):  # which may read what it set in the pass before
        changing |= {bound_by(each) for target in node.targets for each in ast.walk(target)}
    return changing.isdisjoint({each.id for each in variables_in(node, ast.Load)} - parameters_in(node))


def define_once(case: Observed) -> Iterator[Remedy]:
    """Moves the definition of the function that the sighting's line calls out of its loop."""
    if not (source := case.source()) or not (loop := loop_around(source)):
        return
    called = {case.seen.function, *(ast.unparse(each.func) for each in source.calls())}
    for statement in getattr(loop, "body", []):
        is_def = isinstance(statement, Function) and statement.name in called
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
        if isinstance(node, Function) and node.name == function:
            found = node.decorator_list
        elif isinstance(node, ast.Call) and node.args and ast.unparse(node.args[0]).endswith(f"{function}"):
            found = [node]
        for each in found:
            parts = [each.func, *each.args[:1]] if isinstance(each, ast.Call) else [each]
            if any(ast.unparse(part).rpartition(".")[2] == compiler for part in parts):
                yield each
