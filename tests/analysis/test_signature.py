"""Signatures, expectations and `reproduced`."""

import datetime

import pytest

from reprokit.bugs.signature import judge
from reprokit.cases.model import CaseConfig
from reprokit.runs.model import CountGrowth, GpuGrowth, Run, Trial
from reprokit.units import GIB, KIB, MIB


def rate(value, margin, verdict):
    return {
        "verdict": verdict,
        "growth_bytes_per_step": value,
        "growth_interval": (value - margin, value + margin),
    }


LEAK = rate(262 * KIB, KIB, "growing")
SLIGHT = rate(6 * KIB, 100, "growing")
FLAT = rate(3, 20, "bounded")
VAGUE = rate(90 * KIB, 50 * KIB, "inconclusive")
VARIANTS = [{"name": "reported"}, {"name": "control"}]


def judged(*trials, **config):
    defaults = {"variant": "reported", "engine": "docker", "limit_bytes": GIB, "outcome": "completed"}
    run = Run(id="run", case="case", created=datetime.datetime(2026, 1, 1))
    run.trials = [Trial(number=number, **defaults | trial) for number, trial in enumerate(trials, 1)]
    judge(run, CaseConfig.model_validate({"variants": VARIANTS} | config))
    return run


@pytest.mark.parametrize(
    ("signature", "trial", "answer"),
    [
        (None, LEAK, True),
        (None, LEAK | {"outcome": "failed"}, True),
        (None, FLAT, False),
        (None, FLAT | {"outcome": "timeout"}, None),
        (None, FLAT | {"gpu": GpuGrowth(verdict="growing")}, True),
        (None, FLAT | {"outcome": "failed"}, None),
        (None, VAGUE, None),
        (None, {"outcome": "oom"}, True),
        (None, {"outcome": "crashed"}, True),
        (None, LEAK | {"outcome": "interrupted"}, None),
        ({}, FLAT, False),
        ({"min_growth_per_step": "100k"}, LEAK | {"outcome": "stopped"}, True),
        ({"min_growth_per_step": "100k"}, LEAK | {"outcome": "crashed"}, True),
        ({"min_growth_per_step": "100k"}, SLIGHT, False),
        ({"min_growth_per_step": "100k"}, rate(0, MIB, "bounded"), False),
        ({"min_growth_per_step": "100k"}, VAGUE, None),
        ({"min_growth_per_step": "100k"}, {"outcome": "failed"}, None),
        ({"min_growth_per_step": "100k"}, {"outcome": "untested"}, None),
        ({"verdict": "growing"}, VAGUE, None),
        (None, FLAT | {"gpu": GpuGrowth(verdict="inconclusive")}, None),
        (None, FLAT | {"tensors": CountGrowth(verdict="inconclusive")}, None),
        (None, FLAT | {"gpu": GpuGrowth(verdict="bounded")}, False),
        ({"min_growth_per_step": "100k"}, FLAT | {"gpu": GpuGrowth(**VAGUE)}, None),
        ({"min_growth_per_step": "100k"}, FLAT | {"outcome": "crashed", "signal": 6}, False),
        ({"min_growth_per_step": "100k"}, SLIGHT | {"outcome": "crashed", "signal": 6}, False),
        ({"min_growth_per_step": "100k"}, FLAT | {"outcome": "capped"}, None),
        ({"min_peak": "500m"}, {"outcome": "crashed", "signal": 4, "peak_bytes": MIB}, None),
        ({"message": "boom"}, FLAT | {"outcome": "crashed", "signal": 4}, None),
        ({"outcome": "oom"}, {"outcome": "crashed", "signal": 4}, None),
        ({"outcome": "oom"}, LEAK | {"outcome": "crashed", "signal": 11}, None),
        ({"outcome": "oom"}, FLAT | {"outcome": "crashed", "signal": 6}, False),
        ({"outcome": "oom"}, FLAT, False),
        ({"outcome": "oom"}, LEAK | {"outcome": "stopped"}, None),
        ({"outcome": "oom"}, FLAT | {"outcome": "stopped"}, None),
        ({"outcome": "oom"}, {"outcome": "failed"}, None),
        ({"signal": "SIGABRT"}, {"outcome": "crashed", "signal": 6}, True),
        ({"signal": "SIGABRT"}, {"outcome": "crashed", "signal": 11}, False),
        ({"signal": "SIGKILL"}, {"outcome": "timeout", "signal": 9}, None),
        ({"message": "boom"}, {"outcome": "failed", "messages": ["boom"]}, True),
        ({"message": "boom"}, {}, False),
        ({"min_peak": "500m"}, {"peak_bytes": 600 * MIB}, True),
        ({"min_peak": "500m"}, {"peak_bytes": 400 * MIB}, False),
        ({"min_peak": "500m"}, {"peak_bytes": 400 * MIB, "outcome": "oom"}, None),
    ],
)
def test_shows_bug(signature, trial, answer):
    run = judged(trial, signature=signature)
    assert (run.trials[0].shows_bug, run.reproduced) == (answer, answer)


