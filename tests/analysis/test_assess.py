"""Verdicts, steps and early stopping, on made-up curves. benchmarks/accuracy.py uses real ones."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprokit.analysis.assess import assess, is_settled
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples
from reprokit.units import KIB, MIB
from tests.analysis import curves
from tests.analysis.curves import record, trial_of

SEEDS = range(8)
COUNT = np.arange(300.0)
FLAT = np.full(300, 50.0 * MIB)
RISING = FLAT + COUNT * MIB


def assessed(samples, outcome="completed", notes=()):
    trial = Trial(number=1, variant="reported", engine="docker", limit_bytes=2**30, outcome=outcome)
    assess(trial, samples, notes)
    return trial


def between(first, last, passes):
    """The counter of a loop that runs from one sample to another."""
    return np.floor(np.interp(COUNT, [first, last], [0, passes], left=np.nan))


@pytest.mark.parametrize("curve", curves.LEAKS)
def test_leaks_are_growing_at_their_rate(curve):
    trials = [(assessed(samples), rate) for samples, rate in (record(curve, seed) for seed in SEEDS)]
    verdicts = [trial.verdict for trial, _ in trials]
    assert "bounded" not in verdicts
    assert verdicts.count("growing") >= len(SEEDS) - 1
    # Sparse samples miss the troughs of tall teeth, and a 95% interval may miss too.
    errors = sorted(abs(trial.growth_bytes_per_step / rate - 1) for trial, rate in trials)
    assert errors[-2] < 0.1
    assert errors[-1] < 0.2
    covered = [trial.growth_interval[0] < rate < trial.growth_interval[1] for trial, rate in trials]
    assert sum(covered) >= len(SEEDS) - 2


def test_a_ragged_leak_is_never_bounded():
    verdicts = [assessed(record(curves.ragged_leak, seed)[0]).verdict for seed in SEEDS]
    assert "bounded" not in verdicts
    assert "growing" in verdicts


def test_a_table_that_doubles_is_growing():
    table = 2 ** np.ceil(np.log2(COUNT + 1)) * 100 * KIB
    held = FLAT + table + np.random.default_rng(0).uniform(0, MIB / 2, 300)
    trial = assessed(trial_of(held=held, loop_2=COUNT))
    assert trial.verdict == "growing"
    assert trial.growth_interval[0] < 150 * KIB < trial.growth_interval[1]


def test_the_floor_of_noise_is_no_table_that_doubles():
    held = FLAT + np.random.default_rng(0).uniform(20 * MIB, 60 * MIB, 300)
    held[[50, 100, 200, 297]] = FLAT[0] + np.array([0, 5, 10, 20]) * MIB
    assert assessed(trial_of(held=held, loop_2=COUNT)).verdict != "growing"


def test_a_rise_that_stopped_once_may_stop_again():
    def verdict(*levels):
        held = FLAT + np.interp(COUNT, [0, 75, 165, 299], levels) * MIB
        return assessed(trial_of(held=held, loop_2=COUNT)).verdict

    assert verdict(0, 7.5, 7.5, 21) == "inconclusive"
    # Here the leak first uses up room that start-up had freed.
    assert verdict(0, 0, 0, 13.5) == "growing"


def test_one_long_tooth_is_not_a_leak():
    assert assessed(trial_of(held=FLAT + (COUNT + 150) % 225 * MIB, loop_2=COUNT)).verdict != "growing"


@pytest.mark.parametrize("curve", curves.BOUNDED)
def test_look_alikes_are_bounded(curve):
    verdicts = [assessed(record(curve, seed)[0]).verdict for seed in SEEDS]
    assert "growing" not in verdicts
    assert verdicts.count("bounded") >= len(SEEDS) - 2


@pytest.mark.parametrize("curve", curves.DOUBTFUL)
def test_doubtful_shapes_are_never_growing(curve):
    for seed in SEEDS:
        trial = assessed(record(curve, seed)[0])
        assert trial.verdict == "bounded" or "would settle it" in trial.verdict_reason, seed


@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6), st.integers(2, 1000), st.integers(0, 2**34), st.sampled_from([0.01, 7, 100]))
def test_no_size_or_speed_decides(seed, scale, offset, slowness):
    samples, _ = record(curves.leak, seed)
    other = trial_of(0.02 * slowness, held=samples["held"] * scale + offset, loop_7=samples["loop_7"])
    trial, scaled = assessed(samples), assessed(other)
    assert scaled.verdict == trial.verdict == "growing"
    assert scaled.growth_bytes_per_step == pytest.approx(trial.growth_bytes_per_step * scale, rel=0.05)


_JUNK = st.sampled_from([math.nan, math.inf, -math.inf, 1e308, -1e308, 0.5, -1, 0, 2.0**52])
_COLUMN = st.tuples(st.sampled_from([0, 1, -1, 1e15]), st.dictionaries(st.integers(0, 59), _JUNK, max_size=6))
_NAMES = [
    "loop_3",
    "loop_9",
    "loop_<b>",
    "mark",
    "fit",
    "ended",
    "imports",
    "tensors",
    "tensor_bytes",
    "js_heap",
]
_VALUES = st.sampled_from(
    ["loop", "inner-loop", "loop_3", "mark", "<b>", None, True, -4, 10**400, 1.5, [], {}]
)
_NOTES = st.lists(st.dictionaries(st.sampled_from(["kind", "key", "line", "length", "marked"]), _VALUES))


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 60), st.dictionaries(st.sampled_from(_NAMES), _COLUMN), _NOTES, st.booleans())
def test_nothing_that_a_case_publishes_breaks_the_analysis(count, published, notes, oom):
    columns = {"held": RISING[:count]}
    for name, (slope, junk) in published.items():
        columns[name] = np.array([junk.get(place, place * slope) for place in range(count)], float)
    samples = trial_of(1, **columns)
    trial = assessed(samples, "oom" if oom else "completed", notes)
    assert Trial.model_validate_json(trial.model_dump_json()) == trial
    assert "<b>" not in trial.model_dump_json()
    assert is_settled(samples, notes) in (True, False)


TOO_LITTLE = [
    Samples(),
    trial_of(held=RISING, loop_2=between(0, 299, 4)),
    trial_of(held=RISING[:5], loop_2=COUNT[:5] * 1000),
    trial_of(held=RISING[:40]),
]


@pytest.mark.parametrize("samples", TOO_LITTLE)
def test_too_little_evidence_is_inconclusive(samples):
    trial = assessed(samples)
    assert (trial.verdict, trial.growth_bytes_per_step) == ("inconclusive", None)


def test_a_buffer_that_fills_before_the_first_step_is_no_slope():
    trial = assessed(trial_of(held=RISING, loop_2=between(0, 40, 1500), loop_9=between(50, 51, 0)), "oom")
    assert (trial.verdict, trial.steps, trial.step) == ("inconclusive", 0, "the loop on line 9")


def test_a_rise_before_running_out_of_memory_at_once_is_not_the_cause():
    loading = between(0, 120, 120)
    held = np.minimum(RISING, RISING[120])
    one_allocation = held + np.maximum(COUNT - 290, 0) * 100 * MIB
    assert assessed(trial_of(held=one_allocation, loop_2=loading), "oom").verdict == "inconclusive"


def test_clearing_up_at_the_end_of_the_loop_does_not_hide_a_leak():
    held = np.where(COUNT < 285, RISING, FLAT)
    steps = np.where(COUNT < 290, np.minimum(COUNT, 280), 283)
    assert assessed(trial_of(held=held, loop_2=steps)).verdict == "growing"


def test_time_spent_against_the_limit_is_not_levelling_off():
    trial = assessed(trial_of(held=np.minimum(RISING, RISING[200]), loop_2=COUNT), "oom")
    assert (trial.verdict, trial.growth_bytes_per_step) == ("growing", pytest.approx(MIB))


def test_without_a_loop_growth_is_by_time_and_imports_are_start_up():
    trial = assessed(trial_of(held=RISING))
    assert (trial.verdict, trial.steps, trial.growth_bytes_per_step) == ("growing", None, None)
    assert trial.growth_bytes_per_second == pytest.approx(50 * MIB)
    assert assessed(trial_of(held=FLAT[:40])).verdict == "bounded"
    assert assessed(trial_of(held=RISING, imports=COUNT * 10)).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("loops", "facts", "step"),
    [
        ({"loop_1": (0, 299, 50), "loop_2": (0, 299, 5000)}, {}, "the loop on line 1"),
        ({"loop_1": (0, 299, 3), "loop_2": (0, 299, 5000)}, {}, "the loop on line 2"),
        ({"loop_1": (0, 299, 50), "fit": (9, 299, 5000)}, {"loop_1": {"epochs": True}}, "a training batch"),
        ({"fit": (0, 290, 900), "evaluate": (30, 299, 90)}, {}, "a training batch"),
        ({"loop_1": (0, 180, 900), "loop_5": (180, 299, 100)}, {}, "the loop on line 5"),
        ({"loop_1": (0, 280, 900), "loop_5": (280, 299, 100)}, {}, "the loop on line 1"),
        ({"loop_1": (0, 299, 50), "mark": (0, 99, 70)}, {"mark": {"line": 8}}, "the mark on line 8"),
        ({"loop_1": (0, 10, 900)}, {}, None),
    ],
)
def test_the_main_loop(loops, facts, step):
    samples = trial_of(held=FLAT, **{key: between(*span) for key, span in loops.items()})
    notes = [{"kind": "loop", "key": key, **fact} for key, fact in facts.items()]
    assert assessed(samples, notes=notes).step == step


def test_rising_tensors_are_growth_in_flat_memory():
    trial = assessed(trial_of(held=FLAT, loop_2=COUNT * 10, tensors=COUNT * 10, tensor_bytes=COUNT * 640))
    assert (trial.verdict, trial.tensors.verdict) == ("growing", "growing")
    assert (trial.tensors.growth_count_per_step, trial.tensors.growth_bytes_per_step) == (1, 64)
    assert (trial.tensors.peak_count, trial.gpu) == (2990, None)


def test_free_room_in_v8s_heap_is_not_a_leak():
    columns = {"held": RISING, "loop_2": COUNT, "js_heap_size": RISING}
    assert assessed(trial_of(**columns, js_heap=FLAT)).verdict == "inconclusive"
    assert assessed(trial_of(**columns, js_heap=RISING)).verdict == "growing"
    slowing = FLAT + np.sqrt(COUNT) * MIB
    assert (
        assessed(trial_of(held=slowing, loop_2=COUNT, js_heap_size=slowing, js_heap=FLAT)).verdict
        == "bounded"
    )


def test_the_frameworks_gpu_counter_comes_before_the_cards():
    trial = assessed(trial_of(held=FLAT, loop_2=COUNT, gpu_framework=COUNT * KIB, nvml=FLAT))
    assert (trial.verdict, trial.gpu.verdict, trial.gpu.source) == ("bounded", "growing", "framework")
    assert trial.gpu.nvml_peak_bytes == 50 * MIB
    assert assessed(trial_of(held=FLAT, loop_2=COUNT, nvml=RISING)).gpu.source == "nvml"


def test_the_frameworks_gpu_counter_clears_nothing_that_the_card_does_not():
    def on_gpu(card):
        return assessed(trial_of(held=FLAT, loop_2=COUNT, gpu_framework=FLAT, nvml=card)).gpu

    assert on_gpu(FLAT + np.sqrt(COUNT) * 20 * MIB).verdict == "inconclusive"
    assert on_gpu(FLAT).rules_out_bytes_per_step > 2 * MIB / 300


def test_settling_waits_for_time_and_for_a_loop_that_is_nearly_done():
    assert is_settled(trial_of(0.05, held=RISING, loop_2=COUNT), [])
    assert not is_settled(trial_of(0.02, held=RISING, loop_2=COUNT), [])
    assert not is_settled(trial_of(0.05, held=FLAT, loop_2=COUNT), [])
    assert is_settled(trial_of(0.1, held=FLAT, loop_2=COUNT), [])
    assert not is_settled(trial_of(0.1, held=FLAT), [])
    assert not is_settled(trial_of(0.1, held=FLAT + COUNT * 700, loop_2=COUNT), [])
    nearly_done = [{"kind": "loop", "key": "loop_2", "length": 400}]
    assert not is_settled(trial_of(0.05, held=RISING, loop_2=COUNT), nearly_done)


@pytest.mark.parametrize("curve", [curves.wandering, curves.sawtooth, curves.cache_of_random_keys])
def test_repeated_looks_do_not_stop_at_a_false_leak(curve):
    for seed in range(2):
        whole, _ = record(curve, seed)
        for count in range(len(whole) // 4, len(whole), len(whole) // 12):
            samples = trial_of(60 / len(whole), held=whole["held"][:count], loop_7=whole["loop_7"][:count])
            if is_settled(samples, []):
                assert assessed(samples, "stopped").verdict == "bounded"
                break


def test_scipy_is_not_imported_for_a_short_trial():
    code = (
        "import sys; from tests.analysis.curves import np, trial_of; from reprokit.analysis.assess import *\n"
        "assess(Trial(number=1, variant='v', engine='e', limit_bytes=1), trial_of(held=np.ones(9)), [])\n"
        "sys.exit('scipy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=curves.__file__.rsplit("/", 3)[0])


def test_a_level_curve_does_not_take_the_rate_of_its_last_tooth():
    """The outline of a real tf.data trial, which drops at the end of some epochs and climbs back."""
    steps = [0, 45, 55, 75, 99, 100, 145, 160, 228, 232, 255, 298, 300, 340, 360, 399, 400, 445, 460, 500]
    sizes = [
        184,
        184,
        190,
        193,
        196,
        184,
        187,
        191,
        194,
        187,
        194,
        199,
        192,
        193,
        198,
        200,
        188,
        192,
        196,
        197,
    ]
    count = np.arange(500.0)
    trial = assessed(trial_of(held=np.interp(count, steps, sizes) * MIB, loop_2=count))
    assert trial.verdict != "growing"
    assert trial.growth_bytes_per_step < 30 * KIB


def test_the_first_steps_peak_leaves_out_the_later_steps():
    trial = assessed(trial_of(held=RISING, loop_2=between(10, 290, 28)))
    assert trial.first_step_peak_bytes == RISING[20]
    samples = trial_of(held=RISING, loop_2=between(10, 290, 28) + 1, loop_3=between(10, 290, 900))
    notes = [{"kind": "loop", "key": "loop_2"}, {"kind": "loop", "key": "loop_3"}]
    assert assessed(samples, notes=notes).first_step_peak_bytes == RISING[20]
