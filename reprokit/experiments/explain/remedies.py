"""The remedies that `explain` knows, and which of them fit a cause."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reprokit.cases.model import Variant
from reprokit.runs.findings.explanation import Buffer, Cause, Workaround

_SLOW = 1.5
_MUCH_LEFT = 0.1


@dataclass(frozen=True)
class Remedy:
    name: str
    how: str
    env: Mapping[str, str] = field(default_factory=dict)
    allocator: str | None = None
    call: str | None = None
    """What the `remedy` plugin calls between steps."""
    shrink: Mapping[str, Any] | None = None
    """The option of the `datasets` plugin."""
    variant: Variant | None = None


def _setting(name: str, variable: str, value: str) -> Remedy:
    return Remedy(name, f"set `{variable}={value}`", env={variable: value})


GC_COLLECT = Remedy("gc.collect", "call `gc.collect()` in the loop", call="gc.collect")
CLEAR_SESSION = Remedy(
    "clear_session", "call `tf.keras.backend.clear_session()` in the loop", call="clear_session"
)
# The likeliest first, since time may run out.
ALLOCATOR_REMEDIES = [
    Remedy("tcmalloc", "preload tcmalloc (`LD_PRELOAD=libtcmalloc_minimal.so.4`)", allocator="tcmalloc"),
    _setting("one-arena", "MALLOC_ARENA_MAX", "1"),
    _setting("tcache-off", "GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"),
    _setting("mmap-threshold", "MALLOC_MMAP_THRESHOLD_", "131072"),
    Remedy("malloc_trim", 'call `ctypes.CDLL("libc.so.6").malloc_trim(0)` in the loop', call="malloc_trim"),
    Remedy("jemalloc", "preload jemalloc (`LD_PRELOAD=libjemalloc.so.2`)", allocator="jemalloc"),
]


def fitting(cause: Cause, has_tensorflow: bool) -> list[Remedy]:
    releasing = [GC_COLLECT, CLEAR_SESSION] if has_tensorflow else [GC_COLLECT]
    if cause == "allocator":
        return ALLOCATOR_REMEDIES
    if cause == "unknown":
        return [*releasing, *ALLOCATOR_REMEDIES]
    return [] if cause in ("buffer", "none") else releasing


def of_variant(variant: Variant) -> Remedy:
    described = f" ({variant.description.rstrip('.')})" if variant.description else ""
    return Remedy(variant.name, f"do as the variant `{variant.name}` does{described}", variant=variant)


def of_buffer(buffer: Buffer, size: int) -> list[Remedy]:
    """The ways to do without a buffer's memory, the mildest first."""
    shrink = {"op": buffer.op, "line": buffer.line, "to": size}
    if buffer.op == "cache":
        # In TensorFlow 2.5 to 2.12 a cache in a file can grow just as fast, so its failure clears nothing.
        return [
            Remedy("cache-to-file", f"give the `cache` at `{buffer.line}` a file name", shrink=shrink),
            Remedy("without-cache", f"remove the `cache` at `{buffer.line}`", shrink=shrink | {"to": 0}),
        ]
    how = f"give the `{buffer.op}` at `{buffer.line}` a buffer of {size:,}"
    return [Remedy(f"smaller-{buffer.op}", how, shrink=shrink)]


def best(workarounds: list[Workaround], fixes: list[str], growth: float | None = None) -> Workaround | None:
    """Of those seen to work: one that leaves little of the growth, is not slow, is the case's own, came first."""

    def rank(each: Workaround) -> tuple[bool, float, bool]:
        leaves_much = bool(growth and (each.growth_bytes or 0) > _MUCH_LEFT * growth)
        return leaves_much, max(each.time_ratio or 1, _SLOW), each.name not in fixes

    return min((each for each in workarounds if each.works), key=rank, default=None)
