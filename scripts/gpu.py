"""Check what can be checked of TensorFlow's GPU environments with no card.

    scripts/gpu.py               resolve each minor release, and compare its wheel with images/releases.toml
    scripts/gpu.py RELEASE...    build each in turn, try it as a GPU trial would start, and remove it

It works in a cache of its own, since each environment takes several gigabytes.
"""

import os
import re
import struct
import sys
import tempfile
import zipfile
from collections.abc import Iterator

from reprokit import paths
from reprokit.cases.model import EnvironmentSpec, Limits
from reprokit.engines.base import Job
from reprokit.engines.choose import EngineChoice
from reprokit.environments import cuda, downloads, network
from reprokit.environments.lock import Lock
from reprokit.environments.remote_wheels import RemoteFile
from reprokit.environments.resolve import resolve
from reprokit.frameworks.tensorflow import TENSORFLOW
from reprokit.trials.jobs import Task, supervised, wait_for

FAT_BINARY = re.escape(struct.pack("<IHH", 0xBA55ED50, 1, 16))
MACHINE_CODE = 2

LOADS = """
import ctypes, sys
for name in sys.argv[1:]:
    ctypes.CDLL(name)
import tensorflow as tf
assert tf.test.is_built_with_cuda()
"""
COMPILES = r"""
import os, subprocess
folder = os.environ["XLA_FLAGS"].partition("--xla_gpu_cuda_data_dir=")[2]
assert open(folder + "/nvvm/libdevice/libdevice.10.bc", "rb").read(2) == b"BC"
open("empty.ptx", "w").write(".version 7.0\n.target sm_80\n.address_size 64\n.entry empty() { ret; }\n")
for ptxas in folder + "/bin/ptxas", "ptxas":
    subprocess.check_call([ptxas, "-arch=sm_80", "empty.ptx"])
"""


def lock_of(release: str) -> Lock:
    return resolve(EnvironmentSpec(tf=release, gpu=True), "python", "linux-64")


def compiled_for(library: bytes) -> Iterator[int]:
    """The architecture of each piece of machine code in the fat binaries that nvcc left in a library."""
    for header in re.finditer(FAT_BINARY, library):
        at = header.end() + 8
        end = min(at + struct.unpack_from("<Q", library, header.end())[0], len(library))
        while at + 32 <= end:
            kind, header_size, size, architecture = struct.unpack_from("<H2xIQ12xI", library, at)
            if kind not in (1, MACHINE_CODE) or not header_size:
                break
            if kind == MACHINE_CODE:
                yield architecture
            at += header_size + size


def check_wheel(series: str) -> tuple[bool, str]:
    lock = lock_of(series)
    (package,) = (each for each in lock.of_kind("wheel") if TENSORFLOW.owns(each.name))
    url = downloads.url(package)
    with zipfile.ZipFile(RemoteFile(url, network.byte_range(url, 0, 1)[1])) as wheel:
        info = wheel.read(next(name for name in wheel.namelist() if name.endswith("/build_info.py"))).decode()
    is_cuda = bool(re.search(r"is_cuda_build\W+True", info))
    found = {int(number) for number in re.findall(r"'(?:sm|compute)_(\d+)'", info)}
    if not found:  # before 2.3, and from 2.22 on, only the libraries tell
        file = downloads.fetch_all([package])[package]
        with zipfile.ZipFile(file) as wheel:
            for name in filter(re.compile(r"\.so(\.\d+)?$").search, wheel.namelist()):
                found.update(compiled_for(wheel.read(name)))
        file.unlink()
    cards = [number / 10 for number in sorted(found)]
    works = is_cuda and cards[-1:] == [TENSORFLOW.series[series].newest_card]
    cells = [package.name, package.version, is_cuda, cuda.cuda_version(lock), cuda.cudnn_version(lock), cards]
    return works, " | ".join(map(str, cells))


def check_build(release: str) -> tuple[bool, str]:
    lock, engine = lock_of(release), EngineChoice("local").open()
    libraries = cuda.needed_libraries(lock)
    has_compiler = any("nvcc" in name for name in lock.versions)
    script = LOADS + (COMPILES if has_compiler else "") + TENSORFLOW.gpu.step
    job = Job(engine.build(lock), Limits(), {"case/check.py": script.encode()}, gpu=True)
    with supervised(engine, job, Task("check.py", args=libraries)) as running:
        problem = wait_for(running, job)
    compiled = ", ptxas compiles" if has_compiler else ""
    passed = f"{len(libraries)} libraries load{compiled}, and the training step runs on the CPU"
    return not problem, f"{TENSORFLOW.version_in(lock.versions)}: {problem or passed}"


def main() -> int:
    check = check_build if sys.argv[1:] else check_wheel
    rounds = [[release] for release in sys.argv[1:]] or [list(TENSORFLOW.series)]
    failures, parent = 0, paths.cache("jobs")
    for releases in rounds:
        with tempfile.TemporaryDirectory(dir=parent) as cache:
            os.environ["REPROKIT_CACHE"] = cache
            for release in releases:
                works, text = check(release)
                failures += not works
                print("ok    " if works else "WRONG ", text, flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
