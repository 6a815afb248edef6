"""Notes which lines of the case hold the process's memory when it is highest.

It follows the main thread from line to line. Whenever memory has moved by `grain` bytes, the new pages go to the
lines that ran meanwhile. What a line takes and gives back again shows in the kernel's high-water mark.

With `may_die`, each change of the holders is noted too, and the board says which note and which line are current,
since a process that is killed can tell nothing afterwards.
"""

import ctypes
import os
import sys
from collections import Counter
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, CO_OPTIMIZED
from io import FileIO
from opcode import opname
from resource import RUSAGE_SELF, getrusage
from time import CLOCK_THREAD_CPUTIME_ID, clock_gettime, monotonic
from types import CodeType, FrameType
from typing import Any, Dict, List, Optional, Set, Tuple

from ..board import Board, Channel
from ._lines import case_frames
from ._pages import PAGE, PageOwners
from ._script import case_file, libc

_MOST_HOLDERS, _MOST_LINES_OF_A_HOLDER = 8, 4
# Less than this gets no new note, since a trial has room for only some hundreds.
_GRAINS_OF_A_NOTE = 2
_LEAST_SHARE_OF_A_LINE = 0.15
# A quicker line cannot have written much memory, nor freed it.
_SLOW_SECONDS = 0.0005
# A line that ran this often and was never slow is no longer put on the board.
_OFTEN = 50
_LINES_OF_A_FILE = 1_000_000
_TIME_SHARE_OF_TRIMMING, _TIME_SHARE_OF_SCANNING = 1 / 10, 3 / 4
_M_MMAP_THRESHOLD, _OWN_MAPPING_BYTES = -3, 64 << 10
_CAN_RESUME = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR

Line = Tuple[str, int]


