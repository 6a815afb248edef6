"""What is said of a trial's curve, of its ending and of its GPU."""

from reprokit.analysis.outcome import Ending, classify
from reprokit.cases.model import Limits
from reprokit.environments.cuda import card_warning
from reprokit.runs.model import Phase
from reprokit.units import MIB
from tests.analysis.curves import trial_of
from tests.analysis.test_assess import COUNT, FLAT, TOO_LITTLE, assessed, between
from tests.analysis.test_books import served
from tests.analysis.test_phases import loop, rise, told
from tests.engines.test_gpu import gpu_lock


def too_little_evidence_says_what_would_settle_it():
    for samples in TOO_LITTLE:
        yield assessed(samples).verdict_reason


def bounded_says_what_it_rules_out():
    yield assessed(trial_of(held=FLAT, loop_1=COUNT)).verdict_reason


def rising_tensors_are_growth_in_flat_memory():
    samples = trial_of(held=FLAT, loop_2=COUNT * 10, tensors=COUNT * 10, tensor_bytes=COUNT * 640)
    yield assessed(samples).verdict_reason


def a_rise_is_placed_and_a_later_flat_loop_is_named():
    for later in ({}, {"loop_9": between(110, 299, 900)}):
        samples = trial_of(held=FLAT + rise(0, 100, 50 * MIB), loop_3=between(0, 100, 500), **later)
        yield told(assessed(samples, notes=[loop("loop_3")]))


def quick_loading_is_set_up_and_is_owned_up_to():
    loops = {"loop_1": between(0, 15, 400), "loop_5": between(16, 299, 90)}
    samples = trial_of(held=FLAT + rise(0, 15, 80 * MIB), **loops)
    yield told(assessed(samples, notes=[loop("loop_1", builds=True), loop("loop_5")]))


def the_client_of_a_growing_server_is_not_called_flat_whether_or_not_its_loop_is_marked():
    for marked in (False, True):
        notes = [loop("loop_4", marked=marked, over_range=True)]
        yield told(assessed(served(FLAT + rise(20, 295, 55 * MIB)), notes=notes))


def a_kill_for_the_machines_own_lack_of_memory_is_not_the_cases():
    yield classify(Ending(1, signal=9, oom_kills=1, reached_limit=False), Limits(), "")[1]


def a_rise_within_one_run_of_a_test():
    samples = trial_of(held=FLAT + rise(0, 299, 50 * MIB), loop_3=between(0, 299, 500))
    trial = assessed(samples, notes=[loop("loop_3")])
    trial.phases.append(Phase(kind="test", verdict="bounded", start_seconds=6, seconds=1, rise_bytes=0))
    yield told(trial)


def a_card_that_the_wheel_has_no_code_for():
    yield card_warning("NVIDIA H100 80GB HBM3", 9.0, gpu_lock("2.15.1"))
