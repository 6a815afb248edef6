"""The workers of PyTorch's DataLoader, and the pages that a forked process copies from its parent."""

import re
import sys
from collections import Counter
from io import FileIO
from types import FrameType
from typing import Any, Dict, Iterator, Optional, Tuple

from ._lines import Gauge, commonest, stack
from ._objects import attributes, is_a
from ._roots import named_variables

_LARGE, _SAMPLE = 1000, 100
_FIELD = re.compile(rb"^(Anonymous|Private_Dirty): +(\d+)", re.MULTILINE)


def loader_worker() -> Any:
    """What `get_worker_info()` gives: None, unless this process is a worker."""
    return getattr(sys.modules.get("torch.utils.data._utils.worker"), "_worker_info", None)


def unshared_bytes() -> int:
    """It rises when a page is copied. A new page adds as much to one figure as to the other."""
    with FileIO("/proc/self/smaps_rollup") as file:
        fields = dict(_FIELD.findall(file.read()))
    return (int(fields[b"Private_Dirty"]) - int(fields[b"Anonymous"])) << 10


class Copying(Gauge):
    def __init__(self) -> None:
        super().__init__(unshared_bytes)
        self._read_at: Dict[str, Dict[str, Any]] = {}
        self._times: "Counter[str]" = Counter()

    @property
    def line(self) -> Optional[str]:
        """The line that copied most often. To be traced copies many pages at once, at whichever line comes first."""
        return commonest(self._times)

    def after(self, line: Optional[str], frame: Optional[FrameType]) -> None:
        # A worker inherits the frame that iterates over its loader, and never runs it.
        is_inherited = loader_worker() and all(each.f_code.co_name != "_worker_loop" for each in stack(frame))
        super().after(None if is_inherited else line, frame)

    def changed(self, line: str, frame: FrameType) -> None:
        self._times[line] += 1
        if line not in self._read_at:
            self._read_at[line] = _largest_collection(frame)

    def sighting(self, rate: float) -> Dict[str, Any]:
        seen = {"mechanism": "copy-on-write", "package": "torch" if loader_worker() else None, "rate": rate}
        return dict(seen, line=self.line, **self._read_at.get(self.line or "", {}))


def _largest_collection(frame: FrameType) -> Dict[str, Any]:
    """The largest list, tuple or dict that the function names."""
    collections = [(name, value) for name, value in _named(frame) if type(value) in (list, tuple, dict)]
    name, value = max(collections, key=lambda each: len(each[1]), default=("", ()))
    if len(value) < _LARGE:
        return {}
    kinds = set() if type(value) is dict else set(map(type, value[:: len(value) // _SAMPLE]))
    return {"holder": name, "bound": len(value), "is_plain": kinds in ({str}, {int}, {float})}


def _named(frame: FrameType) -> Iterator[Tuple[str, Any]]:
    used = frame.f_code.co_names
    for name, value in named_variables(frame).items():
        yield name, value
        if not is_a(value, type, type(sys)):
            yield from ((f"{name}.{key}", each) for key, each in attributes(value).items() if key in used)
