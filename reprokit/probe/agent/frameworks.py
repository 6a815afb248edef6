"""What is read from machine-learning frameworks. None is imported unless the script imports it."""

import sys
from time import monotonic
from typing import Any, Callable, Dict, Mapping, Optional

from .board import Board
from .counting import Counters
from .optimizers import count_optimizer_steps

_KERAS_CALLBACKS = (
    "keras.callbacks",
    "keras.callbacks.callbacks",
    "keras.src.callbacks",
    "keras.src.callbacks.callback_list",
    "tf_keras.src.callbacks",
    "tensorflow.python.keras.callbacks",
    "tensorflow_core.python.keras.callbacks",
)
_BATCH_KEYS = {"train": "fit", "test": "evaluate", "predict": "predict"}


class ImportWatcher:
    """Counts imports, which tells start-up from the rest, and hooks steps."""

    def __init__(self, board: Board, counters: Counters) -> None:
        self._board = board
        self._imports = 0
        self._counters, self._counts_optimizers = counters, False
        self._batches = {mode: counters.add(key) for mode, key in _BATCH_KEYS.items()}
        self._ticks = {mode: counter.tick for mode, counter in self._batches.items()}
        board.readers.append(lambda: {"imports": self._imports})

    def on_import(self, name: str) -> None:
        self._imports += 1
        if "keras" in name:
            for module in _KERAS_CALLBACKS:
                callbacks = getattr(sys.modules.get(module), "__dict__", {}).get("CallbackList")
                if isinstance(callbacks, type) and "_reprokit_counts" not in vars(callbacks):
                    self._count_batches(callbacks)
        if name.startswith("torch") and not self._counts_optimizers:
            self._counts_optimizers = count_optimizer_steps(self._counters)
        if monotonic() >= self._board.due:
            self._board.publish()

    def _count_batches(self, callbacks: Any) -> None:
        callbacks._reprokit_counts = True
        methods = vars(callbacks)
        if "on_train_begin" in methods:
            callbacks.on_train_begin = _CountedMethod(methods["on_train_begin"], self._batches["train"].begin)
        if "_call_batch_hook" in methods and "_call_batch_end_hook" not in methods:
            callbacks._call_batch_hook = _counting_hook(methods["_call_batch_hook"], self._ticks)
        elif "on_train_batch_end" in methods:
            for mode, tick in self._ticks.items():
                name = f"on_{mode}_batch_end"
                setattr(callbacks, name, _CountedMethod(methods[name], tick))
        elif "on_batch_end" in methods:
            callbacks.on_batch_end = _CountedMethod(methods["on_batch_end"], self._ticks["train"])


class _CountedMethod:
    """Counts each look-up of a method, and so adds no frame to the traceback of a callback that raises."""

    def __init__(self, method: Any, tick: Callable[[], None]) -> None:
        self._method, self._tick = method, tick

    def __get__(self, instance: object, owner: Optional[type] = None) -> Any:
        if instance is not None:
            self._tick()
        return self._method.__get__(instance, owner)


def _counting_hook(original: Any, ticks: Mapping[str, Callable[[], None]]) -> Any:
    """Before TensorFlow 2.3, training loops may call this one method for every kind of batch."""

    def _call_batch_hook(self: object, mode: str, hook: str, *args: Any, **kwargs: Any) -> Any:
        if hook == "end" and mode in ticks:
            ticks[mode]()
        return original(self, mode, hook, *args, **kwargs)

    return _call_batch_hook


def read_gpu() -> Dict[str, float]:
    """Bytes in use on all cards by the frameworks' own counters. Asking never starts a framework."""
    readings = [each for each in (_tensorflow_bytes(), _torch_bytes(), _jax_bytes()) if each is not None]
    return {"gpu_framework": sum(readings)} if readings else {}


def _tensorflow_bytes() -> Optional[int]:
    context = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    if context is None or not getattr(context, "_initialized", False):
        return None
    cards = [device.name for device in context.list_logical_devices("GPU")]
    if cards and hasattr(context, "get_memory_info"):
        return sum(int(context.get_memory_info(card)["current"]) for card in cards)
    if cards and hasattr(context, "get_total_memory_usage"):
        return sum(int(context.get_total_memory_usage(card)) for card in cards)
    return None


def _torch_bytes() -> Optional[int]:
    cuda: Any = sys.modules.get("torch.cuda")
    if not getattr(cuda, "_initialized", False):
        return None
    return sum(int(cuda.memory_allocated(card)) for card in range(cuda.device_count()))


def _jax_bytes() -> Optional[int]:
    backends = getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", {})
    cards = [
        card for each in list(backends.values()) if each.platform == "gpu" for card in each.local_devices()
    ]
    # The `platform` allocator keeps no figures.
    figures = [card.memory_stats() for card in cards]
    return sum(int(each["bytes_in_use"]) for each in figures) if figures and all(figures) else None
