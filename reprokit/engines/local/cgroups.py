"""A cgroup for one job: a systemd user scope, or as root a group of our own. No other is written to."""

import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from reprokit.engines import ownership

ROOT = Path("/sys/fs/cgroup")
_PERIOD = 100_000


@dataclass(frozen=True)
class Cgroup:
    """How a job gets into its cgroup. With neither folders nor a wrapper, there is none."""

    folders: dict[str, Path] = field(default_factory=dict)
    """The groups to join, by controller; on cgroup v2 the one key is empty."""
    wrapper: list[str] = field(default_factory=list)


def own_limit() -> int | None:
    """The tightest memory limit on this process."""
    own, limits = _own_groups(), []
    for controller, name in (("memory", "memory.limit_in_bytes"), ("", "memory.max")):
        folder = own.get(controller)
        for level in (folder, *folder.parents) if folder else ():
            with contextlib.suppress(OSError, ValueError):
                limits.append(int((level / name).read_text()))
    return min(limits, default=None)


def kind() -> str | None:
    """Which kind of cgroup a job would get."""
    if _parents():
        return "a cgroup of its own"
    return "a systemd user scope" if _has_user_scopes() else None


def limits_cpu() -> bool:
    """Whether a job's cgroup is sure to limit processor time. systemd may not delegate that to a user."""
    parents = _parents()
    return "cpu" in ((ROOT / "cgroup.subtree_control").read_text().split() if "" in parents else parents)


@contextlib.contextmanager
def group(memory: int, tasks: int, cpus: float | None) -> Iterator[Cgroup]:
    name, parents = ownership.new_name(), _parents()
    if not parents:
        yield _scope(name, memory, tasks, cpus) if _has_user_scopes() else Cgroup()
        return
    quota = int(cpus * _PERIOD) if cpus else None
    settings = {
        "memory.limit_in_bytes": memory,
        "memory.memsw.limit_in_bytes": memory,
        "memory.swappiness": 0,
        "memory.max": memory,
        "memory.swap.max": 0,
        "pids.max": tasks,
        "cpu.cfs_quota_us": quota,
        "cpu.max": quota and f"{quota} {_PERIOD}",
    }
    # A cpu group also changes the job's share of a busy machine, so it is made only when asked for.
    folders = {key: parent / name for key, parent in parents.items() if key != "cpu" or quota}
    try:
        for folder in folders.values():
            folder.mkdir()
            for setting, value in settings.items():
                if value is not None and (folder / setting).exists():
                    (folder / setting).write_text(str(value))
        yield Cgroup(folders)
    finally:
        for folder in folders.values():
            _remove(folder)


def sweep() -> None:
    for key, parent in _parents().items():
        # On v1 a group lies under that of the reprokit that made it, which may have been another.
        # Groups come and go meanwhile, which `os.walk` allows and `Path.rglob` does not.
        for top, names, _ in os.walk(ROOT / key if key else parent):
            for name in filter(ownership.is_orphan, names):
                _remove(Path(top, name))
            if not key:
                break


def has_oom_kills(group: Cgroup) -> bool:
    files = (
        folder / name for folder in group.folders.values() for name in ("memory.events", "memory.oom_control")
    )
    return any(re.search(r"oom_kill [1-9]", file.read_text()) for file in files if file.exists())


def _own_groups() -> dict[str, Path]:
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {name: ROOT / name / path.lstrip("/") for _, names, path in rows for name in names.split(",")}


@functools.cache
def _parents() -> dict[str, Path]:
    """Where root makes its groups, by controller."""
    if os.geteuid():
        return {}
    own = _own_groups()
    if "memory" in own:  # v1: under the caller's own group, so never above its limit
        writable: dict[str, Path] = {
            key: own[key] for key in ("memory", "pids", "cpu") if key in own and os.access(own[key], os.W_OK)
        }
        return writable if "memory" in writable else {}
    # v2: a group that has processes cannot give its children a controller, so ours lie at the top.
    with contextlib.suppress(OSError):
        if "memory" in (ROOT / "cgroup.subtree_control").read_text().split() and os.access(ROOT, os.W_OK):
            return {"": ROOT}
    return {}


def _scope(name: str, memory: int, tasks: int, cpus: float | None) -> Cgroup:
    properties = [f"MemoryMax={memory}", "MemorySwapMax=0", f"TasksMax={tasks}", "Delegate=yes"]
    wrapper = ["systemd-run", "--user", "--scope", "--quiet", "--collect", f"--unit={name}"]
    # Delegate keeps systemd from stopping the whole scope, supervisor included, at the first OOM kill.
    properties += [f"CPUQuota={round(cpus * 100)}%"] if cpus else []
    return Cgroup(wrapper=[*wrapper, *(f"--property={setting}" for setting in properties), "--"])


@functools.cache
def _has_user_scopes() -> bool:
    if not shutil.which("systemd-run") or not (ROOT / "cgroup.controllers").exists():
        return False
    size = 64 << 20
    script = 'cat "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max"'
    command = [*_scope(ownership.new_name(), size, 16, None).wrapper, "sh", "-c", script]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=30).stdout.strip() == str(size)
    except subprocess.TimeoutExpired:
        return False


def _remove(folder: Path) -> None:
    for _ in range(200):
        try:
            for pid in (folder / "cgroup.procs").read_text().split():
                with contextlib.suppress(ProcessLookupError):
                    if int(pid):  # 0 stands for a process in another PID namespace
                        os.kill(int(pid), signal.SIGKILL)
            folder.rmdir()
        except FileNotFoundError:
            return
        except OSError:  # its processes are still exiting
            time.sleep(0.025)
        else:
            return
