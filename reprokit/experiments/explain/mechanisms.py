"""What the program does to make memory grow: what its framework was seen to do, and whether the usual cure helps."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from reprokit import frameworks
from reprokit.experiments.explain import remedies
from reprokit.experiments.explain.notes import PythonTrace
from reprokit.frameworks import Remedy
from reprokit.frameworks.cures.common import keep_less, smaller_kernel_cache
from reprokit.frameworks.cures.keeping import cures
from reprokit.frameworks.keeping import Kept
from reprokit.frameworks.observed import Observed
from reprokit.frameworks.sighting import Mechanism, Sighting
from reprokit.runs.findings.explanation import Cause, Explanation, Keeper, Part, Site, Workaround
from reprokit.runs.model import Trial
from reprokit.trials.lab import Lab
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


class Mechanisms:
    def __init__(
        self, lab: Lab, trial: Trial, found: Explanation, attempt: Callable[[Remedy], Workaround | None]
    ) -> None:
        self._files, self._trial, self._found, self._attempt = lab.case.files, trial, found, attempt
        self._unproved: list[Sighting] = []
        self._keepers: list[Kept] = []
        self.proved: Sighting | None = None
        """The one that was cured."""
        self.named: Sighting | None = None
        """The one that the explanation gives."""

    def put_to_the_test(self, sightings: list[Sighting]) -> None:
        """Tries the cures of each, until those of one help."""
        for seen in sightings[:_MOST_SIGHTINGS]:
            if self.proved:
                return
            tried = len(self._found.workarounds)
            if self._is_cured(seen):
                self.proved = seen
            elif not seen.needs_cure and not self._is_ruled_out(seen, self._found.workarounds[tried:]):
                self._unproved.append(seen)

    def _is_ruled_out(self, seen: Sighting, tried: list[Workaround]) -> bool:
        """A cure in vain is not enough, since a second variable may keep the same graph."""
        is_too_small = seen.rate * _MOST_BYTES_OF_A_NODE < self._live_bytes
        return seen.mechanism == "autograd-graph" and is_too_small and any(map(remedies.ran_in_vain, tried))

    @property
    def _live_bytes(self) -> float:
        kinds: list[Part] = ["live", "native-heap", "tensors", "python-objects"]
        return sum(self._found.parts.get(kind, 0) for kind in kinds)

    @property
    def needs_no_trace(self) -> bool:
        """Python's tracer does not see a graph's nodes, a copied page or a pool's blocks."""
        if self.proved:
            return self.proved.mechanism in ("autograd-graph", "copy-on-write", "caching-allocator")
        # Copying is noted only where it is most of a worker's growth.
        return any(each.mechanism == "copy-on-write" for each in self._unproved)

    @property
    def needs_native_stacks(self) -> bool:
        """A compiler's or a kernel library's symbols add nothing to a mechanism that was proved."""
        return self.proved is None or self.proved.mechanism == "graph-growth"

    def in_a_worker(self, trace: PythonTrace) -> None:
        if trace.in_loader_worker and trace.kept_by:
            self.put_to_the_test([self._kept("worker-cache", trace)])

    def between_freed_blocks(self, trace: PythonTrace) -> None:
        """The live objects are a small share, so they are blamed only if the growth stops without them."""
        self._keepers = trace.keepers
        mechanism: Mechanism = "worker-cache" if trace.in_loader_worker else "fragmentation"
        self.put_to_the_test([replace(self._kept(mechanism, trace), needs_cure=True)])
        if not self.proved:
            self._found.cause = "allocator"

    def _kept(self, mechanism: Mechanism, trace: PythonTrace) -> Sighting:
        line = (trace.kept_by and trace.kept_by.line) or next((site.line for site in self._found.sites), None)
        seen, keeper = Sighting(mechanism, line=line), trace.kept_by
        return (
            replace(seen, holder=keeper.path, owner=keeper.owner, library=keeper.library) if keeper else seen
        )

    def settle(self) -> None:
        """With no cure to prove it, a sighting stands unless the trace gives the growth to another variable."""
        found = self._found
        keeper = found.kept_by.path if found.kept_by and found.kept_by.owner == "case" else None
        standing = (each for each in self._unproved if keeper in (None, each.holder, each.function))
        seen = self.named = self.proved or next(standing, None)
        if seen is None:
            return
        found.mechanism, found.line = seen.mechanism, seen.line
        is_graph = seen.mechanism == "autograd-graph"
        if found.cause in ("unknown", "allocator") or (is_graph and found.cause == "native-heap"):
            found.cause = _CAUSES[seen.mechanism]
        if is_graph and seen.holder:
            found.kept_by, found.library = Keeper(path=seen.holder, owner=seen.owner), seen.library
        if is_graph and self.proved and seen.line and self._live_bytes and not found.sites:
            found.sites = [Site(line=seen.line, kind="tensors", growth_bytes=self._live_bytes)]

    def _is_cured(self, seen: Sighting) -> bool:
        helped = False
        for remedy in self._cures(Observed(seen, self._files, self._trial.packages, self._trial.step_line)):
            result = self._attempt(remedy)
            if result is None:
                break
            helped |= bool(result.works) or self._is_halved(result)
            if result.works and not remedies.is_slow(result):
                break
        return helped

    def _is_halved(self, result: Workaround) -> bool:
        before, after = self._found.growth_bytes, result.growth_bytes
        return bool(
            remedies.ran_in_vain(result) and before and after is not None and after <= _MOST_LEFT * before
        )

    def _cures(self, case: Observed) -> Iterator[Remedy]:
        for framework in frameworks.installed(self._trial.packages):
            if framework.cures and case.seen.package in (None, framework.name):
                yield from framework.cures(case)
        if case.seen.mechanism in ("worker-cache", "fragmentation"):
            yield from keep_less(case)
            yield from cures(self._keepers, self._files, room=0) if self._keepers else ()
        elif case.seen.mechanism == "kernel-cache":
            yield from smaller_kernel_cache()
