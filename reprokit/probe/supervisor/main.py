"""Run one job and report on it, as JSON events on stdout.

In a sandbox this is process 1, which the case cannot signal, and it is not dumpable, so the case
cannot reach its memory or its stdout either. Nothing is kept here: samples leave a few at a time.
"""

import json
import os
import selectors
import sys
import time
from typing import TYPE_CHECKING, Any, Dict, List, Optional

from . import launch, machine, processes
from .channels import BoardReader, NoteReader, OutputReader, emit, finish, queue, send
from .family import Family
from .guards import DiskGuard, ThrashGuard
from .memory import MemoryReading, Meter
from .mprof import MprofStream
from .reads import Reads
from .stacks import Stacks
from .stalls import StallWatch

if TYPE_CHECKING:
    from .driver import Driver

_GRACE_AFTER_KILL = 2.0
_ROUND_INTERVAL = 0.09
_SEND_INTERVAL = 0.25


def main() -> None:
    input_folder, probe_packages = sys.argv[1:3]
    with open(os.path.join(input_folder, "job.json"), encoding="utf-8") as file:
        job = json.load(file)
    processes.protect_self()
    try:
        Supervisor(job, input_folder, probe_packages).run()
        finish()
    except BrokenPipeError:  # reprokit is gone, so nobody is measuring
        pass
    finally:
        processes.kill_all()
    os._exit(0)


