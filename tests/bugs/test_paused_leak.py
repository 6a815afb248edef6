"""A leak that pauses early on must not end its trial as a good one."""

import numpy as np
import pytest

from reprokit.analysis.assess import assess
from reprokit.bugs.kinds import bug_in
from reprokit.bugs.tolerance import BISECT
from reprokit.experiments.ask.short_trials import ShortTrial
from reprokit.runs.model import Trial
from reprokit.units import KIB, MIB
from tests.analysis.curves import trial_of


def loop(steps, grows_until):
    done = np.arange(float(steps))
    return trial_of(held=160 * MIB + np.minimum(done, grows_until) * 256 * KIB, loop_24=done)


@pytest.mark.parametrize(
    ("steps", "grows_until", "stops"), [(1100, 0, True), (1100, 500, False), (2100, 500, True)]
)
def test_a_level_stretch_after_a_steep_rise_goes_as_far_as_the_reference(steps, grows_until, stops):
    reference = Trial(number=1, variant="reported", engine="docker", limit_bytes=2**30, outcome="stopped")
    assess(reference, loop(2000, 2000), [])
    bug = bug_in(reference, None)
    for is_decided in (bug.stop_when(BISECT), ShortTrial(bug, 500).stop_when()):
        assert [is_decided(loop(steps, grows_until), []) for _ in range(2)][-1] is stops
