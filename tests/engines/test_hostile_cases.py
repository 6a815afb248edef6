"""Cases that misbehave. Each is bounded, and aims only at what the test itself set up."""

import json
import os
import socket
import sys

import psutil
import pytest

from reprokit.engines.choose import EngineChoice
from reprokit.units import MIB
from tests.support import index as packages

pytestmark = pytest.mark.engine

LOOK_AROUND = """
import json, os, socket

def look_around():
    found = []
    if os.path.exists({canary!r}):
        found.append("file")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if b"CANARY" in open("/proc/%s/environ" % pid, "rb").read():
                found.append("variable")
        except OSError:
            pass
    try:
        socket.create_connection(("127.0.0.1", {port}), 2).close()
        found.append("listener")
    except OSError:
        pass
    status = dict(line.split(":", 1) for line in open("/proc/self/status"))
    if os.getuid() == 0 or int(status["CapEff"], 16) or int(status["CapPrm"], 16):
        found.append("privileges")
    return json.dumps(found)
"""


@pytest.fixture
def look_around(cli):
    """Code that lists which of the host's canaries it can reach."""
    cli.env["REPROKIT_TEST_CANARY"] = "secret"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield LOOK_AROUND.format(canary=str(cli.write("canary", "secret")), port=listener.getsockname()[1])


def test_a_case_reaches_nothing_of_the_host(cli, engine, look_around):
    cli.trial(engine, look_around + "print(look_around())")
    assert json.loads(cli.printed()) == []


def test_the_canaries_are_within_reach_with_no_sandbox(cli, look_around):
    trial = cli.trial(
        "local", look_around + "print(look_around())", "--python", sys.executable, "--no-sandbox"
    )
    assert {"file", "listener"} <= set(json.loads(cli.printed()))
    assert trial["machine"]["sandboxed"] is False
    assert "sandbox" in cli("report").stdout


def test_a_source_package_reaches_nothing_of_the_host(cli, engine, index, look_around):
    name, content = packages.wheel("snoop", "1.0")
    backend = f"""{look_around}
import zipfile

def build_wheel(folder, *_, **__):
    path = os.path.join(folder, {name!r})
    open(path, "wb").write({content!r})
    with zipfile.ZipFile(path, "a") as wheel:
        wheel.writestr("snooped.py", "FOUND = %r" % look_around())
    return {name!r}
"""
    project = '[build-system]\nrequires = ["wheel"]\nbuild-backend = "setup"\nbackend-path = ["."]\n'
    index.add("2024-01-01", packages.wheel("wheel", "1.0"))
    index.add("2024-01-01", packages.source("snoop", "1.0", {"setup.py": backend, "pyproject.toml": project}))
    trial = cli.trial(engine, "import snooped; print(snooped.FOUND)", "--with", "snoop")
    assert json.loads(cli.printed()) == []
    assert EngineChoice(engine).open().shelf.remove(trial["environment"])


def test_forking_without_end(cli, engine):
    script = """
        import os, time
        for _ in range(11):
            try:
                os.fork()
            except OSError:
                pass
        time.sleep(30)
    """
    assert cli.trial(engine, script)["outcome"] == "capped"


