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
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import psutil

from reprokit import __version__, paths, progress
from reprokit.cases.model import Limits
from reprokit.engines import base, ownership
from reprokit.engines.base import JOB, NOBODY, PREFIX, Card, Environment, Facts, Given, Job, Running
from reprokit.engines.cache import ceiling, holds, trees
from reprokit.engines.cache.store import Store
from reprokit.engines.local import cgroups, enter, folders
from reprokit.engines.local.parts import Parts
from reprokit.engines.local.process import Process
from reprokit.engines.local.sandbox import Mount, Sandbox
from reprokit.environments import intact, recipe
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

    def glibc(self) -> str:
        return self.base

    def find(self, lock: Lock) -> Environment | None:
        home = self._home(lock)
        hold = holds.Hold(home.name)
        if not self.shelf.use(home.name):
            return None
        return Environment.of(lock, home.name, self.base, str(home / "prefix"), hold)

    def build(self, lock: Lock) -> Environment:
        if found := self.find(lock):
            return found
        home, most = self._home(lock), ceiling.limit()
        with holds.on_downloads(recipe.needed(lock)) as hold, ownership.building(home.name):
            hold.add(home.name)
            if not self.shelf.use(home.name):
                progress.say(f"Building {base.describe(lock)}")
                trees.remove(home)
                try:
                    with ThreadPoolExecutor(1) as remover:
                        made = self._fill(lock, folders.make(home / "prefix", self._owner), hold, remover)
                    self.shelf.finish(home.name, base.describe(lock), *made)
                except BaseException:
                    trees.remove(home)
                    raise
            found = Environment.of(lock, home.name, self.base, str(home / "prefix"), holds.Hold(home.name))
        ceiling.enforce(most)
        return found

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
            command = job.command(python, f"{root}/input", packages)
            with self._process(command, scratch, mounts, job.limits, job.peer) as process:
                yield process

    def sweep(self) -> None:
        from filelock import FileLock, Timeout

        cgroups.sweep()
        for folder in paths.cache("jobs").iterdir():
            if ownership.is_orphan(folder.name):
                trees.remove(folder)
        for home in list(self.shelf.unfinished()):
            with contextlib.suppress(Timeout), FileLock(paths.cache("building") / home.name, blocking=False):
                if home in self.shelf.unfinished():
                    trees.remove(home)

    def _home(self, lock: Lock) -> Path:
        # Without a sandbox an environment is installed for its real path, so it is another environment.
        homes = self.shelf.environments
        return homes / recipe.environment_id(
            lock, self.base if self.facts.sandboxed else f"{self.base} {homes}"
        )

    def _fill(self, lock: Lock, prefix: Path, hold: holds.Hold, remover: Executor) -> tuple[int, list[str]]:
        """Fill the prefix. The bytes that are its own, and the keys of its parts."""
        install = functools.partial(self._install, remover)
        parts, checks = Parts(self.shelf, hold, self._owner, install), []
        for step in recipe.steps(lock, self.base, layered=False):
            if not self.sandbox:  # then nothing stops a write through a link, so no file is shared
                install(step, [], str(prefix))
            elif step.is_check:
                checks.append(step)
            else:
                parts.add(step)
        own_bytes = trees.link([self.shelf.tree(key) for key in parts.keys], prefix)
        for step in checks:
            install(step, [Mount(prefix, PREFIX)])
        return own_bytes if self.sandbox else intact.measure(prefix)[0], parts.keys

    def _install(
        self, remover: Executor, step: recipe.Step, mounts: list[Mount], prefix: str = PREFIX
    ) -> None:
        progress.say(f"  installing {step.title}")
        with contextlib.ExitStack() as stack:
            scratch = stack.enter_context(trees.scratch())
            source = folders.make(scratch / "input", self._owner, step.files)
            mounts = [Mount(source, f"{JOB}/input", True), *mounts]
            limits = Limits(memory=min(base.BUILD_MEMORY, self.facts.memory_bytes))
            command = base.install_command(
                f"{JOB}/input" if self.sandbox else str(source), prefix, step.arguments
            )
            with self._process(command, scratch, mounts, limits) as process:
                last, ended = base.last_output(process), process.exit()
            # Deleting its files can take seconds, and need not hold up the next step.
            remover.submit(stack.pop_all().close)
        if ended.code:
            raise base.install_failure(step.title, last + ended.stderr.encode())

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
            with Process(
                command, variables, work, group, tasks=tasks, cpus=limits.cpus, peer=shared
            ) as process:
                yield process


def _own_probe_packages() -> dict[str, Path]:
    """reprokit's own psutil and memory_profiler, so that a user's interpreter needs no download."""
    profiler = importlib.util.find_spec("memory_profiler")
    assert profiler and profiler.origin
    files = (path for path in Path(psutil.__file__).parent.iterdir() if path.is_file())
    return {"packages/memory_profiler.py": Path(profiler.origin)} | {
        f"packages/psutil/{p.name}": p for p in files
    }
