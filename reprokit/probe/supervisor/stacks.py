"""Taking the stacks of the case's processes: at a crash, and before a hung case is ended.

Each agent greets this socket, and its faulthandler writes to it. A crashed thread waits in its write
until it is read from, so its native stack can be taken first. It then dies of its own signal.
"""

import os
import re
import select
import signal
import socket
import struct
import time
from typing import Any, Dict, List, Optional, Set

from . import symbols, unwinding, waits
from .channels import emit, json_object

_CRASH = b"Fatal Python error: "
_SIGNALS = {
    b"Segmentation": signal.SIGSEGV,
    b"Abort": signal.SIGABRT,
    b"Bus": signal.SIGBUS,
    b"Floating": signal.SIGFPE,
    b"Illegal": signal.SIGILL,
}
_AGENTS_SIGNALS = ("dump_signal", "loop_signal", "wait_signal")
_GREETING = ("descriptor", "buffer", "backtrace", "harmless", *_AGENTS_SIGNALS)
# tqdm's monitor, and before Python 3.8 the thread that replaces a pool's dead workers.
_HOUSEKEEPER = re.compile(rb'/tqdm/_monitor\.py"|/multiprocessing/pool\.py", line \d+ in _handle_workers')
_NATIVE_HOUSEKEEPERS = ("jemalloc_bg_thd",)
_MOST_CHILD_CRASHES = 3
_MOST_DUMP_BYTES = 96 << 10
_MOST_AGENTS = 1024
_MOST_THREADS = 32
_MOST_FRAMES = 64
_SECONDS_FOR_A_DUMP = 5.0
_SECONDS_FOR_AN_ANSWER = 2.0
_SECONDS_FOR_ALL = 10.0


