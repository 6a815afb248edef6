"""Real servers on real engines. `count` keeps each route's turn short."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import reprokit
from reprokit.analysis.plugin_notes import PythonTrace, has_note, read_notes
from reprokit.api.flags import Flags
from reprokit.experiments.replay.source import open_case
from reprokit.runs.store import StoredRun
from reprokit.trials.plan import Plan
from reprokit.trials.runner import open_runner
from reprokit.units import KIB, MIB

pytestmark = pytest.mark.engine

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs/servers.md"
UPLOAD = 'POST /upload {"text": "hi {n}"}'


def copied(name, folder, count=250):
    shutil.copytree(HERE / name, folder / name)
    (folder / name / "case.toml").write_text(f'[server]\nrequests = ["GET /health"]\ncount = {count}\n')
    return folder / name


def verdicts(trial):
    return {each["route"]: each["verdict"] for each in trial["routes"]}


def test_the_pages_commands_print_what_it_shows(tmp_path):
    folder = copied("flask_app", tmp_path)
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    variables |= {"REPROKIT_ENGINE": "local", "REPROKIT_RUNS": str(tmp_path / "runs")}
    steps = re.findall(r"(?s)```shell\n(.*?)```.*?```text\n(.*?)```", PAGE.read_text())
    assert len(steps) == PAGE.read_text().count("```shell")
    for command, shown in steps:
        done = subprocess.run(
            ["sh", "-ec", command], cwd=folder, env=variables, capture_output=True, text=True, timeout=900
        )
        for part in shown.split("..."):
            assert " ".join(part.split()) in " ".join(done.stdout.split()), done.stdout + done.stderr
    driven, loaded = (StoredRun.open(each).run.trials[0] for each in sorted(tmp_path.glob("runs/2*")))
    assert driven.routes[1].growth_bytes_per_request == pytest.approx(64 * KIB, rel=0.1)
    assert loaded.peak_bytes < 100 * MIB  # the client alone keeps 150 MiB


@pytest.mark.parametrize("counter", ["route_1", None])
def test_a_trace_reaches_the_workers_once_they_are_at_work(tmp_path, monkeypatch, counter):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))
    driving = {"request": UPLOAD} if counter else {"load": "python load.py {port}"}
    flags = Flags({"command": "gunicorn app:app", "engine": "local", **driving})
    case = open_case(str(copied("flask_app", tmp_path, count=3000)), flags.overrides())
    trace = {"counter": counter, "in_children": True, "start": 10, "stop": 100, "imports": 0, "rise": 8 * MIB}
    agent = {"plugins": {"trace": trace}}
    plan = Plan(case, case.config.variants[0], "explain", agent=agent)
    with open_runner(flags.choice(), case, "explain", []) as runner:
        trial = runner.trial(replace(plan, stop_when=lambda _, notes: has_note(notes, "python-trace")))
        (found,) = read_notes(runner.stored.notes(trial), "python-trace", PythonTrace)
    assert (found.kept_by.path, found.lines[0].line) == ("uploads", "app.py:17")


def test_a_node_cluster_is_measured_over_its_workers(cli, docker):
    copied("node_app", cli.folder, count=500)
    flags = ["--command", "node server.js cluster", "--request", UPLOAD, "--engine", "docker"]
    (trial,) = cli.json("run", "node_app", *flags)["trials"]
    assert (trial["outcome"], verdicts(trial)) == ("completed", {"POST /upload": "growing"})
    assert trial["process"] == "children" and cli.leftovers("docker") == []


def test_only_a_route_that_keeps_memory_grows_and_only_one_that_answers_is_cleared(cli):
    (copied("zoo", cli.folder, count=150) / "body.txt").write_text("number {n}")
    expected = {"POST /remember": "growing", "GET /lazy": "bounded", "GET /broken": "inconclusive"}
    requests = ["POST /remember @body.txt", "GET /lazy", "GET /broken"]
    flags = [word for each in requests for word in ("--request", each)]
    flags += ["--header", "X-Key: open-sesame", "--env", "KEY=open-sesame", "--engine", "local"]
    (trial,) = cli.json("run", "zoo", *flags)["trials"]
    assert verdicts(trial) == expected


def test_of_two_ports_that_answer_none_is_guessed(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path))
    run = reprokit.run(HERE / "zoo/server.py", request="GET /ok", args=["two"], engine="local")
    assert (run.reproduced, run.trials[0].outcome, run.trials[0].routes[0].requests) == (None, "failed", 0)
