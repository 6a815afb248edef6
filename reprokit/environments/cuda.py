"""The CUDA versions that reprokit can install, and what a lock says about CUDA."""

from dataclasses import dataclass, field

from reprokit import frameworks
from reprokit.environments.lock import Lock
from reprokit.errors import ResolveError
from reprokit.frameworks.series import Series, read_table


@dataclass(frozen=True)
class Cuda:
    libraries: list[str]
    conda: list[str] = field(default_factory=list)
    wheels: list[str] = field(default_factory=list)
    compiler: str | None = None


def cuda_named(version: str) -> Cuda:
    rows = read_table("releases.toml")["cuda"]
    for name, row in rows.items():
        if f"{version}.".startswith(f"{name}."):
            return Cuda(**row)
    raise ResolveError(f"reprokit has no CUDA {version}.", f"Choose from: {', '.join(rows)}.")


def cuda_version(lock: Lock) -> str | None:
    return lock.conda_version("cudatoolkit") or _wheel_version(lock, "nvidia-cuda-runtime")


def cudnn_version(lock: Lock) -> str | None:
    return lock.conda_version("cudnn") or _wheel_version(lock, "nvidia-cudnn")


def needed_libraries(lock: Lock) -> list[str]:
    """The CUDA libraries that the lock's framework loads. With one missing, it silently uses the CPU."""
    series = _series(lock)
    if not series:
        return []
    return [*cuda_named(series.cuda).libraries, f"libcudnn.so.{series.cudnn.partition('.')[0]}"]


def card_warning(card: str, capability: float, lock: Lock) -> str | None:
    """A warning if the card is of a later generation than the lock's framework has machine code for."""
    series = _series(lock)
    if not series or int(capability) <= int(series.newest_card):
        return None
    return (
        f"{frameworks.headline(lock.versions)} has no machine code for the {card} (compute capability "
        f"{capability}). Its kernels are compiled at first use, which can take half an hour and much memory, "
        "and cuBLAS or cuDNN may fail."
    )


def _series(lock: Lock) -> Series | None:
    """The table's row for the framework that loads the lock's CUDA."""
    framework = frameworks.leading(lock.versions)
    if not framework or not cuda_version(lock) or f"{framework.name}-cpu" in lock.versions:
        return None
    return framework.series_of(framework.version_in(lock.versions) or "")


def _wheel_version(lock: Lock, name: str) -> str | None:
    return next((version for found, version in lock.versions.items() if found.startswith(name)), None)
