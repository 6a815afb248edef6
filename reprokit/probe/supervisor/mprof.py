"""mprof's own sampler, writing to reprokit."""

import contextlib
import importlib
import sys
import types

import psutil

from .channels import queue

# memory_profiler imports these for its decorators. They would only slow the supervisor's start.
# `inspect` must be the real one: from Python 3.14, `traceback` needs it.
_NOT_NEEDED = ("asyncio", "logging", "multiprocessing", "pdb")


class _Unused(types.ModuleType):
    """Has the names that the pinned memory_profiler reads from them on import."""

    iscoroutinefunction = Pipe = INFO = None
    Process = object


class MprofStream:
    """The `mprof run` command calls the same function with a file that it flushes every 51 samples.

    So a kill loses the last five seconds of that file, or everything.
    """

    def __init__(self) -> None:
        absent = {name: _Unused(name) for name in _NOT_NEEDED if name not in sys.modules}
        sys.modules.update(absent)
        self._usage = importlib.import_module("memory_profiler").memory_usage
        for name in absent:
            del sys.modules[name]

    def sample(self, pid: int) -> None:
        with contextlib.suppress(psutil.Error):
            self._usage(pid, interval=0, timestamps=True, include_children=True, stream=self)

    def write(self, line: str) -> None:
        queue("mprof", text=line)

    def flush(self) -> None:
        """Lines leave with the samples."""
