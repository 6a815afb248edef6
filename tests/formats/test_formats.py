"""What users stored must open in every later release. The numbered folders are real files: never edit them.

Only the name of the host was changed in them. Reports may be reworded, so no whole text is compared.
The inbox was killed in its second issue's trial, and its user then added a line to the first reply.
"""

import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest

import reprokit
from reprokit.cases.config import dump_config
from reprokit.cases.loading import load_case
from reprokit.cases.overrides import Overrides
from reprokit.environments.resolve import resolve_case
from reprokit.errors import InputError, NewerFormatError
from reprokit.experiments.replay.source import open_source
from reprokit.reports.markdown import render_markdown
from reprokit.runs.model import RUN_FORMAT
from reprokit.runs.store import StoredRun
from reprokit.trials.recovery import recovered

FIRST, SECOND = (Path(__file__).with_name(number) for number in "12")
# By its report: the run, and the facts that its finding must still give.
FROZEN = {
    "report.md": ("20261225-132536-281095-cache_s3", ["TensorFlow 2.8.4"]),
    "reports/explain.md": ("20261226-111130-921443-history", ["97.7 KiB", "history.py:8", "Python objects"]),
    "reports/minimize.md": ("20261226-111201-082403-history", ["97.7 KiB", "12", "7"]),
    "reports/matrix.md": ("20261226-111229-509267-cdist", ["192 KiB", "1.7.0", "1.7.1"]),
    "reports/replay.md": ("20261226-111310-819018-history", ["97.7 KiB", "matches"]),
    "reports/bisect.md": ("20261226-111315-458624-cdist", ["192 KiB", "1.7.0", "1.7.1"]),
    "reports/triage.md": ("20261226-111354-270830-imported", ["192 KiB", "repro.py:8", "1.3.2", "1.7.1"]),
    "reports/memory.md": ("20270102-055221-519632-memory", ["195 KiB"]),
    "reports/error.md": ("20270102-055228-001626-error", ["repro.py:3"]),
    "reports/crash.md": ("20270102-055228-856863-crash", ["SIGSEGV", "repro.py:3"]),
    "reports/hang.md": ("20270102-055229-712272-hang", ["deadlock", "repro.py:5"]),
    "reports/output.md": ("20270102-055233-014623-output", []),
    "reports/bounded.md": ("20270102-055234-147871-bounded", ["bounded"]),
    "reports/unknown.md": ("20270102-055235-919109-unknown", ["JSONDecodeError"]),
    "reports/project.md": ("20270102-055236-569034-trainer", ["196 KiB"]),
    "reports/commits.md": ("20270102-055239-245346-shop", ["prices.py:2", "43e07b7bef"]),
    "reports/slowdown.md": ("20270102-055326-903718-slowdown", ["7.8"]),
    "reports/verify.md": ("20270102-055337-689617-shop", ["19e8fc1", "c9075d4"]),
}
# Where the answer is another than "Reproduced".
ANSWERS = {
    "reports/bounded.md": "Not reproduced",
    "reports/unknown.md": "Could not tell",
    "reports/verify.md": "Fixed",
}
OF_PROJECTS = ["reports/project.md", "reports/commits.md", "reports/verify.md"]


def folder_of(report):
    return FIRST / "runs" / FROZEN[report][0]


@pytest.fixture
def run_folder(tmp_path):
    original = folder_of("report.md")
    return Path(shutil.copytree(original, tmp_path / original.name))


def kept(old, new):
    """Whether every value that was stored is still there."""
    if isinstance(old, dict):
        return all(key in new and kept(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(kept, old, new))
    return old == new


def test_every_format_and_every_run_is_tested():
    assert sorted(path.name for path in FIRST.parent.glob("[0-9]*")) == [
        str(n + 1) for n in range(RUN_FORMAT)
    ]
    assert set(map(folder_of, FROZEN)) == set((FIRST / "runs").iterdir())


def stored_in(folder):
    return json.loads((folder / "run.json").read_text())


@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in FIRST.parent.rglob("run.json")), ids=lambda folder: folder.name
)
def test_a_run_keeps_every_value(folder):
    old = stored_in(folder)
    if old["status"] == "running":  # killed: what its trial's samples show is worked out when it is opened
        old["status"] = "interrupted"
        for trial in old["trials"]:
            for key in ["verdict", *(key for key, value in trial.items() if not value)]:
                del trial[key]
    assert kept(old, json.loads(reprokit.report(folder, format="json")))
    stored = StoredRun.open(folder)
    for trial in stored.run.trials:
        if trial.outcome != "untested":
            samples = stored.trial_folder(trial) / "samples.jsonl"
            assert len(stored.samples(trial)) == len(samples.read_text().splitlines())
            lock = stored.lock(trial.environment)
            assert lock.versions == trial.packages
            assert lock.text() == (folder / "locks" / f"{trial.environment}.lock").read_text()
    for path in folder.glob("*/case.toml"):
        case = stored.case(path.parent.name)
        files = {file.name: file.read_bytes() for file in path.parent.iterdir() if file != path}
        assert case.files == files
        assert kept(tomllib.loads(path.read_text()), tomllib.loads(dump_config(case.config)))


