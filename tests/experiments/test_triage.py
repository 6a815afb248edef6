"""`reprokit triage`, on a real engine and on issues written for these tests."""

import json
import threading
import time

import pytest

import reprokit
from reprokit import deadline, progress
from reprokit.bugs.signature import judge
from reprokit.cases.overrides import Overrides
from reprokit.engines.choose import EngineChoice
from reprokit.errors import InputError
from reprokit.experiments.triage import TriageRequest, parse_stages, stages, triage
from reprokit.experiments.triage.conclusions import conclude, is_in_newest
from reprokit.experiments.triage.loosening import ever_looser
from reprokit.reports.markdown import render_markdown
from reprokit.runs.findings import bisection
from reprokit.runs.findings.explanation import Explanation, Site
from reprokit.runs.findings.triage import Newest, Triage
from reprokit.runs.store import StoredRun, find_folder
from reprokit.trials.budget import stated_ceiling
from reprokit.trials.preparation import Preparation
from reprokit.units import MIB
from tests.importing.forms import fenced, form_today, imported
from tests.releases.planted import ABORTS, FINE, LOOP, publish
from tests.reports.made_runs import FLAT, LEAK, MadeRun
from tests.reports.test_answer import opened

BUFFER = "import time\n\nkept = b'x' * 200 * 2**20\nfor step in range(150):\n    time.sleep(0.01)\n"
OF_A_LEAK = ["type:performance", "TF 2.8"]
CRASH = "import widget\n\n" + "".join(f"print({n})\n" for n in range(10)) + "widget.main()\n"


def issue(code, words="Memory grows without end."):
    return f"# A bug\n\n{words}\n\nPython version: 3.12\n\n{fenced(code)}"


@pytest.mark.parametrize(
    ("code", "said", "is_theirs"),
    [
        ("https://colab.research.google.com/drive/abc", "only behind a link", False),
        ("import tensorflow as tf\n\nfor row in tf.ones(size):\n    pass\n", "`size`", True),
    ],
)
def test_a_report_that_cannot_run_gets_its_questions_and_needs_no_engine(
    code, said, is_theirs, tmp_path, monkeypatch
):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path))
    report = imported(form_today(code=code))
    triage(TriageRequest(report, Overrides(), time.monotonic() + 60, 60), EngineChoice("no such engine"), [])
    stored = StoredRun.open(find_folder())
    reply = render_markdown(stored)
    assert (stored.run.status, stored.run.reproduced, stored.run.trials) == ("finished", None, [])
    assert reprokit.open_run(stored.folder).why_unknown.code == "no-script"
    assert said in reply
    assert report.questions[0][:30] in reply
    assert stored.run.triage.labels == ["type:performance", *["stat:awaiting response"] * is_theirs]


def test_a_report_on_something_else_gets_one_line_and_no_label(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path))
    report = imported("# Cannot install TensorFlow on Python 3.13\n\n```\npip install tensorflow\n```")
    stored = triage(
        TriageRequest(report, Overrides(), time.monotonic() + 60, 60), EngineChoice("no such engine"), []
    )
    assert render_markdown(stored).splitlines()[1:] == [
        "**Not something to run:** this report is about installing or building."
    ]
    assert (stored.run.reproduced, stored.run.triage.labels) == (None, [])


def concluded(made, words, result, release="2.8.4", newest=True, bisected=None):
    """A triage of invented trials: one on the reporter's release, and a flat one on the newest."""
    report = imported(issue(BUFFER, words))
    made.trial(**result, environment=made.environment(release))
    request = TriageRequest(report, Overrides(), 0, 60)
    found = made.run.triage = Triage(
        runnable=True, library="tensorflow", symptom=report.symptom.kind, trial=1, budget_seconds=60
    )
    found.has_criterion, found.needs_gpu = request.has_criterion, report.symptom.on_gpu
    if not request.has_criterion:
        made.case = request.case()
        made.stored.save_case(made.case)
    if newest:
        made.trial(**FLAT, purpose="bisect", environment=made.environment("2.22.0"))
    judge(made.run, made.case.config)
    if newest:
        found.newest = Newest(version="2.22.0", shows_bug=made.run.trials[1].shows_bug, trial=2)
    made.run.bisection = bisected
    conclude(made.run, request, made.case)
    return made