@pytest.mark.parametrize(
    ("trial", "control", "answer"),
    [
        (LEAK, SLIGHT, True),
        (LEAK, FLAT, True),
        (LEAK, rate(-50, 10, "bounded"), True),
        (SLIGHT, SLIGHT, False),
        (FLAT, rate(0, 1, "bounded"), False),
        (LEAK, FLAT | {"outcome": "failed"}, None),
        (LEAK, FLAT | {"environment": "other"}, None),
        (LEAK, FLAT | {"purpose": "explain"}, None),
        (LEAK, {}, None),
    ],
)
def test_a_ratio_to_a_control(trial, control, answer):
    run = judged(trial, control | {"variant": "control"}, signature={"control": "control", "min_ratio": 10})
    assert run.trials[0].shows_bug is answer
    assert not run.trials[1].shows_bug


def test_a_ratio_of_peaks_takes_the_median_control():
    controls = [{"variant": "control", "peak_bytes": peak * MIB} for peak in (100, 110, 900)]
    signature = {"control": "control", "ratio_of": "peak", "min_ratio": 3}
    assert judged({"peak_bytes": 400 * MIB}, *controls, signature=signature).reproduced


@pytest.mark.parametrize(
    ("reporter", "trial", "answer"),
    [
        ({"imported": True}, {}, None),
        ({"imported": True}, LEAK | {"steps": 900}, True),
        ({"imported": True}, {"verdict": "growing"}, None),
        ({"imported": True, "needs_memory": "4g"}, LEAK | {"steps": 900}, None),
        ({}, {}, True),
    ],
)
def test_dying_at_our_limit_does_not_prove_an_imported_bug(reporter, trial, answer):
    assert judged(trial | {"outcome": "oom"}, reporter=reporter).reproduced is answer


def test_reproduced_is_about_the_first_variant_in_the_first_environment():
    others = [FLAT | {"variant": "control"}, FLAT | {"environment": "other"}, FLAT | {"purpose": "explain"}]
    assert judged(LEAK, FLAT, LEAK, *others).reproduced is True
    assert judged(LEAK, FLAT, FLAT).reproduced is None
    assert judged(LEAK, FLAT, FLAT, FLAT, LEAK).reproduced is True
    assert judged(FLAT, FLAT, VAGUE).reproduced is False
    assert judged(FLAT, VAGUE).reproduced is None
    assert judged(LEAK, FLAT).reproduced is None
    assert judged(LEAK, VAGUE, VAGUE).reproduced is None
    assert judged(LEAK | {"variant": "control"}).reproduced is None
    assert judged().reproduced is None


@pytest.mark.parametrize("signature", [None, {"signal": "SIGSEGV"}])
def test_one_segmentation_fault_in_three_repeats_is_a_yes(signature):
    crash = {"outcome": "crashed", "signal": 11, "crash": {"signal": 11}}
    run = judged(FLAT, crash, FLAT, signature=signature)
    assert ([trial.shows_bug for trial in run.trials], run.reproduced) == ([False, True, False], True)


@pytest.mark.parametrize(
    ("expect", "trial", "met", "words"),
    [
        (None, LEAK, None, None),
        ({"shows_bug": False, "max_growth_per_step": "1k"}, FLAT, True, None),
        ({"shows_bug": False}, LEAK, False, "not to show the bug; it did"),
        ({"shows_bug": True}, VAGUE, None, "could not be told"),
        ({"outcome": "completed"}, {"outcome": "failed"}, False, "completed; it was failed"),
        ({"outcome": "completed"}, {"outcome": "timeout"}, False, "it was timeout"),
        ({"outcome": "failed"}, {"outcome": "failed"}, True, None),
        ({"max_growth_per_step": "10k"}, LEAK, False, "10 KiB or less; it was 262 KiB (261 KiB to 263 KiB)"),
        ({"max_peak": "1g"}, {"outcome": "failed", "peak_bytes": MIB}, None, "The script failed"),
        ({"verdict": "bounded"}, {"outcome": "untested"}, None, "untested"),
    ],
)
def test_expectations(expect, trial, met, words):
    result = judged(trial, variants=[{"name": "reported", "expect": expect}]).trials[0]
    assert result.expectation_met is met
    assert words in result.unmet[0] if words else result.unmet == []
