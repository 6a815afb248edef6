import json
import re

import pytest
import typer
from typer.testing import CliRunner

import reprokit
from reprokit.bugs import wording
from reprokit.cli.runs import report
from reprokit.errors import DiskError, InputError
from tests.reports.made_runs import SCRIPT


@pytest.fixture
def command(make):
    make().usual()
    app = typer.Typer()
    app.command()(report)
    return lambda *args: CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False).stdout


def test_json_is_the_run(command):
    run = json.loads(command("demo", "--format", "json"))
    assert (run["reproduced"], run["trials"][0]["outcome"]) == (True, "oom")


def test_output_and_assets_are_written_and_stdout_stays_empty(command, tmp_path):
    assert command("--output", tmp_path / "issue.md", "--assets", tmp_path / "charts") == ""
    assert SCRIPT in (tmp_path / "issue.md").read_text()
    assert (tmp_path / "charts" / "memory.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(DiskError, match="Could not write"):
        command("--output", tmp_path / "missing" / "issue.md")


def test_the_page_is_self_contained_and_has_every_curve(command):
    page = command("--format", "html")
    assert not re.search(r"\b(src|href)=", page)
    data = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert [trial["name"] for trial in data["trials"]] == ["reported", "no-cache", "tcmalloc"]
    assert data["trials"][0]["columns"]["held"]["steps"][-1] == 3000
    assert f"{wording.outcome(reprokit.open_run().trials[0])}</td>" in page


def test_the_tensorflow_form_is_filled_field_by_field(command):
    fields = dict(
        re.findall(r"^### (.*?)\n\n(.*?)(?=^### |\Z)", command("--template", "tensorflow"), re.S | re.M)
    )
    assert len(fields) == 15
    assert fields["TensorFlow version"].strip() == "2.8.4"
    assert fields["Python version"].strip() == "3.9.23"
    assert fields["Bazel version"].strip() == "_No response_"
    assert fields["Current behavior?"].startswith(reprokit.open_run().headline)
    assert SCRIPT in fields["Standalone code to reproduce the issue"]
    assert "step 3000" in fields["Relevant log output"]


def test_a_users_folder_overrides_a_template_and_can_extend_it(command, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates" / "report.md.j2").write_text(
        '{% extends "bundled/report.md.j2" %}{% block footer %}Ours: {{ "<b>" }}{% endblock %}'
    )
    assert "Ours: &lt;b&gt;" in command()
    assert SCRIPT in command()


@pytest.mark.parametrize(
    ("text", "message"), [("\n{% if %}", "line 2"), ("{{ nothing }}", "'nothing' is und")]
)
def test_a_broken_template_is_bad_input(command, tmp_path, text, message):
    (tmp_path / "mine.j2").write_text(text)
    with pytest.raises(InputError, match=message):
        command("--template", tmp_path / "mine.j2")


def test_a_misspelt_template_gets_a_suggestion(command):
    with pytest.raises(InputError) as failure:
        command("--template", "tensorflw")
    assert failure.value.advice == "Did you mean 'tensorflow'?"
