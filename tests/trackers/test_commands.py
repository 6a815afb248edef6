import json

import pytest
from typer.testing import CliRunner

from reprokit.cases.loading import load_case
from reprokit.cli.main import app
from reprokit.errors import InputError
from reprokit.reports.markdown import MARKER, render_markdown
from reprokit.runs.store import StoredRun
from tests.importing.forms import SCRIPT, form_today, imported
from tests.trackers.fake_github import ISSUE_URL, TOKEN

REPORT = f"{MARKER} format=1 -->\nReproduced."


def reprokit(*words, typed=""):
    return CliRunner().invoke(app, list(map(str, words)), input=typed, catch_exceptions=False)


def test_import_writes_a_case_that_loads(tmp_path):
    result = reprokit("import", "-", "--out", tmp_path / "leak", "--json", typed=form_today())
    expected = {
        "case": str(tmp_path / "leak"),
        "python": "3.9",
        "packages": {"tensorflow": "2.9.1"},
        "gpu": None,
        "runnable": True,
        "repairs": [],
        "missing": [],
    }
    assert json.loads(result.stdout).items() >= expected.items()
    case = load_case(str(tmp_path / "leak"))
    assert (case.source, case.config.reporter) == (SCRIPT, imported(form_today()).case.config.reporter)


def test_import_with_no_code_writes_a_blank_case_and_drafts_the_question(tmp_path):
    result = reprokit("import", "-", "--out", tmp_path / "leak", typed="It leaks on TF 2.9.")
    assert result.exit_code == 0
    assert "tensorflow 2.9" in result.stdout
    assert "Ask the reporter:\n  - Could you paste" in result.stdout
    assert load_case(tmp_path / "leak").config.environment.tf == "2.9"


@pytest.fixture
def report(tmp_path):
    (tmp_path / "report.md").write_text(REPORT)
    return tmp_path / "report.md"


@pytest.mark.parametrize(("typed", "sent"), [("y\n", [REPORT]), ("n\n", []), ("\n", [])])
def test_post_shows_the_comment_and_asks(github, report, typed, sent):
    result = reprokit("post", ISSUE_URL, "--file", report, typed=typed)
    assert REPORT in result.stderr
    assert TOKEN not in result.output
    assert [comment["body"] for comment in github.comments] == sent


def test_post_in_a_script_needs_yes(github, report):
    with pytest.raises(InputError, match="nobody answered"):
        reprokit("post", ISSUE_URL, "--file", report)
    assert github.comments == []
    assert reprokit("post", ISSUE_URL, "--file", report, "--yes").stdout == f"{ISSUE_URL}#issuecomment-1\n"


def test_post_renders_the_newest_run(github, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path))
    stored = StoredRun.create(imported(form_today()).case, "run", ["reprokit", "run", "leak"])
    reprokit("post", ISSUE_URL, "--yes")
    assert [comment["body"] for comment in github.comments] == [render_markdown(stored)]


def test_post_does_not_answer_one_issue_with_anothers_run_unless_it_is_named(github, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path))
    other = imported(json.dumps({"body": form_today(), "url": f"{ISSUE_URL}0"}))
    stored = StoredRun.create(other.case, "run", ["reprokit", "run", "leak"])
    with pytest.raises(InputError, match="issues/70"):
        reprokit("post", ISSUE_URL, "--yes")
    assert github.comments == []
    reprokit("post", ISSUE_URL, stored.run.id, "--yes")
    assert len(github.comments) == 1
