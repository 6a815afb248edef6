"""What no thread's stack shows of a waiting process: where its tasks wait, and what ended those that failed."""

import gc
import os
import sys
from typing import Any, Dict, List

_MOST_TASKS, _MOST_FRAMES = 6, 3


def describe() -> Dict[str, Any]:
    return {"tasks": _waiting(), "kept_errors": _kept_errors()}


def _kept_errors() -> List[str]:
    """The classes of the script's exceptions that are still held, as by a future that nobody has asked."""
    errors = (each for each in gc.get_objects() if issubclass(type(each), Exception))
    return sorted({kind.__name__ for each in errors if _is_of_script(each) for kind in type(each).__mro__})[
        :40
    ]


def _is_of_script(error: Exception) -> bool:
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__name__") != "__main__":
        trace = trace.tb_next
    return bool(trace) or type(error.__cause__).__name__.endswith("RemoteTraceback")


def _waiting() -> List[List[List[Any]]]:
    """For each task of this thread's running loop, its innermost frames outside asyncio."""
    asyncio: Any = sys.modules.get("asyncio")
    if not hasattr(asyncio, "Task") or not asyncio._get_running_loop():
        return []
    found = []
    for task in (getattr(asyncio, "all_tasks", None) or asyncio.Task.all_tasks)():
        frames, awaited = [], task._coro
        while getattr(awaited, "cr_frame", None):
            code = awaited.cr_frame.f_code
            if not code.co_filename.startswith(os.path.dirname(asyncio.__file__)):
                frames.append([code.co_filename, awaited.cr_frame.f_lineno, code.co_name])
            awaited = awaited.cr_await
        if frames and frames[::-1][:_MOST_FRAMES] not in found:
            found.append(frames[::-1][:_MOST_FRAMES])
    return sorted(found)[:_MOST_TASKS]
