"""Writing a trial's events to its folder as they arrive, so that a kill of reprokit loses none."""

import functools
import json
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reprokit.analysis.outcome import Ending
from reprokit.trials.jobs import Event, ending_of
from reprokit.units import format_size

if TYPE_CHECKING:
    from reprokit.runs.samples import Samples

_LOG_END = 32_768


class Log:
    """A stream's start and end. The middle of a long one is dropped, and a line says so."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._head = self.tail = ""
        self._dropped = 0
        self._written_at = 0.0
        self._changed = False

    def add(self, text: str, skipped: int) -> None:
        if not skipped and not self.tail and not self._dropped:
            room = _LOG_END - len(self._head)
            self._head, text = self._head + text[:room], text[room:]
        joined = text if skipped else self.tail + text
        self._dropped += skipped + (len(self.tail) if skipped else 0) + max(0, len(joined) - _LOG_END)
        self.tail, self._changed = joined[-_LOG_END:], True

    @property
    def text(self) -> str:
        gap = f"\n[about {format_size(self._dropped)} of output left out]\n" if self._dropped else ""
        return self._head + gap + self.tail

    def save(self, at_most_every: float = 0) -> None:
        if self._changed and time.monotonic() - self._written_at >= at_most_every:
            self._path.write_text(self.text, encoding="utf-8", errors="replace")
            self._written_at, self._changed = time.monotonic(), False


class Recording:
    def __init__(self, folder: Path, command_line: str) -> None:
        self.path = folder
        self.last: dict[str, float] = {}
        self.notes: list[dict[str, Any]] = []
        self.messages: list[str] = []
        self.stacks: list[Event] = []
        self.stall: dict[str, Any] | None = None
        self.files_read: list[str] | None = None
        self.folder = ""
        """Where the case's files were, as its frames name them."""
        self.ending: Ending | None = None
        self.logs = {name: Log(folder / f"{name}.log") for name in ("stdout", "stderr")}
        self._stack = ExitStack()
        self._samples, self._notes, self._mprof = (
            self._stack.enter_context((folder / name).open("w", buffering=1, encoding="utf-8"))
            for name in ("samples.jsonl", "notes.jsonl", "mprofile.dat")
        )
        self._mprof.write(f"CMDLINE {' '.join(command_line.split())}\n")

    @functools.cached_property
    def samples(self) -> "Samples":
        from reprokit.runs.samples import Samples

        return Samples()

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            for log in self.logs.values():
                log.save()

    def add(self, event: Event) -> None:
        match event["event"]:
            case "sample":
                self.last = event["values"]
                self.samples.append(self.last)
                self._samples.write(json.dumps(self.last, separators=(",", ":")) + "\n")
                for log in self.logs.values():
                    log.save(at_most_every=0.5)
            case "mprof":
                self._mprof.write(event["text"])
            case "output":
                self.logs[event["stream"]].add(event["text"], event["skipped"])
            case "note":
                self.notes.append(event["note"])
                self._notes.write(json.dumps(event["note"]) + "\n")
            case "message":
                self.messages = sorted({*self.messages, event["text"]})
            case "start":
                self.folder = event["folder"]
            case "stacks":
                self.stacks.append(event)
            case "stall":
                self.stall = event["facts"]
            case "reads":
                self.files_read = event["names"]
            case "end":
                self.ending = ending_of(event)
