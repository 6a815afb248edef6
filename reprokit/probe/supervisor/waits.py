"""What each thread of the case is doing, read from /proc without disturbing it."""

import contextlib
import glob
import os
import signal
from typing import Dict, List, NamedTuple, Optional, Set

from .processes import read_text

_SYSCALLS = {
    "x86_64": "0 read,1 write,7 poll,19 read,20 write,23 select,35 sleep,44 send,45 receive,46 send,47 receive,"
    "61 wait,72 flock,73 flock,202 futex,230 sleep,232 epoll,247 wait,270 select,271 ppoll,281 epoll",
    "aarch64": "22 epoll,25 flock,32 flock,63 read,64 write,65 read,66 write,72 select,73 ppoll,95 wait,"
    "98 futex,101 sleep,115 sleep,206 send,207 receive,211 send,212 receive,260 wait",
}[os.uname().machine]
_NAMES = dict(each.split() for each in _SYSCALLS.split(","))
_TIME_LIMIT_ARGUMENT = {"futex": 3, "select": 4, "ppoll": 2}
_MILLISECONDS_ARGUMENT = {"poll": 2, "epoll": 3}
_WAITS_FOR = {
    "futex": "a lock",
    "wait": "a child process",
    "flock": "a file lock",
    "read": "data from a pipe",
    "write": "room in a pipe",
    "receive": "data from a socket",
    "send": "room in a socket",
    "sleep": "a sleep to end",
}


class Wait(NamedTuple):
    call: Optional[str]
    """The system call that it is blocked in. None if it is running."""
    first_argument: int
    has_time_limit: bool
    ticks: int
    """Its time on a processor so far."""
    switches: int

    @property
    def waits_for(self) -> Optional[str]:
        return _WAITS_FOR.get(self.call, "input or an event") if self.call else None


def tids_of(pid: int) -> List[int]:
    with contextlib.suppress(OSError):
        return sorted(map(int, os.listdir("/proc/%d/task" % pid)))
    return []


def status_of(pid: int, tid: int) -> Dict[str, str]:
    lines = read_text("/proc/%d/task/%d/status" % (pid, tid)).splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def is_alive(status: Dict[str, str]) -> bool:
    return status.get("State", "X")[0] not in "XZ"


def has_signal(status: Dict[str, str], field: str, number: int) -> bool:
    return bool(int(status.get(field, "0"), 16) >> (number - 1) & 1)


def threads_of(pid: int) -> Dict[int, Wait]:
    """What each living thread is doing."""
    found = {tid: _wait_of(pid, tid) for tid in tids_of(pid)}
    return {tid: wait for tid, wait in found.items() if wait}


def _wait_of(pid: int, tid: int) -> Optional[Wait]:
    """None for a thread that has ended."""
    folder, status = "/proc/%d/task/%d/" % (pid, tid), status_of(pid, tid)
    times = read_text(folder + "stat").rpartition(")")[2].split()[11:13]
    if not is_alive(status):
        return None
    ticks, switches = sum(map(int, times)), int(status.get("voluntary_ctxt_switches", 0))
    if status["State"][0] == "R":
        return Wait(None, 0, False, ticks, switches)
    number, *words = read_text(folder + "syscall").split() or [""]
    call, arguments = _NAMES.get(number, "other"), [int(word, 16) for word in words]
    if call in _TIME_LIMIT_ARGUMENT:
        has_limit = arguments[_TIME_LIMIT_ARGUMENT[call]] != 0
    elif call in _MILLISECONDS_ARGUMENT:
        has_limit = not arguments[_MILLISECONDS_ARGUMENT[call]] & 1 << 31
    else:
        has_limit = call in ("sleep", "other") or status["State"][0] != "S"
    return Wait(call, arguments[0] if arguments else 0, has_limit, ticks, switches)


def bytes_moved(pid: int) -> int:
    """Read and written, by any means."""
    return sum(int(line.split()[1]) for line in read_text("/proc/%d/io" % pid).splitlines()[:2])


def outside_help(pids: List[int]) -> Optional[str]:
    """What could wake the processes from outside the case: `network` or `timer`."""
    targets = set()
    for link in (link for pid in pids for link in glob.glob("/proc/%d/fd/*" % pid)):
        with contextlib.suppress(OSError):
            targets.add(os.readlink(link))
    sockets = {target[len("socket:[") : -1] for target in targets if target.startswith("socket:")}
    rows = (line.split() for line in read_text("/proc/net/unix").splitlines() if ": " in line)
    local = {row[6] for row in rows if not _awaits_clients(row)}
    if sockets - local - _connected_to_each_other(sockets):
        return "network"
    has_alarm = any(has_signal(status_of(pid, pid), "SigCgt", signal.SIGALRM) for pid in pids)
    has_timer = any(read_text("/proc/%d/timers" % pid) for pid in pids)
    return "timer" if has_alarm or has_timer or "anon_inode:[timerfd]" in targets else None


def _awaits_clients(row: List[str]) -> bool:
    """A Unix socket that listens at a path, other than those of multiprocessing and PyTorch for their workers."""
    path = "".join(row[7:]) or "@"
    return row[3] == "00010000" and not (path.startswith("@") or "/listener-" in path or "torch-shm" in path)


def _connected_to_each_other(sockets: Set[str]) -> Set[str]:
    """The TCP sockets whose other end is among these too, and those that listened for them."""
    rows = (line.split() for name in ("tcp", "tcp6") for line in read_text("/proc/net/" + name).splitlines())
    ends = {row[9]: (row[1], row[2]) for row in rows if row[9] in sockets}
    pairs = {inode for inode, (own, other) in ends.items() if (other, own) in ends.values()}
    ports = {ends[inode][0][-4:] for inode in pairs}
    return pairs | {
        inode for inode, (own, other) in ends.items() if other[-4:] == "0000" and own[-4:] in ports
    }
