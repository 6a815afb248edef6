"""Starting the supervisor in an engine, and reading its events."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reprokit import deadline, paths
from reprokit.analysis.outcome import MOST_OUTPUT, MOST_PROCESSES, Ending, classify
from reprokit.cases.case import Case
from reprokit.cases.commands import parse_command, with_console_script
from reprokit.cases.requirements import package_name
from reprokit.engines.base import Engine, Job, Running
from reprokit.environments.lock import Lock
from reprokit.errors import EngineError
from reprokit.text import last_lines

Event = dict[str, Any]

_LONGEST_EVENT = 1 << 20
_SECONDS_OVERDUE = 180  # it includes starting the supervisor, which took a minute on an emulated machine


@dataclass(frozen=True)
class Task:
    """What the supervisor runs."""

    script: str
    own_script: bool = False
    """The script is one of `probe/jobs`, not a file of the case."""
    project: Mapping[str, Any] | None = None
    """A project's command, in place of the script, and where its modules are."""
    server: Mapping[str, Any] | None = None
    """The driver's options, for a case that is a server."""
    given: list[str] = field(default_factory=list)
    """The names in the job's `given` folder."""
    args: list[str] = field(default_factory=list)
    env: Mapping[str, str] = field(default_factory=dict)
    agent: Mapping[str, Any] | None = None
    """The agent's options. None runs the script with no agent."""
    stand_ins: Mapping[str, Any] | None = None
    """The options of the probe's stand-ins."""
    preload: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    """Texts to watch its output for."""
    sample_seconds: float | None = None
    """A fixed time between samples, in place of ten to fifty a second."""
    watch_for_hang: bool = False
    """Look at its stacks as it runs, and end it at a sure deadlock."""

    @property
    def unused_folders(self) -> tuple[str, ...]:
        """Of the probe. Each file that is copied in delays the start."""
        is_python = self.project or self.script.lower().endswith(".py")
        has_more = self.stand_ins or self.own_script or (self.agent and self.agent.get("plugins"))
        return () if has_more or not is_python else ("jobs", "node", "plugins", "stand_ins")


def project_of(case: Case, lock: Lock | None = None) -> dict[str, Any] | None:
    """`Task.project` for a case."""
    project = case.config.project
    if not project:
        return None
    command = with_console_script(parse_command(case.config.command or ""), project.scripts)
    place = len(command.words) - len(command.target) if command.words[0] == "python" else 0
    words = {"python": command.words[1:place] if place else None, "words": command.words[place:]}
    # A `setup.py` may compute its name, and then only the wheel that was built has the real one.
    others = {package_name(path, "python") for path in case.config.environment.wheels}
    built = [each.name for each in lock.of_kind("file") if each.name not in others] if lock else []
    package = built[0] if built and lock and project.package not in lock.versions else project.package
    own = {"package": package, "is_replaced": case.has_another_project}
    return project.model_dump(include={"paths", "start"}) | own | words


@contextlib.contextmanager
def supervised(engine: Engine, job: Job, task: Task) -> Iterator[Running]:
    limits = job.limits
    settings = dataclasses.asdict(task) | {
        "memory": limits.memory,
        "disk": limits.disk,
        "timeout": limits.timeout,
        "processes": MOST_PROCESSES,
        "output": MOST_OUTPUT,
        "gpu": job.gpu,
        "writes_data": job.writes_data,
    }
    files = {**_probe_files(task.unused_folders), **job.files, "job.json": json.dumps(settings).encode()}
    # The supervisor keeps the timeout. The later stop is for a supervisor that was itself stalled.
    with (
        engine.start(dataclasses.replace(job, files=files)) as running,
        deadline.stopping(running.kill, after=limits.timeout + _SECONDS_OVERDUE),
    ):
        yield running


def events(running: Running) -> Iterator[Event]:
    pending = b""
    for chunk in running.output():
        deadline.check()  # or being killed at the deadline would pass for the way that the case ended
        *lines, pending = (pending[-_LONGEST_EVENT:] + chunk).split(b"\n")
        for line in lines:
            with contextlib.suppress(ValueError):
                yield json.loads(line)
    deadline.check()


def ending_of(event: Event) -> Ending:
    return Ending(**{name: value for name, value in event.items() if name != "event"})


def wait_for(running: Running, job: Job, until_message: bool = False) -> str | None:
    """Follow an unmeasured job to its end, or to its first message. Returns what went wrong, if anything."""
    stderr = ""
    for event in events(running):
        if event["event"] == "output" and event["stream"] == "stderr":
            stderr = (stderr + event["text"])[-8192:]
        elif event["event"] == "message" and until_message:
            return None
        elif event["event"] == "end":
            outcome, reason = classify(ending_of(event), job.limits, stderr)
            if outcome == "completed" and not until_message:
                return None
            return f"{reason or 'It exited.'}\n{last_lines(stderr, 6)}".strip()
    raise probe_failure(running.exit().stderr)


def printed_by(running: Running) -> str:
    """Follow an unmeasured job to its end, and give the last of its standard output."""
    text = ""
    for event in events(running):
        if event["event"] == "output" and event["stream"] == "stdout":
            text = (text + event["text"])[-_LONGEST_EVENT:]
    return text


def probe_failure(stderr: str) -> EngineError:
    detail = last_lines(stderr, 4) or "the engine lost it."
    return EngineError(
        f"The probe ended without a result: {detail}", "Run `reprokit doctor`, then try again."
    )


@functools.cache
def _probe_files(without: tuple[str, ...]) -> dict[str, Path]:
    """The probe travels with each job, so that a new reprokit needs no new images."""
    found = (path for path in (paths.PACKAGE / "probe").rglob("*") if path.suffix in (".py", ".js", ".mjs"))
    return {
        path.relative_to(paths.PACKAGE).as_posix(): path for path in found if path.parent.name not in without
    }