@pytest.fixture
def made(tmp_path):
    return MadeRun(tmp_path, "")


@pytest.mark.parametrize("result", [FLAT, LEAK])
def test_a_vague_report_is_not_judged_by_memory(made, result):
    run = concluded(made, "The numbers look odd to me.", result, newest=False).run
    assert (run.reproduced, run.trials[0].shows_bug) == (None, None)
    assert opened(made).why_unknown.code == "no-criterion"
    assert run.triage.labels == ["type:bug", "TF 2.8"]


@pytest.mark.parametrize("bad", [True, None])
def test_a_bug_that_the_bisection_saw_in_the_newest_release_is_not_fixed(made, bad):
    tested = bisection.Tested(release="2.22.0", bad=bad, trials=[2, 1], answers=[False, True])
    found = bisection.Bisection(is_newest_release=True, tested=[tested])
    run = concluded(made, "It leaks.", LEAK, bisected=found).run
    assert (run.triage.newest.shows_bug, is_in_newest(run)) == (bad, bad)
    assert run.triage.labels == [*OF_A_LEAK, *["stat:awaiting tensorflower"] * bool(bad)]


def test_the_cpu_clears_no_release_of_a_gpu_leak(made):
    run = concluded(made, "GPU memory grows.", FLAT).run
    assert (run.reproduced, run.triage.newest.shows_bug) == (None, None)


@pytest.mark.parametrize(
    ("result", "release", "awaits"),
    [
        (LEAK, "2.8.4", True),
        (LEAK, "2.23.0.dev20261201", False),
        (FLAT, "2.8.4", True),
        (FLAT | {"outcome": "timeout"}, "2.8.4", False),
    ],
)
def test_the_reporter_is_not_awaited_for_a_nightlys_new_bug_or_our_timeout(made, result, release, awaits):
    run = concluded(made, "It leaks.", result, release).run
    assert run.triage.labels[2:] == ["stat:awaiting response"] * awaits


@pytest.mark.parametrize("result", [FLAT, FLAT | {"outcome": "failed", "exit_code": 1, "shows_bug": None}])
def test_the_reporter_is_not_awaited_for_a_gpu_that_we_lack(made, result):
    run = concluded(made, "It leaks.\n\nGPU: Tesla T4", result).run
    assert any("GPU" in note for note in run.triage.notes)
    assert run.triage.labels == OF_A_LEAK


@pytest.mark.parametrize("version", ["tf-nightly", "2.17.0-dev20240412"])
def test_a_deleted_nightly_gives_way_to_the_next_release(version):
    report = imported(json.dumps({"body": form_today(version), "createdAt": "2024-04-14T10:00:00Z"}))
    _, (case, change), *_ = ever_looser(report.case, TriageRequest(report, Overrides(), 0, 60))
    assert (case.config.environment.tf, case.config.environment.as_of) == ("2.17", None)
    assert "2.17" in change


def test_a_ceiling_that_nothing_can_start_in_is_refused():
    with pytest.raises(InputError, match="--max-memory"):
        stated_ceiling("1k")


def test_stages_keep_their_order_and_always_begin_with_reproducing():
    assert parse_stages("minimize, Newest") == ("reproduce", "newest", "minimize")


@pytest.mark.parametrize("text", ["reproduce,bissect", ",", ""])
def test_a_stage_that_does_not_exist_is_refused(text):
    with pytest.raises(InputError, match="is not a stage"):
        parse_stages(text)


