"""A stored inbox is compared with the issue, the flags and the wheels, and with nothing of reprokit's own."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import reprokit
from reprokit.experiments.inbox import changes
from reprokit.runs.findings.triage import Stage

FIRST = Path(__file__).with_name("1")
ANSWERED, _, _, WITHOUT_CODE = json.loads((FIRST / "issues.json").read_text())


@pytest.fixture
def again(tmp_path):
    """The stored inbox, run again on some issues. It says which of them it left as they were."""
    out = shutil.copytree(FIRST / "inbox", tmp_path / "inbox")

    def run(*issues, **options):
        (tmp_path / "issues.json").write_text(json.dumps(issues))
        found = reprokit.inbox(tmp_path / "issues.json", out, stages="reproduce,newest", **options)
        return [each.unchanged for each in found.issues]

    return run


def test_a_later_release_that_reads_issues_in_another_way_does_no_work_again(again, monkeypatch):
    read = changes.import_thread
    monkeypatch.setattr(
        changes, "import_thread", lambda thread: replace(read(thread), other_guesses=["New."])
    )
    commented = ANSWERED | {"comments": [{"author": {"login": "bo"}, "body": "Same here."}]}
    assert again(commented, WITHOUT_CODE, memory="1g") == [True, True]


def test_an_edit_begins_again_once(again):
    edited = WITHOUT_CODE | {"title": "Another problem"}
    assert [again(edited, memory="1g") for _ in range(2)] == [[False], [True]]


@pytest.mark.parametrize(
    ("options", "is_kept"),
    [
        ({"budget": "1h", "memory": "1g", "engine": "local"}, True),
        ({"memory": "2g"}, False),
        ({"memory": "1g", "env": {"A": "1"}}, False),
        ({}, False),
    ],
)
def test_only_an_option_that_can_change_an_answer_begins_again(again, options, is_kept):
    assert again(WITHOUT_CODE, **options) == [is_kept]
    assert again(WITHOUT_CODE, **dict(reversed(options.items()))) == [True]


def test_a_wheel_that_was_rebuilt_under_its_name_begins_again(again, tmp_path):
    wheel, kept = tmp_path / "widget-1.0-py3-none-any.whl", []
    for content in (b"one", b"one", b"two"):
        wheel.write_bytes(content)
        kept += again(WITHOUT_CODE, with_=wheel)
    assert kept == [False, True, False]


@pytest.mark.parametrize(
    ("reason", "unfinished"),
    [
        ("not asked for", "not-asked"),
        ("the run ended before it", "not-reached"),
        ("the run ended during it", "interrupted"),
        ("the budget ran out", "out-of-time"),
        ("the bug was not seen", None),
    ],
)
def test_a_stage_of_the_first_format_is_known_by_its_stored_reason(reason, unfinished):
    stage = Stage.model_validate({"name": "bisect", "status": "skipped", "reason": reason})
    assert (stage.unfinished, stage.reason) == (unfinished, reason)
