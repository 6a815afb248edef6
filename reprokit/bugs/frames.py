"""A trial's frames: which are the library's, and whether they have the functions that a report quotes."""

import itertools
import re
import sys
from collections.abc import Iterator, Sequence

from reprokit.analysis.crashes import is_machinery
from reprokit.analysis.stacks import bare_name
from reprokit.runs.evidence import Frame, Raised, Thread
from reprokit.runs.model import Trial

_BEFORE_THE_NAME = re.compile(
    r"^\s*(?:#\d+|\d+#|@)?\s*(?:0x[0-9a-f]+\s+)?(?:\d+\s+|\(unknown\)\s+)?(?:in\s+)?"
)
_AFTER_THE_NAME = re.compile(r"\s+(?:at|from)\s+\S+$|\s*\+\s*(?:0x[0-9a-f]+|\d+)$")
_PYTHON = re.compile(r'\s*File ".*", line \d+,? in (.+)')
_IN_GLIBC = re.compile(r"__\w+|g?signal|pthread_kill|malloc_printerr|_int_\w+|\?\?")
_WRONG_CALL = re.compile(r"keyword argument|positional argument|not callable|takes .* argument")
_FRAMES = 3


def quoted_functions(quoted: Sequence[str]) -> list[str]:
    """The first names that say something, from plain names or the lines of gdb, glog or Python."""
    names = (
        found[1]
        if (found := _PYTHON.match(line))
        else bare_name(_AFTER_THE_NAME.sub("", _BEFORE_THE_NAME.sub("", line)))
        for line in quoted
    )
    return [name for name in names if name and not is_machinery(name) and not _IN_GLIBC.fullmatch(name)][
        :_FRAMES
    ]


def has_functions(threads: Sequence[Thread], quoted: Sequence[str]) -> bool:
    """The first must be there, or else both of the next: a compiler may have inlined it."""
    names = {frame.function for thread in threads for frame in thread.python}
    names |= {frame.function for thread in threads for frame in thread.native}
    found = [
        any(name and is_same_function(name, each) for name in names) for each in quoted_functions(quoted)
    ]
    return not found or found[0] or found[1:] == [True, True]


def is_same_function(one: str, other: str) -> bool:
    """A namespace can be renamed, and a build can add a processor's name, as in `add_AVX2`."""
    first, second = (
        re.sub(r"_(?:AVX|SSE|FMA|NEON|ASIMD|X86_V)\w*$", "", name).split("::") for name in (one, other)
    )
    kept = 1 if 1 in (len(first), len(second)) else 2
    return first[-kept:] == second[-kept:]


def failing_frames(trial: Trial) -> list[Frame]:
    """Of its crash or its error."""
    crashed = next((thread.python for thread in trial.threads if thread.state == "crashed"), [])
    return trial.error.frames if trial.error and not trial.crash else crashed


def outside_the_case(frames: list[Frame]) -> Iterator[Frame]:
    """From the innermost out to the case's own code."""
    return itertools.takewhile(lambda frame: not frame.in_case, frames)


def library_path(frames: list[Frame]) -> list[tuple[str, str | None]]:
    return list(dict.fromkeys((frame.file, frame.function) for frame in outside_the_case(frames)))


def is_pythons(file: str) -> bool:
    return re.split(r"[/.:]", file)[0] in sys.stdlib_module_names or file.startswith("<")


def is_of_another_api(error: Raised, at_any_depth: bool = False) -> bool:
    """Whether it says that the script does not fit this release, or this machine."""
    if error.is_a("ImportError", "NameError", "SyntaxError", "OSError", "MemoryError"):
        return True
    is_at_the_call = not error.frames or error.frames[0].in_case or error.frames[0].function == "__getattr__"
    is_a_wrong_call = error.is_a("AttributeError") or bool(_WRONG_CALL.search(error.message))
    return is_a_wrong_call and (is_at_the_call or at_any_depth)
