"""Environments as folders in the cache, and jobs as sandboxed processes."""

import contextlib
import functools
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import psutil

from reprokit import __version__, paths
from reprokit.cases.model import Limits
from reprokit.engines import base, ownership
from reprokit.engines.base import JOB, NOBODY, PREFIX, Card, Environment, Facts, Given, Job, Mount, Running
from reprokit.engines.cache import holds, parts, trees
from reprokit.engines.cache.store import Store
from reprokit.engines.local import cgroups, enter, folders
from reprokit.engines.local.process import Process
from reprokit.engines.local.sandbox import Sandbox
from reprokit.environments import recipe
from reprokit.environments.lock import Lock
from reprokit.errors import EngineError, GpuError

_ETC = {
    "passwd": f"nobody:x:{NOBODY}:{NOBODY}::{JOB}/work:/bin/sh\n".encode(),
    "group": f"nogroup:x:{NOBODY}:\n".encode(),
    "hosts": b"127.0.0.1 localhost\n",
}


class LocalEngine:
    name: Literal["local"] = "local"

    def __init__(self, sandboxed: bool = True) -> None:
        library, glibc = platform.libc_ver()
        if sys.platform != "linux" or library != "glibc":
            raise EngineError("The local engine needs Linux with glibc.", "Use Docker.")
        self.base = f"the host's glibc {glibc}"
        memory = min(psutil.virtual_memory().total, cgroups.own_limit() or sys.maxsize)
        cores = len(os.sched_getaffinity(0))
        self.facts = Facts(__version__, base.host_platform(), cores, memory, sandboxed, cgroups.limits_cpu())
        self._owner = NOBODY if sandboxed and not os.geteuid() else None
        self.shelf = Store()

    @functools.cached_property
    def sandbox(self) -> Sandbox | None:
        return Sandbox(self.facts.platform) if self.facts.sandboxed else None

    def shelves(self) -> list[base.Shelf]:
        return [self.shelf]

    def glibc(self) -> str:
        return self.base

    def find(self, lock: Lock) -> Environment | None:
        environment = self._held(lock)
        return environment if self.shelf.use(environment.id) else None

    def build(self, lock: Lock) -> Environment:
        environment = self._held(lock)
        if not self.shelf.use(environment.id):
            parts.build(self.shelf, environment.id, lock, self.base, self._start_step, self.facts.sandboxed)
        return environment

    def require_gpu(self) -> Card:
        if (
            not shutil.which("nvidia-smi")
            or subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode
        ):
            raise GpuError(
                "This machine has no NVIDIA GPU with a working driver: `nvidia-smi` is missing or fails.",
                "Use a machine with a card and its driver, or leave out --gpu.",
            )
        return base.read_card(subprocess.run(base.CARD_QUERY, capture_output=True, text=True).stdout)

    @contextlib.contextmanager
    def data_folder(self) -> Iterator[str]:
        with trees.scratch() as scratch:
            yield str(folders.make(scratch / "data", self._owner))

    @contextlib.contextmanager
    def given_folder(self, data: Mapping[str, Path]) -> Iterator[Given]:
        with trees.scratch() as scratch:
            yield folders.given(scratch / "given", data, bool(self.sandbox), self._owner)

    @contextlib.contextmanager
    def start(self, job: Job) -> Iterator[Running]:
        environment = job.environment
        with trees.scratch() as scratch:
            root = JOB if self.sandbox else str(scratch)
            files = dict(job.files)
            if environment.interpreter:
                python, packages = str(environment.interpreter), f"{root}/input/packages"
                files |= _own_probe_packages()
                mounts = [Mount(folder, folder) for folder in environment.folders]
            else:
                prefix = PREFIX if self.sandbox else environment.location
                python, packages = f"{prefix}/env/bin/python", f"{prefix}/probe"
                mounts = [Mount(environment.location, PREFIX)]
            mounts.append(Mount(folders.make(scratch / "input", files=files), f"{JOB}/input"))
            for name, folder, is_writable in job.folders:
                mounts.append(Mount(folder, f"{JOB}/{name}", is_writable))
                (scratch / name).symlink_to(folder)
            if job.given:
                mounts += [Mount(path, f"{JOB}/given/{name}") for name, path in job.given.in_place.items()]
            if job.gpu:
                mounts += [Mount(device, device) for device in Path("/dev").glob("nvidia*")]
            command = job.command(python, f"{root}/input", packages, self.facts)
            with self._process(command, scratch, mounts, job.limits, job.peer) as process:
                yield process

    def sweep(self) -> None:
        cgroups.sweep()
        for folder in paths.cache("jobs").iterdir():
            if ownership.is_orphan(folder.name):
                trees.remove(folder)

    def _held(self, lock: Lock) -> Environment:
        # Without a sandbox an environment is installed for its real path, so it is another environment.
        homes = paths.cache("environments")
        identity = recipe.environment_id(lock, self.base if self.facts.sandboxed else f"{self.base} {homes}")
        return Environment.of(lock, identity, self.base, f"{homes}/{identity}/prefix", holds.Hold(identity))

    @contextlib.contextmanager
    def _start_step(self, step: recipe.Step, mounts: list[Mount]) -> Iterator[Running]:
        mounts = [Mount(paths.cache("") / each.source, each.target, each.writable) for each in mounts]
        for mount in mounts:
            if mount.writable and self._owner:
                os.chown(mount.source, self._owner, self._owner)
        with trees.scratch() as scratch:
            source = folders.make(scratch / "input", self._owner, step.files)
            places = (f"{JOB}/input", PREFIX) if self.sandbox else (str(source), str(mounts[0].source))
            mounts.append(Mount(source, f"{JOB}/input", True))
            limits = Limits(memory=min(base.BUILD_MEMORY, self.facts.memory_bytes))
            with self._process(base.install_command(step, *places), scratch, mounts, limits) as process:
                yield process

    @contextlib.contextmanager
    def _process(
        self,
        command: list[str],
        scratch: Path,
        mounts: list[Mount],
        limits: Limits,
        peer: Running | None = None,
    ) -> Iterator[Process]:
        work, tmp = (folders.make(scratch / name, self._owner) for name in ("work", "tmp"))
        variables = {"TMPDIR": "/tmp" if self.sandbox else str(tmp), "LC_ALL": "C.UTF-8"}
        tasks = self.facts.most_tasks
        with cgroups.group(limits.memory, tasks, limits.cpus) as group:
            if self.sandbox:
                etc = folders.make(scratch / "etc", files=_ETC)
                mounts = [Mount(tmp, "/tmp", True), Mount(work, f"{JOB}/work", True), *mounts]
                mounts += [Mount(etc / name, f"/etc/{name}") for name in _ETC]
                mounts += [Mount(folder, cgroups.ROOT / key) for key, folder in group.folders.items()]
                mounts += [Mount(enter.OWN_CGROUP, cgroups.ROOT)] if group.wrapper else []
                command = self.sandbox.wrap(command, mounts, f"{JOB}/work", variables, own_network=not peer)
                variables = self.sandbox.variables
            else:
                command = [shutil.which(command[0]) or command[0], *command[1:]]
            shared = peer.handle if peer and self.sandbox else None
            with Process(command, variables, work, group, tasks, shared) as process:
                yield process


def _own_probe_packages() -> dict[str, Path]:
    """reprokit's own psutil and memory_profiler, so that a user's interpreter needs no download."""
    profiler = importlib.util.find_spec("memory_profiler")
    assert profiler and profiler.origin
    files = (path for path in Path(psutil.__file__).parent.iterdir() if path.is_file())
    return {"packages/memory_profiler.py": Path(profiler.origin)} | {
        f"packages/psutil/{p.name}": p for p in files
    }
