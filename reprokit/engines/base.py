"""The seam between reprokit and an engine."""

import datetime
import math
import platform
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from reprokit import deadline, frameworks
from reprokit.cases.model import Limits
from reprokit.environments.lock import Lock
from reprokit.environments.recipe import Files, Step
from reprokit.environments.target import python_of
from reprokit.errors import BuildError, DiskError, EngineError, ReprokitError
from reprokit.text import last_lines
from reprokit.units import GIB

PREFIX = "/opt/reprokit"
"""Where a sandbox has the environment."""
JOB = "/reprokit"
"""Where a sandbox has the job's `input`, `work`, `data`, `given` and `kernels` folders."""
NOBODY = 65534
BUILD_MEMORY = 4 * GIB
BUILD_SECONDS = 1800
PLATFORMS = {"x86_64": "linux-64", "amd64": "linux-64", "aarch64": "linux-aarch64", "arm64": "linux-aarch64"}
_ON_FIRST_CORES = (
    "import os, sys; os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:int(sys.argv[1])]); "
    "os.execv(sys.argv[2], sys.argv[2:])"
)


@dataclass(frozen=True)
class Facts:
    """What an engine says of itself."""

    version: str
    platform: str
    cores: int
    memory_bytes: int
    """The most that a trial can be given."""
    sandboxed: bool = True
    shares_cores: bool = True
    """Whether `cpus` is a share of all cores. If not, it pins a job to the first ones, so jobs must take turns."""
    emulated: bool = False
    """Whether `platform` is another than that of the engine's processor."""

    @property
    def most_tasks(self) -> int:
        """The cap on a job's processes and threads. A framework may start several threads a core."""
        return 1024 + 16 * self.cores


@dataclass(frozen=True)
class Environment:
    """An environment that is ready to run in."""

    id: str
    base: str
    location: str
    """The volume or the folder that it is installed in."""
    lock: Lock | None
    """None for a user's own interpreter."""
    python: str | None
    packages: dict[str, str]
    interpreter: Path | None = None
    """A user's own interpreter."""
    folders: tuple[Path, ...] = ()
    """The host's folders that it needs."""
    hold: object = field(default=None, compare=False, repr=False)
    """Keeps it in the cache for as long as this object lives."""
    image: str | None = None
    """The id of the image that it is mounted into."""

    @classmethod
    def of(
        cls, lock: Lock, identity: str, base: str, location: str, hold: object, image: str | None = None
    ) -> "Environment":
        return cls(
            identity, base, location, lock, python_of(lock) or None, lock.versions, hold=hold, image=image
        )


@dataclass(frozen=True)
class Built:
    """Something on a `Shelf`."""

    id: str
    description: str
    size_bytes: int
    """With all that it shares."""
    last_used: datetime.datetime
    parts: Mapping[str, int] = field(default_factory=dict)
    """The bytes of each piece that others on its shelf may have too, by key."""
    in_use: bool = False
    is_environment: bool = True


@dataclass(frozen=True)
class Mount:
    source: Path | str
    target: Path | str
    writable: bool = False


@dataclass(frozen=True)
class Given:
    """The user's own files, made ready for jobs to read."""

    folder: str
    """A volume or a folder with copies."""
    in_place: Mapping[str, Path] = field(default_factory=dict)
    """Those that are mounted into it from where they are."""


@dataclass(frozen=True)
class Job:
    """One start of the supervisor, or of a script of reprokit's that measures nothing."""

    environment: Environment
    limits: Limits
    files: Files = field(default_factory=dict)
    """The read-only `input` folder."""
    data: str | None = None
    """A folder from `Engine.data_folder`."""
    writes_data: bool = False
    peer: "Running | None" = None
    """A job whose loopback this one shares. Otherwise it has its own, and no other network."""
    gpu: bool = False
    kernel_cache: str | None = None
    """A folder from `Engine.data_folder`, in which the GPU's driver keeps what it compiles."""
    script: str | None = None
    """One of `files`, to run in place of the supervisor."""
    given: Given | None = None

    def command(self, python: str, input_folder: str, probe_packages: str, facts: Facts) -> list[str]:
        cores = 0 if facts.shares_cores else math.ceil(self.limits.cpus or 0)
        pinned = [python, "-I", "-S", "-c", _ON_FIRST_CORES, str(cores)] if cores else []
        if self.script:
            return [*pinned, python, "-I", f"{input_folder}/{self.script}"]
        # -I -S: nothing that the case installed runs in the supervisor.
        code = "import sys; sys.path[:0] = sys.argv[1:]; from probe.supervisor.main import main; main()"
        return [*pinned, python, "-I", "-S", "-B", "-W", "ignore", "-c", code, input_folder, probe_packages]

    @property
    def folders(self) -> list[tuple[str, str, bool]]:
        """What it has beside `input` and `work`: each name, the engine's folder, and whether it may be written."""
        named = [
            ("data", self.data, self.writes_data),
            ("given", self.given and self.given.folder, False),
            ("kernels", self.kernel_cache, True),
        ]
        return [(name, folder, is_writable) for name, folder, is_writable in named if folder]


