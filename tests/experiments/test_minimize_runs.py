"""`reprokit minimize` on a real engine."""

import signal

import pytest

from reprokit.cases.case import Case
from reprokit.cases.loading import load_case
from reprokit.cases.model import CaseConfig, EnvironmentSpec
from reprokit.engines.local.engine import LocalEngine
from reprokit.environments.resolve import resolve_case
from reprokit.experiments.minimize import trimming
from reprokit.reports.embedded import read_report
from tests.support.cli import wait_until
from tests.support.index import wheel

LEAKS = """
    import time

    kept, total = [], 0
    for step in range(400):
        time.sleep(0.005)
        kept.append(b"x" * 200_000)
    print(total)
"""
WITH_CONTROL = """
    signature = { control = "plain", min_ratio = 10 }
    variants = [{ name = "reported" }, { name = "plain", role = "control", env = { PLAIN = "1" } }]
"""
CRASHES = """
    import os
    import signal

    print("starting")
    if not os.path.exists("notes.txt"):
        os.kill(os.getpid(), signal.SIGSEGV)
    os.abort()
"""
# Cutting a line from the top makes the first abort happen, and cutting the second makes the last one.
ABORTS = """
    import ctypes, os, posix
    state = {}
    state["open"] = True
    if not state.get("open"): FIRST
    state["rows"] = -1
    if state.get("rows", 0) < 0: SECOND
    FIRST
"""
FAILED_CHECK = 'ctypes.CDLL(None).__assert_fail(b"%s", b"table.c", 1, b"look_up")'


@pytest.mark.engine
def test_a_leak_keeps_its_rate_and_the_report_shows_the_result(cli):
    cli.write(
        "case/repro.py",
        LEAKS.replace("import time", "import os, time").replace(
            "kept.append", 'if "PLAIN" not in os.environ: kept.append'
        ),
    )
    cli.write("case/case.toml", WITH_CONTROL)
    run = cli.json("minimize", "case", "--out", "small", "--memory", "512m")
    found = run["minimization"]
    before, after = (run["trials"][found[name] - 1] for name in ("original", "result"))
    source = load_case(cli.folder / "small").source

    assert (found["status"], found["confirmed"], after["purpose"]) == ("minimal", True, "minimize")
    assert after["growth_bytes_per_step"] == pytest.approx(before["growth_bytes_per_step"], rel=0.25)
    assert "for step in range(400):\n" in source
    assert 'kept.append(b"x" * 200_000)' in source
    assert "total)" not in source
    assert "PLAIN" not in source
    assert load_case(cli.folder / "small").config.signature.min_growth_per_step > 90_000
    assert read_report(cli("report").stdout).case.source == source


@pytest.mark.engine
def test_a_crash_keeps_its_signal_and_loses_what_it_does_not_need(cli, index):
    index.add("2024-05-01", wheel("spare", "1.0"))
    cli.write("case/repro.py", CRASHES)
    cli.write("case/notes.txt", "read by nothing that matters")
    run = cli.json("minimize", "case", "--out", "small", "--with", "spare==1.0", "--python", "3.12")
    found, small = run["minimization"], load_case(cli.folder / "small")

    assert small.files == {"repro.py": b"import os\n\nos.abort()\n"}
    assert (found["dropped_requirements"], found["dropped_files"]) == (["spare==1.0"], ["notes.txt"])
    assert run["trials"][found["result"] - 1]["packages"] == {}


@pytest.mark.engine
def test_an_interrupted_search_leaves_the_best_so_far(cli):
    cli.write("leak.py", LEAKS)
    script = cli.folder / "small/leak.py"
    with cli.start("minimize", "leak.py", "--out", "small", "--memory", "512m") as process:
        wait_until(lambda: script.exists() and "print" not in script.read_text())
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    report = cli("report").stdout
    assert read_report(report).case.source == script.read_text()
    assert cli.last_run()["minimization"]["confirmed"] is False


@pytest.mark.engine
def test_a_script_with_no_bug_gives_no_case(cli):
    cli.write("fine.py", "print('hello')\n")
    run = cli.json("minimize", "fine.py", "--out", "small")
    assert run["minimization"]["status"] == "no-bug"
    assert not (cli.folder / "small").exists()


@pytest.mark.engine
def test_dropping_a_requirement_moves_no_other_package(index):
    index.add("2024-05-01", wheel("base", "1.0"))
    index.add("2024-05-02", wheel("base", "2.0"))
    index.add("2024-05-03", wheel("holder", "1.0", ["base<2"]))
    index.add("2024-05-03", wheel("used", "1.0", ["base"]))
    spec = EnvironmentSpec(requirements=["used", "holder==1.0"], python="3.12")
    case = Case("demo", CaseConfig(environment=spec), {"repro.py": b"import used\n"})
    assert trimming.unimported(case) == ["holder==1.0"]

    smaller, lock = trimming.without(LocalEngine(), case, ["holder==1.0"], resolve_case(case, "linux-64"))
    assert lock.versions == {"base": "1.0", "used": "1.0"}
    assert resolve_case(smaller, "linux-64") == lock


