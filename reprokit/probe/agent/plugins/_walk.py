"""Weighs what each variable and attribute keeps alive, by one walk from the roots.

The walk is breadth first, so each object counts under its shortest chain of references. The objects near the
roots become the nodes of a tree, and the others only add to the size of the node above them. A large collection
is weighed from an even sample of its items.
"""

import gc
import sys
from array import array
from collections import Counter
from itertools import islice
from time import monotonic
from typing import Any, Callable, Dict, Iterable, List, Optional, Set, Tuple

from ._comprehensions import being_built
from ._layout import Layout
from ._objects import globals_of, is_a, is_the_cases
from ._roots import Root, find_roots

_MOST_OBJECTS, _MOST_NODES, _MOST_SECONDS = 1_000_000, 400_000, 15.0
_DEEPEST_NODE = 16
_LARGE_LEAF_BYTES = 256
# Collections that lie inside one another share this many items between them.
_MOST_ITEMS, _MOST_ITEMS_NEAR = 5000, 1000
# The items of a collection that is wider than this get no nodes.
_WIDEST_NODE = 300
# Up to these lengths a collection is taken for a record, with fields that differ, and is never sampled.
_FIELDS_OF_A_DICT, _FIELDS_OF_OTHERS = 256, 16
# Primes, so that a sample does not keep step with a pattern in the items.
_STRIDES = (3, 7, 13, 29, 61, 127, 251, 509, 1021, 2039, 4093, 8191, 16381, 65521, 262139, 1048573)
# An item with more references than this is likely to be in the collection many times.
_MANY_REFERENCES = 12

# An object, its node or the one above it, whether that is its own, how many objects it stands for, and how many
# items the collections above it have.
_Visit = Tuple[Any, int, bool, float, int]
Weigh = Optional[Callable[[object], int]]


class Tree:
    """Nodes in the order of the walk, the roots first. It keeps no object alive."""

    def __init__(self) -> None:
        self.root_keys: List[object] = []
        self.parents = array("l")
        self.places = array("q")
        """Which of its parent's references leads to each."""
        self.ids, self.type_ids = array("Q"), array("Q")
        self.sizes = array("d")
        """The bytes at and under each."""
        self.unfinished: Set[int] = set()
        """The nodes whose size is too low, because the walk reached one of its limits."""
        self.types: Any = Counter()
        self.tensor_bytes = 0.0


class Walk:
    def __init__(self, counter: Optional[str], weigh: Weigh = None, near: int = 0) -> None:
        """`counter` is the key of the counter that makes the steps. `weigh` gives another weight than bytes.

        `near` ends the walk after so many objects, and keeps it out of the libraries' globals and classes.
        """
        self._weigh, self._is_near = weigh, bool(near)
        self.tree = Tree()
        self.objects: List[Any] = []
        """The object of each node."""
        unnamed = being_built(counter)
        self.roots, closed = find_roots()
        self.roots += unnamed
        self._seen = set(map(id, closed))
        self._layouts: Dict[int, Layout] = {}
        self._most_seen = len(self._seen) + (near or _MOST_OBJECTS)
        self._storages: Set[object] = set()
        self._deadline = monotonic() + _MOST_SECONDS
        self._walk()
        self._add_up()
        self._seen.clear()

    def _walk(self) -> None:
        level: List[_Visit] = []
        for root in self.roots:
            self.tree.root_keys.append(root.key)
            self._add_node(root, -1, 0, 0)
        for node, root in enumerate(self.roots):
            if not (self._is_near and root.is_global) or is_the_cases(root.module):
                self._reach(_variables(root), node, True, 1.0, 1, level)
        for _ in range(_DEEPEST_NODE - 1):
            above, level = level, []
            for visit in above:
                self._open(visit, level)
        # From here on each goes to its end in turn, so that a long chain with two ends counts under one.
        for value, node, _own, weight, breadth in level:
            pending = [(value, node, False, weight, breadth)]
            while pending:
                self._open(pending.pop(), pending)

    def _open(self, visit: _Visit, found: List[_Visit]) -> None:
        value, node, has_nodes, weight, breadth = visit
        if len(self._seen) > self._most_seen or monotonic() > self._deadline:
            self.tree.unfinished.add(node)
            return
        layout = self._layouts[id(type(value))]
        kind = layout.collection
        length = kind.__len__(value) if kind else 0
        fields = _FIELDS_OF_A_DICT if kind is dict else _FIELDS_OF_OTHERS
        most = max(fields, (_MOST_ITEMS_NEAR if self._is_near else _MOST_ITEMS) // breadth)
        if length > most:
            stride = next((each for each in _STRIDES if length <= each * most), _STRIDES[-1])
            taken = len(range(0, length, stride))
            inner = list(islice(kind.__iter__(value), 0, None, stride))
            if kind is dict:
                inner += islice(dict.values(value), 0, None, stride)
            self._reach(enumerate(inner), node, False, weight * length / taken, breadth * taken, found)
            return
        inner = gc.get_referents(value)
        if kind is dict:
            inner += dict.keys(value)  # the collector is not told of keys that are strings
        elif layout.base:
            inner.append(layout.base.__get__(value))
        if length > fields:
            breadth *= length
        self._reach(enumerate(inner), node, has_nodes and breadth <= _WIDEST_NODE, weight, breadth, found)

    def _reach(
        self,
        references: Iterable[Tuple[int, Any]],
        parent: int,
        has_nodes: bool,
        weight: float,
        breadth: int,
        found: List[_Visit],
    ) -> None:
        seen, sizes = self._seen, self.tree.sizes
        has_nodes = has_nodes and len(sizes) < _MOST_NODES
        for place, value in references:
            if id(value) in seen:
                continue
            seen.add(id(value))
            layout = self._layouts.get(id(type(value)))
            if layout is None:
                layout = self._layouts[id(type(value))] = Layout(type(value))
            if layout.is_ours or (
                self._is_near and is_a(value, type) and not is_the_cases(globals_of(value))
            ):
                continue
            count = weight
            if weight > 1 and sys.getrefcount(value) > _MANY_REFERENCES:
                count = max(1.0, weight / sys.getrefcount(value))
            size = count * (self._weigh(value) if self._weigh else layout.weigh(value, self._storages))
            self.tree.types[layout.name] += count
            self.tree.tensor_bytes += size * layout.is_tensor
            is_node = has_nodes and (not layout.is_leaf or size >= _LARGE_LEAF_BYTES)
            if is_node:
                self._add_node(value, parent, place, size)
            else:
                sizes[parent] += size
            if not layout.is_leaf:
                found.append((value, len(sizes) - 1 if is_node else parent, is_node, count, breadth))

    def _add_node(self, value: object, parent: int, place: int, size: float) -> None:
        tree = self.tree
        tree.parents.append(parent)
        tree.places.append(place)
        tree.ids.append(id(value))
        tree.type_ids.append(id(type(value)))
        tree.sizes.append(size)
        self.objects.append(value)

    def _add_up(self) -> None:
        tree = self.tree
        for node in range(len(tree.sizes) - 1, len(self.roots) - 1, -1):
            tree.sizes[tree.parents[node]] += tree.sizes[node]
            if node in tree.unfinished:
                tree.unfinished.add(tree.parents[node])


def _variables(root: Root) -> List[Tuple[int, Any]]:
    return [(hash(name), value) for name, value in list(root.variables.items()) if type(name) is str]
