"""TensorFlow's cures."""

import ast
from collections.abc import Iterator

from packaging.version import Version

from reprokit.frameworks.base import Remedy
from reprokit.frameworks.cures.common import (
    changing_argument,
    compiling_calls,
    define_once,
    edited,
    is_invariant,
    loop_around,
)
from reprokit.frameworks.observed import Observed


def cures(case: Observed, version: str) -> Iterator[Remedy]:
    seen = case.seen
    if seen.mechanism == "recompilation":
        yield from _trace_once(case, version)
    elif seen.mechanism == "caching-allocator":
        env = {"TF_ENABLE_ONEDNN_OPTS": "0", "TF_CPU_ALLOCATOR_USE_BFC": "false"}
        yield Remedy("no-pool", "set `TF_ENABLE_ONEDNN_OPTS=0` and `TF_CPU_ALLOCATOR_USE_BFC=false`", env=env)
    elif seen.mechanism == "graph-growth" and not seen.makes_models:
        yield from _build_once(case)
    if seen.mechanism == "graph-growth" and (found := case.loop()):
        source, loop = found
        source.insert_before(
            loop.body[0], f"{source.module('tensorflow', 'tf')}.keras.backend.clear_session()"
        )
        yield from edited("clear_session", "call `tf.keras.backend.clear_session()` in the loop", source)


def _trace_once(case: Observed, version: str) -> Iterator[Remedy]:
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
        option = "reduce_retracing" if Version(version).release >= (2, 9) else "experimental_relax_shapes"
        for call in compiling_calls(changed, seen.function, "function"):
            call_with = call if isinstance(call, ast.Call) else ast.Call(call, [], [])
            keywords = [each for each in call_with.keywords if each.arg != option]
            keywords.append(ast.keyword(option, ast.Constant(True)))
            changed.replace(call, ast.unparse(ast.Call(call_with.func, call_with.args, keywords)))
        yield from edited(option, f"give the `tf.function` of `{seen.function}` `{option}=True`", changed)


def _build_once(case: Observed) -> Iterator[Remedy]:
    """Moves an operation out of the loop. What runs it must stay."""
    source = case.source()
    loop = loop_around(source) if source else None
    if source is None or loop is None:
        return
    runs = [each for each in source.calls() if ast.unparse(each.func).endswith((".run", ".eval"))]
    if not runs and isinstance(source.statement, ast.Assign) and is_invariant(source.statement, loop):
        source.move_before(source.statement, loop)
    elif (
        runs
        and runs[0].args
        and ast.unparse(runs[0].func).endswith(".run")
        and is_invariant(runs[0].args[0], loop)
    ):
        source.insert_before(loop, f"built_once = {ast.unparse(runs[0].args[0])}")
        source.replace(runs[0].args[0], "built_once")
    yield from edited(
        "build-once", f"build the operation at `{case.seen.line}` once, before its loop", source
    )
