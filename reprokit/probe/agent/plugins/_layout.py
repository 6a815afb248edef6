"""How the objects of each type are weighed."""

import sys
from collections import deque
from types import GetSetDescriptorType
from typing import Any, Callable, Optional, Set

from ._census import is_tensor, storage
from ._objects import bases, module_of, native_member, of_class, type_name

_COLLECTIONS = (dict, list, tuple, set, frozenset, deque)
_NATIVE_METHOD = type(object.__sizeof__)
_HAS_COLLECTOR_HEADER, _HEADER_BYTES = 1 << 14, 16
# Since Python 3.11 an instance's attributes lie in a block that no `__sizeof__` counts.
_ATTRIBUTES_BYTES = 48 if sys.version_info >= (3, 11) else 0


class Layout:
    """How to weigh the objects of one type, and where they keep others."""

    def __init__(self, kind: type) -> None:
        self.name = type_name(kind)
        self.is_ours = module_of(kind).startswith("_reprokit")
        self.collection: Any = next((base for base in _COLLECTIONS if issubclass(kind, base)), None)
        self.has_references = bool(of_class(kind, "__flags__") & _HAS_COLLECTOR_HEADER)
        self.size: Callable[[Any], int] = native_member(kind, "__sizeof__", _NATIVE_METHOD)
        self.overhead = _HEADER_BYTES if self.has_references else 0
        if of_class(kind, "__dictoffset__") < 0:
            self.overhead += _ATTRIBUTES_BYTES
        self.is_tensor = is_tensor(kind)
        # A view keeps the whole of its array, and NumPy does not tell the collector.
        is_array = any(type_name(base) == "numpy.ndarray" for base in bases(kind))
        self.base: Optional[Any] = native_member(kind, "base", GetSetDescriptorType) if is_array else None
        self.is_leaf = not (self.has_references or self.base)

    def weigh(self, value: object, storages: Set[object]) -> int:
        """The object's own bytes. Data that tensors share counts once, for which `storages` is kept."""
        try:
            size = self.size(value) + self.overhead
        except Exception:  # an extension's object that is not fully made
            return 0
        if self.is_tensor:
            address, data = storage(value)
            if address not in storages:
                storages.add(address)
                size += data
        return size
