"""PyTorch's autograd graphs that Python's tensors keep alive."""

import gc
import sys
from types import FrameType
from typing import Any, Dict, List, Optional

from ._census import is_tensor, of_kinds
from ._keeper import KeptGrowth
from ._lines import Gauge, case_frames, line_of
from ._objects import is_a
from ._roots import local_variables, named_variables, running_frames

_MOST_NODES = 2_000_000


def nodes_by_tensor() -> Dict[int, int]:
    """The nodes that each tensor keeps, by its id. A node counts once, for the first tensor that depends on it."""
    if "torch" not in sys.modules:
        return {}
    ends = {id(tensor): node for tensor, node in ((each, _node(each)) for each in _held_tensors()) if node}
    # A node's Python object lasts only while it is referred to, so the set holds the nodes and not their ids.
    seen = set(ends.values())
    counts = {}
    for tensor, end in ends.items():
        pending, before = [end], len(seen)
        while pending and len(seen) < _MOST_NODES:
            for node, _ in pending.pop().next_functions:
                if node is not None and node not in seen:
                    seen.add(node)
                    pending.append(node)
        counts[tensor] = 1 + len(seen) - before
    return counts


def _held_tensors() -> List[Any]:
    """Those that Python refers to. The collector also lists tensors that only a graph has saved."""
    objects = gc.get_objects()
    held = gc.get_referents(*objects)
    objects.clear()  # as in `of_kinds`
    for _, frame in running_frames():
        held += local_variables(frame).values()
    return of_kinds(is_tensor, held)


def _node(value: object) -> Any:
    try:
        return sys.modules["torch"].Tensor.grad_fn.__get__(value)
    except (TypeError, RuntimeError):  # not PyTorch's tensor, or a view whose base was changed
        return None


class GraphKeeping(Gauge):
    """Also notes which variables have a graph, at each line that adds to the keeper and at the line that called it."""

    def __init__(self, kept: KeptGrowth) -> None:
        super().__init__(kept.state)
        self._statements: Dict[str, List[Dict[str, Any]]] = {}

    @property
    def statements(self) -> List[Dict[str, Any]]:
        return self._statements.get(self.line or "", [])

    def changed(self, line: str, frame: FrameType) -> None:
        if line not in self._statements:
            self._statements[line] = [{"line": line, "graphs": _graphs(frame)}] + [
                {"line": line_of(caller), "graphs": _graphs(caller)}
                for caller in list(case_frames(frame.f_back))[:1]
            ]


def _graphs(frame: FrameType) -> Dict[str, str]:
    kinds = {name: _kind(value) for name, value in named_variables(frame).items()}
    return {name: kind for name, kind in kinds.items() if kind}


def _kind(value: Any) -> Optional[str]:
    if type(value) is tuple:
        return "tuple" if value and all(map(_node, value)) else None
    if not is_a(value, sys.modules["torch"].Tensor) or not _node(value):
        return None
    return "tensor" if value.dim() else "scalar"
