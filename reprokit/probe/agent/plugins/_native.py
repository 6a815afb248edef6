"""Native allocations that were not freed, by memray. It comes in the `extra` folder, not from the environment."""

import os
import re
import sys
import tempfile
import threading
from collections import Counter
from typing import Any, Dict, List, Optional, Tuple

from ._script import place_of

_MOST_STACKS = 200
# Frames that every allocation passes through say nothing of who asked.
_PLUMBING = re.compile(
    r"^(operator new|std::|__gnu_cxx::|absl::|_?Py|<unknown|_*(posix_|aligned_)?(m|c|re)alloc|_?mmap)"
    r"|Malloc|[aA]lloc(ate|ator)|memray|Arena::|ArenaImpl|protobuf::internal"
)


class NativeTrace:
    def __init__(self, folder: str) -> None:
        # Last, so that the environment's own packages stay the ones that the script gets.
        sys.path.append(folder)
        import memray

        self._memray = memray
        self._path = os.path.join(tempfile.mkdtemp(), "memray.bin")
        self._tracker = memray.Tracker(
            self._path, native_traces=True, file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS
        )

    def begin(self) -> None:
        # memray leaves out the frames of the thread that starts it, and those of this one are the script's.
        starter = threading.Thread(target=self._tracker.__enter__)
        starter.start()
        starter.join()

    def end(self, most: int) -> List[Dict[str, Any]]:
        self._tracker.__exit__(None, None, None)
        leaks = self._memray.FileReader(self._path).get_leaked_allocation_records(merge_threads=True)
        sizes: "Counter[Tuple[Optional[str], ...]]" = Counter()
        # What is mapped but never touched, such as a thread's stack, is not held.
        heap = [leak for leak in leaks if leak.allocator != self._memray.AllocatorType.MMAP]
        for leak in sorted(heap, key=lambda leak: -leak.size)[:_MOST_STACKS]:
            sizes[_place(leak)] += leak.size
        return [
            {"line": line, "inside": inside, "function": function, "bytes": size}
            for (line, inside, function), size in sizes.most_common(most)
        ]


def _place(leak: Any) -> Tuple[Optional[str], ...]:
    try:
        python = leak.stack_trace()
    except NotImplementedError:
        python = []
    functions = (
        function.replace("(anonymous namespace)::", "").split("(")[0]
        for function, _, _ in leak.native_stack_trace()
    )
    function = next((each for each in functions if not _PLUMBING.search(each)), None)
    return (*place_of([(name, line) for _, name, line in python]), function)
