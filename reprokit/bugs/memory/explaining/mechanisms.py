"""What the program does to make memory grow: what its framework was seen to do, and whether the usual cure helps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reprokit.analysis.plugin_notes import PythonTrace
from reprokit.bugs.memory.explaining import parts, remedies
from reprokit.bugs.memory.explaining.inquiry import Inquiry
from reprokit.frameworks import Remedy
from reprokit.frameworks.cures.common import SMALL_KERNEL_CACHE, keep_less
from reprokit.frameworks.cures.keeping import cures
from reprokit.frameworks.keeping import KeeperNote
from reprokit.frameworks.sighting import Mechanism, MechanismSeen, Observed
from reprokit.runs.findings.explanation import Cause, Explanation, Keeper, Site
from reprokit.units import KIB

# A cure that leaves more of the growth than this has not shown that its mechanism is the reason.
_MOST_LEFT = 1 / 2
_MOST_SIGHTINGS = 3
# About ten times what a node of an autograd graph was measured to keep, once `backward` has freed its tensors.
_MOST_BYTES_OF_A_NODE = 10 * KIB
# The kind of memory that each keeps, where the counters named none, or only the freed memory around it.
_CAUSES: dict[Mechanism, Cause] = {
    "autograd-graph": "tensors",
    "recompilation": "native-heap",
    "graph-growth": "native-heap",
    "kernel-cache": "native-heap",
    "copy-on-write": "python-objects",
    "worker-cache": "python-objects",
    "caching-allocator": "allocator",
    "fragmentation": "python-objects",
}


def put_to_the_test(
    inquiry: Inquiry, sightings: list[MechanismSeen], keepers: Sequence[KeeperNote] = ()
) -> None:
    """Tries the cures of each, until those of one help."""
    found = inquiry.found
    for seen in sightings[:_MOST_SIGHTINGS]:
        if inquiry.proved:
            return
        tried = len(found.workarounds)
        if _is_cured(inquiry, seen, keepers):
            inquiry.proved = seen
            return
        # A cure in vain is not enough to rule out a graph, since a second variable may keep the same one.
        is_too_small = seen.mechanism == "autograd-graph" and seen.rate * _MOST_BYTES_OF_A_NODE < _live(found)
        if not (
            seen.needs_cure or (is_too_small and any(map(remedies.ran_in_vain, found.workarounds[tried:])))
        ):
            inquiry.unproved.append(seen)


def of_a_keeper(inquiry: Inquiry, trace: PythonTrace, needs_cure: bool) -> None:
    """For objects that pile up in a loader's worker, or between freed blocks."""
    kept = trace.kept_by
    line = (kept and kept.line) or next((site.line for site in inquiry.found.sites), None)
    seen = MechanismSeen(
        "worker-cache" if trace.in_loader_worker else "fragmentation", line=line, needs_cure=needs_cure
    )
    seen = replace(seen, holder=kept.path) if kept else seen
    put_to_the_test(inquiry, [seen], trace.keepers if needs_cure else ())


def needs_no_trace(inquiry: Inquiry) -> bool:
    """Python's tracer does not see a graph's nodes, a copied page or a pool's blocks."""
    if inquiry.proved:
        return inquiry.proved.mechanism in ("autograd-graph", "copy-on-write", "caching-allocator")
    # Copying is noted only where it is most of a worker's growth.
    return any(each.mechanism == "copy-on-write" for each in inquiry.unproved)


def settle(inquiry: Inquiry) -> MechanismSeen | None:
    """With no cure to prove it, a sighting stands unless the trace gives the growth to another variable."""
    found = inquiry.found
    keeper = found.kept_by.path if found.kept_by and found.kept_by.owner == "case" else None
    standing = (each for each in inquiry.unproved if keeper in (None, each.holder, each.function))
    if not (seen := inquiry.proved or next(standing, None)):
        return None
    inquiry.named, found.mechanism, found.line = seen, seen.mechanism, seen.line
    is_graph = seen.mechanism == "autograd-graph"
    if found.cause in ("unknown", "allocator") or (is_graph and found.cause == "native-heap"):
        found.cause = _CAUSES[seen.mechanism]
    if is_graph and seen.holder:
        found.kept_by, found.library = Keeper(path=seen.holder, owner=seen.owner), seen.library
    if is_graph and inquiry.proved and seen.line and _live(found) and not found.sites:
        found.sites = [Site(line=seen.line, kind="tensors", growth_bytes=_live(found))]
    return seen


def _live(found: Explanation) -> float:
    return sum(rate for part, rate in found.parts.items() if part in parts.ALIVE)


def _is_cured(inquiry: Inquiry, seen: MechanismSeen, keepers: Sequence[KeeperNote]) -> bool:
    helped, before = False, inquiry.found.growth_bytes
    for result in map(inquiry.attempt, _cures(inquiry, seen, keepers)):
        if result is None:
            break
        is_halved = before and result.growth_bytes is not None and result.growth_bytes <= _MOST_LEFT * before
        helped |= bool(result.works or (is_halved and remedies.ran_in_vain(result)))
        if result.works and (result.time_ratio or 1) <= remedies.SLOW:
            break
    return helped


def _cures(inquiry: Inquiry, seen: MechanismSeen, keepers: Sequence[KeeperNote]) -> Iterator[Remedy]:
    case = Observed(seen, inquiry.files, inquiry.trial.packages, inquiry.trial.step_line)
    for framework in inquiry.frameworks:
        if framework.cures and seen.package in (None, framework.name):
            yield from framework.cures(case)
    if seen.mechanism in ("worker-cache", "fragmentation"):
        yield from keep_less(case)
        yield from cures(keepers, inquiry.files, room=0) if keepers else ()
    elif seen.mechanism == "kernel-cache":
        yield SMALL_KERNEL_CACHE
