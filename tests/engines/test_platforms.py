"""Running for another processor than the engine's. No emulator is needed: an x86-64 engine is made to say arm64."""

import hashlib
import io
import json
import os
import tarfile

import pytest

import reprokit
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig, EnvironmentSpec
from reprokit.engines.docker.engine import DockerEngine
from reprokit.engines.platforms import platform_for
from reprokit.environments import python_packages
from reprokit.environments.lock import Lock, Package
from reprokit.errors import EngineError
from tests.support.index import wheel

X86, ARM = "py3-none-manylinux2014_x86_64", "py3-none-manylinux2014_aarch64"


@pytest.mark.parametrize(
    ("cells", "chosen", "notice"),
    [
        ([{"tf": "2.12"}], "linux-aarch64", ""),
        ([{"tf": "2.8"}], "linux-64", "no arm64 build of TensorFlow 2.8"),
        ([{"tf": "2.12"}, {"tf": "2.8"}], "linux-64", "no arm64 build of TensorFlow 2.8"),
        ([{"tf": "2.8", "with": ["absent"]}], "linux-64", "no arm64 build of TensorFlow 2.8"),
        ([{"with": ["native==1.0"]}], "linux-64", "no arm64 build of some of the packages"),
        ([{"with": ["absent"]}], "linux-aarch64", ""),
        ([{"tf": "2.8", "gpu": True}], "linux-aarch64", ""),
    ],
)
def test_x86_is_chosen_only_where_it_helps(index, tmp_path, monkeypatch, capsys, cells, chosen, notice):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path))
    python = Lock("linux-64", None, (Package("conda", "python", "3.9.1", "0" * 64),))
    monkeypatch.setattr(python_packages, "conda_lock", lambda *_: python)
    index.add("2022-01-01", wheel("native", "1.0", tag=X86))
    for version, tag in [("2.8.4", X86), ("2.12.1", X86), ("2.12.1", ARM)]:
        index.add("2022-01-01", wheel("tensorflow", version, tag=tag))
    cases = [Case("a", CaseConfig(environment=EnvironmentSpec.model_validate(cell)), {}) for cell in cells]
    assert platform_for(cases, "linux-aarch64") == chosen
    said = capsys.readouterr().err
    assert notice in said
    assert ("linux/amd64" in said) == bool(notice)


def test_a_platform_that_cannot_be_had_is_named(cli):
    assert "linux/amd64 or linux/arm64" in cli("build", "--platform", "linux/s390x", code=2).stderr
    assert "cannot emulate" in cli("build", "--platform", "linux/arm64", "--engine", "local", code=3).stderr


@pytest.mark.engine
def test_an_arm64_engine_runs_an_x86_release_and_the_report_says_so(cli, docker, index, monkeypatch, capsys):
    real_info, real_glibc = type(docker).info, DockerEngine.glibc
    monkeypatch.setattr(type(docker), "info", lambda api: real_info(api) | {"Architecture": "aarch64"})
    # There is no arm64 base here to ask.
    monkeypatch.setattr(
        DockerEngine, "glibc", lambda engine: real_glibc(engine) if engine.facts.emulated else "glibc 2.36"
    )
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    index.add("2024-01-01", wheel("tensorflow", "2.9.9", tag=X86))
    run = reprokit.run(cli.write("case.py", "import tensorflow"), tf="2.9.9", python="3.12", engine="docker")
    assert "no arm64 build of TensorFlow 2.9.9, so linux/amd64 is used" in capsys.readouterr().err
    assert (run.trials[0].outcome, run.trials[0].machine.emulated) == ("completed", True)
    assert "The processor was emulated" in reprokit.report(run)
    assert "x86_64 (emulated)" in reprokit.report(run)

    script = cli.write("case.py", "import os, signal; os.kill(os.getpid(), signal.SIGILL)")
    (trial,) = reprokit.run(script, platform="linux/amd64", engine="docker").trials
    assert (trial.shows_bug, trial.disturbed) == (None, True)
    assert "emulator lacks an instruction" in trial.reason


@pytest.mark.engine
def test_the_engines_own_platform_is_not_called_emulated(cli, engine):
    assert not cli.trial(engine, "", "--platform", "linux/amd64")["machine"]["emulated"]


@pytest.mark.engine
def test_a_base_for_another_processor_is_refused(cli, docker):
    cli.write("case.py", "")
    said = cli("run", "case.py", "--engine", "docker", "--platform", "linux/arm64", code=3).stderr
    assert "is for amd64, and this run is for linux/arm64" in said


def archive(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.mode, entry.size = 0o755, len(data)
            tar.addfile(entry, io.BytesIO(data))
    return content.getvalue()


@pytest.mark.engine
def test_an_engine_that_cannot_emulate_says_so(docker):
    name, layer = f"reprokit-test-arm:{os.getpid()}", archive({"bin/sh": b"\x7fELF"})
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    config = json.dumps({"os": "linux", "architecture": "arm64", "config": {}, "rootfs": rootfs}).encode()
    manifest = json.dumps([{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]).encode()
    list(docker.load_image(archive({"manifest.json": manifest, "config.json": config, "layer.tar": layer})))
    try:
        with pytest.raises(EngineError, match="cannot emulate linux/arm64"):
            assert DockerEngine(name, "linux-aarch64").base.id
    finally:
        docker.remove_image(name)
