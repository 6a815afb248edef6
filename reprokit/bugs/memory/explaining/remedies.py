"""The remedies that fit any program, which of them to try for a cause, and which to recommend."""

from reprokit.bugs.explaining import own_fixes
from reprokit.bugs.memory.explaining import keepers, parts
from reprokit.bugs.memory.explaining.inquiry import Inquiry
from reprokit.frameworks.remedies import Remedy, between_steps, setting
from reprokit.runs.findings.explanation import Explanation, Workaround

SLOW = 1.5
_MUCH_LEFT = 0.1


def _preloading(name: str, library: str) -> Remedy:
    return Remedy(name, f"preload {name} (`LD_PRELOAD={library}`)", plugins={"allocator": {}}, tool=name)


GC_COLLECT = between_steps("gc.collect", "gc.collect()")
# The likeliest first, since time may run out.
_OF_THE_ALLOCATOR = [
    _preloading("tcmalloc", "libtcmalloc_minimal.so.4"),
    setting("one-arena", MALLOC_ARENA_MAX="1"),
    setting("tcache-off", GLIBC_TUNABLES="glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"),
    setting("mmap-threshold", MALLOC_MMAP_THRESHOLD_="131072"),
    between_steps("malloc_trim", 'ctypes.CDLL("libc.so.6").malloc_trim(0)'),
    _preloading("jemalloc", "libjemalloc.so.2"),
]
_RELIEFS = [each for each in _OF_THE_ALLOCATOR if each.name in ("tcmalloc", "malloc_trim")]


def try_all(inquiry: Inquiry) -> None:
    found = inquiry.found
    is_cured = (inquiry.proved and any(each.works for each in found.workarounds)) or keepers.cure(inquiry)
    known = [] if is_cured else _fitting(inquiry)
    fixes = own_fixes(inquiry.trials.case, inquiry.trial)
    fixes = [fix for fix in fixes if not any(inquiry.is_variant(each, fix.name) for each in known)]
    results = [(each, inquiry.attempt(each)) for each in (*fixes, *known)]
    # Where live memory is the cause but most of the growth is freed, another allocator may buy time.
    is_mostly_freed = found.cause != "allocator" and parts.main_part(found.parts) == "freed"
    if is_mostly_freed and not (is_cured and inquiry.held):
        for relief in filter(None, map(inquiry.attempt, _RELIEFS)):
            relief.is_relief = True
            if relief.works:
                break
    # With no counter to say so, another way of allocating that cures it is evidence too.
    is_alive = parts.share(found.parts, "live", "native-heap", "python-objects") >= 0.5
    cured_by = [remedy for remedy, each in results if remedy in _OF_THE_ALLOCATOR and each and each.works]
    if found.cause == "unknown" and not is_alive and len(cured_by) >= 2:
        found.cause = "allocator"
    recommend(found, [fix.name for fix in fixes])


def _fitting(inquiry: Inquiry) -> list[Remedy]:
    """No collection frees what is held, and no framework frees what the case's own variable keeps."""
    found, fitting = inquiry.found, []
    is_held = inquiry.held or (inquiry.proved and found.kept_by)
    if found.cause not in ("allocator", "buffer", "none"):
        fitting += [] if is_held else [GC_COLLECT]
        if not (is_held and found.kept_by and found.kept_by.owner == "case"):
            fitting += [remedy for framework in inquiry.frameworks for remedy in framework.remedies]
    return fitting + (_OF_THE_ALLOCATOR if found.cause in ("allocator", "unknown") else [])


def ran_in_vain(workaround: Workaround) -> bool:
    """Whether memory still grew. A cure that broke the script has a note, and says nothing of that."""
    return workaround.works is False and not workaround.note


def leaves_much(workaround: Workaround, growth: float | None) -> bool:
    return bool(growth and (workaround.growth_bytes or 0) > _MUCH_LEFT * growth)


def recommend(found: Explanation, fixes: list[str]) -> None:
    """Of those seen to work: one that leaves little of the growth, is not slow, is the case's own, came first."""

    def rank(each: Workaround) -> tuple[bool, float, bool]:
        return leaves_much(each, found.growth_bytes), max(each.time_ratio or 1, SLOW), each.name not in fixes

    best = min(
        (each for each in found.workarounds if each.works and not each.is_relief), key=rank, default=None
    )
    found.recommended = best.name if best else None
