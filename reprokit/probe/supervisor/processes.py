"""The case's processes: listing, reaping and ending them."""

import contextlib
import ctypes
import os
import signal
from io import FileIO
from typing import Callable, List, Optional, Tuple

import psutil

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36


def set_dumpable(dumpable: bool) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, int(dumpable), 0, 0, 0)


def protect_self() -> None:
    set_dumpable(False)
    # With no sandbox, this keeps a daemon among our descendants.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 receives only the signals that it handles


def exit_alarm() -> int:
    """A descriptor that becomes readable when a child exits."""
    read_fd, write_fd = os.pipe()
    os.set_blocking(write_fd, False)
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    signal.set_wakeup_fd(write_fd)
    return read_fd


def of_case() -> List[int]:
    if os.getpid() == 1:
        return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]
    return [child.pid for child in psutil.Process().children(recursive=True)]


def read_text(path: str) -> str:
    """A kernel file, or nothing if it has gone or is out of reach."""
    with contextlib.suppress(OSError), FileIO(path) as file:
        return file.readall().decode("utf-8", "replace")
    return ""


def reap(main: int, on_other: Callable[[int, int], None]) -> Tuple[Optional[int], int]:
    """The main process's wait status if it has exited, and the largest resident size that it ever had.

    `on_other` gets the id and the wait status of each other process.
    """
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if pid == main:
                return status, usage.ru_maxrss * 1024
            if not pid:
                break
            on_other(pid, status)
    return None, 0


def kill_all() -> None:
    """SIGKILL whatever is left of the case, and wait until it is gone."""
    with contextlib.suppress(ChildProcessError):
        while True:
            # From process 1, -1 means everything else in this PID namespace, in one go.
            for pid in [-1] if os.getpid() == 1 else of_case():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            os.wait()
