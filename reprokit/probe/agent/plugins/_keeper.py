"""Finds what keeps the growth: the innermost object under which most of it appeared between two walks."""

import gc
import sys
from collections import deque
from contextlib import contextmanager, suppress
from typing import Any, Dict, Iterator, List, Optional

from ._census import is_tensor
from ._naming import describe
from ._objects import attributes, is_a
from ._roots import Root, current_variables
from ._walk import Tree, Walk, Weigh

# Of the growth that was measured by other means. Much more than all of it is something else, such as a batch.
_LEAST_SHARE, _MOST_SHARE = 0.55, 3.0
_LEAST_BYTES = 4096
_SECONDS_WITHOUT_SWITCHING = 60.0


class Kept:
    """What keeps the growth."""

    def __init__(self, root: Root, chain: List[Any], description: Dict[str, Optional[str]]) -> None:
        self.description = description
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
        kinds: Any = (dict, list, set, deque, bytearray)
        length = next((kind.__len__(value) for kind in kinds if is_a(value, kind)), None)
        return id(value), getattr(value, "_version", None) if is_tensor(type(value)) else length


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


def weigh_everything(counter: Optional[str], weigh: Weigh = None) -> Optional[Tree]:
    with _standing_still():
        return Walk(counter, weigh).tree
    return None


def find_keeper(
    counter: Optional[str], before: Optional[Tree], least: float, most: float, weigh: Weigh = None
) -> Optional[Kept]:
    """What has come to keep between `least` and `most` more bytes since the first walk, if one thing has."""
    if before is not None and least >= _LEAST_BYTES:
        with _standing_still():
            return _compare(before, Walk(counter, weigh), _LEAST_SHARE * least, _MOST_SHARE * most)
    return None


def _compare(before: Tree, walk: Walk, least: float, most: float) -> Optional[Kept]:
    now = walk.tree
    earlier = _match(before, now, [node for node, size in enumerate(now.sizes) if size >= least])
    growth = {
        node: now.sizes[node] - before.sizes[old]
        for node, old in earlier.items()
        if now.parents[node] >= 0 and old not in before.unfinished
    }
    grown = [node for node in growth if least <= growth[node] <= most]
    outer = {above for node in grown for above in _chain(now, node)[:-1]}
    innermost = [node for node in grown if node not in outer]

    def is_same(node: int) -> bool:
        return node in earlier and now.ids[node] == before.ids[earlier[node]]

    # An object that grew is better evidence than a variable that now has a larger one.
    candidates = list(filter(is_same, innermost)) or innermost
    if not candidates or (len(candidates) > 1 and not is_same(candidates[0])):
        return None
    root, *chain = _chain(now, max(candidates, key=growth.__getitem__))
    # Of an object that is replaced again and again, the keeper is the variable and not something inside it.
    while len(chain) > 1 and not is_same(chain[-1]) and not is_same(chain[-2]):
        chain.pop()
    objects = [walk.objects[node] for node in chain]
    return Kept(
        walk.roots[root], objects, describe(walk.roots[root], objects, walk.roots, is_same(chain[-1]))
    )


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