class Stacks:
    def __init__(self) -> None:
        self.address = "reprokit-" + os.urandom(8).hex()
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._socket.bind("\0" + self.address)
        self._socket.setblocking(False)
        self.read_fd = self._socket.fileno()
        self.main = 0
        self.main_signal: Optional[int] = None
        """The signal of the main process's crash."""
        self._answers: Dict[int, Dict[str, Any]] = {}
        self._agents: Dict[int, Dict[str, Any]] = {}
        self._dumps: Dict[int, bytearray] = {}
        self._crashed: List[int] = []
        self._reported: Set[int] = set()

    def read(self) -> bool:
        for _ in range(256):
            if self._crashed or not self._receive():
                break
        while self._crashed:
            self._take_crash(self._crashed.pop(0))
        return True

    def ask(self, pids: List[int], which: str) -> Dict[int, Dict[str, Any]]:
        """What each agent answers to one of its signals. A main thread in native code may not answer."""
        self._answers, asked = {}, set()
        for pid in pids:
            agent = self._agent(pid, pid, which)
            if agent:
                unwinding.signal_thread(pid, pid, agent[which])
                asked.add(pid)
        give_up = time.monotonic() + _SECONDS_FOR_AN_ANSWER
        while asked - set(self._answers) and time.monotonic() < give_up:
            select.select([self._socket], [], [], 0.05)
            self.read()
        return {pid: answer for pid, answer in self._answers.items() if pid in asked}

    def take_all(self, pids: List[int], is_blocked: bool) -> None:
        """Of a case that is about to be ended: the signals can cut a wait short."""
        give_up = time.monotonic() + _SECONDS_FOR_ALL
        found = {pid: waits.threads_of(pid) for pid in pids}
        for pid in sorted(pids, key=lambda pid: (pid != self.main, pid)):
            tids = list(found[pid])
            if not tids or time.monotonic() > give_up:
                continue
            idents = _idents(tids, self._dump(pid, tids))
            # Of a large pool of native threads, the running ones say the most.
            tids.sort(key=lambda tid: (tid not in idents, bool(found[pid][tid].call)))
            native = self._native(pid, tids[:_MOST_THREADS])
            threads = [
                {
                    "ident": idents.get(tid),
                    "is_first": tid == pid,
                    "waits_for": found[pid][tid].waits_for,
                    "native": native[tid],
                }
                for tid in tids[:_MOST_THREADS]
            ]
            call = getattr(found[pid].get(pid), "call", None)
            is_asked = call == "epoll" or (call == "futex" and pid == self.main and is_blocked)
            self._tell(pid, threads, None, self.ask([pid] if is_asked else [], "wait_signal").get(pid, {}))

    def housekeepers(self, pid: int) -> Set[int]:
        """The threads that wake by the clock, and are known never to wake another."""
        tids = waits.tids_of(pid)
        found = {tid for tid in tids if waits.status_of(pid, tid).get("Name") in _NATIVE_HOUSEKEEPERS}
        for stack in self._dump(pid, tids).split(b"\n\n") if tids else []:
            if _HOUSEKEEPER.search(stack):
                found.update(_idents(tids, stack))
        return found

    def _dump(self, pid: int, tids: List[int]) -> bytearray:
        dump = self._dumps[pid] = bytearray()
        agent = self._agent(pid, tids[0], "dump_signal")
        if agent:
            with unwinding.paused(tids[1:]):
                unwinding.signal_thread(pid, tids[0], agent["dump_signal"])
                self._drain(pid, tids[0], until_death=False)
        return dump

    def _take_crash(self, pid: int) -> None:
        tid = self._thread_in_write(pid)
        with unwinding.paused([other for other in waits.tids_of(pid) if tid and other != tid]):
            native = self._native(pid, [tid])[tid] if tid else []
            self._drain(pid, tid or pid, until_death=True)
        said = self._dumps[pid][len(_CRASH) :]
        number = next((int(number) for name, number in _SIGNALS.items() if said.startswith(name)), None)
        if pid == self.main:
            self.main_signal = number
        if number:
            self._tell(pid, [{"is_first": tid == pid, "native": native}], number, {})

    def _tell(
        self, pid: int, threads: List[Dict[str, Any]], number: Optional[int], unseen: Dict[str, Any]
    ) -> None:
        dump = self._dumps.pop(pid, bytearray()).decode("utf-8", "replace")
        emit(
            "stacks",
            pid=pid,
            is_main=pid == self.main,
            signal=number,
            python=dump,
            threads=threads,
            tasks=unseen.get("tasks"),
            kept_errors=unseen.get("kept_errors"),
            program=None if pid in self._agents else waits.status_of(pid, pid).get("Name"),
        )

    def _thread_in_write(self, pid: int) -> Optional[int]:
        give_up = time.monotonic() + 1
        while time.monotonic() < give_up and waits.tids_of(pid):
            for tid, wait in waits.threads_of(pid).items():
                if (wait.call, wait.first_argument) == ("write", self._agents[pid]["descriptor"]):
                    return tid
            time.sleep(0.001)
        return None

    def _native(self, pid: int, tids: List[int]) -> Dict[int, List[symbols.Symbol]]:
        stacks = {}
        for tid in tids:
            agent = self._agent(pid, tid, "dump_signal")
            stacks[tid] = unwinding.addresses(pid, tid, agent) if agent else []
        names = symbols.look_up(pid, (address for stack in stacks.values() for address in stack))
        return {
            tid: [names.get(address, (None, "")) for address in stack[:_MOST_FRAMES]]
            for tid, stack in stacks.items()
        }

    def _agent(self, pid: int, tid: int, which: str) -> Optional[Dict[str, Any]]:
        """The process's greeting, if that signal would still reach the agent in this thread."""
        agent, status = self._agents.get(pid), waits.status_of(pid, tid)
        if not agent or waits.has_signal(status, "SigBlk", agent[which]):
            return None
        return agent if waits.has_signal(status, "SigCgt", agent[which]) else None

    def _drain(self, pid: int, tid: int, until_death: bool) -> None:
        give_up = time.monotonic() + _SECONDS_FOR_A_DUMP
        while time.monotonic() < give_up:
            if self._receive() or select.select([self._socket], [], [], 0.03)[0]:
                continue
            if not waits.is_alive(waits.status_of(pid, tid)):
                return
            if not until_death and self._dumps[pid].endswith(b"\n"):
                return

    def _receive(self) -> bool:
        try:
            data, extras, _, _ = self._socket.recvmsg(4096, socket.CMSG_SPACE(12))
        except BlockingIOError:
            return False
        pid = struct.unpack_from("i", extras[0][2])[0] if extras else 0
        if data.startswith(b'{"'):
            self._hear(pid, json_object(data))
        elif data == _CRASH and pid in self._agents and pid not in self._reported:
            if pid == self.main or len(self._reported) < _MOST_CHILD_CRASHES:
                self._reported.add(pid)
                self._crashed.append(pid)
                self._dumps[pid] = bytearray(data)
        elif pid in self._dumps:
            dump = self._dumps[pid]
            dump += data
            if len(dump) > _MOST_DUMP_BYTES:  # the main thread comes last
                del dump[_MOST_DUMP_BYTES // 2 : _MOST_DUMP_BYTES * 3 // 4]
        return True

    def _hear(self, pid: int, message: Dict[str, Any]) -> None:
        if isinstance(message.get("state"), dict) and pid in self._agents:
            self._answers[pid] = message["state"]
        elif pid and all(type(message.get(key)) is int and 0 < message[key] < 1 << 62 for key in _GREETING):
            if max(message[key] for key in _AGENTS_SIGNALS) < signal.NSIG:
                self._agents[pid] = message
            if len(self._agents) > _MOST_AGENTS:
                self._agents = {pid: agent for pid, agent in self._agents.items() if waits.tids_of(pid)}


def _idents(tids: List[int], dump: bytearray) -> Dict[int, int]:
    """Python's number for each of these threads that is in the dump."""
    idents = [int(found, 16) for found in re.findall(rb"(?m)^(?:Current t|T)hread 0x([0-9a-f]+)", dump)]
    return unwinding.match_threads(tids, idents)
