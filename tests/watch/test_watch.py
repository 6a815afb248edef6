"""`watch`, on real processes that the tests start."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import reprokit
from reprokit.analysis.assess import assess
from reprokit.analysis.watched import add_outlook
from reprokit.engines.base import host_platform
from reprokit.errors import InputError
from reprokit.experiments.explain import tools
from reprokit.experiments.watch import attaching
from reprokit.experiments.watch.environment import environment_of
from reprokit.experiments.watch.sampling import Sampler
from reprokit.experiments.watch.target import find_target
from reprokit.runs.findings.watch import Watch
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples
from tests.support.cli import wait_until

PAGE = Path(__file__).parents[2] / "docs/watch.md"
SECRET = "plainword"
PROGRAM = """import os, signal, sys, time
signal.alarm(120)
kept, model = [], b"m" * 50_000_000
does = sys.argv[1]
if does == "worker" and os.fork():
    does = "idle"
print(flush=True)
while does == "idle":
    time.sleep(60)
began = time.monotonic()
for step in range(5000):
    sum(range(30_000))
    if does in ("leak", "worker"):
        kept.append(b"x" * 50_000)
    if does == "open":
        os.open("/", 0)
    time.sleep(max(0, began + step * 0.02 - time.monotonic()))
"""
"""It keeps to the clock, so that its growth is a straight line even where the machine stalls."""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))
    (tmp_path / "app.py").write_text(PROGRAM)
    started = []

    def start(does):
        words, variables = [sys.executable, "app.py", does, SECRET], {"DB": SECRET, "MALLOC_ARENA_MAX": "2"}
        process = subprocess.Popen(
            words, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, start_new_session=True
        )
        started.append(process)
        process.stdout.readline()
        return process

    yield start
    for process in started:
        with process:
            os.killpg(process.pid, signal.SIGKILL)


def commands(**values):
    """The page's commands, each made brief."""
    lines = re.findall(r"(?m)^reprokit (.*?)(?: > .*)?$", PAGE.read_text())
    return [
        [str(values.get(word.lstrip("$"), word)) for word in shlex.split(line.replace("10m", "8s"))]
        for line in lines
    ]


def wait_for_samples(cli, count):
    wait_until(
        lambda: any(
            len(each.read_text().splitlines()) > count for each in cli.runs.glob("*/*/*/samples.jsonl")
        )
    )


def test_the_manuals_watch_names_the_worker_and_the_pins_and_keeps_no_secret(cli, start):
    process = start("worker")
    watch, report = commands(PID=process.pid)[:2]
    cli(*watch)
    reply, run = cli(*report).stdout, reprokit.open_run()
    (trial,), (worker,) = run.trials, psutil.Process(process.pid).children()
    assert (run.reproduced, trial.verdict, run.watch.growing.pid) == (True, "growing", worker.pid)
    assert trial.peak_bytes < 100_000_000  # the model that the two share counts once
    assert run.watch.seconds_to_limit > 0
    assert trial.python == sys.version.split()[0] and trial.env == {"MALLOC_ARENA_MAX": "2"}
    assert f"\npsutil=={psutil.__version__}\n" in reply
    assert not [each for each in cli.runs.rglob("*") if each.is_file() and SECRET in each.read_text()]


def test_only_a_working_process_is_cleared(start):
    pids = [start(does).pid for does in ("work", "idle", "open")]
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda pid: reprokit.watch(pid, for_=8), pids)
    answers = [(run.reproduced, run.trials[0].descriptors.verdict) for run in runs]
    assert answers == [(False, "bounded"), (None, "inconclusive"), (True, "growing")]


@pytest.mark.parametrize(("ending", "ended_by"), [("ctrl-c", "user"), ("kill", None), ("exit", "exit")])
def test_any_ending_leaves_a_run_to_report(cli, start, ending, ended_by):
    process = start("leak")
    with cli.start("watch", process.pid) as watch:
        wait_for_samples(cli, 2)
        (process if ending == "exit" else watch).send_signal(
            signal.SIGINT if ending == "ctrl-c" else signal.SIGKILL
        )
        watch.communicate(timeout=60)
    run = reprokit.open_run()
    assert watch.returncode == (-signal.SIGKILL if ending == "kill" else 0)
    assert run.watch.ended_by == ended_by and run.trials[0].peak_bytes > 50_000_000
    assert "app.py" in reprokit.report()


