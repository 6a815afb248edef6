"""TensorFlow's graphs and registered functions, which it keeps for good, and the lines that add to them."""

import gc
import sys
from collections import Counter
from types import FrameType
from typing import Any, Dict, Optional

from ._census import tensorflow_counts
from ._lines import case_frames, commonest, line_of

# By the name of a function, a part of its file's name.
_ADDS_A_NODE = {"_create_c_op": "/tensorflow"}
_NAMES_A_LAYER = {"auto_name": "keras", "unique_object_name": "keras"}
_FEWEST = 3


def _count() -> "Counter[str]":
    gc.collect()
    return tensorflow_counts()


class Graphs:
    def __init__(self) -> None:
        self._before = _count() if "tensorflow" in sys.modules else None
        self._nodes: "Counter[str]" = Counter()
        self._layers: "Counter[str]" = Counter()

    def called(self, frame: FrameType) -> None:
        code = frame.f_code
        for functions, lines in ((_ADDS_A_NODE, self._nodes), (_NAMES_A_LAYER, self._layers)):
            if code.co_name in functions and functions[code.co_name] in code.co_filename:
                lines.update(line_of(caller) for caller in list(case_frames(frame))[:1])

    def sighting(self, span: float) -> Optional[Dict[str, Any]]:
        if self._before is None:
            return None
        grown = _count() - self._before
        counted = next(
            (name for name in ("graph nodes", "registered functions") if grown[name] >= _FEWEST), None
        )
        makes_models = sum(self._layers.values()) >= _FEWEST
        if not counted and not makes_models:
            return None
        return {
            "mechanism": "graph-growth",
            "package": "tensorflow",
            "counted": counted or "layer names",
            "rate": (grown[counted] if counted else sum(self._layers.values())) / span,
            "needs_cure": not counted,
            "makes_models": makes_models,
            "line": commonest(self._nodes or self._layers),
        }
