"""The processes to watch, and their limits."""

import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from reprokit.errors import InputError
from reprokit.probe.supervisor.memory import read_table
from reprokit.probe.supervisor.processes import read_text

_CGROUPS = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class WatchedProcesses:
    main: psutil.Process
    cgroups: list[Path]
    """The folder of its memory cgroup, and those above it."""
    was_killed_in_container: Callable[[], bool] | None = None

    @property
    def is_alive(self) -> bool:
        """False too where its pid has gone to another process."""
        try:
            return self.main.is_running() and self.main.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def pids(self) -> list[int]:
        """A container's processes need not descend from its first. reprokit itself never counts."""
        if self.was_killed_in_container:
            found = [*map(int, read_text(f"{self.cgroups[0]}/cgroup.procs").split())]
        else:
            found = [child.pid for child in self.main.children(recursive=True)]
        return [self.main.pid, *sorted({*found} - {self.main.pid, os.getpid()})]

    def limit(self) -> tuple[int, int, bool]:
        """The limit that is nearest, the room that is left below it, and whether it is a cgroup's."""
        machine = psutil.virtual_memory()
        limits = [(machine.total, machine.available, False)]
        for folder in self.cgroups:
            text = read_text(f"{folder}/memory.max") or read_text(f"{folder}/memory.limit_in_bytes")
            if text.strip().isdigit():
                stat = read_table(f"{folder}/memory.stat")
                held = sum(stat.get(name, 0) for name in ("anon", "rss", "shmem"))
                limits.append((int(text), max(int(text) - held, 0), True))
        return min(limits, key=lambda each: each[1])

    def oom_kills(self) -> int:
        files = (
            folder / name for folder in self.cgroups[:1] for name in ("memory.events", "memory.oom_control")
        )
        return sum(read_table(str(file)).get("oom_kill", 0) for file in files)


def find_target(pid: int | None, container: str | None) -> WatchedProcesses:
    if sys.platform != "linux":
        raise InputError("`watch` needs Linux.", "Run it on the machine or in the container of the process.")
    if (pid is None) == (container is None):
        raise InputError("`watch` takes one process or one container.", "Give a PID, or --container NAME.")
    return _of_container(container) if container is not None else _of_pid(pid or 0)


def _of_pid(pid: int, was_killed: Callable[[], bool] | None = None) -> WatchedProcesses:
    try:
        target = WatchedProcesses(psutil.Process(pid), _cgroups(pid), was_killed)
        if target.is_alive and pid != os.getpid():
            target.main.environ()
            if "RssAnon" in read_table(f"/proc/{pid}/status"):
                return target
    except psutil.AccessDenied:
        raise InputError(
            f"Process {pid} is another user's, or may not be read.",
            "Run reprokit as that user, or with sudo.",
        ) from None
    except (psutil.NoSuchProcess, ProcessLookupError, OverflowError):
        pass
    raise InputError(f"No other program is running as process {pid}.", "`ps x` lists yours.")


def _of_container(name: str) -> WatchedProcesses:
    import docker.errors

    from reprokit.engines.docker.client import FAILURES, connect, translated

    def was_killed() -> bool:
        with contextlib.suppress(*FAILURES), api:
            return bool(api.inspect_container(found["Id"])["State"]["OOMKilled"])
        return False

    with connect() as api, translated():
        try:
            found = api.inspect_container(name)
        except (docker.errors.NotFound, docker.errors.NullResource):
            found = {}
    if not (pid := found.get("State", {}).get("Pid")):
        raise InputError(f"No container named '{name}' is running.", "`docker ps` lists those that are.")
    if not any(found["Id"] in str(folder) for folder in _cgroups(pid)[:1]):
        raise InputError(
            f"The container '{name}' runs on another machine, or in Docker's virtual one.",
            "Run `reprokit watch PID` there, or inside the container.",
        )
    return _of_pid(pid, was_killed)


def _cgroups(pid: int) -> list[Path]:
    """Inside a container the path may be the host's, and then only the top folder exists."""
    paths = dict(line.split(":", 2)[1:] for line in read_text(f"/proc/{pid}/cgroup").splitlines())
    top = _CGROUPS / "memory" if "memory" in paths else _CGROUPS
    own = Path(paths.get("memory", paths.get("", "/")).lstrip("/"))
    return [top / each for each in (own, *own.parents) if (top / each).is_dir()]
