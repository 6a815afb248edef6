import pytest

from tests.reports.made_runs import MadeRun


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_TEMPLATES", str(tmp_path / "templates"))
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))


@pytest.fixture
def make(tmp_path):
    """Starts a stored run, from the text of a case.toml and the case's other files."""
    return lambda *args, **named: MadeRun(tmp_path / "runs", *args, **named)
