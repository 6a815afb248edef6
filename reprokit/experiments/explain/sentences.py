"""A mechanism and the line that causes it, in one sentence. `Backticks` mark code."""

from collections.abc import Callable

from reprokit import frameworks
from reprokit.frameworks.sighting import Mechanism, Sighting
from reprokit.text import rounded
from reprokit.units import format_size


def sentence_of(seen: Sighting, unit: str, is_proved: bool = True) -> str:
    what = _SENTENCES[seen.mechanism](seen, unit)
    return (
        f"The cause is {what}." if is_proved else f"The likely cause is {what}. No cure has confirmed this."
    )


def _holder(seen: Sighting) -> str:
    """The subject of a clause: the variable, with the line that adds to it."""
    if seen.holder and seen.line:
        return f"`{seen.holder}` at `{seen.line}`"
    return f"`{seen.holder or seen.line}`" if seen.holder or seen.line else "something"


def _autograd_graph(seen: Sighting, unit: str) -> str:
    return (
        f"a kept autograd graph: {_holder(seen)} keeps tensors that still have their history, "
        f"so the graph grows by {rounded(seen.rate)} nodes a {unit}"
    )


def _title(seen: Sighting) -> str:
    framework = frameworks.owner(seen.package)
    return framework.title if framework else "the framework"


def _at(seen: Sighting) -> str:
    return f"`{seen.line}`" if seen.line else "the script"


def _how_often(seen: Sighting, unit: str) -> str:
    if seen.rate < 0.75:
        return f"about every {rounded(1 / max(seen.rate, 1e-9))} {unit}s"
    return f"every {unit}" if seen.rate < 1.5 else f"about {rounded(seen.rate)} times a {unit}"


def _recompilation(seen: Sighting, unit: str) -> str:
    function = f"`{seen.function}`" if seen.function else "a function"
    again = f"{_title(seen)} trace and compile {function} again"
    return f"recompilation: {_at(seen)} makes {again} {_how_often(seen, unit)}{_because(seen)}"


def _because(seen: Sighting) -> str:
    if seen.change is None:
        return (
            ", although its arguments keep their shapes, as happens when it is defined anew"
            if seen.function
            else ""
        )
    argument = f"`{seen.change.argument}`" if seen.change.argument else "an argument"
    examples = ", ".join(f"`{each}`" for each in seen.change.examples)
    return {
        "shape": f", because the shape of {argument} changes: {examples}",
        "number": f", because {argument} is a Python number that changes: {examples}",
        "value": f", because {argument} changes: {examples}",
        "object": f", because {argument} is a new {examples} each time",
    }[seen.change.kind]


def _graph_growth(seen: Sighting, unit: str) -> str:
    what = "builds a new model, which adds" if seen.makes_models else "adds"
    added = f"{rounded(seen.rate)} a {unit}"
    return f"global state that grows: {_at(seen)} {what} to the {seen.counted} that {_title(seen)} keeps, {added}"


def _kernel_cache(seen: Sighting, unit: str) -> str:
    return (
        f"a kernel cache keyed by shape: {_at(seen)} makes oneDNN build a `{seen.counted}` kernel for each new shape, "
        f"and the cache stops growing at {seen.bound or 0:,} entries"
    )


def _copy_on_write(seen: Sighting, unit: str) -> str:
    what = f"the {seen.bound or 0:,} items of `{seen.holder}`" if seen.holder else "its parent's objects"
    workers = "DataLoader worker" if seen.package else "forked process"
    return f"copy-on-write: as {_at(seen)} touches {what}, each {workers} gets its own copy of their pages"


def _caching_allocator(seen: Sighting, unit: str) -> str:
    return (
        f"{_title(seen)}'s caching allocator: {_at(seen)} asks for blocks that the freed ones cannot serve, "
        f"and it keeps those too, {format_size(seen.rate)} more a {unit}"
    )


def _worker_cache(seen: Sighting, unit: str) -> str:
    return f"a cache in the DataLoader's workers: each has its own copy of {_holder(seen)}, and keeps adding to it"


def _fragmentation(seen: Sighting, unit: str) -> str:
    return f"small objects that stay alive: {_holder(seen)} keeps them, and they break up the heap"


_SENTENCES: dict[Mechanism, Callable[[Sighting, str], str]] = {
    "autograd-graph": _autograd_graph,
    "recompilation": _recompilation,
    "graph-growth": _graph_growth,
    "kernel-cache": _kernel_cache,
    "copy-on-write": _copy_on_write,
    "caching-allocator": _caching_allocator,
    "worker-cache": _worker_cache,
    "fragmentation": _fragmentation,
}
