"""Which caught errors cast doubt on a flat trial."""

import pytest

from reprokit.bugs.memory.caught import newly_caught
from reprokit.runs.evidence import Caught
from reprokit.runs.model import Trial


def trial(steps, times, kind="ValueError"):
    caught = times and [Caught(type=kind, line="repro.py:4", times=times)]
    return Trial(number=1, variant="reported", engine="local", limit_bytes=1, steps=steps, caught=caught)


@pytest.mark.parametrize(
    ("with_the_bug", "is_new"),
    [
        (trial(5, 4), False),
        (trial(1025, 256), False),
        (trial(600, None), False),
        (trial(600, []), True),
        (trial(600, 1), True),
        (trial(600, 512, "KeyError"), True),
    ],
)
def test_an_error_that_came_with_the_bug_is_a_part_of_the_work(with_the_bug, is_new):
    assert bool(newly_caught(trial(1000, 256), [with_the_bug])) is is_new


@pytest.mark.parametrize(("steps", "is_new"), [(600, False), (20, True)])
def test_an_error_may_end_a_loop_that_went_as_far_as_the_bugs(steps, is_new):
    ended = trial(steps, 1)
    ended.caught[0].ends_a_loop = True
    assert bool(newly_caught(ended, [trial(300, [])])) is is_new
