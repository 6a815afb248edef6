"""What counts as the same bug on another release."""

import pytest

from reprokit.bugs.kinds import bug_in
from reprokit.bugs.tolerance import BISECT
from reprokit.cases.model import Conditions
from reprokit.runs.model import CountGrowth, Trial
from reprokit.units import GIB, KIB


def trial(outcome="completed", verdict="bounded", rate=0.0, spread=0.0, **fields):
    usual = {"number": 1, "variant": "reported", "engine": "docker", "limit_bytes": GIB, "steps": 4000}
    growth = {
        "growth_bytes_per_step": rate * KIB,
        "growth_interval": ((rate - spread) * KIB, (rate + spread) * KIB),
    }
    return Trial(outcome=outcome, verdict=verdict, **usual | growth | fields)


LEAK = bug_in(trial("oom", "growing", 256), None)
CRASH = bug_in(trial("crashed", "inconclusive", signal=6, steps=None, seconds=2), None)


@pytest.mark.parametrize(
    ("other", "answer"),
    [
        (trial("stopped", "growing", 250, steps=300), True),
        (trial("crashed", "growing", 260, signal=6), True),
        (trial("completed", "growing", 100), True),
        (trial("completed", "growing", 6.4), False),
        (trial("crashed", "growing", 6.4, signal=6), False),
        (trial("completed", "bounded"), False),
        (trial("completed", "bounded", rules_out_bytes_per_step=200 * KIB), False),
        (trial("completed", "bounded", rules_out_bytes_per_step=300 * KIB), None),
        (trial("completed", "inconclusive", 1, spread=2), False),
        (trial("completed", "inconclusive", 40, spread=30), None),
        (trial("crashed", "bounded", signal=11, steps=50), None),
        (trial("failed", "bounded", exit_code=1), None),
        (trial("oom", "growing", 256 * 50), None),
        (trial("untested"), None),
    ],
)
def test_growth_is_judged_by_its_rate(other, answer):
    assert LEAK.seen_in(other, BISECT) is answer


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
    assert CRASH.seen_in(other, BISECT) is answer


def test_leaked_tensors_are_judged_by_their_count():
    def counting(verdict, count, **fields):
        return trial(tensors=CountGrowth(verdict=verdict, growth_count_per_step=count), **fields)

    bug = bug_in(counting("growing", 1.0), None)
    assert bug.seen_in(counting("growing", 0.9), BISECT) is True
    assert bug.seen_in(counting("bounded", 0.0, verdict_reason="the heap grows", rate=500), BISECT) is False


def test_steps_of_different_loops_are_not_compared():
    bug = bug_in(trial("oom", "growing", 256, step_kind="fit", growth_bytes_per_second=1e6), None)
    assert (
        bug.seen_in(trial("oom", "growing", 25600, step_kind="loop", growth_bytes_per_second=1e6), BISECT)
        is True
    )


def test_a_signature_outranks_the_rate_and_may_forbid_stopping_early():
    by_rate = bug_in(LEAK.reference, Conditions(min_growth_per_step="200k"))
    assert by_rate.seen_in(trial("completed", "growing", 100, shows_bug=False), BISECT) is False
    assert by_rate.stop_when(BISECT)
    assert not bug_in(LEAK.reference, Conditions(outcome="oom")).stop_when(BISECT)
    assert not CRASH.stop_when(BISECT)


def test_running_out_of_memory_is_the_same_bug_however_the_process_ended():
    bug = bug_in(trial("oom", "inconclusive", signal=9), None)
    assert bug.seen_in(trial("oom", "inconclusive", exit_code=1), BISECT) is True
    assert bug.seen_in(trial("completed"), BISECT) is False
