"""The kernels that oneDNN makes for new shapes, from its own log. It writes that to standard output."""

import os
import tempfile
from typing import Any, Dict, List, Optional

from ._lines import Gauge

_VARIABLES = ("ONEDNN_{}", "DNNL_{}")
_DEFAULT_CAPACITY = 1024
_FEWEST = 3
_STDOUT = 1


def turn_on_the_log() -> None:
    """oneDNN reads this once, and then logs every call, so all output is dropped until a `Kernels` reads it."""
    os.environ.update({name.format("VERBOSE"): "2" for name in _VARIABLES})
    _drop_output()


def _drop_output() -> None:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), _STDOUT)


class Kernels(Gauge):
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile("ab+", 0)  # noqa: SIM115 (`sighting` closes it)
        self._misses: List[List[str]] = []
        os.dup2(self._log.fileno(), _STDOUT)
        super().__init__(self._read_log)

    def _read_log(self) -> int:
        size = os.fstat(self._log.fileno()).st_size
        if size:
            lines = os.pread(self._log.fileno(), size, 0).decode(errors="replace").splitlines()
            self._log.truncate(0)
            self._misses += [
                line.partition("create:cache_miss,")[2].split(",") for line in lines if ":cache_miss," in line
            ]
        return len(self._misses)

    def sighting(self, span: float) -> Optional[Dict[str, Any]]:
        _drop_output()
        self._read_log()
        self._log.close()
        if len(self._misses) < _FEWEST:
            return None
        # A line has the engine, the kind of kernel, more of its settings, the shapes and a time.
        kinds = [miss[1] for miss in self._misses if len(miss) > 1 and miss[1] != "reorder"]
        capacities = (os.environ.get(name.format("PRIMITIVE_CACHE_CAPACITY"), "") for name in _VARIABLES)
        return {
            "mechanism": "kernel-cache",
            "counted": max(kinds, key=kinds.count, default="reorder"),
            "rate": len(self._misses) / span,
            "line": self.line,
            "bound": next((int(each) for each in capacities if each.isdigit()), _DEFAULT_CAPACITY),
            "needs_cure": True,  # a full cache misses as often, and no longer grows
        }
