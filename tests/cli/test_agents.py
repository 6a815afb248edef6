"""`--brief`, `--detach`, `wait` and the skill, as a coding agent uses them."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import reprokit
from tests.reports.made_runs import FLAT, LEAK, MadeRun
from tests.support.index import wheel

ISSUE = """\
# `widget.parse` chokes on empty text

Python 3.12, after `pip install widget==1.1`. Just give `parse` an empty string and you get

```
ValueError: there is nothing to parse here
```
"""
FINE = "def parse(text):\n    return text.split()\n"
BROKEN = "def parse(text):\n    raise ValueError('there is nothing to parse here')\n"


def test_the_skill_follows_the_specification_and_keeps_an_edit(cli):
    text = cli("skill").stdout
    about = yaml.safe_load(text.split("---\n")[1])
    assert about.keys() <= {"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
    assert len(about["description"]) <= 1024 and len(about["compatibility"]) <= 500
    assert len(text.split()) < 700
    file = cli.folder / "skills" / about["name"] / "SKILL.md"
    assert reprokit.skill(file.parents[1]) == file.read_text() == text
    file.write_text("mine")
    reprokit.skill(file.parent)
    assert file.read_text() == "mine"


def test_a_brief_is_small_whatever_the_case_wrote(tmp_path):
    made = MadeRun(tmp_path, '[signature]\nerror = "KeyError: 1"')
    error = {"type": "ValueError", "message": "\N{PILE OF POO}" * 3000}
    made.trial(outcome="failed", seconds=1.0, error=error, log=error["message"] + "\x1b[2J the end")
    made.run.repeat_command += ["--env", "A=" + "x" * 2000]
    made.stored.save()
    brief = reprokit.brief(made.stored.folder)
    assert len(json.dumps(brief)) < 1499
    assert brief["error"].endswith("the end") and "\x1b" not in brief["error"]
    assert (brief["why_unknown"]["code"], brief["next"]) == (
        "other-failure",
        [f"reprokit report {made.run.id}"],
    )


@pytest.mark.parametrize(
    ("trial", "first"),
    [
        (LEAK, "explain c --memory 1g --detach --brief -- --n 3"),
        (FLAT, "bisect c --memory 1g --package tensorflow --detach --brief -- --n 3"),
        (
            FLAT | {"verdict": "inconclusive", "shows_bug": None},
            "run c --memory 1g --lengthen --detach --brief -- --n 3",
        ),
    ],
)
def test_the_next_command_keeps_only_the_options_of_the_case(tmp_path, trial, first):
    made = MadeRun(tmp_path)
    made.run.repeat_command = shlex.split(
        "reprokit run c --repeat 2 --memory 1g --tf 2.8,2.9 --check -- --n 3"
    )
    made.trial(**trial)
    assert reprokit.brief(made.stored.folder)["next"][0] == f"reprokit {first}"


def test_bad_input_is_an_error_at_once_and_leaves_no_run(cli):
    brief = json.loads(cli("run", "absent.py", "--detach", "--brief", code=2).stdout)
    assert (brief["id"], brief["status"], brief["reproduced"]) == (None, "failed", None)
    assert "absent.py" in brief["error"]
    assert not [*cli.runs.iterdir()]


@pytest.mark.engine
def test_a_detached_run_can_be_waited_for_and_stopped(cli):
    cli.write("pickle.py", "raise SystemExit('the host imported a file of the case')")
    cli.write("slow/repro.py", "import time\nprint('up', flush=True)\ntime.sleep(60)")
    cli.prefix = ["env", "PYTHONSAFEPATH=1"]  # as the installed command, which is no `python -m`
    started = cli("run", "slow", "--engine", "local", "--detach")
    cli.wait_for_output("up")
    brief = json.loads(cli("wait", "--timeout", "0.1", "--brief").stdout)
    assert (brief["id"], brief["status"]) == (started.stdout.strip(), "running")
    os.kill(int(re.search(r"process (\d+)", started.stderr)[1]), signal.SIGTERM)
    run = cli.json("wait")
    assert (run["status"], run["why_unknown"]["code"]) == ("interrupted", "unfinished")


@pytest.mark.engine
def test_waiting_raises_what_the_call_would_have(cli, index, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    script = cli.write("quick.py", "print(1)")
    with pytest.raises(reprokit.CheckError) as caught:
        reprokit.wait(reprokit.run(script, engine="local", check=True, detach=True))
    assert caught.value.runs[0].status == "finished"
    with pytest.raises(reprokit.ReprokitError, match="absent") as failed:
        reprokit.wait(reprokit.run(script, engine="local", with_="absent", detach=True))
    assert failed.value.exit_code == 2


@pytest.mark.engine
def test_the_skills_commands_answer_an_issue_with_no_code(cli, index):
    for day, (version, code) in enumerate({"1.0": FINE, "1.1": BROKEN, "1.2": FINE}.items(), 1):
        index.add(f"2024-05-0{day}", wheel("widget", version, code=code))
    cli.write("issue.md", ISSUE)
    env = os.environ | cli.env | {"REPROKIT_ENGINE": "local"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"

    def shell(command):
        for blank, value in {"ISSUE": "issue.md", "NAME": "widget", "FIX": "widget==1.2"}.items():
            command = command.replace(blank, value)
        done = subprocess.run(command, shell=True, cwd=cli.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    importing, *trying, reporting = re.findall(r"```shell\n(.*)\n```", reprokit.skill())
    assert "widget==1.1" in shell(importing)
    cli.write("case/repro.py", "import widget\n\nwidget.parse('')\n")
    ran, bisected, verified = (json.loads(shell(each).splitlines()[-1]) for each in trying)
    assert (ran["reproduced"], ran["basis"], ran["edited"], ran["control"]) == (True, "quotation", True, None)
    assert (bisected["control"], verified["control"]) == ("widget 1.0", "widget 1.2")
    assert [ran["next"][0], bisected["next"][0]] == [
        each.partition(" &&")[0].replace("NAME", "widget").replace("FIX", "widget==1.2")
        for each in trying[1:]
    ]
    shell(reporting)
    assert "+widget.parse('')" in (cli.folder / "reply.md").read_text()


@pytest.mark.engine
def test_a_written_case_gives_a_no_only_beside_its_yes(cli, index):
    for day, (version, code) in enumerate({"1.0": BROKEN, "1.1": FINE}.items(), 1):
        index.add(f"2024-05-0{day}", wheel("widget", version, code=code))
    cli.write("issue.md", ISSUE)
    cli("import", "issue.md", "--out", "case")
    cli.write("case/repro.py", "import widget\n\nwidget.parse('')\n")

    def answer(*words):
        cli(*words, "--engine", "local")
        return reprokit.open_run(max(cli.runs.iterdir(), key=lambda each: each.stat().st_mtime))

    assert answer("run", "case").why_unknown.code == "not-ruled-out"
    matrix = answer("run", "case", "--matrix", "widget=1.1,1.0")
    assert [matrix.reproduced, *(each.shows_bug for each in matrix.trials)] == [False, False, True]
    bisected = answer("bisect", "case", "--package", "widget", "--range", "1.0..1.1")
    assert bisected.bisection.first_fixed == "1.1"


@pytest.mark.engine
def test_a_brief_hides_a_secret_that_the_script_prints(cli):
    cli.write("bug.py", "import os\nraise SystemExit(os.environ['API_TOKEN'])\n")
    ran = cli("run", "bug.py", "--engine", "local", "--env", "API_TOKEN=made-up-7f3a9c", "--brief")
    assert json.loads(ran.stdout)["error"] == "[redacted]"
