"""What a host on Windows or macOS lacks, simulated on Linux."""

import shutil
import subprocess
import sys

import pytest

from reprokit import paths
from reprokit.environments import python_indexes

# Libraries choose their own code by the real system, so they are loaded before it is taken away.
AS_ON_WINDOWS = """
import os, platform, runpy, signal, sys
import asyncio, docker, filelock, httpx, numpy, psutil, scipy.stats, subprocess, typer
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
for name in "geteuid", "sched_getaffinity", "confstr", "chown", "fork", "killpg":
    delattr(os, name)
del signal.SIGKILL
platform.libc_ver = lambda: ("", "")
os.environ["PATH"] = ""
sys.argv = sys.argv[3:]
sys.path.insert(0, os.environ.get("CLONE", ""))
runpy.run_module("reprokit", run_name="__main__")
"""


@pytest.fixture
def windows(cli):
    cli.prefix = [sys.executable, "-c", AS_ON_WINDOWS]
    return cli


def test_with_no_docker_each_command_says_so_or_does_without(windows):
    download = windows.write(f"cache/downloads/{'0' * 64}/some.whl", "")
    windows.env |= {"REPROKIT_CACHE": "cache", "DOCKER_HOST": f"unix://{windows.folder}/none.sock"}
    windows.env["REPROKIT_ENGINE"] = "auto"
    windows.write("case.py", "")
    assert (
        "No Docker engine answers. The local engine needs Linux" in windows("run", "case.py", code=3).stderr
    )
    assert "Removed 1 downloads" in windows("clean").stdout
    assert not download.parent.exists()
    assert not list((windows.folder / "cache/jobs").iterdir())


@pytest.mark.engine
def test_docker_works_from_a_clone_that_converts_line_endings(windows, docker):
    clone = windows.folder / "clone"
    checkout = ["git", "-c", "core.autocrlf=true", "checkout-index", "--all", f"--prefix={clone}/"]
    if not shutil.which("git") or subprocess.run(checkout, cwd=paths.PACKAGE.parent).returncode:
        pytest.skip("needs a git checkout")
    for folder in ("images", "templates", "reprokit", "cases"):
        assert not [path for path in (clone / folder).rglob("*.*") if b"\r\n" in path.read_bytes()]
    windows.env["CLONE"] = str(clone)
    findings = {each["subject"]: each["status"] for each in windows.json("doctor")["findings"]}
    assert (findings["docker"], findings["local"]) == ("ok", "note")
    trial = windows.trial("docker", "print('hello')")
    assert windows.printed() == "hello\n"
    assert trial["environment"] in windows("list", "environments").stdout
    assert "downloads" in windows("clean", "--older-than", "3650d").stdout


@pytest.mark.parametrize(
    ("system", "file", "text"),
    [
        ("darwin", "Library/Application Support/pip/pip.conf", "[global]\nindex-url = http://x/found"),
        ("darwin", ".config/pip/pip.conf", "[global]\nindex-url = http://x/found"),
        ("win32", "AppData/Roaming/pip/pip.ini", "[global]\nindex-url = http://x/found"),
        ("win32", "ProgramData/pip/pip.ini", "[global]\nindex-url = http://x/found"),
        ("win32", "AppData/Roaming/uv/uv.toml", 'index-url = "http://x/found"'),
    ],
)
def test_the_index_is_read_from_where_the_system_keeps_it(cli, monkeypatch, system, file, text):
    cli.write(file, text)
    variables = {"HOME": str(cli.folder), "PROGRAMDATA": str(cli.folder / "ProgramData")}
    monkeypatch.setattr("os.environ", variables)
    monkeypatch.setattr("sys.platform", system)
    assert python_indexes.in_use()[-1].url == "http://x/found"
