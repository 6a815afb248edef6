"""Finds what keeps the growth: the innermost objects under which it appeared between two walks."""

import gc
import sys
from collections import defaultdict, deque
from contextlib import contextmanager, suppress
from types import FunctionType
from typing import Any, Dict, Generator, Iterator, List, Optional

from ._census import is_tensor
from ._lines import Gauge, find_lines
from ._naming import describe
from ._objects import attributes, is_a, native_member
from ._roots import current_variables
from ._walk import Tree, Walk, Weigh

# Of the growth that was measured by other means. Much more than all of it is something else, such as a batch.
_LEAST_SHARE, _MAIN_SHARE, _MOST_SHARE = 0.1, 0.55, 3.0
_MOST_KEEPERS = 4
_CONTAINERS: Any = (dict, list, set, deque, bytearray)
_LEAST_BYTES = 4096
_SECONDS_WITHOUT_SWITCHING = 60.0


class KeptGrowth:
    """One thing that keeps some of the growth."""

    def __init__(self, walk: Walk, nodes: List[int], is_same: bool, size: float, share: float) -> None:
        root, chain = walk.roots[nodes[0]], [walk.objects[node] for node in nodes[1:]]
        self.is_main = share >= _MAIN_SHARE
        kind = next((kind for kind in _CONTAINERS if is_a(chain[-1], kind)), None)
        self.description = describe(root, chain, walk.roots, is_same)
        self.facts = {
            "bytes": size,
            "share": share,
            "container": kind and kind.__name__,
            "reset": _reset(chain),
        }
        self.facts["item_bytes"] = kind and walk.tree.sizes[nodes[-1]] / max(kind.__len__(chain[-1]), 1)
        self._value, self._key = chain[-1], root.key
        # A variable or an attribute may be given another object at each step, so its place is remembered.
        self._place: Any = root.variables if root.is_global else None
        if len(chain) > 1:
            self._place = chain[-2] if type(chain[-2]) is dict else attributes(chain[-2])
        self._names = [name for name, each in list(self._variables().items()) if each is self._value][:1]

    def _variables(self) -> Any:
        return current_variables(self._key) if self._place is None else self._place

    def state(self) -> object:
        """Something that changes whenever more is kept."""
        value = self._variables().get(self._names[0]) if self._names else self._value
        length = next((kind.__len__(value) for kind in _CONTAINERS if is_a(value, kind)), None)
        return id(value), getattr(value, "_version", None) if is_tensor(type(value)) else length


def _reset(chain: List[Any]) -> Optional[str]:
    """The method that empties the object at the end of a chain or the one that holds it, as a metric has."""
    names = ("reset", "reset_state", "reset_states")
    return next(
        (name for each in chain[-3:] for name in names if native_member(type(each), name, FunctionType)), None
    )


@contextmanager
def _standing_still() -> Iterator[None]:
    """Keeps other threads and finalizers from changing the objects meanwhile.

    An odd object, or a dict that a thread changed, ends the block and must not cost the rest of the trace.
    """
    interval, was_collecting = sys.getswitchinterval(), gc.isenabled()
    sys.setswitchinterval(_SECONDS_WITHOUT_SWITCHING)
    gc.disable()
    try:
        with suppress(Exception):
            yield
    finally:
        sys.setswitchinterval(interval)
        if was_collecting:
            gc.enable()


def walk_now(counter: Optional[str], weigh: Weigh = None, near: int = 0) -> Optional[Walk]:
    with _standing_still():
        return Walk(counter, weigh, near)
    return None


def weigh_everything(counter: Optional[str], weigh: Weigh = None) -> Optional[Tree]:
    walk = walk_now(counter, weigh)
    return walk.tree if walk else None


def find_keepers(
    before: Optional[Tree], walk: Optional[Walk], least: float, most: float = float("inf")
) -> List[KeptGrowth]:
    """What keeps the `least` to `most` bytes that have come since the first walk, the largest first."""
    if before and walk and least >= _LEAST_BYTES:
        with _standing_still():
            return _compare(before, walk, least, _MOST_SHARE * most)
    return []


