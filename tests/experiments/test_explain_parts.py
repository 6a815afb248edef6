"""The split, the buffers' arithmetic and the judging of remedies, on curves made by hand."""

import numpy as np
import pytest

from reprokit.analysis.assess import assess
from reprokit.analysis.plugin_notes import Allocation, PythonTrace, read_notes
from reprokit.bugs.memory.explaining import buffers, parts
from reprokit.bugs.memory.explaining.baseline import Baseline
from reprokit.bugs.memory.explaining.window import Window, find_window
from reprokit.runs.findings.explanation import Workaround
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples
from reprokit.units import GIB, KIB, MIB

RATE = 200 * KIB
WINDOW = Window("loop_3", 100, 1000)


def curves(steps=1000, seconds_a_step=0.02, base=100 * MIB, **rates):
    counts = np.arange(0.0, steps + 1, 2)
    columns = {name: base + rate * counts for name, rate in rates.items()}
    return Samples.of({"t": counts * seconds_a_step, "loop_3": counts, "peak": columns["held"], **columns})


def trial_of(samples, outcome="completed", **fields):
    trial = Trial(number=1, variant="reported", engine="docker", limit_bytes=GIB, outcome=outcome, **fields)
    trial.peak_bytes, trial.seconds = int(samples["held"].max()), float(samples["t"][-1])
    assess(trial, samples, [])
    return trial


def judged(samples, outcome="stopped"):
    measured = curves(held=RATE)
    trial = trial_of(measured)
    workaround = Workaround(name="remedy", how="")
    Baseline(trial, measured, find_window(trial, measured, [])).judge(
        workaround, trial_of(samples, outcome), samples
    )
    return workaround


def python_trace(python=0, tensors=0):
    figures = {"python_bytes": python * 100, "own_bytes": RATE * 100, "tensor_bytes": tensors * 100}
    return PythonTrace(span=100, census_span=100, lines=[], types={}, tensorflow={}, **figures)


@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        ({"own": RATE, "free": 0.97 * RATE, "allocated": 0.03 * RATE}, "allocator"),
        ({"shared": RATE}, "shared-memory"),
        ({"kernel": RATE}, "kernel"),
        ({"js_heap": RATE, "js_heap_size": RATE}, "js-heap"),
        ({"js_heap": 0, "js_heap_size": RATE}, "unknown"),
        ({"tensor_bytes": RATE}, "tensors"),
        # Untouched pages count as live, and must not hide what was freed.
        ({"own": RATE, "free": RATE, "allocated": 50 * RATE}, "allocator"),
        # Another allocator leaves no counters.
        ({"own": RATE}, "unknown"),
        ({"own": 0, "free": RATE}, "unknown"),
        ({"own": RATE, "free": RATE / 2, "allocated": RATE / 2}, "unknown"),
        ({"own": RATE, "allocated": RATE}, "unknown"),
    ],
)
def test_the_split_adds_up_and_names_only_a_clear_cause(rates, expected):
    found = parts.split(WINDOW, curves(held=RATE, **rates))
    assert sum(found.values()) == pytest.approx(RATE)
    assert parts.cause_of(found) == expected


@pytest.mark.parametrize(
    ("found", "trace", "expected"),
    [
        ({"live": RATE}, python_trace(RATE), "python-objects"),
        ({"other": RATE}, python_trace(0.9 * RATE), "python-objects"),
        ({"live": RATE}, python_trace(0.1 * RATE), "native-heap"),
        ({"live": RATE}, python_trace(tensors=RATE), "tensors"),
        ({"other": RATE}, python_trace(), "unknown"),
    ],
)
def test_a_trace_tells_live_memory_apart(found, trace, expected):
    assert parts.cause_of(parts.with_trace(found, trace, WINDOW)) == expected


def test_the_window_leaves_out_a_cache_that_fills_first():
    counts = np.arange(0.0, 1001, 2)
    held = 100 * MIB + np.minimum(counts, 300) * MIB + counts * RATE
    samples = Samples.of({"t": counts / 50, "loop_3": counts, "held": held})
    assert find_window(trial_of(samples), samples, []).rate(samples) == pytest.approx(RATE, rel=0.05)


def test_the_window_lies_in_the_phase_that_grows():
    counts = np.arange(0.0, 1401, 2)
    later = np.where(counts > 1000, counts - 1000, np.nan)
    first = np.minimum(counts, 1000)
    samples = Samples.of(
        {"t": counts / 50, "loop_3": first, "loop_7": later, "held": 100 * MIB + first * RATE}
    )
    window = find_window(trial_of(samples), samples, [])
    assert (window.counter, window.rate(samples)) == ("loop_3", pytest.approx(RATE))


def test_a_remedy_is_judged_by_steps_and_its_cost_in_time_is_given():
    cure = judged(curves(held=RATE / 20, seconds_a_step=0.03))
    assert (cure.works, cure.time_ratio) == (True, pytest.approx(1.5))
    assert judged(curves(held=RATE, seconds_a_step=0.2)).works is False
    assert judged(curves(held=RATE * 0.3)).works is False


