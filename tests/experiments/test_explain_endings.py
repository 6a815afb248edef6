"""What `explain` concludes from a bounded trial with invented figures. It needs no further trial."""

from types import SimpleNamespace

import pytest

from reprokit.bugs.memory.explaining.remedies import recommend
from reprokit.experiments.explain import explain
from reprokit.runs.findings.explanation import Explanation, Workaround
from tests.reports.made_runs import FLAT, MadeRun


@pytest.mark.parametrize(
    ("outcome", "ended", "cause"),
    [("completed", 1, "none"), ("crashed", 1, "none"), ("crashed", 0, "unknown"), ("failed", 1, "unknown")],
)
def test_a_script_that_ended_early_is_not_cleared(tmp_path, outcome, ended, cause):
    made = MadeRun(tmp_path)
    fields = FLAT | {"outcome": outcome, "reason": "It fell over."}
    made.trial(**fields, packages={}, extra=lambda step: {"ended": ended} if step == FLAT["steps"] else {})
    found = explain(SimpleNamespace(case=made.case, run=made.run, stored=made.stored))
    assert found.cause == cause
    assert ("It fell over." in found.reason) is (cause == "unknown")


@pytest.mark.parametrize(("shows_bug", "said"), [(False, "The bug did not show"), (None, "unknown")])
def test_a_curve_of_no_clear_shape_is_cleared_only_by_the_signature(tmp_path, shows_bug, said):
    made = MadeRun(tmp_path)
    made.trial(**FLAT | {"verdict": "inconclusive", "shows_bug": shows_bug}, packages={})
    assert said in explain(SimpleNamespace(case=made.case, run=made.run, stored=made.stored)).reason


def test_a_remedy_that_leaves_much_of_the_growth_is_not_the_one_recommended():
    tried = [
        Workaround(name=name, how="", works=True, growth_bytes=left) for name, left in [("a", 42), ("b", 7)]
    ]
    for growth, name in [(257, "b"), (2570, "a")]:
        recommend(found := Explanation(workarounds=tried, growth_bytes=growth), [])
        assert found.recommended == name
