"""Jobs as containers. Nothing is bind-mounted, so the daemon may be on another machine."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import docker.errors
from docker.types import DeviceRequest

from reprokit import paths, progress
from reprokit.cases.data import files_of
from reprokit.engines import base, ownership
from reprokit.engines.base import JOB, PREFIX, Card, Environment, Facts, Given, Job, Running
from reprokit.engines.docker.base_image import BaseImage
from reprokit.engines.docker.client import FAILURES, LABEL, Container, connect, explanation, translated
from reprokit.engines.docker.images import Images
from reprokit.environments import intact
from reprokit.environments.lock import Lock
from reprokit.errors import EngineError, GpuError
from reprokit.units import format_size

GPU_REQUESTS: tuple[dict[str, Any], ...] = (
    # The SDK's default count of 0 would give no GPU and no error.
    {"device_requests": [DeviceRequest(count=-1, capabilities=[["gpu"]])]},
    {"device_requests": [DeviceRequest(driver="cdi", device_ids=["nvidia.com/gpu=all"])]},
)
_ON_FIRST_CORES = (
    "import os, sys; os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:int(sys.argv[1])]); "
    "os.execv(sys.argv[2], sys.argv[2:])"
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
        image, root = BaseImage(self._api, base_image, self.facts), self.info["DockerRootDir"]
        self.images = Images(self._api, image, self._limits(base.BUILD_MEMORY), Path(root))
        self.shelf = self.images.catalogue
        self.gpu_request: dict[str, Any] | None = None
        if root.startswith("/var/snap/") or self.info["OperatingSystem"].startswith("Ubuntu Core"):
            with translated():
                image.require_start_under_snap()

    @translated()
    def glibc(self) -> str:
        image = self.images.base
        kept = paths.cache("listings") / f"glibc-{image.id.rpartition(':')[2]}"
        if (said := intact.recall(kept)) is None:
            with image.container(["sh", "-c", "getconf GNU_LIBC_VERSION"], {}) as container:
                said = container.run()[1][:200].decode("ascii", "ignore")
            intact.keep(kept, said)
        return said

    @translated()
    def find(self, lock: Lock) -> Environment | None:
        return self.images.find(lock)

    @translated()
    def build(self, lock: Lock) -> Environment:
        return self.images.build(lock)

    @translated()
    def require_gpu(self) -> Card:
        refusals = []
        for request in GPU_REQUESTS:
            command = ["sh", "-c", 'nvidia-smi -L >/dev/null && { "$@" || true; }', "sh", *base.CARD_QUERY]
            try:
                with self.images.base.container(command, request) as check:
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

    @contextlib.contextmanager
    def data_folder(self) -> Iterator[str]:
        name = ownership.new_name()
        try:
            with translated():
                self._api.create_volume(name, labels={LABEL: "1"})
            yield name
        finally:
            with contextlib.suppress(*FAILURES):
                self._api.remove_volume(name, force=True)

    @contextlib.contextmanager
    def given_folder(self, data: Mapping[str, Path]) -> Iterator[Given]:
        files = dict(each for name, path in data.items() for each in files_of(name, path))
        progress.say(f"Copying {format_size(sum(path.stat().st_size for path in files.values()))} of data")
        with self.data_folder() as volume:
            host = {"binds": [f"{volume}:/given:rw"]}
            with translated(), self.images.base.container(["true"], host) as container:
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
        python = f"{PREFIX}/env/bin/python"
        command = job.command(python, f"{JOB}/input", f"{PREFIX}/probe")
        if job.limits.cpus and self.facts.shares_cores:
            host["nano_cpus"] = int(min(job.limits.cpus, self.facts.cores) * 1e9)
        elif job.limits.cpus:  # a rootless engine often has no cpu controller, and would refuse a share
            command = [python, "-I", "-S", "-c", _ON_FIRST_CORES, str(math.ceil(job.limits.cpus)), *command]
        host["binds"] = [f"{volume}:{JOB}/{name}:{'rw' if rw else 'ro'}" for name, volume, rw in job.folders]
        if job.peer:
            host["network_mode"] = f"container:{job.peer.handle}"
        if job.gpu:
            host |= self.gpu_request or {}
        return Container(
            self._api,
            job.environment.location,
            command,
            host,
            volumes=[JOB, "/tmp"],  # on disk: a tmpfs would count as held memory
            working_dir=f"{JOB}/work",
            platform=self.images.base.emulated,
            # With a peer's network, Docker takes its name too and refuses another. Podman does neither.
            hostname=None if job.peer and not self.is_podman else "localhost",
            environment={"TMPDIR": "/tmp", "LC_ALL": "C.UTF-8"},
        )

    @translated()
    def sweep(self) -> None:
        for container in self._api.containers(all=True, filters={"label": LABEL}):
            if any(ownership.is_orphan(name.lstrip("/")) for name in container["Names"]):
                with contextlib.suppress(docker.errors.APIError):  # another sweep got there first
                    self._api.remove_container(container["Id"], v=True, force=True)
        for volume in self._api.volumes(filters={"label": LABEL})["Volumes"] or []:
            if ownership.is_orphan(volume["Name"]):
                with contextlib.suppress(docker.errors.APIError):
                    self._api.remove_volume(volume["Name"], force=True)

    def _limits(self, memory: int) -> dict[str, Any]:
        # Docker drops these with only a warning if it cannot set them, so the supervisor checks from inside.
        return {"mem_limit": memory, "memswap_limit": memory, "pids_limit": self.facts.most_tasks}