def test_a_cure_has_the_rate_of_the_cured_loop_where_another_loop_grows():
    measured, flat = curves(held=RATE), curves(held=0)
    other = trial_of(flat, "completed").model_copy(update={"growth_bytes_per_step": RATE})
    cure = Workaround(name="remedy", how="")
    Baseline(trial_of(measured), measured, WINDOW).judge(cure, other, flat)
    assert (cure.works, cure.growth_bytes) == (True, 0)


def test_a_flat_trial_is_no_cure_unless_it_did_the_work_in_less_memory():
    assert judged(curves(held=0, steps=400), "timeout").works is None
    assert judged(curves(held=0, steps=400), "failed").works is False
    assert judged(curves(held=0, base=900 * MIB)).works is False


@pytest.mark.parametrize(("left", "works"), [(0, True), (0.2, True), (0.4, None)])
def test_a_remedy_that_makes_the_loop_too_fast_to_sample_is_judged_by_its_peak(left, works):
    held = np.array([100 * MIB, 100 * MIB + left * RATE * 1000])
    ends = Samples.of({"t": np.array([0, 0.1]), "loop_3": np.array([0.0, 1000]), "held": held, "peak": held})
    assert judged(ends, "completed").works is works


def test_a_remedy_is_stopped_only_once_the_result_cannot_change():
    measured = curves(held=RATE)
    baseline = Baseline(trial_of(measured), measured, WINDOW)
    assert not baseline.is_decided(curves(held=RATE, steps=300), [])
    assert baseline.is_decided(curves(held=RATE, steps=600), [])
    assert not baseline.is_decided(curves(held=0, steps=900), [])
    assert baseline.is_decided(curves(held=0, steps=1000), [])


def buffer(**changes):
    note = {"op": "shuffle", "line": "repro.py:9", "asked": 10**6, "length": 2000, "element_bytes": MIB}
    return buffers.read_buffers([note | {"kind": "buffer", "sampled": False, "before": 100 * MIB} | changes])


def test_a_buffer_holds_no_more_than_the_data_set():
    died = Trial(
        number=1, variant="a", engine="docker", limit_bytes=GIB, peak_bytes=GIB, outcome="oom", steps=0
    )
    (whole,), (small,), (unbounded,) = buffer(), buffer(length=10), buffer(length=None)
    assert whole.full_bytes == 2000 * MIB
    assert buffers.cannot_fit(whole, died)
    assert buffers.fitting_size(whole, died) == 64
    assert not buffers.could_account(small, died)
    assert buffers.could_account(unbounded, died)
    assert not buffers.cannot_fit(unbounded, died)


def test_notes_of_the_wrong_shape_are_passed_over():
    assert buffer(element_bytes="large") == buffer(op="sort") == buffer(length=10**30) == []
    assert buffer(line="a`b\n\x1b[31mc")[0].line == "a'b c"
    note = python_trace().model_dump() | {"kind": "python-trace"}
    assert list(read_notes([note | {"span": 0}], "python-trace", PythonTrace)) == []
    kept_by = {"path": "a`\n" + "b" * 500, "owner": "case"}
    (trace,) = read_notes([note | {"keepers": [kept_by]}], "python-trace", PythonTrace)
    assert trace.kept_by.path == "a' " + "b" * 117


def test_only_a_trial_that_survived_is_compared_over_its_first_part():
    samples = curves(held=RATE, seconds_a_step=0.2)
    assert find_window(trial_of(samples), samples, []).stop == pytest.approx(300, abs=5)
    assert find_window(trial_of(samples, "oom"), samples, []).stop > 950


def test_the_gap_between_two_gauges_is_not_put_down_to_children():
    found = parts.split(WINDOW, curves(held=RATE, own=0.98 * RATE, allocated=RATE))
    assert found == {"live": pytest.approx(RATE)}


def test_a_trace_that_missed_the_growth_says_nothing():
    by_seconds, found = Window(None, 1, 60, is_steady=False), {"live": RATE}
    assert parts.saw_the_growth(found, python_trace(), by_seconds)
    assert not parts.saw_the_growth(found, python_trace().model_copy(update={"own_bytes": 0}), by_seconds)


def test_a_line_is_given_its_tensors_and_not_their_small_python_objects():
    trace = python_trace(python=100, tensors=RATE)
    trace.lines = [Allocation(line="repro.py:5", bytes=100 * 100)]
    trace.tensor_lines = [Allocation(line="repro.py:5", bytes=100 * RATE)]
    (site,) = parts.living_sites({"live": RATE}, trace, WINDOW)
    assert (site.kind, site.line, site.growth_bytes) == ("tensors", "repro.py:5", RATE)
    # By seconds, the traced trial's own pace does not count.
    (site,) = parts.living_sites({"live": 3 * RATE}, trace, Window(None, 1, 60, is_steady=False))
    assert site.growth_bytes == pytest.approx(3 * RATE, rel=0.01)
