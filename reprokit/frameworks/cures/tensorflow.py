"""TensorFlow's cures."""

import ast
from collections.abc import Iterator

from reprokit.frameworks.cures.common import (
    call_in_the_loop,
    changing_argument,
    compiling_calls,
    define_once,
    is_invariant,
    loop_around,
)
from reprokit.frameworks.remedies import Remedy, edited, setting
from reprokit.frameworks.sighting import Observed


def cures(case: Observed, release: tuple[int, ...]) -> Iterator[Remedy]:
    seen = case.seen
    if seen.mechanism == "recompilation":
        yield from _trace_once(case, release)
    elif seen.mechanism == "caching-allocator":
        yield setting("no-pool", TF_ENABLE_ONEDNN_OPTS="0", TF_CPU_ALLOCATOR_USE_BFC="false")
    elif seen.mechanism == "graph-growth":
        if not seen.makes_models:
            yield from _build_once(case)
        yield from call_in_the_loop(case, "tensorflow", "keras.backend.clear_session", "tf")


def _trace_once(case: Observed, release: tuple[int, ...]) -> Iterator[Remedy]:
    seen = case.seen
    if seen.change is None:
        yield from define_once(case)
    elif seen.change.kind == "number" and (found := changing_argument(case)):
        source, number = found
        source.replace(number, f"{source.module('tensorflow', 'tf')}.constant({source.text(number)})")
        yield from edited(
            "pass-a-tensor", f"pass `{seen.change.argument}` as a tensor at `{seen.line}`", source
        )
    elif seen.change.kind == "shape" and (changed := case.source(seen.defined_at)):
        option = "reduce_retracing" if release >= (2, 9) else "experimental_relax_shapes"
        for call in compiling_calls(changed, seen.function, "function"):
            call_with = call if isinstance(call, ast.Call) else ast.Call(call, [], [])
            keywords = [each for each in call_with.keywords if each.arg != option]
            keywords.append(ast.keyword(option, ast.Constant(True)))
            changed.replace(call, ast.unparse(ast.Call(call_with.func, call_with.args, keywords)))
        yield from edited(option, f"give the `tf.function` of `{seen.function}` `{option}=True`", changed)


def _build_once(case: Observed) -> Iterator[Remedy]:
    """Moves an operation out of the loop. What runs it must stay."""
    if not (source := case.source()) or not (loop := loop_around(source)):
        return
    runs = [each for each in source.calls() if ast.unparse(each.func).endswith((".run", ".eval"))]
    match runs:
        case [] if isinstance(source.statement, ast.Assign) and is_invariant(source.statement, loop):
            source.move_before(source.statement, loop)
        case [ast.Call(ast.Attribute(attr="run"), [operation, *_]), *_] if is_invariant(operation, loop):
            source.insert_before(loop, f"built_once = {ast.unparse(operation)}")
            source.replace(operation, "built_once")
    yield from edited(
        "build-once", f"build the operation at `{case.seen.line}` once, before its loop", source
    )