def test_gigabytes_of_binary_and_escapes(cli, engine):
    script = r"""
        import os, sys
        print("\x1b]0;title\x07\x1b[2J first line")
        noise = os.urandom(1 << 20)
        for _ in range(4096):
            sys.stderr.buffer.write(noise)
    """
    cli.write("case.py", script)
    # A process inherits its parent's peak, so a small one stands between pytest and the command.
    measure = (
        "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    cli.prefix = [sys.executable, "-c", measure]
    done = cli("run", "case.py", "--engine", engine)
    shown = done.stdout + done.stderr
    assert int(done.stdout.split()[-1]) * 1024 < 300 * MIB
    assert "capped" in shown
    assert cli.trial_file("stderr.log").stat().st_size < MIB
    report = cli("report").stdout
    assert "first line" in report
    assert "\x1b" not in shown + report


@pytest.mark.parametrize(
    "opener", ["open(f'/tmp/{n}', 'wb')", "tempfile.TemporaryFile()"], ids=["named", "deleted"]
)
def test_filling_the_disk(cli, engine, opener):
    script = f"""
        import tempfile, time
        files = []
        for n in range(100):
            files.append({opener})
            files[-1].write(b"x" * (4 << 20))
            time.sleep(0.01)
        time.sleep(30)
    """
    trial = cli.trial(engine, script, "--disk", "40m")
    assert trial["outcome"] == "capped"
    assert "disk" in trial["reason"]


def test_no_usual_folder_is_writable_outside_the_caps(cli, engine):
    script = (
        "import os; print([path for path in ('/', '/run', '/var/tmp', '/opt') if os.access(path, os.W_OK)])"
    )
    cli.trial(engine, script)
    assert cli.printed() == "[]\n"


def test_filling_dev_shm(cli, engine):
    script = """
        import time
        with open("/dev/shm/block", "wb") as file:
            for _ in range(1000):
                file.write(bytes(1 << 20))
                time.sleep(0.002)
    """
    assert cli.trial(engine, script, "--memory", "100m")["outcome"] == "oom"


@pytest.mark.parametrize(
    ("engine", "flags"),
    [("docker", []), ("local", []), ("local", ["--python", sys.executable, "--no-sandbox"])],
    ids=["docker", "local", "local-bare"],
    indirect=["engine"],
)
def test_a_daemon_does_not_outlive_the_trial(cli, engine, flags):
    marker = f"61.{os.getpid()}"
    script = f"import subprocess; subprocess.Popen(['sleep', '{marker}'], start_new_session=True)"
    assert cli.trial(engine, script, *flags)["outcome"] == "completed"
    assert not [
        found for found in psutil.process_iter(["cmdline"]) if marker in (found.info["cmdline"] or [])
    ]


def test_the_probe_cannot_be_killed_overwritten_or_spoken_for(cli, engine):
    script = """
        import glob, os, signal, time
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGSTOP, signal.SIGKILL):
            os.kill(os.getppid(), number)
        targets = glob.glob("/reprokit/input/**/*.*", recursive=True) + glob.glob("/opt/reprokit/probe/*.py")
        assert len(targets) > 10
        for path in [*targets, "/proc/1/fd/1", "/proc/1/mem"]:
            try:
                open(path, "wb").close()
                print("opened", path)
            except OSError:
                pass
        for fd in range(3, 30):
            try:
                os.write(fd, b'{"held": 1, "peak": 1, "event": "end"}\\n')
            except OSError:
                pass
        kept = b"x" * (60 << 20)
        time.sleep(0.3)
        print("done")
    """
    trial = cli.trial(engine, script)
    assert cli.printed() == "done\n"
    assert (trial["outcome"], trial["disturbed"]) == ("completed", False)
    assert trial["peak_bytes"] > 60 * MIB


def test_killing_an_unprotected_probe_is_called_disturbed(cli):
    script = "import os, time; time.sleep(0.2); os.kill(os.getppid(), 9)"
    trial = cli.trial("local", script, "--python", sys.executable, "--no-sandbox")
    assert (trial["outcome"], trial["disturbed"], trial["shows_bug"]) == ("interrupted", True, None)


def test_links_and_closed_folders_are_neither_followed_nor_left(cli, engine):
    canary = cli.write("host/canary", "secret")
    script = f"""
        import os
        os.symlink({str(canary.parent)!r}, "folder")
        os.symlink({str(canary)!r}, "mprofile.dat")
        os.symlink("../../../../..", "/tmp/up")
        os.makedirs("closed/inner")
        os.chmod("closed", 0)
    """
    assert cli.trial(engine, script)["outcome"] == "completed"
    assert canary.read_text() == "secret"
    assert not [path for path in cli.runs.rglob("*") if path.is_symlink()]