@pytest.mark.parametrize("report", FROZEN)
def test_a_run_gives_the_same_answer_in_every_format(report):
    run, answer = reprokit.open_run(folder_of(report)), ANSWERS.get(report, "Reproduced")
    assert run.headline.startswith(answer)
    for text in (run.headline, reprokit.report(run), reprokit.report(run, format="html")):
        assert [fact for fact in [answer, *FROZEN[report][1]] if fact not in text] == []
    assert answer in reprokit.report(run, template="tensorflow")


@pytest.mark.parametrize("report", [report for report in FROZEN if report not in OF_PROJECTS])
def test_a_report_replays_its_case_and_its_lock(report):
    folder, source = folder_of(report), open_source(str(FIRST / report), Overrides(memory="1g"))
    assert source.report.reproduced is stored_in(folder)["reproduced"]
    assert source.notes == []
    assert source.case.files in [load_case(path.parent).files for path in folder.glob("*/case.toml")]
    lock = resolve_case(source.case, "linux-64")
    assert lock.text() in [path.read_text() for path in folder.glob("locks/*.lock")]
    assert lock.versions == source.report.packages


@pytest.mark.parametrize("report", OF_PROJECTS)
def test_a_projects_report_is_read_and_asks_for_the_project(report):
    with pytest.raises(InputError, match="about a project"):
        open_source(str(FIRST / report), Overrides())


@pytest.mark.engine
@pytest.mark.parametrize("engine", ["local"], indirect=True)
def test_a_killed_inbox_goes_on_where_it_was(cli, engine):
    out = Path(shutil.copytree(FIRST / "inbox", cli.folder / "inbox"))
    cli.env |= {"REPROKIT_ENGINE": engine, "REPROKIT_BASE_IMAGE": ""}
    options = ["--out", out, "--memory", "1g", "--stages", "reproduce,newest"]
    issues = cli.json("inbox", FIRST / "issues.json", *options)["issues"]
    assert [(issue["pile"], issue["bug"], issue["unchanged"]) for issue in issues] == [
        ("reproduced", "error", True),
        ("reproduced", "memory", False),
        ("reproduced", "error", False),
        ("needs-reporter", None, True),
    ]
    (done,) = (FIRST / "inbox/state/example-widget-1/runs").iterdir()
    assert kept(stored_in(done), stored_in(Path(issues[0]["run"])))
    edited = "replies/example-widget-1.md"
    assert (out / edited).read_text() == (FIRST / "inbox" / edited).read_text()


def test_a_users_template_still_has_each_block_variable_and_filter():
    old = (FIRST / "template/ours.md").read_text()
    new = reprokit.report(folder_of("reports/explain.md"), template=FIRST / "template/ours.md.j2")
    blocks = ["finding", "results", "sections", "questions", "environment", "code", "appendix", "footer"]
    assert [block for block in blocks if f"[{block}]" in new] == blocks
    reworded = "headline|caveats|notes|environment|log"
    for label, value in re.findall(r"^- ([a-z ]+): (.*)", old, re.MULTILINE):
        assert re.search(rf"^- {label}: \S", new, re.MULTILINE)
        assert re.fullmatch(reworded, label) or f"- {label}: {value}\n" in new
    assert "```text\nhistory.py\n```" in new
    assert "```mermaid" in new


@pytest.mark.parametrize("original", sorted(SECOND.glob("runs/*")), ids=lambda folder: folder.name)
def test_the_judgements_of_the_second_format_follow_from_its_trials_folders(original, tmp_path):
    folder = Path(shutil.copytree(original, tmp_path / original.name))
    assert reprokit.open_run(folder).headline.startswith(("Reproduced", "Fixed"))
    (folder / "run.json").write_text("{")
    rebuilt = json.loads(reprokit.report(folder, format="json"))
    assert kept(stored_in(original)["trials"], rebuilt["trials"])


def test_a_trial_that_a_kill_interrupted_opens_from_its_folder_alone(tmp_path):
    (original,) = SECOND.glob("killed/*")
    folder = Path(shutil.copytree(original, tmp_path / original.name))
    for _ in range(2):
        run = reprokit.open_run(folder)
        assert (run.status, run.reproduced) == ("interrupted", None)
        assert [(each.outcome, each.verdict) for each in run.trials] == [("interrupted", "growing")]
        (folder / "run.json").write_text("{")


def test_a_newer_run_says_so(run_folder):
    (run_folder / "run.json").write_text(json.dumps({"format": RUN_FORMAT + 1, "trials": "another shape"}))
    with pytest.raises(NewerFormatError, match=f"format {RUN_FORMAT + 1}"):
        StoredRun.open(run_folder)


def test_truncated_files_lose_no_finished_trial(run_folder):
    whole = StoredRun.open(run_folder)
    for path in (run_folder / "run.json", run_folder / "trials/1/samples.jsonl"):
        path.write_bytes(path.read_bytes()[:-700])
    stored = recovered(StoredRun.open(run_folder))
    assert [trial.outcome for trial in stored.run.trials] == [trial.outcome for trial in whole.run.trials]
    assert stored.run.reproduced is True
    assert len(stored.samples(stored.run.trials[0])) > 100
    assert "damaged" in render_markdown(stored)
