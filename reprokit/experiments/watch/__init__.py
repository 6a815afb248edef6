"""`reprokit watch`: one trial of processes that are running already."""

import contextlib
import math
import re
import socket
import time
from typing import Any

import psutil

from reprokit import progress
from reprokit.analysis.assess import assess
from reprokit.analysis.watched import add_outlook
from reprokit.bugs.growth import so_far
from reprokit.bugs.signature import judge
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig, Variant
from reprokit.experiments.watch.environment import environment_of, program_of
from reprokit.experiments.watch.explaining import Explaining
from reprokit.experiments.watch.sampling import Sampler
from reprokit.experiments.watch.target import WatchedProcesses
from reprokit.probe.supervisor import machine
from reprokit.probe.supervisor.processes import read_text
from reprokit.runs.findings.watch import Watch, WatchedProcess
from reprokit.runs.model import Machine, Trial
from reprokit.runs.store import StoredRun
from reprokit.text import counted
from reprokit.trials.recording import Recording
from reprokit.units import MIB, format_duration, format_size

_SECONDS_TO_EXPLAIN = 10
_SECONDS_BETWEEN_LOOKS = 1
_BARS, _CURVE_WIDTH = "▁▂▃▄▅▆▇█", 24


def watch(target: WatchedProcesses, seconds: float, explain: bool, repeat_command: list[str]) -> StoredRun:
    """Ctrl-C ends the watch, and not the command. `seconds` is 0 for the default."""
    seconds = seconds or (_SECONDS_TO_EXPLAIN if explain else math.inf)
    explaining = Explaining(target, seconds) if explain else None
    watcher = _Watcher(target, repeat_command)
    stored, found = watcher.stored, watcher.found
    with watcher.recording:
        try:
            watcher.follow(seconds - (explaining.seconds if explaining else 0))
            if explaining and found.ended_by == "time" and not watcher.grows():
                watcher.follow(seconds)
        except KeyboardInterrupt:
            found.ended_by = "user"
    watcher.conclude()
    if explaining:
        with contextlib.suppress(KeyboardInterrupt):
            explaining.explain(stored.run)
    stored.run.status = "finished"
    stored.save()
    return stored


class _Watcher:
    def __init__(self, target: WatchedProcesses, repeat_command: list[str]) -> None:
        self._target, self._kills = target, target.oom_kills()
        main = WatchedProcess(pid=target.main.pid, program=program_of(target.main.pid))
        limit, room, is_cgroup = target.limit()
        self.found = Watch(processes={"main": main}, room_bytes=room)
        self.trial = Trial(
            number=0, variant="watched", engine="", limit_bytes=limit, machine=_machine(main.pid)
        )
        self.trial.limit_by = "cgroup" if is_cgroup else None
        with contextlib.suppress(psutil.Error):
            self.found.descriptor_limit = target.main.rlimit(psutil.RLIMIT_NOFILE)[0]
            self._read_environment(target.pids())
        self._config = CaseConfig(title=f"A running {main.program}", variants=[Variant(name="watched")])
        case = Case(main.program.split()[-1], self._config, {self._config.script: b""})
        self.stored = StoredRun.create(case, "watch", repeat_command)
        self.stored.run.watch = self.found
        self.stored.add_trial(self.trial, case)
        self.stored.save_running(self.trial)
        self.recording = Recording(self.stored.trial_folder(self.trial), main.program)
        self._sampler, self._began = Sampler(target, self._on_child), 0.0
        progress.send(progress.TrialStarted(f"Watching {main.program}. Ctrl-C ends it.", *self.trial.names))

    def _read_environment(self, pids: list[int]) -> None:
        if (found := environment_of(pids)).python or found.node or found.packages:
            vars(self.trial).update(vars(found))

    def _on_child(self, note: dict[str, Any]) -> None:
        self.recording.add({"event": "note", "note": note})
        self.found.processes[f"child {note['number']}"] = WatchedProcess(
            pid=note["pid"], program=program_of(note["pid"])
        )
        if not (self.trial.python or self.trial.node):
            self._read_environment([note["pid"]])
        self.stored.save_running(self.trial)

    def follow(self, until: float) -> None:
        self._began = self._began or time.monotonic()
        shown = -math.inf
        with contextlib.suppress(psutil.NoSuchProcess):
            while self._target.is_alive:
                if (now := time.monotonic() - self._began) >= until:
                    self.found.ended_by = "time"
                    return
                if now >= self._sampler.due and "main.held" in (sample := self._sampler.sample(now)):
                    self.recording.add({"event": "sample", "values": sample})
                    if now - shown >= _SECONDS_BETWEEN_LOOKS:
                        shown = self._show(sample)
                time.sleep(max(min(self._sampler.due, until, now + _SECONDS_BETWEEN_LOOKS) - now, 0))
        self.found.ended_by = "exit"

    def _show(self, sample: dict[str, float]) -> float:
        held = self.recording.samples["held"]
        points = held[:: math.ceil(len(held) / _CURVE_WIDTH)]
        low, height = points.min(), max(points.max() - points.min(), 4 * MIB)
        curve = "".join(_BARS[int((len(_BARS) - 1) * (each - low) / height)] for each in points)
        counts = ", ".join(counted(int(sample[f"{each}s"]), each) for each in ("descriptor", "thread"))
        title, figures = format_duration(sample["t"]), f"{curve} {format_size(sample['held'])}, {counts}"
        progress.sampled(
            self.trial.names, sample["t"], sample["held"], self.trial.limit_bytes, title, figures
        )
        return sample["t"]

    def grows(self) -> bool:
        return so_far(self.trial, self.recording.samples, self.recording.notes).verdict == "growing"

    def conclude(self) -> None:
        trial, found, target = self.trial, self.found, self._target
        in_container = target.was_killed_in_container
        was_killed = found.ended_by == "exit" and (
            in_container() if in_container else target.oom_kills() > self._kills
        )
        trial.outcome = "oom" if was_killed else "completed"
        if last := self.recording.last:
            trial.seconds, trial.peak_bytes = last["t"], int(last["peak"])
        assess(trial, self.recording.samples, self.recording.notes)
        add_outlook(found, trial, self.recording.samples)
        if found.growing and found.ended_by != "exit":
            self._read_environment([found.growing.pid])
        self.stored.end_trial(trial)
        judge(self.stored.run, self._config)
        self.stored.save()
        text = f"Watched for {format_duration(trial.seconds or 0)}"
        progress.send(
            progress.TrialEnded(text, *self.trial.names, trial.outcome, trial.verdict, trial.seconds, None)
        )


def _machine(pid: int) -> Machine:
    """The system and its glibc are the process's own, which differ in a container."""
    found = Machine.model_validate(machine.describe(None, None) | {"name": socket.gethostname()})
    system = re.search(
        r'(?m)^PRETTY_NAME="?([^"\n]{1,80})', read_text(f"/proc/{pid}/root/usr/lib/os-release")
    )
    if system and system[1] != found.os:
        found.os, found.glibc = system[1], None
    return found
