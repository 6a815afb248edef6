"""Fills in where a trial raised, crashed or hung."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from reprokit.analysis import crashes, hangs, stacks, uncaught
from reprokit.analysis.loops import whole_number
from reprokit.analysis.places import Places
from reprokit.runs.evidence import Caught, Stack, Thread
from reprokit.runs.model import Trial

_MOST_CAUGHT = 10


def add_evidence(
    trial: Trial,
    places: Places,
    stdout: str,
    stderr: str,
    notes: Sequence[Mapping[str, Any]],
    taken: Sequence[Mapping[str, Any]],
    stall: Mapping[str, Any] | None,
) -> None:
    """`taken` has the supervisor's stacks, a process at a time, and `stall` its facts on a case that it ended."""
    trial.error = error = uncaught.uncaught(
        notes, stderr, places, trial.outcome == "failed", bool(trial.node)
    )
    trial.caught = _caught(notes)
    crashed = sorted((each for each in taken if each["signal"]), key=lambda each: not each["is_main"])
    threads: list[Thread] = []
    if crashed and (crashed[0]["is_main"] or trial.outcome != "crashed"):
        threads = stacks.crashed_thread(crashed[0]["python"], places, crashed[0])
        trial.crash = crashes.identify(crashed[0]["signal"], threads, stderr)
    elif trial.outcome == "crashed" and trial.signal:
        # Python prints the frames itself at a fatal error, and where the script has turned on faulthandler.
        _, said, dump = stderr.rpartition("Fatal Python error: ")
        threads = stacks.crashed_thread(dump, places) if said else []
        trial.crash = crashes.identify(trial.signal, threads, stderr)
    elif error:
        threads = [Thread(process=error.process, name=error.thread, state="raised", python=error.frames)]
    if stall and trial.outcome == "timeout":
        stuck = [
            thread for each in taken if not each["signal"] for thread in stacks.every_thread(each, places)
        ]
        errors = [error.type, *error.bases] if error else []
        for kept in (each["kept_errors"] for each in taken):
            errors += map(str, kept) if isinstance(kept, list) else []
        trial.hang = hangs.identify(stall, stuck, places, f"{stdout}\n{stderr}", errors)
        threads += stuck
    trial.threads = threads
    if threads or trial.crash:
        matter = [thread for thread in threads if thread.python or thread.state != "waiting"] or threads
        trial.stack = Stack(
            python=[frame.place for thread in matter for frame in thread.python],
            native=[frame.place for thread in matter for frame in thread.native],
        )


def _caught(notes: Sequence[Mapping[str, Any]]) -> list[Caught]:
    """Adds up each process's last count."""
    last = {
        (_word(note.get("type")), _word(note.get("line")), whole_number(note.get("pid"))): note
        for note in notes
        if note["kind"] == "caught"
    }
    found: dict[tuple[str, str], Caught] = {}
    for (kind, line, _), note in last.items():
        new = Caught(type=kind, line=line or None, times=0, ends_a_loop=bool(note.get("ends_a_loop")))
        found.setdefault((kind, line), new).times += whole_number(note.get("times")) or 0
    return sorted(found.values(), key=lambda each: -each.times)[:_MOST_CAUGHT]


def _word(noted: object) -> str:
    return re.sub(r"[^\w ./:-]", "_", str(noted or "")[:200])