@pytest.mark.engine
def test_bad_input_is_refused_before_any_trial(cli):
    cli.write("leak.js", "for (;;) {}\n")
    cli.write("broken.py", "for x in:\n")
    cli.write("taken/mine.txt", "")
    assert "Python scripts only" in cli("minimize", "leak.js", "--out", "small", code=2).stderr
    assert "not valid Python" in cli("minimize", "broken.py", "--out", "small", code=2).stderr
    assert "not an empty folder" in cli("minimize", "broken.py", "--out", "taken", code=2).stderr
    assert not cli.runs.exists()


@pytest.mark.engine
@pytest.mark.parametrize(
    ("other", "own"),
    [(FAILED_CHECK % "is_open", FAILED_CHECK % "rows >= 0"), ("os.abort()", "posix.abort()")],
    ids=["by its check", "by its statement"],
)
def test_an_abort_does_not_drift_to_another(cli, other, own):
    cli.write("two.py", ABORTS.replace("FIRST", other).replace("SECOND", own))
    run = cli.json("minimize", "two.py", "--out", "small")
    found, small = run["minimization"], (cli.folder / "small/two.py").read_text()
    before, after = (run["trials"][found[name] - 1]["crash"] for name in ("original", "result"))
    assert found["status"] == "minimal"
    assert (after["signal"], after["check"]) == (signal.SIGABRT, before["check"])
    assert small.splitlines()[-1] == own
    assert other not in small and "state" not in small


DROPS_A_SECTION = """\
import configparser

config = configparser.ConfigParser()
config.read_dict({"server": {"port": "80"}})
config.add_section("paths")
config["paths"]["root"] = "/srv"
print(config["paths"]["root"])
config.clear()  # the surprise: the section is dropped
config.read_dict({"server": {"port": "81"}})
print(config["server"]["port"])
print(config["paths"])
"""
SKIPS_TASK_DONE = """\
import queue
import threading

q = queue.Queue()
def work():
    while True:
        item = q.get()
        if item == 3:
            continue  # the bug: task_done is skipped
        q.task_done()
threading.Thread(target=work, daemon=True).start()
for i in range(5):
    q.put(i)
q.join()
"""


@pytest.mark.engine
@pytest.mark.parametrize(
    ("signature", "script", "needed"),
    [
        ("error = \"KeyError: 'paths'\"", DROPS_A_SECTION, ["config.add_section(", "config.clear()"]),
        ("hangs = true", SKIPS_TASK_DONE, ["if item == 3:", "q.task_done()", ".start()", "range(5)"]),
    ],
    ids=["error", "hang"],
)
def test_with_no_control_what_the_failing_line_depends_on_stays(cli, signature, script, needed):
    cli.write("case/repro.py", script)
    cli.write("case/case.toml", f"[signature]\n{signature}")
    run = cli.json("minimize", "case", "--out", "small", "--engine", "local")
    small = load_case(cli.folder / "small").source
    assert (run["minimization"]["status"], run["control"]) == ("minimal", None)
    assert all(text in small for text in needed)
    assert '["port"]' not in small


@pytest.mark.engine
def test_a_cut_must_still_pass_on_the_control_and_the_line_follows(cli, index):
    store = "table = {}\ndef put(key): table[key] = 1\ndef get(key): return table[key]\ndef tidy(): %s\n"
    index.add("2024-05-01", wheel("widget", "1.0", code=store % "pass"))
    index.add("2024-06-01", wheel("widget", "1.1", code=store % "table.clear()"))
    calls = ["put('a')", "put('b')", "get('b')", "tidy()", "get(\n    'a',\n)", "get('a')"]
    cli.write("case/repro.py", "import widget\n" + "".join(f"widget.{call}\n" for call in calls))
    cli.write(
        "case/case.toml",
        """
        environment = { with = ["widget==1.1"], python = "3.12" }
        reporter = { good_release = "widget==1.0" }
        signature = { error = "KeyError: 'a'", line = 7 }
        """,
    )
    run = cli.json("minimize", "case", "--out", "small", "--engine", "local")
    small = load_case(cli.folder / "small")
    assert run["control"] == "widget 1.0"
    assert small.source.split() == ["import", "widget", "widget.put('a')", "widget.tidy()", "widget.get('a')"]
    assert small.source.splitlines()[small.config.signature.line - 1] == "widget.get('a')"


@pytest.mark.engine
def test_one_clean_trial_of_a_crash_does_not_end_it(cli):
    cli.write("case/repro.py", "print('hello')\n")
    cli.write("case/case.toml", '[signature]\nsignal = "SIGSEGV"\n')
    run = cli.json("minimize", "case", "--out", "small", "--engine", "local")
    assert run["minimization"]["status"] == "no-bug"
    assert len(run["trials"]) >= 3