class Supervisor:
    def __init__(self, job: Dict[str, Any], input_folder: str, probe_packages: str) -> None:
        self.job = job
        self.places = launch.Folders(input_folder, probe_packages)
        self.meter = Meter(job["memory"])
        self.disk = DiskGuard(self.places.writable(job), job["disk"])
        self.thrash = ThrashGuard(job["memory"])
        self.gpu = machine.Nvml.open() if job["gpu"] else None
        self.board = BoardReader(self.places.tmp)
        self.notes = NoteReader()
        self.stacks = Stacks()
        self.stall = StallWatch(self.stacks, job["watch_for_hang"], job["timeout"])
        if job["agent"] is not None:
            job["agent"]["stacks"] = self.stacks.address
        self.outputs = [OutputReader(name, job["messages"]) for name in ("stdout", "stderr")]
        self.driver: Optional[Driver] = None
        self.killed_at: Optional[float] = None
        self.status: Optional[int] = None
        self.started = self.next_round = self.next_send = 0.0

    def run(self) -> None:
        names = launch.copy_case(self.job, self.places)
        reads = Reads(self.places.work, [] if self.job["project"] else names)
        emit(
            "start",
            machine=machine.describe(self.gpu, self.meter.cgroup_version),
            limit_by="cgroup" if self.meter.cgroup_version else "watchdog",
            can_swap=self.meter.can_swap(),
            folder=self.places.work,
        )
        self.started = time.monotonic()
        pid = launch.start(self.job, self.places, self.outputs, self.board.fd, self.notes.write_fd)
        self.family = Family(pid, self.board.read, lambda note: queue("note", note=note))
        self.stacks.main = pid
        self.mprof = MprofStream()  # it loads while the case starts
        if self.job["server"]:
            from .driver import Driver  # other trials start sooner without an HTTP client

            self.driver = Driver(self.job, self.board, launch.client_variables(self.job, self.places))
        ended_by = self.watch(pid)
        seconds = time.monotonic() - self.started
        if ended_by in ("timeout", "hang") and self.job["agent"] is not None:
            self.tell_of_stall(seconds)
        processes.kill_all()
        for channel in [self.notes, *self.outputs]:
            while channel.read():
                pass
            channel.forward(last=True)
        if self.status is not None and self.disk.is_over(processes.of_case(), force=True):
            ended_by = "disk"
        emit("reads", names=reads.names())
        # While a crashed thread was held for its stack, another may have ended the process in its own way.
        status = self.stacks.main_signal or self.status
        emit(
            "end",
            ended_by=ended_by,
            seconds=round(seconds, 3),
            exit_code=os.WEXITSTATUS(status) if status is not None and os.WIFEXITED(status) else None,
            signal=os.WTERMSIG(status) if status is not None and os.WIFSIGNALED(status) else None,
            oom_kills=self.oom_kills(),
            problem=self.driver and self.driver.problem,
            reached_limit=self.meter.reached_limit(),
            out_of_processes=self.meter.hit_process_limit(),
            major_faults=self.thrash.faults,
            starved_seconds=round(self.thrash.seconds, 1),
        )

    def reaped(self, pid: int, status: int) -> None:
        if self.driver:
            self.driver.reaped(pid, status)

    def oom_kills(self) -> int:
        """A client that fills the limit is no fault of its server's."""
        return 0 if self.meter.clients_peak > self.meter.peak else self.meter.oom_kills()

    def tell_of_stall(self, now: float) -> None:
        pids = processes.of_case()
        facts = self.stall.facts(now, pids)
        emit("stall", facts=facts)
        has_room = self.job["watch_for_hang"] and self.meter.peak < self.job["memory"] / 2
        if facts["level_seconds"] >= 1 or has_room:  # one that still grows could reach its limit meanwhile
            self.stacks.take_all(pids, is_blocked=facts["blocked_seconds"] >= 1)

    def watch(self, pid: int) -> Optional[str]:
        """Sample until the case exits, or until it must be ended; then say why."""
        selector = selectors.DefaultSelector()
        channels: List[Any] = [self.notes, self.stacks, *self.outputs]
        for channel in channels:
            selector.register(channel.read_fd, selectors.EVENT_READ, channel)
        selector.register(processes.exit_alarm(), selectors.EVENT_READ, None)
        next_sample = 0.0
        while True:
            now = time.monotonic() - self.started
            self.status, self.meter.exited_rss = processes.reap(pid, self.reaped)
            if self.status is not None:
                self.sample(now, None)
                return None
            if now >= next_sample:
                # A short case still gets many samples, and a long one no more than ten a second.
                next_sample = now + (self.job["sample_seconds"] or min(0.1, max(0.02, now / 150)))
                reason = self.sample(now, pid)
                if reason:
                    return reason
            for key, _ in selector.select(max(0.0, next_sample - (time.monotonic() - self.started))):
                if key.data is None:
                    os.read(key.fd, 4096)
                elif not key.data.read():
                    selector.unregister(key.fd)

    def sample(self, now: float, pid: Optional[int]) -> Optional[str]:
        """Take one sample, and name the limit that the case has passed, if any."""
        pids, clients = self.driver.processes() if self.driver else (processes.of_case(), [])
        reading = self.meter.read(pids, clients)
        self.notes.read()
        self.notes.forward()
        counters = self.family.read(now, self.meter.statuses, self.notes.looping)
        if self.driver:
            counters.update(self.driver.sampled(now, reading.held, counters["cpu"], pids))
        values = {"t": round(now, 3), **reading.columns(), "peak": self.meter.peak}
        used = self.gpu.used() if self.gpu else None
        if used is not None:
            values["nvml"] = used
        queue("sample", values=dict(counters, **values))
        if not self.meter.cgroup_version and reading.held > self.job["memory"]:
            return "watchdog"
        passed = None
        if pid and now >= self.next_round:
            self.next_round = now + _ROUND_INTERVAL
            self.mprof.sample(pid)
            passed = self.make_round(now, pids, reading)
        # Near the limit the kernel may kill this process too, and nothing should be waiting then.
        if now >= self.next_send or reading.held > 0.9 * self.job["memory"]:
            self.next_send = now + _SEND_INTERVAL
            send()
        return passed

    def make_round(self, now: float, pids: List[int], reading: MemoryReading) -> Optional[str]:
        """What is done ten times a second, however often samples are taken."""
        for channel in self.outputs:
            channel.forward()
        if self.killed_at is None and self.oom_kills():
            self.killed_at = now
        printed = sum(output.total for output in self.outputs)
        passed = [
            ("oom", self.killed_at is not None and now - self.killed_at > _GRACE_AFTER_KILL),
            ("thrashing", self.thrash.is_starved(now, reading)),
            ("processes", len(pids) > self.job["processes"] or self.meter.hit_process_limit()),
            ("output", printed > self.job["output"]),
            ("disk", self.disk.is_over(pids)),
            ("hang", self.stall.is_stuck(now, pids, printed, reading.held)),
            ("driver", bool(self.driver and self.driver.is_done) and self.killed_at is None),
            ("timeout", now >= self.job["timeout"]),
        ]
        return next((name for name, has_passed in passed if has_passed), None)