@dataclass(frozen=True)
class Exit:
    """How the supervisor itself ended."""

    code: int | None
    """None if the engine lost it."""
    oom_killed: bool
    stderr: str


@dataclass(frozen=True)
class Card:
    name: str
    compute_capability: float | None


class Running(Protocol):
    @property
    def handle(self) -> str:
        """What the engine knows it by."""

    def output(self) -> Iterator[bytes]:
        """The supervisor's stdout, as it comes."""

    def kill(self) -> None:
        """End every process of the job now. Safe from any thread, and more than once."""

    def exit(self) -> Exit:
        """Once the output has ended."""


class Shelf(Protocol):
    """A place that keeps things which can be made again."""

    @property
    def name(self) -> str: ...

    @property
    def location(self) -> str:
        """Tells it from others of that name."""

    def built(self) -> list[Built]: ...

    def remove(self, *ids: str) -> list[str]:
        """Remove those that are not in use, with the parts that nothing else has, and return their ids."""


class Engine(Protocol):
    @property
    def name(self) -> Literal["docker", "local"]: ...

    @property
    def facts(self) -> Facts: ...

    @property
    def shelf(self) -> Shelf:
        """Where it builds environments."""

    def shelves(self) -> list[Shelf]:
        """All that it keeps, for any cache folder and base."""

    def glibc(self) -> str:
        """What its environments run on, such as `glibc 2.36`. It decides which wheels fit."""

    def find(self, lock: Lock) -> Environment | None:
        """The lock's environment, if it is built."""

    def build(self, lock: Lock) -> Environment:
        """The lock's environment, built if need be. A failure or a kill leaves nothing half-made."""

    def require_gpu(self) -> Card:
        """The GPU that jobs would get, or a `GpuError` that says what is missing."""

    def data_folder(self) -> AbstractContextManager[str]:
        """An empty folder on disk that jobs can share."""

    def given_folder(self, data: Mapping[str, Path]) -> AbstractContextManager[Given]:
        """A folder with these files and folders under their names, which no job can change."""

    def start(self, job: Job) -> AbstractContextManager[Running]:
        """Leaving the context ends the job and removes all that it left."""

    def sweep(self) -> None:
        """Remove what a reprokit that is no longer running left."""


def host_platform() -> str:
    if platform.machine().lower() not in PLATFORMS:
        raise EngineError(f"reprokit has no environments for {platform.machine()}.", "Use x86-64 or arm64.")
    return PLATFORMS[platform.machine().lower()]


def install_command(step: Step, input_folder: str, prefix: str) -> list[str]:
    script = f"{input_folder}/install.sh"
    return ["timeout", "-s", "KILL", str(BUILD_SECONDS), "sh", script, prefix, *step.arguments]


def last_output(running: Running) -> bytes:
    """Wait for the end of the output, or kill it at the deadline."""
    last = b""
    with deadline.stopping(running.kill):
        for chunk in running.output():
            last = (last + chunk)[-8192:]
    return last


def install_failure(title: str, output: bytes) -> ReprokitError:
    log = last_lines(output.decode("utf-8", "replace"), 12)
    if "No space left on device" in log:
        return DiskError(
            f"The disk filled up while installing {title}.", "Free some space: try `reprokit clean`."
        )
    if "cannot overwrite" in log:
        return BuildError(
            f"One package has a file where another has a folder:\n{log}",
            "Leave one of them out, or choose other versions.",
        )
    return BuildError(
        f"Installing {title} failed:\n{log}",
        "A package with no wheel is built with no network. Try another --python, --as-of or version of it.",
    )


def describe(lock: Lock) -> str:
    """A few words by which a user knows an environment."""
    node, framework = lock.conda_version("nodejs"), frameworks.headline(lock.versions)
    names = [f"{name} {version}" for name, version in lock.versions.items()]
    parts = [f"Node {node}" if node else f"Python {python_of(lock)}"]
    parts += [framework] if framework else []
    parts += names if len(names) <= 2 else [f"{len(names)} packages as of {lock.as_of or 'no date'}"]
    return ", ".join(parts)


def read_card(nvidia_smi_output: str) -> Card:
    name, _, capability = nvidia_smi_output.strip().partition("\n")[0].rpartition(",")
    try:
        return Card(name.strip(), float(capability))
    except ValueError:  # drivers before 510 cannot tell
        return Card("NVIDIA GPU", None)


CARD_QUERY = ["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"]
