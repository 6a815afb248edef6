"""What `watch --explain` runs in a thread of the watched process. A call of `trace` is added to this text."""

import atexit
import json
import os
import shutil
import sys
import time
from typing import Any, Dict, Optional, Tuple


class AttachedReply(Exception):
    """memray's channel sends back nothing but the `repr` of an exception."""

    def __repr__(self) -> str:
        return json.dumps(self.args[0])


def trace(folder: str, seconds: float) -> None:
    try:
        raise AttachedReply(_traced(folder, seconds))
    finally:
        shutil.rmtree(folder, ignore_errors=True)  # reprokit may have been killed


def _traced(folder: str, seconds: float) -> Dict[str, Any]:
    sys.path.append(folder)  # last, so that the program's own packages stay the ones that it gets
    try:
        import memray
    finally:
        sys.path.remove(folder)
    path = os.path.join(folder, "capture.bin")
    tracker = memray.Tracker(
        destination=memray.FileDestination(path, compress_on_exit=False),
        trace_python_allocators=True,
        file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS,
    )
    tracker.__enter__()
    began, stop = time.monotonic(), tracker.__exit__
    atexit.register(stop, None, None, None)
    try:
        time.sleep(seconds)
    finally:
        atexit.unregister(stop)
        stop(None, None, None)
    span = time.monotonic() - began
    sizes: Dict[Tuple[Optional[str], Optional[str]], int] = {}
    for leak in memray.FileReader(path).get_leaked_allocation_records(merge_threads=True):
        # What is mapped but never touched, such as a thread's stack, is not held.
        if leak.allocator != memray.AllocatorType.MMAP:
            place = _place(leak.stack_trace())
            sizes[place] = sizes.get(place, 0) + leak.size
    largest = sorted(sizes, key=lambda place: -sizes[place])[:20]
    return {"span": span, "lines": [{"line": a, "inside": b, "bytes": sizes[a, b]} for a, b in largest]}


def _place(frames: Any) -> Tuple[Optional[str], Optional[str]]:
    """The innermost line of the program's own code, and the library's line where that is further in."""
    own = inside = None
    for _, name, line in frames:
        if "-packages/" in name or name.startswith(("<frozen", os.path.dirname(os.__file__))):
            inside = inside or f"{name.rpartition('-packages/')[2].rpartition('/lib/')[2]}:{line}"
        else:
            relative = os.path.relpath(name)
            is_far = relative.startswith("..") or os.getcwd() == "/"
            own = f"{os.path.basename(name) if is_far else relative}:{line}"
            break
    return own, inside