@pytest.mark.engine
def test_only_the_stages_that_were_asked_for_run(cli, index):
    publish(index, {"1.0": FINE, "1.1": ABORTS, "1.2": FINE})
    cli.write("issue.md", issue(CRASH, "It dies with SIGABRT.\n\n```\npip install widget==1.1\n```"))
    run = cli.json("triage", "issue.md", "--package", "widget", "--stages", "newest")
    assert [stage["status"] for stage in run["triage"]["stages"]] == ["done"] * 2 + ["skipped"] * 3
    assert [trial["label"] for trial in run["trials"]][:5] == [None, "1.2", "1.1", "1.2", "1.2"]
    assert [stage["unfinished"] for stage in run["triage"]["stages"]] == [None] * 2 + ["not-asked"] * 3
    assert run["triage"]["stages"][-1]["reason"] in cli("report").stdout


@pytest.mark.engine
@pytest.mark.on_docker
def test_from_an_issue_to_a_reply_that_replays(cli, index):
    publish(index, {"1.0": FINE, "1.1": ABORTS, "1.2": FINE})
    words = "It dies with SIGABRT.\n\nGPU: GeForce RTX 3090\n\n```\npip install widget==1.1\n```"
    cli.write("issue.md", issue(CRASH, words))
    reply = cli("triage", "issue.md", "--package", "widget").stdout
    run = reprokit.open_run(max(cli.runs.glob("2*")))

    assert (run.reproduced, run.numbered(run.triage.trial).packages["widget"]) == (True, "1.1")
    assert (run.bisection.first_bad, run.bisection.first_fixed) == ("1.1", "1.2")
    assert (run.triage.newest.version, run.triage.newest.shows_bug) == ("1.2", False)
    assert (run.minimization.lines_before, run.minimization.lines_after) == (13, 3)
    assert any("GPU" in note and note in reply for note in run.triage.notes)
    assert "explaining (no switch is known for the script" in reply
    assert "`regression`" in reply
    cli.write("reply.md", reply)
    assert cli.json("run", "reply.md")["replay"]["matches"] is True


@pytest.mark.engine
def test_dying_at_our_limit_is_no_reproduction_and_an_explicit_limit_stands(cli):
    cli.write("issue.md", issue(BUFFER))
    run = cli.json("triage", "issue.md", "--memory", "128m", "--max-memory", "1g")
    assert run["reproduced"] is None
    assert {(trial["outcome"], trial["limit_bytes"]) for trial in run["trials"]} == {("oom", 128 * MIB)}
    assert run["explanation"]["peak"]["line"] == "repro.py:3"
    assert run["why_unknown"]["code"] == "limit-too-small"


@pytest.mark.engine
def test_a_script_that_needs_more_is_retried_up_to_the_ceiling(cli):
    # Without the mark, a machine that is slow to fill the buffer leaves the verdict open.
    cli.write("issue.md", issue(BUFFER.replace("200", "2200").replace("(150):", "(150):  # reprokit: step")))
    cli.env["REPROKIT_MAX_MEMORY"] = "2560m"
    run = cli.json("triage", "issue.md", "--stages", "reproduce")
    assert [(trial["purpose"], trial["outcome"], trial["limit_bytes"]) for trial in run["trials"]] == [
        ("triage", "oom", 2048 * MIB),
        ("measure", "completed", 2560 * MIB),
    ]
    assert run["reproduced"] is False


@pytest.mark.engine
def test_an_endless_script_that_stays_flat_clears_only_the_steps_that_ran(cli):
    cli.write("issue.md", issue("import time\n\nwhile True:\n    bytearray(1000)\n    time.sleep(0.01)\n"))
    run = cli.json("triage", "issue.md", "--budget", "20s", "--max-memory", "256m")
    assert [(trial["outcome"], trial["verdict"]) for trial in run["trials"]] == [("timeout", "bounded")]
    assert run["reproduced"] is None and run["trials"][0]["rules_out_bytes_per_step"]


