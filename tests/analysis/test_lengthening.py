"""Which loop a longer trial may change."""

import numpy as np
import pytest

from reprokit.analysis.lengthening import plan_longer, why_set_aside
from reprokit.runs.model import Lengthening, Trial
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


@pytest.mark.parametrize(("steps", "is_set_aside"), [(3400, False), (9000, True)])
def test_a_leak_that_fills_the_limit_within_the_written_steps_counts(steps, is_set_aside):
    facts = {"variant": "reported", "engine": "local", "limit_bytes": GIB, "step_kind": "loop"}
    quiet = Trial(number=1, outcome="completed", steps=4200, **facts)
    how = Lengthening(of=1, factor=4, loop="loop_3", timeout=60)
    longer = Trial(number=2, outcome="oom", verdict="growing", steps=steps, lengthened=how, **facts)
    assert bool(why_set_aside(quiet, [], longer, trial_of(held=RISING), [])) == is_set_aside
