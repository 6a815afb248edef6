import json

import pytest

import reprokit
from tests.inbox.made_issues import issue
from tests.model.stand_in import KEY, StandIn


@pytest.fixture
def model(monkeypatch, tmp_path):
    with StandIn() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))
        yield server


@pytest.fixture
def report(tmp_path):
    """Writes an issue about widget 1.0, whose title has the words that a `draft` rests on."""

    def write(text="The sum of 2 and 2 is too large.", **fields):
        body = f"{text}\n\nPython version: 3.12\nwidget version: 1.0\n"
        path = tmp_path / "issue.json"
        path.write_text(json.dumps(issue(1, "Sadly, adding gives the wrong sum", body, **fields)))
        return path

    return write


@pytest.fixture
def triage(model, report):
    def run(*text, **options):
        usual = {"model": "stand-in", "stages": "reproduce", "memory": "256m"}
        return reprokit.triage(report(*text), **usual | options)

    return run
