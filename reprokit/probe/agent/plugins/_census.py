"""Counts of what is alive: objects by type, the bytes of tensors, and TensorFlow's own registries."""

import gc
import sys
from collections import Counter
from typing import Any, Callable, Iterator, List, Tuple

from ._objects import bases, module_of, of_class, type_name

_FRAMEWORKS = ("tensorflow", "torch", "jax")
_JAX_ARRAYS = ("ArrayImpl", "DeviceArray")
# Its holder's, the list of referents', the loop's and, before Python 3.14, the call's.
_REFERENCES_OF_AN_UNSHARED_OBJECT = 4 if sys.version_info < (3, 14) else 3


def types_alive() -> "Counter[str]":
    """By name. To ask for a tensor's size leaves an object for its storage, so those are left out with ours."""
    counts: "Counter[str]" = Counter()
    for kind, count in Counter(map(type, _objects())).items():
        if not module_of(kind).startswith(("_reprokit", "tracemalloc", "memray", "torch.storage")):
            counts[type_name(kind)] += count
    return counts


def tensorflow_counts() -> "Counter[str]":
    counts: "Counter[str]" = Counter()
    context = tensorflow_context()
    if hasattr(context, "list_function_names"):
        counts["registered functions"] = len(context.list_function_names())
    if "tensorflow" in sys.modules:
        for each in of_kinds(lambda kind: _is_named(kind, "ConcreteFunction", "Graph"), gc.get_objects()):
            is_traced = _is_named(type(each), "ConcreteFunction")
            counts["traced functions" if is_traced else "graph nodes"] += 1 if is_traced else _nodes(each)
    return counts


def of_kinds(is_wanted: Callable[[type], bool], objects: List[Any]) -> List[Any]:
    """Those whose type is wanted. The list is emptied, since on Python 3.6 it has this very frame, in a cycle."""
    kinds = set(filter(is_wanted, set(map(type, objects))))
    found = [each for each in objects if type(each) in kinds]
    objects.clear()
    return found


def _is_named(kind: type, *names: str) -> bool:
    """Whether it is a framework's class that has one of these names, or a base that has."""
    return module_of(kind).startswith(_FRAMEWORKS) and any(
        of_class(base, "__name__") in names for base in bases(kind)
    )


def tensors() -> List[Tuple[object, int]]:
    """The living tensors, each with the bytes of its data. Of those that share their data, one."""
    found = of_kinds(is_tensor, gc.get_objects())
    return list({address: (each, size) for each, (address, size) in zip(found, map(storage, found))}.values())


def is_tensor(kind: type) -> bool:
    return _is_named(kind, "EagerTensor", "Tensor", *_JAX_ARRAYS)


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
    except Exception:  # one that has been dismantled, or another framework's
        return 0


def tensorflow_context() -> Any:
    """None unless TensorFlow has started. Asking it anything would start it."""
    context = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    return context if getattr(context, "_initialized", False) else None