def follow(kept: List[KeptGrowth], wait: Iterator[None]) -> Generator[None, None, List[Dict[str, Any]]]:
    """Describes each, with the lines that add to it. One with a lesser share must be seen to grow again."""
    gauges, states = [Gauge(each.state) for each in kept], [each.state() for each in kept]
    yield from find_lines(gauges, wait)
    return [
        dict(each.description, **each.facts, lines=gauge.stacks.get(gauge.line or "", []))
        for each, gauge, state in zip(kept, gauges, states)
        if each.is_main or each.state() != state
    ]


def _compare(before: Tree, walk: Walk, total: float, most: float) -> List[KeptGrowth]:
    now = walk.tree
    large = [node for node, size in enumerate(now.sizes) if size >= _LEAST_SHARE * total]
    earlier = _match(before, now, large)
    growth = {
        node: now.sizes[node] - before.sizes[old]
        for node, old in earlier.items()
        if now.parents[node] >= 0 and old not in before.unfinished
    }

    def is_same(node: int) -> bool:
        return node in earlier and now.ids[node] == before.ids[earlier[node]]

    under: Dict[int, List[int]] = defaultdict(list)
    for node in reversed(large):  # each after all that lie under it
        inner = under.pop(node, [])
        if (_LEAST_SHARE if is_same(node) else _MAIN_SHARE) * total <= growth.get(node, 0) <= most:
            # The items of a list, or many of anything, have no names that would tell them apart.
            is_spread = len(inner) > (1 if is_a(walk.objects[node], list, tuple) else _MOST_KEEPERS)
            if is_spread or sum(growth[each] for each in inner) < _MAIN_SHARE * growth[node]:
                inner = [node]
        under[now.parents[node]] += inner
    # An object that grew is better evidence than a variable that now has a larger one.
    found, replaced = list(filter(is_same, under[-1])), [node for node in under[-1] if not is_same(node)]
    if len(replaced) == 1 and sum(growth[node] for node in found) < _MAIN_SHARE * total:
        found += replaced
    kept = []
    for node in sorted(found, key=lambda each: -growth[each])[:_MOST_KEEPERS]:
        chain = _chain(now, node)
        # Of an object that is replaced again and again, the keeper is the variable and not something inside it.
        while len(chain) > 2 and not is_same(chain[-1]) and not is_same(chain[-2]):
            chain.pop()
        kept.append(KeptGrowth(walk, chain, is_same(chain[-1]), growth[node], growth[node] / total))
    return kept


def _match(before: Tree, now: Tree, nodes: List[int]) -> Dict[int, int]:
    """Each node's counterpart in the earlier tree: the same object, or else the one that was in its place."""
    roots = {key: node for node, key in enumerate(before.root_keys)}
    ids, places = {now.ids[node] for node in nodes}, {now.places[node] for node in nodes}
    by_id = {
        (each, before.type_ids[old]): old
        for old, each in enumerate(before.ids)
        if each in ids and before.parents[old] >= 0
    }
    by_place = {(before.parents[old], each): old for old, each in enumerate(before.places) if each in places}
    earlier: Dict[int, int] = {}
    for node in nodes:
        parent = now.parents[node]
        if parent < 0:
            old = roots.get(now.root_keys[node])
        else:
            old = by_id.get((now.ids[node], now.type_ids[node]))
            if old is None and parent in earlier:
                old = by_place.get((earlier[parent], now.places[node]))
        if old is not None:
            earlier[node] = old
    return earlier


def _chain(tree: Tree, node: int) -> List[int]:
    """The nodes from a root down to this one."""
    chain = [node]
    while tree.parents[chain[-1]] >= 0:
        chain.append(tree.parents[chain[-1]])
    return chain[::-1]
