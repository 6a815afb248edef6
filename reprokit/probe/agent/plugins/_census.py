"""Counts of what is alive: objects by type, the bytes of tensors, and TensorFlow's own registries."""

import gc
import sys
from collections import Counter
from typing import Any, Callable, Dict, Iterator, List, Tuple

from ._objects import bases, module_of, of_class, type_name

_FRAMEWORKS = ("tensorflow", "torch", "jax")
_JAX_ARRAYS = ("ArrayImpl", "DeviceArray")
# Its holder's, the list of referents', the loop's and, before Python 3.14, the call's.
_REFERENCES_OF_AN_UNSHARED_OBJECT = 4 if sys.version_info < (3, 14) else 3


class Census:
    def __init__(self) -> None:
        self.types: Dict[str, int] = Counter()
        self.tensor_bytes = 0
        self.tensorflow = _registered_functions()
        by_type: Dict[type, List[Any]] = {}
        for each in _objects():
            by_type.setdefault(type(each), []).append(each)
        for kind, instances in by_type.items():
            module = module_of(kind)
            # To ask for a tensor's size leaves an object for its storage.
            if module.startswith(("_reprokit", "tracemalloc", "memray", "torch.storage")):
                continue
            self.types[type_name(kind)] += len(instances)
            if module.startswith(_FRAMEWORKS):
                self._count_frameworks(kind, instances)
        # On Python 3.6 this very frame is among the objects, and that cycle would keep them all.
        for instances in by_type.values():
            instances.clear()

    def _count_frameworks(self, kind: type, instances: List[Any]) -> None:
        names = {base.__name__ for base in kind.__mro__}
        if "ConcreteFunction" in names:
            self.tensorflow["traced functions"] += len(instances)
        elif _is_graph(kind):
            self.tensorflow["graph nodes"] += sum(_nodes(graph) for graph in instances)
        elif is_tensor(kind):
            self.tensor_bytes += sum(dict(map(storage, instances)).values())


def graph_counts() -> Dict[str, int]:
    """TensorFlow's part of a census, which is much quicker than the whole."""
    counts = _registered_functions()
    counts["graph nodes"] = sum(map(_nodes, of_kinds(_is_graph, gc.get_objects())))
    return counts


def of_kinds(is_wanted: Callable[[type], bool], objects: List[Any]) -> List[Any]:
    """Those whose type is wanted. The list is emptied, for the reason in `Census`."""
    kinds = set(filter(is_wanted, set(map(type, objects))))
    found = [each for each in objects if type(each) in kinds]
    objects.clear()
    return found


def _is_graph(kind: type) -> bool:
    is_named_so = any(of_class(base, "__name__") == "Graph" for base in bases(kind))
    return is_named_so and module_of(kind).startswith("tensorflow") and hasattr(kind, "get_operations")


def tensors() -> List[Tuple[object, int]]:
    """The living tensors, each with the bytes of its data. Of those that share their data, one."""
    found = of_kinds(is_tensor, gc.get_objects())
    return list({address: (each, size) for each, (address, size) in zip(found, map(storage, found))}.values())


def is_tensor(kind: type) -> bool:
    return module_of(kind).startswith(_FRAMEWORKS) and any(
        of_class(base, "__name__") in ("EagerTensor", "Tensor", *_JAX_ARRAYS) for base in bases(kind)
    )


def _objects() -> Iterator[object]:
    """Every object that the collector knows, and those that it does not track: strings, numbers, arrays."""
    pending = gc.get_objects()
    seen = set()
    while pending:
        each = pending.pop()
        yield each
        for inner in gc.get_referents(each):
            if not gc.is_tracked(inner) and id(inner) not in seen:
                if sys.getrefcount(inner) > _REFERENCES_OF_AN_UNSHARED_OBJECT:
                    seen.add(id(inner))
                pending.append(inner)


def storage(tensor: Any) -> Any:
    """Something that is the same for tensors that share their data, and the bytes of that data."""
    try:
        if type(tensor).__name__ == "EagerTensor":
            # `shape` would leave a new object on every tensor, which the next census would take for growth.
            return id(tensor), tensor._num_elements() * tensor.dtype.size
        if type(tensor).__name__ in _JAX_ARRAYS:  # asking for its address would wait for its computation
            return id(tensor), 0 if tensor.is_deleted() else tensor.nbytes
        data = tensor.untyped_storage() if hasattr(tensor, "untyped_storage") else tensor.storage()
        return data.data_ptr(), data.size() * data.element_size()
    except Exception:  # a symbolic tensor, or a type with no fixed size
        return None, 0


def _nodes(graph: Any) -> int:
    try:
        return len(graph.get_operations())
    except Exception:  # one that has been dismantled
        return 0


def _registered_functions() -> Dict[str, int]:
    counts: Dict[str, int] = Counter()
    context = tensorflow_context()
    if hasattr(context, "list_function_names"):
        counts["registered functions"] = len(context.list_function_names())
    return counts


def tensorflow_context() -> Any:
    """None unless TensorFlow has started. Asking it anything would start it."""
    context = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    return context if getattr(context, "_initialized", False) else None
