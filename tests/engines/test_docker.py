"""What only Docker has: a base from a registry, volumes, and an export."""

import io
import json
import shutil
import socket
import subprocess
import tarfile

import httpx
import pytest

import reprokit
from reprokit.engines.base import PREFIX
from reprokit.engines.choose import EngineChoice
from reprokit.engines.docker.client import Container
from reprokit.engines.docker.engine import DockerEngine
from reprokit.engines.local import cgroups
from reprokit.errors import EngineError
from tests.support import index as packages
from tests.support.cli import wait_until

pytestmark = pytest.mark.engine


@pytest.fixture
def registry(tmp_path):
    """A real registry on loopback, in place of a public one."""
    if not shutil.which("docker-registry"):
        pytest.skip("needs Debian's docker-registry")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    config = tmp_path / "registry.yml"
    config.write_text(
        json.dumps(
            {
                "version": 0.1,
                "storage": {"filesystem": {"rootdirectory": str(tmp_path)}},
                "http": {"addr": address},
            }
        )
    )

    def answers():
        try:
            return httpx.get(f"http://{address}/v2/").is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(
        ["docker-registry", "serve", config], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_until(answers, 30)
            yield address
        finally:
            server.terminate()


@pytest.mark.filterwarnings("ignore:docker-credential-absent")
def test_a_base_is_pulled_and_recorded_by_digest(docker, registry, tmp_path, monkeypatch):
    name, content = f"{registry}/base:slim", io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("empty"))
    docker.import_image_from_data(content.getvalue(), f"{registry}/base", "slim")
    list(docker.push(name, stream=True))
    kinds = "application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.manifest.v1+json"
    manifest = httpx.head(f"http://{registry}/v2/base/manifests/slim", headers={"Accept": kinds})
    digest = manifest.headers["Docker-Content-Digest"]
    docker.remove_image(name)
    assert DockerEngine(name).base.by_digest == f"{name}@{digest}"
    docker.remove_image(name)
    (tmp_path / "config.json").write_text('{"credsStore": "absent"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    assert DockerEngine(name).base.by_digest == f"{name}@{digest}"
    docker.remove_image(name)
    with pytest.raises(EngineError, match=r"could not be pulled.*docker-credential-absent") as failure:
        assert DockerEngine(f"{registry}/absent").base.id
    assert "make-base.sh" in failure.value.advice


def test_a_snap_that_starts_no_container_is_named_and_passed_over(docker, monkeypatch):
    """The snap cannot be had here, so its folder and its refusal are faked, as its users quote them."""
    info = docker.info() | {"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}
    monkeypatch.setattr(type(docker), "info", lambda _: info)
    monkeypatch.delenv("REPROKIT_ENGINE", raising=False)
    assert EngineChoice().open().name == "docker"
    monkeypatch.setattr(Container, "run", lambda _: (255, b"exec /usr/bin/sh: operation not permitted"))
    with pytest.raises(EngineError, match="from the snap"):
        EngineChoice("docker").open()
    assert EngineChoice().open().name == "local"


def test_an_unknown_context_is_an_error(cli):
    cli.env |= {"DOCKER_HOST": "", "DOCKER_CONTEXT": "absent", "DOCKER_CONFIG": str(cli.folder)}
    assert "no context named 'absent'" in cli("build", "--engine", "docker", code=2).stderr


def test_with_no_cpu_controller_a_case_is_pinned_to_cores(cli, engine, docker, monkeypatch):
    real = type(docker).info
    monkeypatch.setattr(type(docker), "info", lambda api: real(api) | {"CpuCfsQuota": False})
    monkeypatch.setattr(cgroups, "limits_cpu", lambda: False)
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    script = cli.write("case.py", "import os; print(len(os.sched_getaffinity(0)))")
    assert reprokit.run(script, engine=engine, cpus=0.5).trials[0].limit_by == "cgroup"
    assert cli.printed() == "1\n"


def test_a_job_holds_no_setting_of_the_host_and_mounts_only_volumes(cli, docker, index):
    index.add("2024-01-01", packages.wheel("small", "1.0"))
    cli.write(
        "docker/config.json", '{"proxies": {"default": {"httpsProxy": "http://user:hunter2@127.0.0.1:1"}}}'
    )
    cli.env |= {"DOCKER_CONFIG": str(cli.folder / "docker"), "FTP_PROXY": "http://user:hunter2@127.0.0.1:1"}
    cli.write("case.py", "import time\nprint('waiting', flush=True)\ntime.sleep(60)")
    with cli.start("run", "case.py", "--engine", "docker", "--with", "small") as process:
        try:
            cli.wait_for_output("waiting")
            (job,) = map(docker.inspect_container, docker.containers(filters={"name": f"-{process.pid}-"}))
        finally:
            process.terminate()
    assert "hunter2" not in repr(job)
    assert index.url not in repr(job)
    mounts = {mount["Destination"]: (mount["Type"], mount["RW"]) for mount in job["Mounts"]}
    assert (mounts[PREFIX], "/store" in mounts) == (("volume", False), False)
    assert "bind" not in [kind for kind, _ in mounts.values()]


def test_an_export_reproduces_with_docker_alone(cli, docker):
    cli("new", "fresh")
    cli("export", "fresh", "--out", "out", "--with", "six==1.16.0", "--python", "3.12")
    assert "wheel six 1.16.0" in (cli.folder / "out/environment.lock").read_text()
    tag = "reprokit-export-test"
    log = list(docker.build(str(cli.folder / "out"), tag=tag, network_mode="host", forcerm=True, decode=True))
    assert not [event for event in log if "error" in event], log[-8:]

    def exit_code(variant):
        limits = docker.create_host_config(network_mode="none", mem_limit="100m", memswap_limit="100m")
        container = docker.create_container(tag, [variant], host_config=limits)
        try:
            docker.start(container)
            return docker.wait(container)["StatusCode"]
        finally:
            docker.remove_container(container, force=True)

    try:
        assert (exit_code("reported"), exit_code("control")) == (137, 0)
    finally:
        stages = [event["aux"]["ID"] for event in log if "aux" in event]
        for image in (tag, *stages[:-1]):
            docker.remove_image(image, force=True)  # Podman keeps a build's containers
