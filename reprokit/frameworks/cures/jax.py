"""JAX's cures."""

import ast
from collections.abc import Iterator

from reprokit.frameworks.cures.common import (
    call_in_the_loop,
    changing_argument,
    compiling_calls,
    define_once,
)
from reprokit.frameworks.remedies import Remedy, edited
from reprokit.frameworks.sighting import Observed


def cures(case: Observed) -> Iterator[Remedy]:
    seen = case.seen
    if seen.mechanism != "recompilation":
        return
    if seen.change is None:
        yield from define_once(case)
    elif seen.change.kind == "number":
        yield from _trace_the_number(case)
    yield from call_in_the_loop(case, "jax", "clear_caches")
    if seen.change and seen.change.kind == "shape":
        yield from _pad(case, seen.change.examples)


def _trace_the_number(case: Observed) -> Iterator[Remedy]:
    """A number is part of the cache's key only where it is declared static."""
    seen, source = case.seen, case.source(case.seen.defined_at)
    if source is None or seen.change is None:
        return
    for call in compiling_calls(source, seen.function, "jit"):
        if isinstance(call, ast.Call):
            keywords = [each for each in (_without(each, case) for each in call.keywords) if each]
            changed = ast.Call(call.func, call.args, keywords)
            is_bare = not keywords and ast.unparse(call.func).endswith("partial") and len(call.args) == 1
            source.replace(call, ast.unparse(call.args[0] if is_bare else changed))
    yield from edited("not-static", f"do not declare `{seen.change.argument}` static", source)


def _without(keyword: ast.keyword, case: Observed) -> ast.keyword | None:
    assert case.seen.change
    if keyword.arg not in ("static_argnums", "static_argnames"):
        return keyword
    items = keyword.value.elts if isinstance(keyword.value, ast.Tuple | ast.List) else [keyword.value]
    changing = (case.seen.change.argument, case.seen.change.position)
    rest = [each for each in items if not (isinstance(each, ast.Constant) and each.value in changing)]
    return ast.keyword(keyword.arg, ast.Tuple(rest)) if rest else None


def _pad(case: Observed, shapes: list[str]) -> Iterator[Remedy]:
    sizes = [shape.strip("(,)").split(", ") for shape in shapes]
    found = changing_argument(case)
    if found is None or not isinstance(found[1], ast.Name) or len(set(map(len, sizes))) > 1:
        return
    source, name = found[0], found[1].id
    widths = [
        f"(0, 2 ** ({name}.shape[{axis}] - 1).bit_length() - {name}.shape[{axis}])"
        if len(set(each)) > 1
        else "(0, 0)"
        for axis, each in enumerate(zip(*sizes, strict=True))
    ]
    source.replace(found[1], f"{source.module('numpy', 'np')}.pad({name}, [{', '.join(widths)}])")
    how = f"pad `{name}` to a power of two at `{case.seen.line}`, and mask the padding if zeros change your result"
    yield from edited("pad", how, source)
