"""Following one running trial to its end, and filling in its record."""

import importlib
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass

from reprokit import progress
from reprokit.analysis.outcome import classify
from reprokit.engines.base import Facts, Running
from reprokit.errors import EngineError
from reprokit.runs.model import Machine, Trial
from reprokit.trials.jobs import Event, events, probe_failure
from reprokit.trials.pace import Pace
from reprokit.trials.plan import Plan
from reprokit.trials.recording import Recording
from reprokit.units import format_size

_SIGILL, _SIGKILL = 4, 9
_NO_INSTRUCTIONS = "instructions, but these aren't available"


@dataclass(frozen=True)
class Follower:
    plan: Plan
    trial: Trial
    recording: Recording
    facts: Facts
    warn: Callable[[str], None]

    def follow(self, running: Running, on_start: Callable[[], None]) -> None:
        plan, trial, recording = self.plan, self.trial, self.recording
        # It and NumPy load while the supervisor starts.
        importlib.import_module("reprokit.trials.summarising")
        pace, next_look = Pace(plan.case.config.limits), time.monotonic() + 1
        # Until a route is singled out, each must have its turn, and the rest that shows whether it is to blame.
        takes_turns = plan.case.config.server and plan.case.config.server.requests and not plan.route
        stop_when = None if takes_turns and plan.purpose != "explain" else plan.stop_when
        for event in events(running):
            recording.add(event)
            if event["event"] == "note" and plan.on_note:
                plan.on_note(event["note"])
            if event["event"] == "start":
                self._started(event)
                on_start()
            if recording.ending:
                ending = recording.ending
                trial.seconds, trial.exit_code = ending.seconds, ending.exit_code
                is_killed = ending.exit_code is None and ending.ended_by != "driver"
                trial.signal = ending.signal or (_SIGKILL if is_killed else None)
                trial.outcome, trial.reason = classify(
                    ending, plan.case.config.limits, recording.logs["stderr"].text
                )
                if self.facts.emulated and trial.outcome == "crashed":
                    self._excuse_missing_instructions()
                trial.disturbed = trial.outcome == "interrupted"
                return
            if event["event"] != "sample":
                continue
            last = recording.last
            figures = pace.after(last)
            progress.sampled(trial.names, last["t"], last["held"], trial.limit_bytes, trial.title, figures)
            if (looked := time.monotonic()) >= next_look:
                if stop_when and stop_when(recording.samples, recording.notes):
                    trial.outcome, trial.reason = "stopped", "reprokit stopped it once it had seen enough."
                    return
                # Judging gets slower as samples pile up, and must not take the case's core.
                next_look = time.monotonic() + max(1, 10 * (time.monotonic() - looked))
        self._lost(running)

    def _started(self, event: Event) -> None:
        facts = self.facts
        own = {"name": socket.gethostname(), "engine_version": facts.version, "sandboxed": facts.sandboxed}
        own["emulated"] = facts.emulated
        self.trial.machine = Machine.model_validate(event["machine"] | own)
        self.trial.limit_by = event["limit_by"]
        if event["limit_by"] == "watchdog":
            progress.warn(
                "No cgroup can be had, so a watchdog limits memory. It can be passed between samples."
            )
        if event["can_swap"]:
            self.warn("Swap could not be turned off, so memory that was swapped out is not counted.")

    def _excuse_missing_instructions(self) -> None:
        """Such a crash is the emulator's, and must not pass for the case's bug."""
        if self.trial.signal == _SIGILL or _NO_INSTRUCTIONS in self.recording.logs["stderr"].text:
            self.trial.outcome = "interrupted"
            self.trial.reason = (
                "The emulator lacks an instruction that the case needs. "
                "In Docker Desktop, turn off Rosetta, which may lack AVX."
            )

    def _lost(self, running: Running) -> None:
        """The supervisor's events stopped with no last word."""
        trial, ended = self.trial, running.exit()
        if not trial.machine:
            trial.reason = "The probe could not start."
            raise probe_failure(ended.stderr)
        if ended.oom_killed:
            trial.outcome, trial.signal = "oom", _SIGKILL
            trial.reason = (
                f"The kernel killed it, and the probe with it, at the {format_size(trial.limit_bytes)} limit."
            )
        elif ended.code is None:
            trial.reason, trial.disturbed = "The engine went away during the trial.", True
            raise EngineError(trial.reason, "Start it, then run the command again. Finished trials are kept.")
        else:
            trial.reason, trial.disturbed = f"The probe was ended from outside (status {ended.code}).", True
