"""Faults around a run: finished trials are kept, and the next command cleans up."""

import contextlib
import json
import os
import signal
import socket
import socketserver
import subprocess
import threading

import psutil
import pytest

from reprokit import paths
from reprokit.engines.choose import EngineChoice
from tests.support import daemon
from tests.support import index as packages
from tests.support.cli import wait_until
from tests.support.wheels import source_that_runs

pytestmark = pytest.mark.engine


@pytest.fixture
def slow_second(cli):
    """A case whose first variant ends at once, and whose second waits."""
    cli.write(
        "case/repro.py",
        "import sys, time\ntime.sleep(0.2)\nprint(*sys.argv[1:])\ntime.sleep(600 * (len(sys.argv) - 1))",
    )
    cli.write("case/case.toml", 'variants = [{name = "quick"}, {name = "slow", args = ["waiting"]}]')
    return "case"


def reported(cli):
    run = json.loads(cli("report", "--format", "json").stdout)
    return run["status"], [trial["outcome"] for trial in run["trials"]]


@pytest.mark.on_docker
def test_a_killed_run_gets_its_verdict_from_its_samples(cli):
    cli.write(
        "leak.py",
        """
        import time
        kept = []
        for step in range(3000):
            kept.append(b"x" * 100_000)
            time.sleep(0.005)
            print("far enough" * (step == 600), end="", flush=True)
        """,
    )
    with cli.start("run", "leak.py", "--memory", "1g", "--timeout", "60") as process:
        cli.wait_for_output("far enough")
        process.kill()
    (trial,) = json.loads(cli("report", "--format", "json").stdout)["trials"]
    assert (trial["outcome"], trial["verdict"]) == ("interrupted", "growing")
    assert trial["growth_bytes_per_step"] == pytest.approx(100_000, rel=0.2)
    cli("list", "environments")


def test_sigkill_in_a_trial(cli, engine, slow_second, request):
    with cli.start("run", slow_second, "--engine", engine, "--timeout", "8") as process:
        cli.wait_for_output("waiting")
        process.kill()
    assert reported(cli) == ("interrupted", ["completed", "interrupted"])
    assert "interrupted" in cli("report").stdout
    assert max(cli.runs.glob("*/trials/2/samples.jsonl")).stat().st_size
    if engine == "docker":  # with nobody to end it, the probe keeps the timeout
        api = request.getfixturevalue("docker")
        wait_until(lambda: not api.containers(filters={"name": f"-{process.pid}-"}))
    cli("list", "environments", "--engine", engine)
    assert cli.leftovers(engine) == []


@pytest.mark.parametrize("engine", ["local"], indirect=True)
def test_the_timeout_holds_while_reprokit_is_suspended(cli, engine):
    marker = f"loud-{os.getpid()}"
    cli.write("case.py", "import time\nwhile True:\n    print('x' * 9999)\n    time.sleep(0.001)")

    def case_is_running():
        commands = (found.info["cmdline"] or [] for found in psutil.process_iter(["cmdline"]))
        return any(marker in words and "--engine" not in words for words in commands)

    with cli.start("run", "case.py", "--engine", engine, "--timeout", "5", "--json", "--", marker) as process:
        wait_until(case_is_running)
        process.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: not case_is_running())
        finally:
            process.send_signal(signal.SIGCONT)
        assert json.loads(process.communicate(timeout=60)[0])["trials"][0]["outcome"] == "timeout"


def test_sigkill_in_a_build(cli, engine, index):
    index.add("2024-01-01", packages.wheel("plain", "1.0", code=f"# {os.urandom(8).hex()}"))
    index.add("2024-01-01", packages.wheel("wheel", "1.0"))
    # Without it, the build could be over before it is seen.
    index.add("2024-01-01", source_that_runs("slow", f"import time; time.sleep(3)  # {os.urandom(8).hex()}"))
    wanted = "--with=plain", "--with=slow"
    before = {built.id for built in EngineChoice(engine).open().shelf.built()}
    with cli.start("build", *wanted, "--engine", engine) as process:
        assert any("installing" in line for line in process.stderr)
        wait_until(lambda: cli.leftovers(engine))
        process.kill()
    trial = cli.trial(engine, "import plain, slow", *wanted)
    assert trial["outcome"] == "completed"
    assert trial["environment"] not in before
    assert EngineChoice(engine).open().shelf.remove(trial["environment"])


