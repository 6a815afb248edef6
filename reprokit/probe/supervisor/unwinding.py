"""A thread's native stack, by having the thread itself call glibc's `backtrace`.

The thread is sent a signal that it handles. At the handler's first instruction, ptrace points it at
`backtrace` instead, so the kernel saves and restores all of its state. The supervisor is an ancestor
of the case and has the same user, so this takes no capability.

No ready tool serves. py-spy leaves out threads that Python did not start. pystack is refused in a container
with no capabilities, and has no wheel for Python 3.6. The host decides where a core file goes. gdb would be
in every environment, and would load symbols inside the trial's memory limit.
"""

import contextlib
import ctypes
import os
import signal
import struct
import time
from io import FileIO
from typing import Any, Dict, Iterator, List, NamedTuple

_CONTINUE, _STEP, _DETACH, _TO_SYSCALL = 7, 9, 17, 24
_GET_REGISTERS, _SET_REGISTERS, _SEIZE, _INTERRUPT = 0x4204, 0x4205, 0x4206, 0x4207
_MARK_SYSCALLS, _AT_SYSCALL, _ALL_THREADS = 1, signal.SIGTRAP | 0x80, 0x40000000
_MOST_FRAMES = 128
_MOST_RECORD_BYTES = 4096
_SECONDS = 2.0


class Processor(NamedTuple):
    """Places among the registers, and numbers of system calls."""

    first_argument: int
    second_argument: int
    instruction: int
    syscall: int
    sigreturn: int
    tgkill: int
    get_robust_list: int


PROCESSOR = {
    "x86_64": Processor(14, 13, 16, 15, sigreturn=15, tgkill=234, get_robust_list=274),
    "aarch64": Processor(0, 1, 32, 8, sigreturn=139, tgkill=131, get_robust_list=100),
}[os.uname().machine]

_libc = ctypes.CDLL(None, use_errno=True)


def signal_thread(pid: int, tid: int, number: int) -> None:
    _libc.syscall(PROCESSOR.tgkill, pid, tid, number)


def match_threads(tids: List[int], pthreads: List[int]) -> Dict[int, int]:
    """A `pthread_t` is the address of glibc's record of a thread. The kernel knows where its robust locks are in it."""
    found = {}
    for tid in tids:
        head, size = ctypes.c_size_t(), ctypes.c_size_t()
        _libc.syscall(PROCESSOR.get_robust_list, tid, ctypes.byref(head), ctypes.byref(size))
        for pthread in pthreads:
            if 0 < head.value - pthread < _MOST_RECORD_BYTES:
                found[tid] = pthread
    return found


@contextlib.contextmanager
def paused(tids: List[int]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for tid in tids:
            with contextlib.suppress(OSError):
                stack.enter_context(_traced(tid))
        yield


def addresses(pid: int, tid: int, agent: Dict[str, Any]) -> List[int]:
    """An address in each frame, from where it crashed or else where it is. Empty where ptrace is not allowed."""
    number, size = agent["dump_signal"], 8 * _MOST_FRAMES
    with contextlib.suppress(OSError), FileIO("/proc/%d/mem" % pid, "r+") as memory, _traced(tid):
        os.pwrite(memory.fileno(), bytes(size), agent["buffer"])
        signal_thread(pid, tid, number)
        stop = _resume(tid, _CONTINUE)
        while stop != number:
            stop = _resume(tid, _CONTINUE, stop if stop < signal.NSIG else 0)
        _resume(tid, _STEP, number)
        at_handler = _registers(tid)
        _call(tid, at_handler, agent["backtrace"], agent["buffer"], _MOST_FRAMES)
        if not _runs_to_sigreturn(tid):  # a damaged stack can crash the unwinder, which keeps what it had
            _call(tid, at_handler, agent["harmless"], 0, 0)
        found = struct.unpack("<%dQ" % _MOST_FRAMES, os.pread(memory.fileno(), size, agent["buffer"]))
        # The first is where a signal's handler returns to. A crashed thread has it again, above the crash.
        stack = [address for address in found[1:] if address]
        stack = stack[stack.index(found[0]) + 1 :] if found[0] in stack else stack
        return stack[:1] + [address - 1 for address in stack[1:]]  # from after a call to within it
    return []


def _runs_to_sigreturn(tid: int) -> bool:
    try:
        while _resume(tid, _TO_SYSCALL) == _AT_SYSCALL:
            if _registers(tid)[PROCESSOR.syscall] == PROCESSOR.sigreturn:
                return True
    except TimeoutError:
        _resume(tid, _INTERRUPT)
    return False


@contextlib.contextmanager
def _traced(tid: int) -> Iterator[None]:
    _ptrace(_SEIZE, tid, 0, _MARK_SYSCALLS)
    try:
        _resume(tid, _INTERRUPT)
        yield
    finally:
        with contextlib.suppress(OSError):
            try:
                _ptrace(_DETACH, tid)
            except ProcessLookupError:  # only a stopped thread can be let go
                _resume(tid, _INTERRUPT)
                _ptrace(_DETACH, tid)


def _resume(tid: int, how: int, with_signal: int = 0) -> int:
    """Why it stopped next. An exit is left for the supervisor's own wait."""
    _ptrace(how, tid, 0, with_signal)
    give_up = time.monotonic() + _SECONDS
    while time.monotonic() < give_up:
        change = os.waitid(os.P_PID, tid, os.WEXITED | os.WSTOPPED | os.WNOHANG | os.WNOWAIT | _ALL_THREADS)
        if change and change.si_code != os.CLD_TRAPPED:
            raise ProcessLookupError
        if change:
            return change.si_status
        time.sleep(0.0002)
    raise TimeoutError


def _call(tid: int, registers: List[int], function: int, first: int, second: int) -> None:
    changed = list(registers)
    changed[PROCESSOR.instruction] = function
    changed[PROCESSOR.first_argument], changed[PROCESSOR.second_argument] = first, second
    _transfer(_SET_REGISTERS, tid, changed)


def _registers(tid: int) -> List[int]:
    return _transfer(_GET_REGISTERS, tid, [0] * 64)


def _transfer(request: int, tid: int, values: List[int]) -> List[int]:
    registers = (ctypes.c_uint64 * len(values))(*values)
    span = (ctypes.c_uint64 * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
    _ptrace(request, tid, 1, ctypes.addressof(span))
    return list(registers)[: span[1] // 8]


def _ptrace(request: int, tid: int, address: int = 0, data: int = 0) -> None:
    if _libc.ptrace(request, tid, ctypes.c_void_p(address), ctypes.c_void_p(data)) < 0:
        raise OSError(ctypes.get_errno(), "ptrace")
