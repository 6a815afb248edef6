"""Which loop a longer trial may change."""

import numpy as np
import pytest

from reprokit.analysis.lengthening import plan_longer
from reprokit.runs.model import Trial
from reprokit.units import GIB
from tests.analysis.test_phases import RISING, between, loop, trial_of


@pytest.mark.parametrize(
    ("facts", "entries", "lengthened"),
    [
        ({"builds": True}, 1, "loop_3"),
        ({"result_used": True}, 1, None),
        ({"yields": True}, 1, None),
        ({}, 30, None),
    ],
)
def test_only_a_loop_that_drives_the_program_is_lengthened(facts, entries, lengthened):
    columns = {"loop_3": between(0, 299, 900), "loop_3.entries": np.ceil(np.linspace(1, entries, 300))}
    trial = Trial(
        number=1, variant="reported", engine="docker", limit_bytes=4 * GIB, outcome="completed", seconds=6
    )
    plan = plan_longer(
        trial, trial_of(held=RISING, **columns), [loop("loop_3", over_range=True, **facts)], 600
    )
    assert (plan and plan.loop) == lengthened
