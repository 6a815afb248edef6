"""When `explain` names a mechanism, and what it recommends. The trials' figures are invented."""

import json
from types import SimpleNamespace

import pytest

from reprokit.experiments.explain import explain
from reprokit.reports.markdown import render_markdown
from tests.reports.made_runs import FLAT, LEAK, MadeRun

RATE = LEAK["growth_bytes_per_step"]
FILES = {"train.py": b"for loss in losses():\n    total += loss\n    kept.append(loss)\n"}
GRAPH = {
    "mechanism": "autograd-graph",
    "package": "torch",
    "rate": 8,
    "line": "train.py:2",
    "holder": "total",
    "statements": [{"line": "train.py:2", "graphs": {"loss": "scalar"}}],
}
KERNELS = {"mechanism": "kernel-cache", "rate": 1, "line": "train.py:2", "bound": 1024, "needs_cure": True}
NOTHING = {"span": 100, "census_span": 100, "python_bytes": 0, "tensor_bytes": 0, "own_bytes": 100 * RATE}
NOTHING |= {"kind": "python-trace", "lines": [], "types": {}, "tensorflow": {}}
BROKEN = FLAT | {"outcome": "failed"}


def kept(size):
    """The trace of a list that keeps this many bytes a step."""
    lines = [{"line": "train.py:3", "bytes": 100 * size}]
    keeper = {"keepers": [{"path": "kept", "owner": "case", "lines": ["train.py:3"], "bytes": 100 * size}]}
    return NOTHING | keeper | {"python_bytes": 100 * size, "lines": lines}


@pytest.fixture
def explained(tmp_path, monkeypatch):
    def explained(trials, seen=(), trace=NOTHING, live=0.05):
        """Memory grows in every trial but those given by label, and this share of it is live."""
        made = MadeRun(tmp_path, config="", files=FILES)
        variant = made.case.config.variants[0].name
        monkeypatch.setattr(made.stored, "lock", lambda _: None)
        made.trial(variant, **LEAK).packages |= {"torch": "2.5.1"}
        notes = {"mechanisms": {"kind": "mechanisms", "seen": seen}, "tracemalloc": trace}
        notes["tcmalloc"] = {"kind": "allocator", "name": "tcmalloc"}

        def counters(step):
            grown = step * RATE
            return {"own": grown, "allocated": live * grown, "free": (1 - live) * grown}

        def run(plan):
            fields = trials.get(plan.label, LEAK)
            trial = made.trial(variant, extra=counters, purpose="explain", label=plan.label, **fields)
            (made.stored.trial_folder(trial) / "notes.jsonl").write_text(
                json.dumps(notes.get(plan.label, {})) + "\n"
            )
            return trial

        for download in ("allocator", "memray"):
            monkeypatch.setattr(f"reprokit.experiments.explain.tools.{download}", lambda *_: {})
        engine = SimpleNamespace(facts=SimpleNamespace(platform="linux-64"))
        runner = SimpleNamespace(
            case=made.case, run=made.run, stored=made.stored, engine=engine, trial_or_untested=run
        )
        return explain(runner), made.stored

    return explained


def test_a_kept_graph_comes_before_the_allocator_which_is_only_relief(explained):
    found, stored = explained({"item": FLAT, "tcmalloc": FLAT}, [GRAPH])
    assert (found.cause, found.mechanism, found.line) == ("tensors", "autograd-graph", "train.py:2")
    assert (found.recommended, found.kept_by.path) == ("item", "total")
    report = render_markdown(stored)
    assert "-    total += loss\n+    total += loss.item()\n" in report
    assert [each.name for each in found.workarounds if each.works and each.is_relief] == ["tcmalloc"]


def test_a_cure_that_breaks_the_script_is_not_recommended_and_neither_is_relief(explained):
    found, stored = explained({"item": BROKEN, "detach": BROKEN, "tcmalloc": FLAT}, [GRAPH])
    assert (found.mechanism, found.recommended) == ("autograd-graph", None)
    report = render_markdown(stored)
    assert [each.name for each in found.workarounds if each.works and each.is_relief] == ["tcmalloc"]
    assert {each.name for each in found.workarounds if each.breaks_script} == {"item", "detach"}
    assert "```diff" not in report


def test_a_mechanism_is_only_likely_until_a_cure_confirms_it(explained):
    found, _ = explained({}, [GRAPH])
    assert found.mechanism == "autograd-graph"
    assert found.reason.startswith("The likely cause is a kept autograd graph")
    assert explained({"item": FLAT}, [GRAPH])[0].reason.startswith("The cause is a kept autograd graph")


def test_a_small_graph_is_not_blamed_for_a_large_leak_that_goes_on_without_it(explained):
    found, _ = explained({}, [GRAPH], live=1)
    assert (found.cause, found.mechanism, found.kept_by) == ("native-heap", None, None)


def test_a_sighting_that_no_cure_proves_gives_way_to_another_variable(explained):
    found, _ = explained({}, [GRAPH], kept(RATE), live=1)
    assert (found.cause, found.mechanism, found.kept_by.path) == ("python-objects", None, "kept")


@pytest.mark.parametrize(("trial", "mechanism"), [(FLAT, "kernel-cache"), (LEAK, None), (BROKEN, None)])
def test_what_harmless_programs_do_too_needs_its_cure(explained, trial, mechanism):
    assert explained({"small-kernel-cache": trial}, [KERNELS], live=1)[0].mechanism == mechanism


@pytest.mark.parametrize(
    ("trace", "without", "live", "answer"),
    [
        (NOTHING, LEAK, 0.03, ("allocator", None, "tcmalloc")),
        (NOTHING, LEAK, 0.3, ("native-heap", None, None)),
        (kept(32), FLAT, 0.03, ("allocator", None, "tcmalloc")),
        (kept(500), LEAK, 0.03, ("allocator", None, "tcmalloc")),
        (kept(500), FLAT, 0.03, ("python-objects", "fragmentation", "keep-less")),
        (kept(500), BROKEN, 0.03, ("allocator", None, "tcmalloc")),
    ],
)
def test_a_small_share_of_live_objects_is_blamed_only_if_its_cure_works(
    explained, trace, without, live, answer
):
    found, _ = explained({"keep-less": without, "tcmalloc": FLAT}, trace=trace, live=live)
    assert (found.cause, found.mechanism, found.recommended) == answer


def test_where_the_script_cannot_do_without_small_objects_a_bound_on_them_is_the_proof(explained):
    trace = kept(500)
    trace["keepers"][0]["container"] = "list"
    found, _ = explained({"keep-less": BROKEN, "bound": FLAT, "tcmalloc": FLAT}, trace=trace, live=0.03)
    assert (found.mechanism, found.recommended) == ("fragmentation", "bound")


def test_a_note_of_the_wrong_shape_is_passed_over(explained):
    found, _ = explained({}, [GRAPH | {"rate": "many"}])
    assert (found.cause, found.mechanism) == ("allocator", None)
