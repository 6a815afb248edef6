"""A matrix on a real engine: here, interrupted, and on a real Dask cluster."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from tests.releases.planted import ABORTS, FINE, SCRIPT, publish
from tests.support.cli import wait_until
from tests.support.index import wheel

pytestmark = pytest.mark.engine

SLOW = "import time\n\ndef main():\n    print('under way', flush=True)\n    time.sleep(3)\n"
CRASH_CASE = '[environment]\npython = "3.12"\n[signature]\nsignal = "SIGABRT"\n'


@pytest.fixture(autouse=True)
def case(cli, index):
    publish(index, {"1.0.0": ABORTS, "1.2.1": FINE, "3.0.0": SLOW, "4.0.0": (FINE, {"requires": ["gone"]})})
    cli.write("crash/repro.py", SCRIPT)
    cli.write("crash/case.toml", CRASH_CASE)


def own_wheel(cli):
    name, content = wheel("widget", "5.0.dev0", code=FINE)
    (cli.folder / name).write_bytes(content)
    return name


def results(run):
    return [(trial["label"], trial["outcome"]) for trial in run["trials"]]


@pytest.mark.on_docker
def test_a_release_that_cannot_be_had_does_not_stop_the_rest(cli):
    run = cli.json("run", "crash", "--matrix", "widget=1.0,4.0,1.2", "--cpus", "1", "--memory", "100m")
    assert results(run) == [
        ("widget 1.0.0", "crashed"),
        ("widget 4.0.0", "untested"),
        ("widget 1.2.1", "completed"),
    ]
    assert run["reproduced"] is True
    assert "gone" in run["trials"][1]["reason"]
    assert "Nothing could be tested" in cli("run", "crash", "--matrix", "widget=4.0,9", code=3).stderr


def test_a_release_beside_a_wheel_is_a_before_and_after(cli):
    printed = cli("run", "crash", "--matrix", f"widget=1.0,{own_wheel(cli)}", "--check", code=1)
    run = cli.last_run()
    assert [trial["shows_bug"] for trial in run["trials"]] == [True, False]
    assert printed.stdout.startswith(run["headline"].partition(".")[0])
    assert "wheel" in printed.stdout.partition(".")[0]
    assert "nothing to check" in printed.stderr


def test_check_fails_on_what_could_not_be_told(cli):
    cli.write(
        "crash/case.toml", CRASH_CASE + '[[variants]]\nname = "reported"\nexpect = { shows_bug = true }\n'
    )
    failed = cli("run", "crash", "--matrix", "widget=1.0,4.0", "--check", code=1).stderr
    assert "reported (widget 4.0.0) could not be checked" in failed
    assert "check failed: crash: reported (widget 1.0.0)" not in failed


def test_an_interrupted_matrix_resumes(cli):
    words = ["run", "crash", "--matrix", "widget=1.0,3.0", "--json"]
    with cli.start(*words) as process:
        cli.wait_for_output("under way")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    before = json.loads(cli("report", "--format", "json").stdout)
    assert results(before) == [("widget 1.0.0", "crashed"), ("widget 3.0.0", "interrupted")]

    after = json.loads(cli(*words).stdout)
    assert results(after) == [("widget 1.0.0", "crashed"), ("widget 3.0.0", "completed")]
    assert (after["id"], after["status"], after["trials"][0]) == (
        before["id"],
        "finished",
        before["trials"][0],
    )


@contextlib.contextmanager
def cluster(folder):
    """A scheduler and two workers on loopback, each a process. Yields a client and the workers by name."""
    from distributed import Client

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        process = subprocess.Popen(
            [*command, "--dashboard-address", "127.0.0.1:0"], stderr=subprocess.DEVNULL
        )
        stack.callback(process.wait)
        stack.callback(process.kill)
        return process

    with contextlib.ExitStack() as stack:
        file = ["--scheduler-file", str(folder / "scheduler.json")]
        start("scheduler", "--port", "0", *file)
        alone = ["--nthreads", "1", "--no-nanny", "--local-directory", str(folder)]
        workers = {name: start("worker", "--name", name, *alone, *file) for name in ("one", "two")}
        with Client(scheduler_file=file[1], timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, workers


@pytest.mark.on_docker
def test_a_lost_workers_trial_runs_again_on_the_other(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path / "workers"))
    scratch.mkdir()
    cli.write("other.py", SCRIPT)
    matrix = ["--python", "3.12", "--matrix", f"widget=3.0,1.0,{own_wheel(cli)}"]

    def slow_trials():
        with contextlib.suppress(OSError):
            return [log for log in scratch.glob("*/*/trials/*/stdout.log") if "under way" in log.read_text()]

    with cluster(tmp_path) as (client, workers):
        address = client.scheduler.address
        with cli.start(
            "run", "crash", "--also", "other.py", *matrix, "--scheduler", address, "--json"
        ) as process:
            wait_until(lambda: slow_trials() or process.poll() is not None)
            assert process.poll() is None, process.stderr.read()
            owner = int((slow_trials()[0].parents[2] / "owner").read_text().split()[0])
            assert owner in [worker.pid for worker in workers.values()]
            os.kill(owner, signal.SIGKILL)
            out, err = process.communicate(timeout=600)
        assert process.returncode == 0, err
        assert len(client.nthreads()) == 1

    runs = json.loads(out)["runs"]
    assert [run["case"] for run in runs] == ["crash", "other"]
    for run in runs:
        assert [outcome for _, outcome in results(run)] == ["completed", "crashed", "completed"]
        assert {trial["machine"]["name"] for trial in run["trials"]} == {socket.gethostname()}
        assert run["status"] == "finished"
        slow = cli.runs / run["id"] / "trials" / str(run["trials"][0]["number"])
        assert (slow / "stdout.log").read_text() == "under way\n"
    report = cli("report", "other").stdout
    assert "reprokit run other.py --python" in report
    assert "reprokit-lock" in report
    assert address not in report
    cli.pids.append(owner)
    assert cli.leftovers(runs[0]["trials"][0]["engine"]) == []