def test_children_that_each_grow_and_end_are_not_called_a_leak():
    times = np.arange(0, 60, 0.2)
    columns = {"t": times, "cpu": times, "main.held": 0 * times + 1e7, "held": 1e7 + 5e6 * (times % 10)}
    for number in range(6):
        columns[f"child{number + 1}.held"] = np.where(times // 10 == number, 5e6 * (times % 10), np.nan)
    trial = Trial(number=1, variant="watched", engine="", limit_bytes=2**30, outcome="completed")
    assess(trial, samples := Samples.of(columns), [])
    add_outlook(found := Watch(processes={}, room_bytes=2**30), trial, samples)
    assert (trial.verdict, found.seconds_to_limit) == ("inconclusive", None)


def test_a_day_has_few_samples(start):
    sampler, count = Sampler(find_target(start("idle").pid, None), lambda note: None), 0
    for began in range(0, 86_400, 600):
        sampler.sample(middle := began + 300)
        count += 600 / (sampler.due - middle)
    assert count < 7500


def test_what_cannot_be_watched_is_refused_and_stores_nothing(start, tmp_path):
    ended = start("idle")
    ended.kill()
    os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)
    for options in (
        {"pid": ended.pid},
        {"pid": 10**30},
        {"pid": os.getpid()},
        {},
        {"pid": ended.pid, "container": "a"},
    ):
        with pytest.raises(InputError):
            reprokit.watch(**options)
    assert not (tmp_path / "runs").exists()


def test_a_process_that_may_not_be_read_is_refused():
    hidden = (
        "import ctypes, os; ctypes.CDLL(None).prctl(4, 0); print(flush=True); os.read(0, 1)"  # not dumpable
    )
    with subprocess.Popen(
        [sys.executable, "-c", hidden], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        script = "import os, reprokit.experiments.watch.target as t; os.getuid() or os.setuid(65534)\n"
        script += f"t.find_target({process.pid}, None)"
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "InputError" in done.stderr and "another user's" in done.stderr


def test_packages_are_read_and_not_run(tmp_path):
    (tmp_path / "odd-1.dist-info").mkdir()
    (tmp_path / "odd-1.dist-info/METADATA").write_text("Name: ``` odd\nVersion: 1\n")
    (tmp_path / "my_app-2.0.dist-info").mkdir()
    (tmp_path / "my_app-2.0.dist-info/METADATA").write_text("Name: My_App\nVersion: 2.0\n")
    words, pipe = [sys.executable, "-c", "print(flush=True); input()"], subprocess.PIPE
    with subprocess.Popen(
        words, env={"PYTHONPATH": str(tmp_path)}, stdin=pipe, stdout=pipe, stderr=pipe
    ) as process:
        process.stdout.readline()
        (tmp_path / "sitecustomize.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
        packages = environment_of([process.pid]).packages
    assert packages["my-app"] == "2.0" and not any("odd" in name for name in packages)
    assert not (tmp_path / "ran").exists()


@pytest.mark.engine
def test_the_manuals_explain_gives_the_line_and_the_process_goes_on(cli, start):
    process = start("leak")
    done = cli(*commands(PID=process.pid)[3], "--for", "10s", "--json")
    assert "runs code in the process" in done.stderr.partition("Watching")[0]
    assert json.loads(done.stdout)["explanation"]["line"] == "app.py:14"
    watched = psutil.Process(process.pid)
    before = watched.memory_info().rss
    wait_until(lambda: watched.memory_info().rss > before, 20)


@pytest.mark.engine
def test_a_process_that_never_takes_the_call_survives_the_attempt(monkeypatch):
    monkeypatch.setattr(attaching, "_SECONDS_TO_ATTACH", 2)
    memray = tools.memray("{}.{}".format(*sys.version_info), host_platform())
    words = [sys.executable, "-c", "import os; print(flush=True); os.read(0, 1); print('alive')"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
        with pytest.raises(attaching.NotTraced):
            attaching.trace(psutil.Process(process.pid), memray, 1)
        assert process.communicate(b"x", timeout=30)[0] == b"alive\n"


def test_a_stopped_process_is_not_attached_to(start):
    process = psutil.Process(start("idle").pid)
    process.suspend()
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
    with pytest.raises(attaching.NotTraced):
        attaching.trace(process, {}, 1)
    assert process.status() == psutil.STATUS_STOPPED


@pytest.mark.engine
def test_the_manuals_container_is_watched_against_its_own_limit(cli, docker):
    image = os.environ.get("REPROKIT_BASE_IMAGE", "debian:bookworm-slim")
    grows = "for (1..3000) { push @kept, 'x' x 50000 . $_; select undef, undef, undef, 0.02 }"
    limits = docker.create_host_config(mem_limit="300m", network_mode="none")
    made = docker.create_container(image, entrypoint=["perl", "-e", grows], command=[], host_config=limits)[
        "Id"
    ]
    try:
        cli("watch", "--container", made, code=2)
        docker.start(made)
        run = json.loads(cli(*commands(NAME=made)[2]).stdout)
    finally:
        docker.remove_container(made, force=True)
    assert run["reproduced"] and run["trials"][0]["limit_bytes"] == 300 << 20
    assert run["watch"]["seconds_to_limit"] > 0
