"""What counts as the same bug on another release."""

import pytest

from reprokit.cases.model import Conditions
from reprokit.experiments.bisect.judge import Bug
from reprokit.runs.model import TensorGrowth, Trial
from reprokit.units import GIB, KIB


def trial(outcome="completed", verdict="bounded", rate=0.0, spread=0.0, **fields):
    usual = {"number": 1, "variant": "reported", "engine": "docker", "limit_bytes": GIB, "steps": 4000}
    growth = {
        "growth_bytes_per_step": rate * KIB,
        "growth_interval": ((rate - spread) * KIB, (rate + spread) * KIB),
    }
    return Trial(outcome=outcome, verdict=verdict, **usual | growth | fields)


LEAK = Bug(None, trial("oom", "growing", 256))
CRASH = Bug(None, trial("crashed", "inconclusive", signal=6, steps=None, seconds=2))


@pytest.mark.parametrize(
    ("other", "answer"),
    [
        (trial("stopped", "growing", 250, steps=300), True),
        (trial("crashed", "growing", 260, signal=6), True),
        (trial("completed", "growing", 100), True),
        (trial("completed", "growing", 6.4), False),
        (trial("crashed", "growing", 6.4, signal=6), False),
        (trial("completed", "bounded"), False),
        (trial("completed", "inconclusive", 1, spread=2), False),
        (trial("completed", "inconclusive", 40, spread=30), None),
        (trial("crashed", "bounded", signal=11, steps=50), None),
        (trial("failed", "bounded", exit_code=1), None),
        (trial("oom", "growing", 256 * 50), None),
        (trial("untested"), None),
    ],
)
def test_growth_is_judged_by_its_rate(other, answer):
    assert LEAK.is_in(other) is answer


@pytest.mark.parametrize(
    ("other", "answer"),
    [
        (trial("crashed", signal=6), True),
        (trial("completed"), False),
        (trial("completed", "growing", 100), False),
        (trial("crashed", signal=11), None),
        (trial("failed", exit_code=1), None),
        (trial("timeout", seconds=3), None),
        (trial("timeout", seconds=300), False),
    ],
)
def test_a_crash_is_judged_by_its_signal(other, answer):
    assert CRASH.is_in(other) is answer


def test_leaked_tensors_are_judged_by_their_count():
    def counting(verdict, count, **fields):
        return trial(tensors=TensorGrowth(verdict=verdict, growth_count_per_step=count), **fields)

    bug = Bug(None, counting("growing", 1.0))
    assert bug.is_in(counting("growing", 0.9)) is True
    assert bug.is_in(counting("bounded", 0.0, verdict_reason="the heap grows", rate=500)) is False


def test_steps_of_different_loops_are_not_compared():
    bug = Bug(None, trial("oom", "growing", 256, step="batch", growth_bytes_per_second=1e6))
    assert bug.is_in(trial("oom", "growing", 25600, step="epoch", growth_bytes_per_second=1e6)) is True


def test_a_signature_outranks_the_rate_and_may_forbid_stopping_early():
    by_rate = Bug(Conditions(min_growth_per_step="200k"), LEAK.reference)
    assert by_rate.is_in(trial("completed", "growing", 100, shows_bug=False)) is False
    assert by_rate.can_stop_early
    assert not Bug(Conditions(outcome="oom"), LEAK.reference).can_stop_early
    assert not CRASH.can_stop_early


def test_running_out_of_memory_is_the_same_bug_however_the_process_ended():
    bug = Bug(None, trial("oom", "inconclusive", signal=9))
    assert bug.is_in(trial("oom", "inconclusive", exit_code=1)) is True
    assert bug.is_in(trial("completed")) is False
