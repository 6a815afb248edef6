"""What a lock says about CUDA."""

from reprokit.environments.lock import Lock, tensorflow_version
from reprokit.environments.releases import cuda_named, series_of


def cuda_version(lock: Lock) -> str | None:
    return lock.conda_version("cudatoolkit") or _wheel_version(lock, "nvidia-cuda-runtime")


def cudnn_version(lock: Lock) -> str | None:
    return lock.conda_version("cudnn") or _wheel_version(lock, "nvidia-cudnn")


def needed_libraries(lock: Lock) -> list[str]:
    """The CUDA libraries that the lock's TensorFlow loads. With one missing, it silently uses the CPU."""
    tensorflow = tensorflow_version(lock.versions)
    if not tensorflow or not cuda_version(lock) or "tensorflow-cpu" in lock.versions:
        return []
    series = series_of(tensorflow)
    return [*cuda_named(series.cuda).libraries, f"libcudnn.so.{series.cudnn.partition('.')[0]}"]


def card_warning(card: str, capability: float, cuda: str) -> str | None:
    """A warning if the card is of a later generation than that CUDA has machine code for."""
    if int(capability) <= int(cuda_named(cuda).newest_card):
        return None
    return (
        f"The {card} (compute capability {capability}) is newer than CUDA {cuda}. Its kernels are compiled at "
        "start-up, which can take half an hour and much memory, and cuBLAS or cuDNN may fail."
    )


def _wheel_version(lock: Lock, name: str) -> str | None:
    return next((version for found, version in lock.versions.items() if found.startswith(name)), None)