@pytest.mark.engine
def test_the_budget_ends_a_build_that_hangs(cli, index):
    index.answering.clear()
    cli.write("issue.md", issue("import numpy\n\nnumpy.ones(3)\n"))
    reply = cli("triage", "issue.md", "--budget", "6s", "--max-memory", "256m").stdout
    assert cli.last_run()["why_unknown"]["code"] == "out-of-time"
    assert "`--budget 2m`" in reply


@pytest.mark.engine
@pytest.mark.parametrize(("words", "code"), [(["explain"], 0), (["minimize", "--out", "small"], 2)])
def test_the_budget_of_other_commands_ends_a_build_too(cli, index, words, code):
    index.answering.clear()
    cli.write("case.py", "import numpy\n")
    done = cli(*words, "case.py", "--with", "numpy", "--budget", "1s", code=code)
    assert "try again with `--budget 2m`" in done.stderr


@pytest.mark.engine
def test_the_reply_does_not_wait_for_an_engine_that_will_not_let_go(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path))
    released = threading.Event()
    monkeypatch.setattr(Preparation, "environment", lambda *_: released.wait() and deadline.check())
    request = TriageRequest(imported(issue(BUFFER)), Overrides(), time.monotonic() + 3, 3)
    stored = triage(request, EngineChoice(), [])
    assert stored.run.status == "finished"
    assert {stage.unfinished for stage in stored.run.triage.stages} == {"out-of-time"}
    released.set()


@pytest.mark.engine
def test_a_budget_that_the_build_took_says_so_before_the_trial(cli, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    report, heard = imported(issue("import time\n\ntime.sleep(300)\n")), []
    cli("build", "--python", "3.12")
    monkeypatch.setattr(stages, "seconds_to_wind_up", lambda budget: 1)
    with progress.listening(heard.append):  # 100 s of this budget are gone already
        stored = triage(TriageRequest(report, Overrides(), time.monotonic() + 12, 112), EngineChoice(), [])
    warning = next(event for event in heard if isinstance(event, progress.Warned | progress.TrialStarted))
    assert "`--budget 4m` would do" in warning.text
    assert warning.text in stored.run.triage.notes
    assert stored.run.reproduced is None


@pytest.mark.engine
def test_a_release_that_cannot_be_had_gives_way_to_the_nearest_and_a_bad_option_an_error(cli, index):
    publish(index, {"1.0": FINE})
    cli.write("issue.md", issue(LOOP, "It leaks.\n\n```\npip install widget==7.0\n```"))
    reply = cli("triage", "issue.md", "--package", "widget", "--max-memory", "256m").stdout
    assert "this ran on widget 1.0, the nearest to 7.0 that can be had" in reply
    assert "No release matches widget==7" in reply
    assert cli.last_run()["reproduced"] is None
    assert "No release matches" in cli("triage", "issue.md", "--with", "widget==8", code=2).stderr


@pytest.mark.parametrize(("inside", "is_bug"), [(None, False), ("pandas/io/json.py:12", True)])
def test_a_list_that_the_script_may_keep_is_not_labelled_a_bug(tmp_path, inside, is_bug):
    made = MadeRun(tmp_path)
    made.trial(**LEAK)
    site = Site(line="repro.py:5", inside=inside, kind="python", growth_bytes=1000)
    made.run.explanation = Explanation(cause="python-objects", sites=[site])
    made.run.reproduced = True
    made.run.triage = Triage(runnable=True, symptom="memory", library="pandas", trial=1, budget_seconds=60)
    conclude(made.run, TriageRequest(imported(issue(BUFFER)), Overrides(), 0, 60), made.case)
    assert ("bug" in made.run.triage.labels) is is_bug
    made.run.explanation = None
    conclude(made.run, TriageRequest(imported(issue(BUFFER)), Overrides(), 0, 60), made.case)
    assert made.run.triage.labels == ["memory"]
