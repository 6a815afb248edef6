"""What users stored must open in every later release. The numbered folders are real files: never edit them."""

import json
import shutil
from pathlib import Path

import pytest

from reprokit.cases.loading import load_case
from reprokit.errors import NewerFormatError
from reprokit.reports.embedded import read_report
from reprokit.reports.markdown import render_markdown
from reprokit.runs.model import RUN_FORMAT
from reprokit.runs.store import StoredRun

FORMATS = [Path(__file__).with_name(str(number)) for number in range(1, RUN_FORMAT + 1)]


@pytest.fixture
def run_folder(tmp_path):
    (original,) = (FORMATS[-1] / "runs").iterdir()
    return Path(shutil.copytree(original, tmp_path / original.name))


def kept(old, new):
    """Whether every value that was stored is still there."""
    if isinstance(old, dict):
        return all(key in new and kept(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(kept, old, new))
    return old == new


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_run_a_case_and_a_report_open_whole(folder):
    (run_folder,) = (folder / "runs").iterdir()
    stored = StoredRun.open(run_folder)
    bug = stored.run.trials[0]
    assert kept(json.loads((run_folder / "run.json").read_text()), stored.run.model_dump(mode="json"))
    assert len(stored.samples(bug)) == len((run_folder / "trials/1/samples.jsonl").read_text().splitlines())
    assert "Reproduced on TensorFlow 2.8.4" in render_markdown(stored)

    case, report = load_case(run_folder / "case"), read_report((folder / "report.md").read_text())
    assert (case.config.environment.tf, case.config.limits.memory) == ("2.8", 1 << 30)
    assert report.case.files == case.files
    assert report.lock == stored.lock(bug.environment)
    assert not report.edited


def test_a_newer_run_says_so(run_folder):
    (run_folder / "run.json").write_text(json.dumps({"format": RUN_FORMAT + 1, "trials": "another shape"}))
    with pytest.raises(NewerFormatError, match=f"format {RUN_FORMAT + 1}"):
        StoredRun.open(run_folder)


def test_truncated_files_lose_no_finished_trial(run_folder):
    whole = StoredRun.open(run_folder)
    for path in (run_folder / "run.json", run_folder / "trials/1/samples.jsonl"):
        path.write_bytes(path.read_bytes()[:-700])
    stored = StoredRun.open(run_folder)
    assert [trial.outcome for trial in stored.run.trials] == [trial.outcome for trial in whole.run.trials]
    assert stored.run.reproduced is True
    assert len(stored.samples(stored.run.trials[0])) > 100
    assert "damaged" in render_markdown(stored)
