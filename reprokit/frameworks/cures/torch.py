"""PyTorch's cures."""

import ast
from collections.abc import Iterator

from reprokit.frameworks.cures.common import call_in_the_loop, define_once
from reprokit.frameworks.editing import Source
from reprokit.frameworks.remedies import Remedy, edited
from reprokit.frameworks.sighting import Observed, RanLine
from reprokit.names import ADDING, variables_in


def cures(case: Observed) -> Iterator[Remedy]:
    if case.seen.mechanism == "autograd-graph":
        yield from _drop_the_graph(case)
    elif case.seen.mechanism == "copy-on-write":
        yield from _share_the_data(case)
    elif case.seen.mechanism == "caching-allocator":
        yield from call_in_the_loop(case, "torch", "cuda.empty_cache")
    elif case.seen.mechanism == "recompilation" and case.seen.change is None:
        yield from define_once(case)


def _share_the_data(case: Observed) -> Iterator[Remedy]:
    """An array has one reference count for all its items, so reading it writes to one page only."""
    holder = case.seen.holder
    if not holder or not (source := case.source()):
        return
    assignments = [
        node
        for node in ast.walk(source.tree)
        if isinstance(node, ast.Assign) and [source.text(each) for each in node.targets] == [holder]
    ]
    reads = [
        node
        for node in ast.walk(source.tree)
        if isinstance(node, ast.Subscript) and source.text(node.value) == holder
    ]
    if not assignments:
        return
    last, array = max(assignments, key=lambda each: each.lineno), f"{source.module('numpy', 'np')}.array"
    if case.seen.is_plain:
        source.replace(last.value, f"{array}({source.text(last.value)})")
        yield from edited("array", f"keep `{holder}` in a NumPy array", source)
    else:
        pickle = source.module("pickle")
        source.replace(last.value, f"{array}([{pickle}.dumps(each) for each in {source.text(last.value)}])")
        for read in reads:
            source.replace(read, f"{pickle}.loads({source.text(read)})")
        yield from edited("pickled-array", f"keep the items of `{holder}` pickled in a NumPy array", source)


def _drop_the_graph(case: Observed) -> Iterator[Remedy]:
    if not case.seen.calls_backward and (found := case.loop()):
        source, loop = found
        source.put_under(loop, f"with {source.module('torch')}.no_grad():")
        yield from edited(
            "no_grad", f"run the loop at `{source.file}:{loop.lineno}` under `torch.no_grad()`", source
        )
    for statement in case.seen.statements:
        for method in ("item", "detach"):
            if changed := case.source(statement.line):
                _cut(changed, statement, method)
                name = method if statement is case.seen.statements[0] else f"{method}-in-caller"
                yield from edited(name, f"use `.{method}()` at `{statement.line}`", changed)


def _cut(source: Source, statement: RanLine, method: str) -> None:
    """Cuts the graph off what the statement keeps, and leaves the gradients of this step as they are."""
    targets: list[ast.expr] = []
    match source.statement:
        case ast.AugAssign(value=value):
            values = [value]
        case ast.Expr(ast.Call(args=arguments, keywords=keywords)):
            values = [*arguments, *(each.value for each in keywords)]
        case ast.Assign(targets=assigned, value=value):
            values, targets = [value], [*assigned]
        case _:
            return
    state = _carried(source, targets, values[0]) if targets else []
    is_sum = isinstance(values[0], ast.BinOp) if values else False
    if state and not is_sum:
        if method == "detach":
            _detach_state(source, statement, state)
        return
    stored = {source.text(each) for each in state}
    tensors = [
        each for value in values for each in _tensors(value, statement) if source.text(each) not in stored
    ]
    if tensors and (method == "detach" or all(statement.graphs[each.id] == "scalar" for each in tensors)):
        for each in tensors:
            source.call_method(each, method)
    elif not tensors and (kept := _kept_value(source.statement, stored, source)):
        source.call_method(kept, method)


def _carried(source: Source, targets: list[ast.expr], value: ast.expr) -> list[ast.expr]:
    """Where an assignment reads what it assigns, as in `out, hidden = model(x, hidden)`."""
    parts = [part for each in targets for part in (each.elts if isinstance(each, ast.Tuple) else [each])]
    assigned = {source.text(part) for part in parts}
    return [each for each in ast.walk(value) if isinstance(each, ast.expr) and source.text(each) in assigned]


def _detach_state(source: Source, statement: RanLine, state: list[ast.expr]) -> None:
    """A state may be None at first, as PyTorch's recurrent layers allow."""
    for name in dict.fromkeys(map(source.text, state)):
        is_tuple = statement.graphs.get(name) == "tuple"
        detached = f"tuple(each.detach() for each in {name})" if is_tuple else f"{name}.detach()"
        source.insert_before(source.statement, f"{name} = None if {name} is None else {detached}")


def _tensors(value: ast.expr, statement: RanLine) -> list[ast.Name]:
    """The variables with a graph that the value is made from, less those that are only asked for a size or a number."""
    harmless = ("detach", "device", "dtype", "item", "numel", "shape", "size", "tolist")
    asked = {
        each.value for each in ast.walk(value) if isinstance(each, ast.Attribute) and each.attr in harmless
    }
    found = [
        each
        for each in variables_in(value, ast.Load)
        if statement.graphs.get(each.id) in ("scalar", "tensor")
    ]
    return [each for each in found if each not in asked]


def _kept_value(statement: ast.stmt, stored: set[str], source: Source) -> ast.expr | None:
    """What a statement keeps, where no variable stands for it."""
    match statement:
        case ast.Assign(value=ast.BinOp(left=left, right=right)) if stored:
            return right if source.text(left) in stored else left if source.text(right) in stored else None
        case ast.AugAssign(value=value) | ast.Assign(targets=[ast.Subscript()], value=value):
            return value
        case ast.Expr(ast.Call(ast.Attribute(attr=method), args=[value])) if method in ADDING:
            return value
    return None