def test_four_runs_at_once_in_one_folder(cli, engine):
    cli.write("case.py", "import sys; print(sys.argv[1])")
    processes = [cli.start("run", "case.py", "--engine", engine, "--", n) for n in range(4)]
    for process in processes:
        assert process.communicate(timeout=120) and process.returncode == 0
    assert sorted(log.read_text() for log in cli.runs.glob("*/trials/1/stdout.log")) == [
        "0\n",
        "1\n",
        "2\n",
        "3\n",
    ]
    assert cli.leftovers(engine) == []


def test_a_full_disk(cli, docker):
    cli.runs.mkdir()
    # The runs folder is a 96 KiB disk in a mount namespace of the command's own, copied out afterwards.
    script = 'mount -t tmpfs -o size=96k disk runs || exit 99; "$@"; code=$?; cp -r runs kept; exit $code'
    cli.prefix = [
        "unshare",
        "--mount",
        *(["--map-root-user"] if os.geteuid() else []),
        "sh",
        "-c",
        script,
        "sh",
    ]
    if subprocess.run([*cli.prefix, "rm", "-rf", "kept"], cwd=cli.folder, capture_output=True).returncode:
        pytest.skip("cannot mount a small disk here")
    (cli.folder / "kept").rmdir()
    cli.write(
        "case/repro.py",
        "import os, sys\nfor fd in 1, 2: os.write(fd, b'x' * 60000 * len(sys.argv[1:]))",
    )
    cli.write("case/case.toml", 'variants = [{name = "quiet"}, {name = "loud", args = ["1"]}]')
    assert "disk is full" in cli.json("run", "case", "--engine", "docker", code=3)["error"]["message"]
    cli.prefix, cli.env["REPROKIT_RUNS"] = [], "kept"
    assert reported(cli)[1][0] == "completed"
    assert cli.leftovers("docker") == []


def test_the_engine_restarts(cli, docker, slow_second):
    if os.geteuid() or not daemon.PROGRAM:
        pytest.skip("an engine of the test's own needs root and dockerd")
    with daemon.Daemon() as own:
        with own.start() as api:
            api.load_image(docker.get_image(EngineChoice().base))
        cli.env["DOCKER_HOST"] = own.host
        with cli.start("run", slow_second, "--engine", "docker") as process:
            cli.wait_for_output("waiting")
            own.stop()
            process.communicate(timeout=60)
        assert process.returncode == 3
        assert reported(cli)[1] == ["completed", "interrupted"]
        with own.start() as api:
            (trial,) = cli.json("run", slow_second, "--engine", "docker", "--variant", "quick")["trials"]
            assert trial["outcome"] == "completed"
            assert api.containers(all=True) == []
            assert cli.leftovers("docker") == []


class Relay(socketserver.ThreadingTCPServer):
    """The real engine's socket behind a TCP port, as a remote DOCKER_HOST is. Cutting it is the engine going away."""

    daemon_threads = True

    def __init__(self, path):
        super().__init__(("127.0.0.1", 0), None)
        self.path, self.sockets = path, []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def finish_request(self, near, _):
        with socket.socket(socket.AF_UNIX) as far:
            far.connect(self.path)
            self.sockets += [near, far]
            threading.Thread(target=self.copy, args=[near, far], daemon=True).start()
            self.copy(far, near)

    def copy(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def cut(self):
        self.shutdown()
        self.server_close()
        for open_socket in self.sockets:
            with contextlib.suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)


def test_a_remote_engine_that_goes_away(cli, docker, slow_second):
    path = getattr(docker.get_adapter(docker.base_url), "socket_path", None)
    if not path:
        pytest.skip("the engine is not on a Unix socket")
    relay = Relay(path)
    cli.env["DOCKER_HOST"] = f"tcp://127.0.0.1:{relay.server_address[1]}"
    with cli.start("run", slow_second, "--engine", "docker", "--timeout", "60") as process:
        cli.wait_for_output("waiting")
        relay.cut()
        _, stderr = process.communicate(timeout=60)
    assert process.returncode == 3
    assert "engine" in stderr.splitlines()[-2]
    del cli.env["DOCKER_HOST"]
    assert reported(cli)[1] == ["completed", "interrupted"]
    cli("list", "environments")
    assert cli.leftovers("docker") == []
    assert not list(paths.cache("jobs").glob(f"*-{process.pid}-*"))
