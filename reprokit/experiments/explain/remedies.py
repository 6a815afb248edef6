"""The remedies that `explain` knows, and which of them fit a cause."""

from reprokit.cases.model import Variant
from reprokit.frameworks import Framework, Remedy
from reprokit.runs.findings.explanation import Explanation, Workaround

_SLOW = 1.5
_MUCH_LEFT = 0.1


def _setting(name: str, variable: str, value: str) -> Remedy:
    return Remedy(name, f"set `{variable}={value}`", env={variable: value})


GC_COLLECT = Remedy("gc.collect", "call `gc.collect()` in the loop", call="gc.collect")
# The likeliest first, since time may run out.
ALLOCATOR_REMEDIES = [
    Remedy("tcmalloc", "preload tcmalloc (`LD_PRELOAD=libtcmalloc_minimal.so.4`)", allocator="tcmalloc"),
    _setting("one-arena", "MALLOC_ARENA_MAX", "1"),
    _setting("tcache-off", "GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"),
    _setting("mmap-threshold", "MALLOC_MMAP_THRESHOLD_", "131072"),
    Remedy("malloc_trim", 'call `ctypes.CDLL("libc.so.6").malloc_trim(0)` in the loop', call="malloc_trim"),
    Remedy("jemalloc", "preload jemalloc (`LD_PRELOAD=libjemalloc.so.2`)", allocator="jemalloc"),
]
RELIEFS = [each for each in ALLOCATOR_REMEDIES if each.name in ("tcmalloc", "malloc_trim")]


def fitting(found: Explanation, frameworks: list[Framework], is_held: bool) -> list[Remedy]:
    """No collection frees what `is_held`, and no framework frees what the case's own variable keeps."""
    is_the_cases = is_held and found.kept_by and found.kept_by.owner == "case"
    own = [] if is_the_cases else [remedy for framework in frameworks for remedy in framework.remedies]
    collecting = (
        [] if found.cause in ("allocator", "buffer", "none") else [*[GC_COLLECT] * (not is_held), *own]
    )
    return [*collecting, *(ALLOCATOR_REMEDIES if found.cause in ("allocator", "unknown") else [])]


def of_variant(variant: Variant) -> Remedy:
    described = f" ({variant.description.rstrip('.')})" if variant.description else ""
    return Remedy(variant.name, f"do as the variant `{variant.name}` does{described}", variant=variant.name)


def is_slow(workaround: Workaround) -> bool:
    return (workaround.time_ratio or 1) > _SLOW


def ran_in_vain(workaround: Workaround) -> bool:
    """Whether memory still grew. A cure that broke the script has a note, and says nothing of that."""
    return workaround.works is False and not workaround.note


def leaves_much(workaround: Workaround, growth: float | None) -> bool:
    return bool(growth and (workaround.growth_bytes or 0) > _MUCH_LEFT * growth)


def best(workarounds: list[Workaround], fixes: list[str], growth: float | None = None) -> Workaround | None:
    """Of those seen to work: one that leaves little of the growth, is not slow, is the case's own, came first."""

    def rank(each: Workaround) -> tuple[bool, float, bool]:
        return leaves_much(each, growth), max(each.time_ratio or 1, _SLOW), each.name not in fixes

    return min((each for each in workarounds if each.works and not each.is_relief), key=rank, default=None)
