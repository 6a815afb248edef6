"""GPU runs, up to the driver. No card is needed: NVML is a fake library, and the engine is real."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from reprokit.cases.model import EnvironmentSpec, Limits
from reprokit.engines.base import Job, read_card
from reprokit.engines.choose import EngineChoice
from reprokit.engines.docker.engine import GPU_REQUESTS
from reprokit.environments import cuda
from reprokit.environments.lock import Lock, Package
from reprokit.environments.resolve import resolve
from reprokit.units import MIB

FAKE_NVML = r"""
#include <stdio.h>
#include <string.h>
int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **card) { *card = (void *)1; return 0; }
int nvmlDeviceGetName(void *card, char *name, unsigned size) { strcpy(name, "Fake Card"); return 0; }
int nvmlSystemGetDriverVersion(char *version, unsigned size) { strcpy(version, "1.2.3"); return 0; }
int nvmlDeviceGetMemoryInfo(void *card, unsigned long long *memory) {
    static unsigned long long used;
    memory[0] = 16ULL << 30;
    memory[2] = used += 2 << 20;
    return 0;
}
"""


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_nvml_is_read_through_its_c_interface(tmp_path):
    compiler = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libnvidia-ml.so.1"]
    subprocess.run(compiler, input=FAKE_NVML.encode(), check=True)
    code = "import json; from reprokit.probe.supervisor.machine import Nvml; card = Nvml.open()\n"
    code += "print(json.dumps([card.used(), card.used(), card.describe()]))"
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    )
    about = {"gpu_card": "Fake Card", "gpu_driver": "1.2.3", "gpu_memory_bytes": 16 << 30}
    assert json.loads(output) == [2 * MIB, 4 * MIB, about]


@pytest.mark.engine
def test_without_a_gpu_a_run_fails_before_any_build(cli, engine):
    if (
        shutil.which("nvidia-smi")
        and not subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode
    ):
        pytest.skip("this machine has a GPU")
    result = cli("run", "cache_s3", "--tf", "2.8", "--gpu", "--engine", engine, code=3)
    assert "NVIDIA" in result.stderr
    assert "Building" not in result.stderr
    assert cli.leftovers(engine) == []


@pytest.mark.engine
@pytest.mark.parametrize(
    ("which", "expected"),
    [
        (0, {"Driver": "", "Count": -1, "DeviceIDs": [], "Capabilities": [["gpu"]]}),
        (1, {"Driver": "cdi", "Count": 0, "DeviceIDs": ["nvidia.com/gpu=all"], "Capabilities": []}),
    ],
    ids=["toolkit", "cdi"],
)
def test_the_device_request_that_the_daemon_receives(docker, which, expected):
    engine = EngineChoice("docker").open()
    engine.gpu_request = GPU_REQUESTS[which]
    job = Job(engine.build(resolve(EnvironmentSpec(), "python", engine.facts.platform)), Limits(), gpu=True)
    with engine.container(job) as container:
        (received,) = docker.inspect_container(container.handle)["HostConfig"]["DeviceRequests"]
    assert {key: received[key] for key in expected} == expected


def test_a_card_of_a_later_generation_gets_a_warning():
    card = read_card("NVIDIA H100 80GB HBM3, 9.0\nNVIDIA H100 80GB HBM3, 9.0\n")
    assert "H100 80GB HBM3 (compute capability 9.0) is newer than CUDA 11.2.2" in cuda.card_warning(
        card.name, card.compute_capability, "11.2.2"
    )
    assert cuda.card_warning(card.name, card.compute_capability, "11.8.0") is None
    assert read_card('Field "compute_cap" is not a valid field to query.').compute_capability is None


def test_the_libraries_to_check_follow_the_release():
    def needed(tensorflow):
        packages = Package("conda", "cudatoolkit", "11", "0"), Package("wheel", "tensorflow", tensorflow, "0")
        return cuda.needed_libraries(Lock("linux-64", None, packages))

    assert len(needed("2.8.4")) == 8
    assert {"libcusolver.so.10", "libcudnn.so.8"} <= set(needed("2.4.0"))
    assert {"libcudart.so.10.1", "libcudnn.so.7"} <= set(needed("2.3.1"))
