"""What Debian 12's Docker lacks: CDI devices and BuildKit. `make engines` runs these."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import reprokit
from reprokit.engines.docker.engine import DockerEngine
from tests.support import cards
from tests.support import index as packages

__test__ = "REPROKIT_TEST_CDI" in os.environ
pytestmark = pytest.mark.engine


def test_a_card_is_given_through_cdi(cli, docker):
    """The card is a fake `nvidia-smi` and NVML, which the engine mounts as it would the driver's."""
    cli.write("nvidia-smi", "#!/bin/sh\necho Fake Card, 8.0\n").chmod(0o755)
    places = {cli.folder / "nvidia-smi": "/usr/bin", cards.fake_nvml(cli.folder): "/usr/lib"}
    mounts = [
        {"hostPath": str(file), "containerPath": f"{folder}/{file.name}", "options": ["ro", "bind"]}
        for file, folder in places.items()
    ]
    devices = [{"name": "all", "containerEdits": {"mounts": mounts}}]
    spec = Path(os.environ["REPROKIT_TEST_CDI"]) / "nvidia.json"
    with cards.alone():
        spec.write_text(json.dumps({"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": devices}))
        try:
            trial = cli.trial("docker", "import time\nfor _ in range(300):\n    time.sleep(0.01)", "--gpu")
        finally:
            spec.unlink()
    assert (trial["outcome"], trial["machine"]["gpu_card"]) == ("completed", "Fake Card")
    assert trial["gpu"]["nvml_peak_bytes"] > 0


def test_what_docker_desktop_is_asked_for_works_too(cli, docker, index, monkeypatch):
    """Docker Desktop cannot be had here, so this engine is made to give its name."""
    info = docker.info() | {"OperatingSystem": "Docker Desktop"}
    monkeypatch.setattr(type(docker), "info", lambda _: info)
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    index.add("2024-01-01", packages.wheel("small", "1.0", code=f"print('whole')  # {os.urandom(8).hex()}"))
    reprokit.run(cli.write("case.py", "import small"), engine="docker", with_=["small"])
    assert cli.printed() == "whole\n"


def test_an_export_builds_with_the_engines_own_command(cli, docker):
    cli("new", "fresh")
    cli("export", "fresh", "--out", "out", "--with", "six==1.15.0", "--python", "3.12")
    program, builder = ["docker"], ["buildx", "build"]  # only BuildKit has buildx
    if DockerEngine("").is_podman:
        program, builder = ["podman", "--remote", "--url", os.environ["DOCKER_HOST"]], ["build"]
    flags = ["--platform", "linux/amd64", "--network", "host", "--tag", "exported"]
    subprocess.run([*program, *builder, *flags, "out"], cwd=cli.folder, check=True)
    run = [
        *program,
        "run",
        "--rm",
        "--network",
        "none",
        "--memory",
        "100m",
        "--memory-swap",
        "100m",
        "exported",
    ]
    assert [subprocess.run([*run, variant]).returncode for variant in ("reported", "control")] == [137, 0]
    docker.remove_image("exported")
