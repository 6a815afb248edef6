import datetime
import inspect
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import typer.main

import reprokit
from reprokit import progress
from reprokit.api.flags import Flags
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from reprokit.cli.main import app
from reprokit.runs.store import StoredRun

DOCS = Path(__file__).parents[1] / "docs/commands.md"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REPROKIT_RUNS", raising=False)
    Path("case.py").write_text("import os, sys\nprint(sys.argv[1:], os.environ.get('N'))")


def store(name):
    return StoredRun.create(Case(name, CaseConfig(), {"repro.py": b"pass"}), "run", []).run.id


def test_importing_loads_nothing_else():
    code = "import sys, reprokit; print(*(name for name in sys.modules if 'reprokit' in name))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["reprokit"]


def test_every_name_is_there_and_documented():
    for name in reprokit.__all__:
        assert getattr(reprokit, name).__doc__
        assert name in DOCS.read_text() or name == "Run"


@pytest.mark.parametrize(
    "name", ["run", "explain", "bisect", "minimize", "triage", "inbox", "build", "export", "clean"]
)
def test_every_option_is_a_keyword(name):
    options = {each.name for each in typer.main.get_command(app).commands[name].params}
    keywords = set(inspect.signature(getattr(reprokit, name)).parameters)
    assert options - {"as_json", "brief", "also"} == keywords - {"listener"}


def test_keywords_are_the_flags_that_one_would_type():
    options = {
        "python": ["3.10", "3.11"],
        "with_": Path("a.whl"),
        "requirements": ["b.txt"],
        "matrix": {"c": ["1.0", "2.0"]},
        "env": {"N": 0, "M": "a b"},
        "args": ["--n", 3],
        "as_of": datetime.date(2022, 3, 10),
        "timeout": datetime.timedelta(minutes=2),
        "memory": 1 << 30,
        "cpus": 1.0,
        "gpu": False,
        "tf": None,
        "torch": None,
        "jax": None,
        "stop_early": True,
        "scheduler": "tcp://cluster:8786",
        "listener": print,
    }
    assert "|".join(Flags(options).command("run", Path("leak.py"))) == (
        "reprokit|run|leak.py|--python|3.10,3.11|--with|a.whl|--requirements|b.txt|--matrix|c=1.0,2.0|--env|N=0|"
        "--env|M=a b|--as-of|2022-03-10|--timeout|120.0|--memory|1073741824|--cpus|1|--stop-early|--|--n|3"
    )


@pytest.mark.parametrize(
    ("options", "cause", "fix"),
    [
        ({"memry": "1g"}, "no option 'memry'", "'memory'"),
        ({"memory": "lots"}, "'lots' is not a size", "512m"),
        ({"python": 3.10}, "python=3.1", "str"),
        ({"args": "-n 3"}, "args='-n 3'", "Sequence"),
        ({"repeat": 0}, "repeat=0", "above 0"),
        ({"gpu": "no"}, "gpu='no'", "bool"),
        ({"listener": True}, "listener=True", "Callable"),
        ({"variant": "other"}, "other", "reported"),
    ],
)
def test_a_bad_keyword_is_a_cause_and_a_fix(options, cause, fix):
    with pytest.raises(reprokit.ReprokitError) as caught:
        reprokit.run("case.py", **options)
    assert cause in caught.value.message
    assert fix in caught.value.advice
    assert reprokit.list_runs() == []


def test_the_systems_errors_are_ours():
    with pytest.raises(reprokit.ReprokitError, match=r"case\.py"):
        reprokit.new(Path("case.py/below"))


def test_a_name_finds_the_run_of_that_very_case():
    names = ["leak", "other-leak", "my leak", "x" * 40 + "a", "x" * 40 + "b", "2"]
    ids = [store(name) for name in names] + [store("newest")]
    assert [reprokit.open_run(name).id for name in [*names, None]] == ids
    assert reprokit.open_run(ids[1][:22]).id == ids[1]
    with pytest.raises(reprokit.ReprokitError, match="No stored run"):
        reprokit.report("er-leak")


def test_a_run_is_its_json_and_shows_as_its_report_from_any_folder(monkeypatch):
    run = reprokit.open_run(Path(".reprokit/runs", store("leak")))
    monkeypatch.chdir("/")
    assert run.model_dump(mode="json") == json.loads(reprokit.report(run, format="json"))
    assert run._repr_markdown_() == reprokit.report(run)
    assert "### leak" in reprokit.report(run)


@pytest.mark.engine
@pytest.mark.on_docker
def test_the_example_runs_from_a_worker_thread_and_leaves_the_process_as_it_was(capfd):
    def state():
        return dict(os.environ), [signal.getsignal(number) for number in signal.valid_signals()]

    before = state()
    example = re.search(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    with ThreadPoolExecutor(1) as worker:
        worker.submit(exec, example, {}).result()
    assert "Reproduced" in Path("issue.md").read_text()
    assert capfd.readouterr() == ("", "")
    assert state() == before


@pytest.mark.engine
@pytest.mark.on_docker
def test_two_calls_at_once_keep_apart_and_their_commands_repeat_them(cli):
    def call(number):
        heard = []
        with pytest.raises(reprokit.CheckError, match="nothing to check") as caught:
            reprokit.run(
                Path("case.py"), args=["-n", number], env={"N": number}, check=True, listener=heard.append
            )
        return caught.value.runs[0], heard

    with ThreadPoolExecutor(2) as workers:
        results = list(workers.map(call, [0, 1]))
    for number, (run, heard) in enumerate(results):
        assert (run.folder / "trials/1/stdout.log").read_text() == f"['-n', '{number}'] {number}\n"
        samples = [event.held_bytes for event in heard if isinstance(event, progress.TrialSampled)]
        stored = (run.folder / "trials/1/samples.jsonl").read_text().splitlines()
        assert samples == [json.loads(line)["held"] for line in stored] != []
    again = cli.json(*run.repeat_command[1:], code=1)
    assert again["repeat_command"] == run.repeat_command
    assert cli.printed() == "['-n', '1'] 1\n"


@pytest.mark.parametrize(("budget", "seconds"), [("", 600), (None, 600), ("2m", 120)])
def test_an_empty_budget_is_the_default(budget, seconds):
    """A workflow passes an input that was not given as empty text."""
    assert Flags({"budget": budget}).seconds("budget", 600) == seconds
