"""GPU runs, up to the driver. No card is needed: NVML is a fake library, and the engine is real."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import reprokit
from reprokit.cases.model import EnvironmentSpec, Limits
from reprokit.engines.base import Card, Job, read_card
from reprokit.engines.choose import EngineChoice
from reprokit.engines.docker.engine import GPU_REQUESTS
from reprokit.environments import cuda
from reprokit.environments.framework_release import choose_release
from reprokit.environments.lock import Lock, Package
from reprokit.environments.resolve import resolve
from reprokit.errors import ResolveError
from reprokit.frameworks.tensorflow import TENSORFLOW
from reprokit.units import MIB
from tests.support import cards
from tests.support.index import wheel


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_nvml_is_read_through_its_c_interface(tmp_path):
    cards.fake_nvml(tmp_path)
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
    with cards.alone():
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
    if engine.is_podman:
        pytest.skip("Podman does not store device requests")
    engine.gpu_request = GPU_REQUESTS[which]
    job = Job(engine.build(resolve(EnvironmentSpec(), "python", engine.facts.platform)), Limits(), gpu=True)
    with engine.container(job) as container:
        (received,) = docker.inspect_container(container.handle)["HostConfig"]["DeviceRequests"]
    assert {key: received[key] for key in expected} == expected


def gpu_lock(tensorflow, cuda_version="11"):
    packages = (
        Package("conda", "cudatoolkit", cuda_version, "0"),
        Package("wheel", "tensorflow", tensorflow, "0"),
    )
    return Lock("linux-64", None, packages)


def test_a_card_that_the_wheel_has_no_code_for_gets_a_warning():
    card = read_card("NVIDIA H100 80GB HBM3, 9.0\nNVIDIA H100 80GB HBM3, 9.0\n")
    warning = cuda.card_warning(card.name, card.compute_capability, gpu_lock("2.15.1"))
    assert all(value in warning for value in ("2.15.1", card.name, "9.0"))
    assert cuda.card_warning(card.name, card.compute_capability, gpu_lock("2.16.1")) is None
    assert cuda.card_warning("RTX 4090", 8.9, gpu_lock("2.8.4")) is None
    assert read_card('Field "compute_cap" is not a valid field to query.').compute_capability is None


def test_a_cuda_that_the_table_lacks_is_no_error_where_a_wheel_brings_it():
    packages = (
        Package("wheel", "torch", "2.13.0", "0"),
        Package("wheel", "nvidia-cuda-runtime", "13.0.96", "0"),
    )
    assert cuda.card_warning("NVIDIA B200", 10.0, Lock("linux-64", None, packages)) is None


def test_the_libraries_to_check_follow_the_release():
    assert len(cuda.needed_libraries(gpu_lock("2.8.4"))) == 8
    assert {"libcusolver.so.10", "libcudnn.so.8"} <= set(cuda.needed_libraries(gpu_lock("2.4.0")))
    assert {"libcudart.so.10.1", "libcudnn.so.7"} <= set(cuda.needed_libraries(gpu_lock("2.3.1")))


def test_a_gpu_gets_a_wheel_that_can_use_it(index, tmp_path, monkeypatch):
    def chosen(wanted, platform="linux-64", gpu=True):
        name, release = choose_release(TENSORFLOW, wanted, platform, gpu, None)
        return f"{name} {release.version}"

    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path))
    index.add("2021-01-01", wheel("tensorflow_gpu", "1.15.5"))
    for version in ("1.15.5", "2.15.0", "2.15.0.post1", "2.15.1"):
        index.add("2021-01-01", wheel("tensorflow", version))
    assert chosen("1.15") == "tensorflow-gpu 1.15.5"
    assert chosen("2.15.0") == "tensorflow 2.15.0.post1"
    assert chosen("2.15.0", gpu=False) == "tensorflow 2.15.0"
    with pytest.raises(ResolveError, match="arm64 wheels of TensorFlow cannot use a GPU"):
        chosen("2.15", "linux-aarch64")


@pytest.mark.engine
def test_trials_find_the_compiler_and_share_a_kernel_cache_for_one_run(cli, engine, monkeypatch):
    def card(opened):
        opened.gpu_request = {}
        return Card("Fake Card", 8.0)

    monkeypatch.setattr(type(EngineChoice(engine).open()), "require_gpu", card)
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    script = """
        import os, subprocess
        ours, own = os.environ["XLA_FLAGS"].split()
        folder = ours.partition("--xla_gpu_cuda_data_dir=")[2]
        assert own == "--own" and os.path.getsize(folder + "/nvvm/libdevice/libdevice.10.bc")
        assert b"11.8" in subprocess.check_output(["ptxas", "--version"])
        with open(os.environ["CUDA_CACHE_PATH"] + "/kernel", "a") as cache:
            print(cache.tell())
            cache.write("x")
    """
    options = {"with_": cuda.cuda_named("11.2").compiler, "env": {"XLA_FLAGS": "--own"}, "gpu": True}
    for repeat in (2, 1):
        reprokit.run(cli.write("case.py", script), engine=engine, python="3.12", repeat=repeat, **options)
    assert [log.read_text() for log in sorted(cli.runs.glob("*/trials/*/stdout.log"))] == [
        "0\n",
        "1\n",
        "0\n",
    ]
