"""Notes what a framework does at every step that can make memory grow, and at which line of the case.

The options are those of `Stages`. One note of kind `mechanisms` lists all that was seen, the likeliest first.
"""

import gc
from types import FrameType
from typing import Any, Dict, Generator, Iterator, List, Optional

from ..board import Board
from ..memory import own_bytes
from ._autograd import GraphKeeping, nodes_by_tensor
from ._compiling import Compilations
from ._graphs import Graphs
from ._keeper import find_keepers, walk_now, weigh_everything
from ._kernels import Kernels, turn_on_the_log
from ._lines import LineWatch, find_lines
from ._pools import FrameworkPool
from ._stages import Stages
from ._workers import Copying, unshared_bytes

_SECONDS_TO_WATCH = 2.0
_FEWEST_STEPS = 4
# Any forked process copies a few pages as it settles.
_LEAST_COPIED_BYTES = 1 << 20
_COPIES_TO_SEE = 20
# A made-up weight, large enough for the walk to give each tensor a node of its own.
_BYTES_OF_A_NODE = 4096
# Of the first rate. A graph that grows much less the second time was only larger for a moment.
_LEAST_SECOND_RATE = 1 / 4

Sighting = Dict[str, Any]


class _Observer(Stages):
    _calls_backward = False

    def _stages(self) -> Iterator[None]:
        yield from self._wait_for_work()
        # This comes first, since to count objects is to write to them, and so to copy their pages.
        copying = None if self._board.is_main else (yield from self._copying())
        seen = [copying] if copying else (yield from self._frameworks())
        self._board.note("mechanisms", seen=seen)

    def _watch(self) -> Iterator[None]:
        fewest = _FEWEST_STEPS if self._options["counter"] else 0
        yield from self._wait(max(self._span / 4, fewest), _SECONDS_TO_WATCH, fewest)

    def _since(self, position: float) -> float:
        return max(self._position() - position, 1e-9)

    def _copying(self) -> Generator[None, None, Optional[Sighting]]:
        before, own, began = unshared_bytes(), own_bytes(), self._position()
        yield from self._watch()
        copied, span = unshared_bytes() - before, self._since(began)
        if copied < max(own_bytes() - own, _LEAST_COPIED_BYTES):
            return None
        copying = Copying()
        yield from find_lines([copying], self._a_while(), _COPIES_TO_SEE)
        return copying.sighting(copied / span)

    def _frameworks(self) -> Generator[None, None, List[Sighting]]:
        nodes = sum(nodes_by_tensor().values())
        graphs, compilations, kernels, pool = Graphs(), Compilations(), Kernels(), FrameworkPool()

        def called(frame: FrameType) -> None:
            compilations.called(frame)
            graphs.called(frame)
            if frame.f_code.co_name in ("backward", "grad") and "torch/autograd" in frame.f_code.co_filename:
                self._calls_backward = True

        began = self._position()
        with LineWatch([kernels, pool], called):
            yield from self._watch()
        span = self._since(began)
        cache, compiled, graph = kernels.sighting(span), compilations.sighting(span), graphs.sighting(span)
        # To build a model or a pipeline is also to trace the library's functions, but that is not why it grows.
        is_incidental = compiled and not (compiled.get("function") or compiled["change"])
        if (graph and graph["makes_models"]) or (
            is_incidental and compiled and compiled["package"] == "tensorflow"
        ):
            compiled = None
        pooled = pool.sighting(span)
        autograd = yield from self._kept_graph(nodes, span)
        return [each for each in (autograd, compiled or graph, pooled, cache) if each]

    def _kept_graph(self, at_first: int, span: float) -> Generator[None, None, Optional[Sighting]]:
        """The graph must grow over a second stretch too, in which its keeper is found."""
        counter, nodes = self._options["counter"], nodes_by_tensor()

        def weigh(value: object) -> int:
            return _BYTES_OF_A_NODE * nodes.get(id(value), 0)

        first_rate = (sum(nodes.values()) - at_first) / span
        if first_rate <= 0:
            return None
        gc.collect()
        nodes = nodes_by_tensor()
        before, began, weights = sum(nodes.values()), self._position(), weigh_everything(counter, weigh)
        yield from self._watch()
        gc.collect()
        nodes, span = nodes_by_tensor(), self._since(began)
        added = sum(nodes.values()) - before
        if added / span < _LEAST_SECOND_RATE * first_rate:
            return None
        seen = {"mechanism": "autograd-graph", "package": "torch", "rate": added / span}
        seen["calls_backward"] = self._calls_backward
        kept = next(iter(find_keepers(weights, walk_now(counter, weigh), added * _BYTES_OF_A_NODE)), None)
        if kept is None or not kept.is_main:
            return seen
        keeping = GraphKeeping(kept)
        yield from find_lines([keeping], self._a_while())
        seen.update(kept.description, holder=kept.description["path"])
        return dict(seen, line=keeping.line, statements=keeping.statements)


def start(board: Board, options: Dict[str, Any]) -> None:
    turn_on_the_log()
    _Observer(board, options).install()
