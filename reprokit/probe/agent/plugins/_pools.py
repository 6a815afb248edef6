"""A framework's own allocator, which keeps freed blocks for later and does not give them back."""

import sys
from typing import Any, Dict, Optional, Tuple

from ._census import tensorflow_context
from ._lines import Gauge

_LEAST_BYTES = 1 << 20


def _reading() -> Tuple[Optional[str], int, int]:
    """The framework, the bytes that it has taken, and those in use. Asking never starts a framework."""
    cuda: Any = sys.modules.get("torch.cuda")
    if getattr(cuda, "_initialized", False) and hasattr(cuda, "memory_reserved"):
        cards = range(cuda.device_count())
        return "torch", sum(map(cuda.memory_reserved, cards)), sum(map(cuda.memory_allocated, cards))
    context = tensorflow_context()
    if hasattr(context, "get_memory_info"):
        try:
            figures = context.get_memory_info("CPU:0")
        except ValueError:  # plain malloc keeps no figures
            return None, 0, 0
        # Its pool never shrinks, so it holds at least the most that was ever in use.
        return "tensorflow", int(figures["peak"]), int(figures["current"])
    return None, 0, 0


class FrameworkPool(Gauge):
    def __init__(self) -> None:
        self._first = _reading()
        super().__init__(lambda: _reading()[1] if self._first[0] else 0)

    def sighting(self, span: float) -> Optional[Dict[str, Any]]:
        package, taken, in_use = _reading()
        idle = (taken - in_use) - (self._first[1] - self._first[2])
        if package != self._first[0] or idle < max(_LEAST_BYTES, in_use - self._first[2]):
            return None
        seen = {"mechanism": "caching-allocator", "package": package, "rate": idle / span, "line": self.line}
        return dict(seen, needs_cure=package == "tensorflow")
