"""What comes from the case, and what goes to reprokit. All that comes from the case is bounded here."""

import codecs
import contextlib
import json
import os
import tempfile
from typing import Any, Dict, List, Optional, Set, Tuple

_CHUNK = 1 << 16
_MOST_BACKLOG = 8 << 20
_waiting = bytearray()
_backlog = bytearray()
_encode = json.JSONEncoder(separators=(",", ":")).encode
_OWN_KEYS = ("t", "held", "shared", "cache", "kernel", "kernel_rest", "peak", "nvml")


def queue(event: str, **fields: Any) -> None:
    """Keep an event for the next `send`. Each write wakes the engine and reprokit, on the case's cores."""
    _waiting.extend(_encode(dict(fields, event=event)).encode() + b"\n")


def emit(event: str, **fields: Any) -> None:
    queue(event, **fields)
    send()


def send() -> None:
    """Never waits: the limits must hold while reprokit is suspended."""
    _backlog.extend(_waiting)
    _waiting.clear()
    os.set_blocking(1, False)
    with contextlib.suppress(BlockingIOError):
        del _backlog[: os.write(1, _backlog)]
    if len(_backlog) > _MOST_BACKLOG:
        raise BrokenPipeError


def finish() -> None:
    """With the case ended, wait until reprokit has the last events."""
    os.set_blocking(1, True)
    while _backlog:
        del _backlog[: os.write(1, _backlog)]


class Pipe:
    def __init__(self) -> None:
        self.read_fd, self.write_fd = os.pipe()
        os.set_blocking(self.read_fd, False)
        self.total = 0
        self.pending = b""

    def read(self) -> bool:
        """Take in what is there. False once there is no more."""
        try:
            data = os.read(self.read_fd, _CHUNK)
        except BlockingIOError:
            return False
        self.total += len(data)
        self.keep(data)
        return bool(data)

    def keep(self, data: bytes) -> None:
        raise NotImplementedError

    def forward(self, last: bool = False) -> None:
        raise NotImplementedError


class OutputReader(Pipe):
    """The case's stdout or stderr. All of it is searched for the messages; of a flood, only the ends go on."""

    def __init__(self, name: str, messages: List[str]) -> None:
        super().__init__()
        self.name = name
        self._unseen = {message.encode(): message for message in messages}
        self._overlap = b""
        self._forwarded = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def keep(self, data: bytes) -> None:
        if self._unseen:
            text = self._overlap + data
            self._overlap = text[-max(map(len, self._unseen)) :]
            for needle in [needle for needle in self._unseen if needle in text]:
                emit("message", text=self._unseen.pop(needle))
        self.pending = (self.pending + data)[-_CHUNK:]
        if not self._forwarded:
            self.forward()

    def forward(self, last: bool = False) -> None:
        if self.pending and (last or not _backlog):
            skipped = self.total - self._forwarded - len(self.pending)
            emit("output", stream=self.name, text=self._decoder.decode(self.pending), skipped=skipped)
            self._forwarded, self.pending = self.total, b""


class NoteReader(Pipe):
    """Lines of JSON from the agent. What every worker says of the same loop goes on once."""

    _MOST = 256 << 10
    _MOST_RUNS = 200

    def __init__(self) -> None:
        super().__init__()
        self._sent = 0
        self._loops: Set[str] = set()
        self._runs = 0
        self.looping: Set[int] = set()
        """The processes that have told of a loop."""

    def keep(self, data: bytes) -> None:
        if self._sent + len(self.pending) + len(data) <= self._MOST:
            self.pending += data

    def forward(self, last: bool = False) -> None:
        *lines, self.pending = self.pending.split(b"\n")
        for line in lines:
            note = json_object(line)
            if note.get("kind") in ("loop", "inner-loop", "rises-between-runs"):
                said = _encode(dict(note, pid=None))
                if said in self._loops:
                    continue
                self._loops.add(said)
            if note.get("kind") == "loop-run":
                self._runs += 1
                if self._runs > self._MOST_RUNS:
                    continue
            if note.get("kind") in ("loop", "loop-run") and type(note.get("pid")) is int:
                self.looping.add(note["pid"])
            self._sent += len(line) + 1
            if isinstance(note.get("kind"), str):
                emit("note", note=note)


class BoardReader:
    """A small file where the agents keep their current counters, each process in a slot of its own."""

    _SLOT_BYTES, _CHILD_SLOTS = 4096, 512
    _MOST_KEYS = 96
    _MOST_NAMES = 600
    """Over the whole trial, since each becomes a column."""

    def __init__(self, folder: str) -> None:
        self.fd, path = tempfile.mkstemp(dir=folder)
        os.unlink(path)
        self._latest: Dict[str, Tuple[bytes, Dict[str, float]]] = {}
        self._names: Set[str] = set()

    def tell(self, counters: Dict[str, float]) -> None:
        """The supervisor's own counters, for the agents, in the slot after the children's."""
        os.pwrite(self.fd, _encode(counters).encode() + b"\n", (1 + self._CHILD_SLOTS) * self._SLOT_BYTES)

    def read(self, child: Optional[int] = None, prefix: str = "") -> Dict[str, float]:
        """The latest counters of the main process or a child. A read that meets a write keeps the ones before."""
        slot = 1 + child % self._CHILD_SLOTS if child else 0
        line = os.pread(self.fd, self._SLOT_BYTES, slot * self._SLOT_BYTES).partition(b"\n")[0]
        before, counters = self._latest.get(prefix, (b"", {}))
        found = json_object(line) if line != before else {}
        if found and found.pop("pid", None) == child:
            counters = {}
            for key, value in list(found.items())[: self._MOST_KEYS]:
                name = prefix + key
                has_room = name in self._names or (len(self._names) < self._MOST_NAMES and len(key) <= 80)
                if has_room and name not in _OWN_KEYS and type(value) in (int, float) and abs(value) < 1e18:
                    self._names.add(name)
                    counters[name] = value
        self._latest[prefix] = line, counters
        return counters


def json_object(line: bytes) -> Dict[str, Any]:
    if line.count(b"[") + line.count(b"{") > 900:  # could nest too deeply to be read back
        return {}
    try:
        found = json.loads(line.decode())
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
