"""Jobs as containers. No folder of this machine is mounted, so the daemon may be on another machine."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import docker.errors
from docker.types import DeviceRequest
from docker.utils import version_gte

from reprokit import progress
from reprokit.cases.data import files_of
from reprokit.engines import base, ownership
from reprokit.engines.base import JOB, NOBODY, PREFIX, Card, Environment, Facts, Given, Job, Mount, Running
from reprokit.engines.cache import holds, parts
from reprokit.engines.docker.base_image import BaseImage
from reprokit.engines.docker.client import (
    LABEL,
    Container,
    connect,
    explanation,
    own_volume,
    removed,
    translated,
)
from reprokit.engines.docker.old_images import OldImages
from reprokit.engines.docker.store import RUNS_IN, VolumeStore, stores, volume_for
from reprokit.environments import network, recipe
from reprokit.environments.lock import Lock
from reprokit.errors import EngineError, GpuError
from reprokit.units import format_size

GPU_REQUESTS: tuple[dict[str, Any], ...] = (
    # The SDK's default count of 0 would give no GPU and no error.
    {"device_requests": [DeviceRequest(count=-1, capabilities=[["gpu"]])]},
    {"device_requests": [DeviceRequest(driver="cdi", device_ids=["nvidia.com/gpu=all"])]},
)


class DockerEngine:
    name: Literal["docker"] = "docker"

    def __init__(self, base_image: str, platform: str | None = None) -> None:
        self._api = connect()
        with translated():
            self.info = self._api.info()
        self.is_podman, version = "BuildahVersion" in self.info, self.info["ServerVersion"]
        if self.info["OSType"] != "linux" or self.info["Architecture"] not in base.PLATFORMS:
            raise EngineError(
                f"This Docker engine runs {self.info['OSType']} on {self.info['Architecture']}.",
                "Switch it to Linux containers on x86-64 or arm64.",
            )
        native = base.PLATFORMS[self.info["Architecture"]]
        self.facts = Facts(
            f"(Podman {version})" if self.is_podman else version,
            platform or native,
            self.info["NCPU"],
            self.info["MemTotal"],
            shares_cores=self.info["CpuCfsQuota"],
            emulated=platform not in (None, native),
        )
        self.base, root = BaseImage(self._api, base_image, self.facts), self.info["DockerRootDir"]
        # Docker Desktop may take a view's path for one of the user's machine. Since Docker 26 there is another way.
        self._by_subpath = self.info["OperatingSystem"] == "Docker Desktop" and version_gte(
            self._api.api_version, "1.45"
        )
        self.gpu_request: dict[str, Any] | None = None
        if root.startswith("/var/snap/") or self.info["OperatingSystem"].startswith("Ubuntu Core"):
            with translated():
                self.base.require_start_under_snap()

    @functools.cached_property
    @translated()
    def shelf(self) -> VolumeStore:
        return VolumeStore(self._api, volume_for(self.base.id), self._by_subpath, self.base.emulated)

    @translated()
    def shelves(self) -> list[base.Shelf]:
        return [OldImages(self._api), *stores(self._api, self._by_subpath)]

    @translated()
    def glibc(self) -> str:
        def ask() -> str:
            with self.base.container(["sh", "-c", "getconf GNU_LIBC_VERSION"], {}) as container:
                return container.run()[1][:200].decode("ascii", "ignore")

        return str(network.remembered(f"glibc of {self.base.id}", ask))

    @translated()
    def find(self, lock: Lock) -> Environment | None:
        environment = self._held(lock)
        return environment if self.shelf.use(environment.id) else None

    @translated()
    def build(self, lock: Lock) -> Environment:
        environment, disk = self._held(lock), Path(self.info["DockerRootDir"])
        if not self.shelf.use(environment.id):
            parts.build(self.shelf, environment.id, lock, self.base.id, self._start_step, disk=disk)
        return environment

    @translated()
    def require_gpu(self) -> Card:
        refusals = []
        for request in GPU_REQUESTS:
            command = ["sh", "-c", 'nvidia-smi -L >/dev/null && { "$@" || true; }', "sh", *base.CARD_QUERY]
            try:
                with self.base.container(command, request) as check:
                    code, output = check.run()
            except docker.errors.APIError as error:
                refusals.append(explanation(error))
                continue
            if not code:
                self.gpu_request = request
                return base.read_card(output.decode("utf-8", "replace"))
            refusals.append(output.decode("utf-8", "replace").strip()[-300:])
        if self.is_podman:
            raise GpuError(
                f"Podman cannot give an NVIDIA GPU: {refusals[-1]}",
                "It needs Podman 5.4 or later, since earlier ones ignore the request, and a CDI file from "
                "`sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`. Or leave out --gpu.",
            )
        if "libnvidia-ml" in refusals[0] or "NVML" in refusals[0]:
            raise GpuError(
                f"Docker cannot give a GPU, because the NVIDIA driver is missing or not loaded: {refusals[0]}",
                "Install the driver until `nvidia-smi` works on the engine's host, or leave out --gpu.",
            )
        raise GpuError(
            f"Docker cannot give a GPU, because it has no NVIDIA container toolkit: {refusals[0]}",
            "On a machine with an NVIDIA card and driver, install nvidia-container-toolkit, run "
            "`sudo nvidia-ctk runtime configure --runtime=docker` and restart Docker. Or leave out --gpu.",
        )

    def data_folder(self) -> contextlib.AbstractContextManager[str]:
        return own_volume(self._api)

    @contextlib.contextmanager
    def given_folder(self, data: Mapping[str, Path]) -> Iterator[Given]:
        files = dict(each for name, path in data.items() for each in files_of(name, path))
        progress.say(f"Copying {format_size(sum(path.stat().st_size for path in files.values()))} of data")
        with self.data_folder() as volume:
            host = {"binds": [f"{volume}:/given:rw"]}
            with translated(), self.base.container(["true"], host) as container:
                container.put("/given", files, [name for name, path in data.items() if path.is_dir()])
            yield Given(volume)

    @contextlib.contextmanager
    def start(self, job: Job) -> Iterator[Running]:
        if job.gpu and self.gpu_request is None:
            self.require_gpu()
        with translated(), self.container(job) as container:
            files = {f"input/{name}": file for name, file in job.files.items()}
            container.put(
                JOB, files, ["work", *(name for name, _, is_writable in job.folders if is_writable)]
            )
            container.start()
            yield container

    def container(self, job: Job) -> Container:
        """The job's container, not yet created."""
        host = self._limits(job.limits.memory) | {"read_only": True, "shm_size": job.limits.memory}
        host["tmpfs"] = {"/var/tmp": "ro"}  # Podman would make it writable, and outside the cap on the disk
        command = job.command(f"{PREFIX}/env/bin/python", f"{JOB}/input", f"{PREFIX}/probe", self.facts)
        # A rootless engine often has no cpu controller, and would refuse a share.
        if job.limits.cpus and self.facts.shares_cores:
            host["nano_cpus"] = int(min(job.limits.cpus, self.facts.cores) * 1e9)
        host["binds"] = [f"{volume}:{JOB}/{name}:{'rw' if rw else 'ro'}" for name, volume, rw in job.folders]
        if job.peer:
            host["network_mode"] = f"container:{job.peer.handle}"
        if job.gpu:
            host |= self.gpu_request or {}
        tree = Mount(f"environments/{job.environment.id}/prefix", PREFIX)
        host["mounts"] = [self.shelf.mount(job.environment.location, tree)]
        return self.base.container(
            command,
            host,
            volumes=[JOB, "/tmp"],  # on disk: a tmpfs would count as held memory
            working_dir=f"{JOB}/work",
            labels={RUNS_IN: job.environment.location},
            # With a peer's network, Docker takes its name too and refuses another. Podman does neither.
            hostname=None if job.peer and not self.is_podman else "localhost",
            environment={"PATH": f"{PREFIX}/env/bin:/usr/bin:/bin", "TMPDIR": "/tmp", "LC_ALL": "C.UTF-8"},
        )

    @translated()
    def sweep(self) -> None:
        for container in self._api.containers(all=True, filters={"label": LABEL}):
            if any(ownership.is_orphan(name.lstrip("/")) for name in container["Names"]):
                removed(self._api.remove_container, container["Id"], v=True, force=True)
        for volume in self._api.volumes(filters={"label": LABEL})["Volumes"] or []:
            if ownership.is_orphan(volume["Name"]):
                removed(self._api.remove_volume, volume["Name"], force=True)
        for store in stores(self._api, self._by_subpath):
            store.sweep()

    def _held(self, lock: Lock) -> Environment:
        identity = recipe.environment_id(lock, self.base.id)
        view = self.shelf.name_of(identity)
        return Environment.of(lock, identity, self.base.by_digest, view, holds.Hold(identity), self.base.id)

    @contextlib.contextmanager
    def _start_step(self, step: recipe.Step, mounts: list[Mount]) -> Iterator[Running]:
        command = base.install_command(step, f"{JOB}/input", PREFIX)
        with contextlib.ExitStack() as stack:
            views = [stack.enter_context(self.shelf.lent(mount)) for mount in mounts]
            host = self._limits(base.BUILD_MEMORY) | {"mounts": views}
            container = stack.enter_context(self.base.container(command, host, volumes=[JOB]))
            container.put(JOB, {f"input/{name}": file for name, file in step.files.items()}, [], NOBODY)
            container.start()
            yield container

    def _limits(self, memory: int) -> dict[str, Any]:
        # Docker drops these with only a warning if it cannot set them, so the supervisor checks from inside.
        return {"mem_limit": memory, "memswap_limit": memory, "pids_limit": self.facts.most_tasks}
