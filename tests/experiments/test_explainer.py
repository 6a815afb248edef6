"""What `explain` concludes when a trial is missing or misleads. The trials' figures are invented."""

import json
import math
import time
from types import SimpleNamespace

import pytest

from reprokit.experiments.explain import explain
from reprokit.trials import budget
from reprokit.units import KIB, MIB
from tests.reports.made_runs import FLAT, LEAK, MadeRun

RATE = LEAK["growth_bytes_per_step"]
PIPELINE = {"pipeline.py": b"data = data.cache()\n"}
CACHE = {"kind": "buffer", "op": "cache", "line": "pipeline.py:1", "asked": None, "length": 6000}
NOT_PYTHONS = {"span": 100, "census_span": 100, "python_bytes": 0, "tensor_bytes": 0, "own_bytes": 100 * RATE}
NOTES = {
    "buffers": CACHE | {"element_bytes": 256 * KIB, "sampled": False, "before": 100 * MIB},
    "cache-to-file": {"kind": "shrunk"},
    "without-cache": {"kind": "shrunk"},
    "tracemalloc": NOT_PYTHONS | {"kind": "python-trace", "lines": [], "types": {}, "tensorflow": {}},
}
TIMED_OUT = {"outcome": "timeout", "seconds": 2.0, "peak_bytes": 90 * MIB, "steps": 0}


def explained(tmp_path, monkeypatch, trials, files=PIPELINE, deadline=math.inf, note=None):
    """Live memory grows in every trial but those given by label. Returns the explanation, and the plans."""
    made, plans = MadeRun(tmp_path, config="", files=files), {}
    variant = made.case.config.variants[0].name
    folder = made.stored.trial_folder(made.trial(variant, **LEAK))
    (folder / "notes.jsonl").write_text(json.dumps(note or {}) + "\n")

    def counters(step):
        return {"own": step * RATE, "allocated": step * RATE, "remedy_calls": step}

    def run(plan):
        plans[plan.label] = plan
        fields = trials.get(plan.label, LEAK)
        if callable(fields):
            fields = fields()
        trial = made.trial(variant, extra=counters, purpose="explain", label=plan.label, **fields)
        if plan.label in NOTES:
            (made.stored.trial_folder(trial) / "notes.jsonl").write_text(json.dumps(NOTES[plan.label]) + "\n")
        return trial

    for download in ("allocator", "memray"):
        monkeypatch.setattr(f"reprokit.experiments.explain.tools.{download}", lambda *_: {})
    engine = SimpleNamespace(facts=SimpleNamespace(platform="linux-64"))
    runner = SimpleNamespace(
        case=made.case, run=made.run, stored=made.stored, engine=engine, trial_or_untested=run
    )
    with budget.until(deadline):
        return explain(runner), plans


@pytest.mark.parametrize(
    ("trials", "cause", "recommended"),
    [
        ({"cache-to-file": FLAT}, "buffer", "cache-to-file"),
        ({"without-cache": FLAT}, "buffer", "without-cache"),
        ({}, "native-heap", None),
        ({"without-cache": TIMED_OUT}, "unknown", None),
    ],
)
def test_a_cache_is_cleared_only_by_a_trial_without_it(tmp_path, monkeypatch, trials, cause, recommended):
    found, plans = explained(tmp_path, monkeypatch, trials)
    assert (found.cause, found.recommended) == (cause, recommended)
    assert ("without-cache" in plans) is (recommended != "cache-to-file")
    assert ("not ruled out" in found.reason) is (cause == "unknown")


@pytest.mark.parametrize(("trial", "keeps"), [(LEAK, False), (FLAT, True), (TIMED_OUT, True)])
def test_a_trace_collects_garbage_only_if_that_was_seen_not_to_help(tmp_path, monkeypatch, trial, keeps):
    _, plans = explained(tmp_path, monkeypatch, {"gc.collect": trial}, files={})
    assert plans["tracemalloc"].agent["plugins"]["trace"]["keep_garbage"] is keeps


def test_a_split_that_the_budget_cut_off_is_not_said_to_have_stayed_flat(tmp_path, monkeypatch):
    deadline = time.monotonic() + 1000

    def use_up_the_budget():
        monkeypatch.setattr("time.monotonic", lambda: deadline)
        return TIMED_OUT

    found, plans = explained(tmp_path, monkeypatch, {"split": use_up_the_budget}, deadline=deadline)
    assert (found.cause, list(plans)) == ("unknown", ["split"])
    assert found.skipped[0] == "`split`: there was no time left to finish it."
    assert found.out_of_time


def test_with_time_for_one_more_trial_the_cause_comes_before_a_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 0.0)
    _, plans = explained(tmp_path, monkeypatch, {}, files={}, deadline=1.5 * LEAK["seconds"])
    assert list(plans)[:2] == ["split", "tracemalloc"]


def test_what_a_trace_finds_to_be_held_is_not_collected(tmp_path, monkeypatch):
    held = {"python_bytes": 100 * RATE, "keepers": [{"path": "kept", "owner": "case", "bytes": 100 * RATE}]}
    monkeypatch.setitem(NOTES, "tracemalloc", NOTES["tracemalloc"] | held)
    found, plans = explained(tmp_path, monkeypatch, {}, files={})
    assert (found.kept_by.path, "gc.collect" in plans) == ("kept", False)


def first_look(share):
    kept = {"path": "kept", "owner": "case", "container": "list", "lines": ["repro.py:5"], "share": share}
    note = {"kind": "first-look", "passes": {"loop_4": 100}, "types": {}, "tensor_bytes": 0}
    return note | {"keepers": [kept | {"bytes": share * 100 * RATE}]}


@pytest.mark.parametrize(
    ("share", "with_a_bound", "cause", "line"),
    [
        (1, FLAT, "python-objects", "repro.py:5"),
        (1, LEAK, "native-heap", None),
        (0.1, FLAT, "native-heap", None),
    ],
)
def test_a_first_look_stands_only_if_its_cure_stops_the_growth(
    tmp_path, monkeypatch, share, with_a_bound, cause, line
):
    found, plans = explained(tmp_path, monkeypatch, {"bound": with_a_bound}, {}, note=first_look(share))
    assert (found.cause, found.line, found.provisional) == (cause, line, False)
    assert ("bound" in plans) is (share == 1)


def test_with_no_time_to_confirm_it_a_first_look_is_given_as_provisional(tmp_path, monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 0.0)
    found, plans = explained(tmp_path, monkeypatch, {}, {}, deadline=1, note=first_look(1))
    assert (found.kept_by.path, found.line, found.provisional, plans) == ("kept", "repro.py:5", True, {})