class _Follower:
    def __init__(self, board: Board, options: Dict[str, Any]) -> None:
        self._board, self._grain, self._may_die = board, options["grain"], options["may_die"]
        self._step = _GRAINS_OF_A_NOTE * self._grain
        self._line: Optional[Line] = None
        self._holding: Set[CodeType] = set()
        self.begin()

    def begin(self) -> None:
        """A forked child begins anew: what it inherited is its parent's."""
        self._statm = Channel(os.open("/proc/self/statm", os.O_RDONLY))
        self._pages = PageOwners()
        self._rises: Dict[Optional[Line], int] = Counter()
        self._runs: Dict[Optional[Line], int] = Counter()
        self._numbers: Dict[Any, int] = {}
        self._file_numbers: Dict[str, int] = {}
        self.published = {"peak_pid": os.getpid(), "peak_holders": 0, "peak_line": 0}
        self._text, self._highest, self._trim_due = b"", 0, 0.0
        self._mark, self._mapped = _high_water()
        self._resident = self._scanned = _anonymous(os.pread(self._statm.descriptor, 128, 0))
        self._faults, self._seconds_to_scan, self._seconds_scanning = 0, 0.0, 0.0
        self._scan()
        self._began = monotonic()

    def on_call(self, frame: FrameType, event: str, _: object) -> Any:
        return self._on_event(frame, event, None) if case_file(frame.f_code.co_filename) else None

    def _on_event(self, frame: FrameType, event: str, result: object) -> Any:
        try:
            is_quiet = monotonic() - self._began < _SLOW_SECONDS
            if not is_quiet or os.pread(self._statm.descriptor, 128, 0) != self._text:
                self._account(frame, is_quiet)
            if event == "return":
                if frame.f_code in self._holding and _drop_locals(frame):
                    self._account(frame, True)
                caller = next(case_frames(frame.f_back), None)
                self._line = caller and (caller.f_code.co_filename, caller.f_lineno)
            else:
                if event == "opcode":
                    frame.f_trace_opcodes = False
                self._line = frame.f_code.co_filename, frame.f_lineno
            if self._may_die:
                self._publish_line()
            self._began = monotonic()
        except OSError as error:  # the script has closed the descriptor, or there is no page map
            sys.settrace(None)
            self._board.note_error(error)
        return self._on_event

    def _account(self, frame: FrameType, is_quiet: bool) -> None:
        """For the line that has just run."""
        has_worked = not is_quiet and self._after_a_slow_line()
        self._text = os.pread(self._statm.descriptor, 128, 0)
        before, self._resident = self._resident, _anonymous(self._text)
        if self._resident > before:
            self._rises[self._line] += self._resident - before
        # Between a loop's lines, only a scan tells the block that stays from a temporary one.
        is_block = abs(self._resident - before) >= _OWN_MAPPING_BYTES and self._has_time_to_scan()
        if has_worked or is_block or abs(self._resident - self._scanned) >= self._grain:
            self._holding.add(frame.f_code)
            self._scan()
            self._note_if_highest(0)

    def _has_time_to_scan(self) -> bool:
        return self._seconds_scanning < _TIME_SHARE_OF_SCANNING * clock_gettime(CLOCK_THREAD_CPUTIME_ID)

    def _after_a_slow_line(self) -> bool:
        """Whether it may have replaced much memory, as `a = a * 2` does, though the total is the same."""
        seconds, faults_before = monotonic() - self._began, self._faults
        self._faults = getrusage(RUSAGE_SELF).ru_minflt
        self._runs[self._line] = 0
        if not self._statm.is_ours():
            raise OSError("the script has closed a descriptor of the probe's")
        self._look_for_a_spike()
        self._trim()
        return self._faults > faults_before and seconds > self._seconds_to_scan / 2

    def _look_for_a_spike(self) -> None:
        """The mark counts mapped files too, and one may have been unmapped since."""
        (mark, mapped), before, mapped_before = _high_water(), self._mark, self._mapped
        self._mark, self._mapped = mark, mapped
        now = _anonymous(os.pread(self._statm.descriptor, 128, 0))
        top = mark - max(mapped, mapped_before)
        if mark > before and top > max(now, self._resident) + self._grain:
            self._note_if_highest(top - self._scanned)

    def _trim(self) -> None:
        """What malloc keeps for reuse would stay with the line that has freed it."""
        began = monotonic()
        if began >= self._trim_due:
            libc.malloc_trim(0)
            self._trim_due = began + (monotonic() - began) / _TIME_SHARE_OF_TRIMMING

    def _label(self, new_bytes: int) -> Tuple[Line, ...]:
        """The lines under which memory rose. What no rise accounts for is the last line's."""
        self._rises[self._line] += max(new_bytes - sum(self._rises.values()), 0)
        least = _LEAST_SHARE_OF_A_LINE * sum(self._rises.values())
        largest = sorted(self._rises, key=lambda line: -self._rises[line])[:_MOST_LINES_OF_A_HOLDER]
        lines = [line for line in largest if self._rises[line] >= least] or largest
        return tuple(sorted(filter(None, lines)))

    def _scan(self) -> None:
        began = clock_gettime(CLOCK_THREAD_CPUTIME_ID)
        self._pages.update(self._label)
        self._rises.clear()
        self._scanned, self._faults = self._resident, getrusage(RUSAGE_SELF).ru_minflt
        self._seconds_to_scan = clock_gettime(CLOCK_THREAD_CPUTIME_ID) - began
        self._seconds_scanning += self._seconds_to_scan
        if self._may_die:
            holders = self._holders()
            key = tuple((*each["lines"], each["bytes"] // self._step) for each in holders["holders"])
            if key not in self._numbers:
                self._numbers[key] = len(self._numbers) + 1
                self._board.note("peak-holders", number=self._numbers[key], **holders)
            self.published["peak_holders"] = self._numbers[key]
            self._board.publish()

    def _holders(self) -> Dict[str, Any]:
        sizes: Dict[Any, int] = self._pages.sizes
        largest = sorted(filter(None, sizes), key=lambda lines: -sizes[lines])[:_MOST_HOLDERS]
        holders: List[Dict[str, Any]] = [
            {"lines": [_name(line) for line in lines], "bytes": sizes[lines]}
            for lines in largest
            if sizes[lines] >= self._step
        ]
        return {"holders": holders, "bytes": sum(sizes.values()), "is_main": self._board.is_main}

    def _note_if_highest(self, taken: int) -> None:
        """`taken` is what the running line had beyond the pages of the last scan."""
        total = sum(self._pages.sizes.values()) + taken
        if total > self._highest + self._step:
            self._highest = total
            line = self._line and _name(self._line)
            self._board.note("peak", line=line, taken=taken, **self._holders())

    def _publish_line(self) -> None:
        line, number = self._line, 0
        self._runs[line] += 1
        if line and self._runs[line] <= _OFTEN:
            if line[0] not in self._file_numbers:
                self._file_numbers[line[0]] = len(self._file_numbers)
                self._board.note("peak-file", number=self._file_numbers[line[0]], name=case_file(line[0]))
            number = self._file_numbers[line[0]] * _LINES_OF_A_FILE + line[1]
        if number != self.published["peak_line"]:
            self.published["peak_line"] = number
            self._board.publish()


def _name(line: Line) -> str:
    return f"{case_file(line[0])}:{line[1]}"


def _anonymous(statm: bytes) -> int:
    resident, backed = statm.split()[1:3]
    return (int(resident) - int(backed)) * int(PAGE)


def _high_water() -> Tuple[int, int]:
    """The most that was ever resident, and how much of what is resident now is not anonymous."""
    with FileIO("/proc/self/status") as file:
        status = file.readall()
    mark, resident, anonymous = (
        int(status.partition(name)[2].split(None, 1)[0]) << 10 for name in (b"VmHWM:", b"VmRSS:", b"RssAnon:")
    )
    return mark, resident - anonymous


def _drop_locals(frame: FrameType) -> bool:
    """Frees a returning function's variables a moment early, before its caller can reuse their addresses."""
    code = frame.f_code
    is_returning = opname[code.co_code[frame.f_lasti]].startswith("RETURN")  # and not raising
    if not is_returning or code.co_flags & _CAN_RESUME or not code.co_flags & CO_OPTIMIZED:
        return False
    if sys.version_info >= (3, 14):
        # It keeps what is overwritten, so the caller's next instruction is watched.
        if frame.f_back and frame.f_back.f_trace:
            frame.f_back.f_trace_opcodes = True
        return False
    names = frame.f_locals
    for name in set(code.co_varnames) - set(code.co_cellvars):
        names[name] = None
    if sys.version_info < (3, 13):
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
    return True


def start(board: Board, options: Dict[str, Any]) -> None:
    # A block with a mapping of its own is given back when it is freed, so no other line comes to use its pages.
    libc.mallopt(_M_MMAP_THRESHOLD, _OWN_MAPPING_BYTES)
    os.environ.setdefault("JAX_CPU_ENABLE_ASYNC_DISPATCH", "false")  # or it computes during a later line
    follower = _Follower(board, options)
    board.readers.append(lambda: follower.published)
    board.after_fork.append(follower.begin)
    board.at_end.append(lambda: sys.settrace(None))
    sys.settrace(follower.on_call)
