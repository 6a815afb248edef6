"""Checking that this machine can run trials. Each problem comes with its fix."""

import contextlib
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import psutil

from reprokit import frameworks, paths, progress
from reprokit.cases.model import EnvironmentSpec, Limits
from reprokit.engines.base import Engine, Job
from reprokit.engines.choose import EngineChoice
from reprokit.environments import pypi, python_indexes, solver
from reprokit.environments.resolve import resolve
from reprokit.errors import DiskError, EngineError, ReprokitError
from reprokit.trials.jobs import Task, events, probe_failure, supervised
from reprokit.units import GIB, MIB, format_size

_ROOM_FOR_A_FRAMEWORK = 5 * GIB
_DELEGATION = (
    "Use cgroup v2 with systemd, and let users limit memory: `sudo systemctl edit user@.service`, add "
    "`[Service]` and `Delegate=cpu memory pids`, and log in again."
)


@dataclass(frozen=True)
class Finding:
    subject: str
    status: Literal["ok", "note", "problem"]
    """A note limits what can be done. A problem stops every run."""
    message: str
    advice: str | None = None


def examine(
    engine_name: str | None, base_image: str | None, platform: str | None = None
) -> Iterator[Finding]:
    yield _check("cache", _cache)
    yield _check("package index", _index)
    opened, working = [], []
    for name in EngineChoice(engine_name).candidates:
        try:
            opened.append(engine := EngineChoice(name, base_image, platform=platform).open())
            yield from _try_a_job(engine)
            working.append(engine)
        except ReprokitError as error:
            is_chosen = bool(opened) and opened[0].name == name  # a run takes the first that answers
            yield Finding(name, "problem" if is_chosen else "note", error.message, error.advice)
    if working:
        yield _check("GPU", lambda: working[0].require_gpu().name)
    else:
        yield Finding("engines", "problem", "No engine works.", "Apply one of the fixes above.")
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as file:
        if "sse2" in (processor := file.read()) and " avx" not in processor:
            yield Finding(
                "processor",
                "note",
                f"It lacks AVX, which {frameworks.DEFAULT.title} needs.",
                "Use another machine.",
            )


def _check(subject: str, look: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, "ok", look())
    except ReprokitError as error:
        return Finding(subject, "note", error.message, error.advice)


def _cache() -> str:
    folder = paths.cache("")
    advice = "Run `reprokit clean`, or `export REPROKIT_CACHE=DIR` for a folder on a larger disk."
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    if mounts and max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype == "tmpfs":
        raise DiskError(
            f"{folder} is in memory, so a local case's files would count as held memory.",
            "Run `export REPROKIT_CACHE=DIR` for a folder on a disk.",
        )
    free = shutil.disk_usage(folder).free
    if free < _ROOM_FOR_A_FRAMEWORK:
        raise DiskError(f"{folder} has only {format_size(free)} free.", advice)
    return f"{format_size(free)} free in {folder}"


def _index() -> str:
    newest = pypi.known_releases("psutil")[-1]
    if not newest.date and pypi.is_from_default(newest):
        raise solver.undated_index_error("psutil")
    earlier = ", then ".join(map(str, python_indexes.in_use()[:-1]))
    return "it answers, with upload times" + (f"; tried before it: {earlier}" if earlier else "")


def _try_a_job(engine: Engine) -> Iterator[Finding]:
    """Only a real job shows whether a limit applies."""
    facts = engine.facts
    progress.say(f"Trying a job on the {engine.name} engine")
    with progress.without_messages():
        environment = engine.build(resolve(EnvironmentSpec(), "python", facts.platform))
    job = Job(environment, Limits(memory=128 * MIB))
    with supervised(engine, job, Task("nothing.py", own_script=True)) as running:
        seen = {event["event"]: event for event in events(running)}
        if "end" not in seen:
            raise probe_failure(running.exit().stderr)
    if seen["end"]["exit_code"] != 0:
        raise EngineError("An empty script fails in it.", "Run `reprokit clean`, then this again.")
    start = seen["start"]
    size = f"{facts.cores} cores, {format_size(facts.memory_bytes)}" + (
        ", emulated" if facts.emulated else ""
    )
    if start["limit_by"] == "cgroup":
        yield Finding(
            engine.name, "ok", f"{size}; a cgroup v{start['machine']['cgroup_version']} limit applies"
        )
    else:
        yield Finding(
            engine.name, "note", f"{size}; no cgroup can be had, so a watchdog limits memory.", _DELEGATION
        )
    if start["can_swap"]:
        yield Finding(engine.name, "note", "A case can swap, which hides memory.", "Run `sudo swapoff -a`.")
