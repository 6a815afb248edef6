"""Notes each buffer of a tf.data pipeline as it is defined, or shrinks one.

With `"shrink": {"op": NAME, "line": "FILE:LINE", "to": COUNT}`, that `shuffle` or `prefetch` gets a buffer of
COUNT. That `cache` gets a file, or is left out if COUNT is 0.
"""

import functools
import inspect
import os
import sys
import tempfile
from types import FrameType
from typing import Any, Dict, List, Optional, Set, Tuple

from ..board import Board
from ..memory import own_bytes
from ..patching import patch_module
from ..wrapping import wrap
from ._lines import stack
from ._script import place_of

_SIZE_ARGUMENTS = {"shuffle": "buffer_size", "prefetch": "buffer_size", "cache": "filename"}
_SAMPLED_ELEMENTS = 4
_MOST_BUFFERS = 40


class _Watcher:
    def __init__(self, board: Board, shrink: Optional[Dict[str, Any]]) -> None:
        self._board, self._shrink = board, shrink
        self._seen: Set[Tuple[str, str]] = set()
        self._is_wrapped = self._is_busy = False

    def patch(self, module: Any) -> None:
        if not self._is_wrapped and "DatasetV2" in vars(module):
            self._is_wrapped = True
            for op in _SIZE_ARGUMENTS:
                wrap(module.DatasetV2, op, functools.partial(self._call, op))

    def _call(self, op: str, method: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            call = inspect.signature(method).bind(*args, **kwargs)
            if not self._is_busy and self._look(op, call.arguments):
                if op == "cache" and self._shrink and not self._shrink["to"]:
                    return call.arguments["self"]
                args, kwargs = call.args, call.kwargs
        except Exception as error:
            self._board.note_error(error)
        finally:
            self._is_busy = False
        return method(*args, **kwargs)

    def _look(self, op: str, arguments: Dict[str, Any]) -> bool:
        """Notes the buffer, or changes the arguments and says so."""
        self._is_busy = True
        line, name = place_of([*map(_as_written, stack(sys._getframe()))])[0], _SIZE_ARGUMENTS[op]
        if line is None or (op == "cache" and not _is_empty(arguments.get(name, ""))):
            return False
        is_new = (op, line) not in self._seen and len(self._seen) < _MOST_BUFFERS
        self._seen.add((op, line))
        if self._shrink:
            if (op, line) != (self._shrink["op"], self._shrink["line"]):
                return False
            arguments[name] = (
                os.path.join(tempfile.mkdtemp(), "cache") if op == "cache" else self._shrink["to"]
            )
            if is_new:
                self._board.note("shrunk")
            return True
        if is_new:
            self._note(op, line, arguments["self"], None if op == "cache" else _number(arguments[name]))
        return False

    def _note(self, op: str, line: str, dataset: Any, asked: Optional[int]) -> None:
        facts = {"op": op, "line": line, "asked": asked, "length": _length(dataset), "before": own_bytes()}
        size = _declared_bytes(dataset)
        # Noted first, because drawing elements can fill an earlier buffer, and so end the trial.
        self._board.note("buffer", element_bytes=size, sampled=False, **facts)
        if size is None and (op == "cache" or (asked or 0) > 0):
            self._board.note("buffer", element_bytes=_sampled_bytes(dataset), sampled=True, **facts)


def _as_written(frame: FrameType) -> Tuple[str, int]:
    """AutoGraph runs a generated copy of the case's function, and keeps a map back to the original."""
    caller, line = frame.f_back, (frame.f_code.co_filename, frame.f_lineno)
    converted = caller and caller.f_code.co_name == "converted_call" and caller.f_locals.get("converted_f")
    for place, origin in (getattr(converted, "ag_source_map", None) or {}).items():
        if (place.filename, place.lineno) == line:
            return origin.loc.filename, origin.loc.lineno
    return line


def _tensorflow() -> Any:
    return sys.modules["tensorflow"]


def _is_empty(filename: object) -> bool:
    return isinstance(filename, (str, bytes)) and not filename


def _number(value: Any) -> Optional[int]:
    try:
        return int(value)
    except Exception:  # a symbolic tensor
        return None


def _evaluate(make: Any, times: int = 1) -> List[Any]:
    """Values of a tensor in TensorFlow 1's graph mode. Inside a traced function there are none."""
    tf = _tensorflow()
    values: List[Any] = []
    if not tf.compat.v1.get_default_graph().building_function:
        initializers, tensor = make()
        with tf.compat.v1.Session() as session:
            session.run(initializers)
            try:
                for _ in range(times):
                    values.append(session.run(tensor))
            except tf.errors.OpError:
                pass
    return values


def _length(dataset: Any) -> Optional[int]:
    """The number of elements, if it is known and finite."""
    tf = _tensorflow()
    count = functools.partial(tf.data.experimental.cardinality, dataset)
    values = [count()] if tf.executing_eagerly() else _evaluate(lambda: ([], count()))
    return int(values[0]) if values and int(values[0]) >= 0 else None


def _declared_bytes(dataset: Any) -> Optional[int]:
    """The size of one element, where its shapes and types fix it."""
    tf = _tensorflow()
    shapes = tf.nest.flatten(tf.compat.v1.data.get_output_shapes(dataset))
    types = tf.nest.flatten(tf.compat.v1.data.get_output_types(dataset))
    total = 0
    for shape, dtype in zip(shapes, types):
        is_fixed = isinstance(shape, tf.TensorShape) and shape.is_fully_defined()
        if not is_fixed or dtype in (tf.string, tf.variant, tf.resource):
            return None
        total += shape.num_elements() * dtype.size
    return total


def _sampled_bytes(dataset: Any) -> Optional[int]:
    """The mean size of the first few elements."""
    tf = _tensorflow()

    def graph() -> Any:
        iterator = tf.compat.v1.data.make_initializable_iterator(dataset)
        return iterator.initializer, iterator.get_next()

    is_eager = tf.executing_eagerly()
    elements = list(dataset.take(_SAMPLED_ELEMENTS)) if is_eager else _evaluate(graph, _SAMPLED_ELEMENTS)
    parts = [part.numpy() if is_eager else part for part in tf.nest.flatten(elements)]
    return sum(map(_bytes_of, parts)) // len(elements) if elements else None


def _bytes_of(value: Any) -> int:
    if isinstance(value, bytes):
        return len(value)
    return sum(map(len, value.flat)) if value.dtype == object else int(value.nbytes)


def start(board: Board, options: Dict[str, Any]) -> None:
    watcher = _Watcher(board, options.get("shrink"))
    for package in ("tensorflow", "tensorflow_core"):
        patch_module(package + ".python.data.ops.dataset_ops", watcher.patch)
