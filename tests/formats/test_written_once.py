"""A trial is facts, written once, with the case that it ran. All that is said of it follows from those."""

import json

import pytest

import reprokit
from reprokit import progress
from reprokit.bugs.signature import judge
from reprokit.cases.case import Case
from reprokit.cases.config import parse_config
from reprokit.runs.model import Trial, TrialFacts
from reprokit.runs.store import StoredRun

STOPS_AT_A_NAME = """\
Python 3.11

```python
import statistics
import sys

print(statistics.median([]))
```

```
Traceback (most recent call last):
  File "x.py", line 4, in <module>
statistics.StatisticsError: no median for empty data
```
""".replace("import sys", "from os import long_gone")


class Watcher:
    """Takes down each trial's files as it ends: their contents, and what shows that one was written again."""

    def __init__(self, runs):
        self._runs, self.at_end = runs, {}

    def __call__(self, event):
        if isinstance(event, progress.TrialEnded):
            self.at_end[event.number] = self.files(event.number)

    def files(self, number):
        (folder,) = self._runs.glob(f"*/trials/{number}")
        case = folder.parents[1] / "files" / json.loads((folder / "trial.json").read_text())["case_files"]
        found = (path for each in (folder, case) for path in each.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_ino, path.stat().st_mtime_ns) for path in found}


@pytest.fixture
def watcher(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))
    monkeypatch.chdir(tmp_path)
    return Watcher(tmp_path / "runs")


def check_written_once(run, watcher):
    assert watcher.at_end == {trial.number: watcher.files(trial.number) for trial in run.trials}
    stored = StoredRun.open(run.folder)
    facts = [(stored.trial_folder(trial) / "trial.json").read_text() for trial in run.trials]
    assert all(json.loads(each).keys() == TrialFacts.model_fields.keys() for each in facts)
    stored.run.trials = [Trial.model_validate_json(each) for each in facts]
    judge(stored.run, stored.case().config, stored.settings())
    assert [each.model_dump() for each in stored.run.trials] == [each.model_dump() for each in run.trials]
    return stored


@pytest.mark.engine
@pytest.mark.parametrize("engine", ["local"], indirect=True)
def test_a_repair_changes_no_earlier_trial(watcher, engine, tmp_path):
    (tmp_path / "issue.md").write_text(STOPS_AT_A_NAME)
    run = reprokit.triage("issue.md", engine=engine, stages="reproduce", memory="256m", listener=watcher)
    assert [(trial.error.type, trial.shows_bug) for trial in run.trials] == [
        ("ImportError", None),
        ("StatisticsError", True),
    ]
    stored = check_written_once(run, watcher)
    first, mended = ((run.folder / "files" / each.case_files / "repro.py").read_text() for each in run.trials)
    assert "\nfrom os import long_gone" in first
    assert first != mended == stored.case().source
    before, after = ({*each.reporter.doubts} for each in stored.settings().values())
    assert before < after


@pytest.mark.engine
@pytest.mark.parametrize("engine", ["local"], indirect=True)
def test_a_signature_that_verify_gains_changes_no_earlier_trial(watcher, engine, tmp_path):
    for name, total in (("shop", 3), ("fixed", 4)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "prices.py").write_text(f"TOTAL = {total}\n")
        (tmp_path / name / "check.py").write_text("import prices\n\nassert prices.TOTAL == 4\n")
    options = {"command": "python check.py", "engine": engine, "memory": "256m", "listener": watcher}
    run = reprokit.verify("shop", "fixed", **options)
    assert (run.trials[0].shows_bug, run.verification.fixed) == (True, True)
    stored = check_written_once(run, watcher)
    assert stored.settings()[1].signature is None
    assert stored.case().config.signature.error == "AssertionError"
    totals = [(run.folder / "files" / each.case_files / "prices.py").read_text() for each in run.trials]
    assert (totals[0], totals[-1]) == ("TOTAL = 3\n", "TOTAL = 4\n")


def test_trials_share_the_files_that_they_have_in_common(tmp_path):
    case = Case("big", parse_config(""), {"repro.py": b"one", "data/table.csv": b"rows"})
    stored = StoredRun.create(case, "run", [], tmp_path)
    for each in (case, case.with_source("two"), case.with_source("one")):
        stored.add_trial(Trial(number=0, variant="reported", engine="local", limit_bytes=1), each)
    first, second, third = (stored.folder / "files" / trial.case_files for trial in stored.run.trials)
    assert first == third
    assert [(each / "repro.py").read_text() for each in (first, second)] == ["one", "two"]
    assert (first / "data/table.csv").samefile(second / "data/table.csv")
