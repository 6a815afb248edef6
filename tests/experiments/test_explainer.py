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


def explained(tmp_path, monkeypatch, trials, files=PIPELINE, deadline=math.inf):
    """Live memory grows in every trial but those given by label. Returns the explanation, and the plans."""
    made, plans = MadeRun(tmp_path, config="", files=files), {}
    variant = made.case.config.variants[0].name
    made.trial(variant, **LEAK)

    def counters(step):
        return {"own": step * RATE, "malloc_live": step * RATE, "remedy_calls": step}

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
    lab = SimpleNamespace(
        case=made.case, run=made.run, stored=made.stored, engine=engine, trial_or_untested=run
    )
    with budget.until(deadline):
        return explain(lab), plans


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
