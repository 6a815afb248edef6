"""Which phase decides, what the reply says of the others, and what longer trial is planned. Made-up curves."""

import numpy as np
import pytest

from reprokit.analysis.lengthening import plan_longer, why_set_aside
from reprokit.bugs.memory.phases import where_it_rose
from reprokit.runs.model import Lengthening, Trial
from reprokit.units import GIB, KIB, MIB
from tests.analysis.curves import trial_of
from tests.analysis.test_assess import COUNT, FLAT, RISING, assessed, between


def rise(first, last, size):
    return np.interp(COUNT, [first, last], [0, size])


def loop(key, **facts):
    return {"kind": "loop", "key": key, "file": "repro.py", **facts}


def told(trial):
    return " ".join(where_it_rose(trial, "repro.py"))


@pytest.mark.parametrize("is_freed", [False, True])
@pytest.mark.parametrize("later", [{}, {"loop_9": between(110, 299, 900)}])
def test_nothing_that_follows_hides_a_rise(later, is_freed):
    held = FLAT + rise(0, 100, 50 * MIB) * ~(is_freed & (COUNT > 101))
    trial = assessed(trial_of(held=held, loop_3=between(0, 100, 500), **later), notes=[loop("loop_3")])
    assert (trial.verdict, trial.step_line, trial.steps) == ("growing", "repro.py:3", 500)
    assert trial.growth_bytes_per_step == pytest.approx(50 * MIB / 500, rel=0.05)
    verdicts = [phase.verdict for phase in trial.phases if phase.steps]
    assert verdicts == ["growing", *["bounded"] * len(later)]


def test_quick_loading_is_set_up():
    samples = trial_of(
        held=FLAT + rise(0, 15, 80 * MIB), loop_1=between(0, 15, 400), loop_5=between(16, 299, 90)
    )
    trial = assessed(samples, notes=[loop("loop_1", builds=True), loop("loop_5")])
    assert (trial.verdict, trial.step_line) == ("bounded", "repro.py:5")
    assert [phase.line for phase in trial.phases if phase.is_set_up] == ["repro.py:1"]


def test_a_brief_start_up_does_not_unsettle_a_brief_loop():
    samples = trial_of(held=(FLAT + rise(0, 16, 80 * MIB))[:32], loop_3=between(18, 30, 300)[:32])
    assert assessed(samples, notes=[loop("loop_3")]).verdict == "bounded"


def test_the_thread_that_touches_the_pages_makes_the_steps():
    columns = {"loop_2": between(0, 299, 5000), "loop_8": between(0, 299, 300)}
    faults = {"loop_2.faults": 0 * COUNT, "loop_8.faults": 256 * COUNT, "faults": 256 * COUNT}
    trial = assessed(
        trial_of(held=RISING, **columns, **faults), notes=[loop("loop_2", lane=1), loop("loop_8", lane=2)]
    )
    assert trial.step_line == "repro.py:8"
    assert trial.growth_bytes_per_step == pytest.approx(MIB, rel=0.05)


def test_what_is_kept_once_an_epoch_is_counted_by_epochs():
    epochs = between(0, 299, 60)
    samples = trial_of(held=FLAT + 2 * MIB * epochs, loop_1=epochs, loop_2=between(0, 299, 6000))
    notes = [loop("loop_1", epochs=True), loop("loop_2")]
    assert assessed(samples, notes=notes).step_line == "repro.py:2"
    trial = assessed(samples, notes=[*notes, {"kind": "rises-between-runs", "key": "loop_2"}])
    assert (trial.step_line, trial.growth_bytes_per_step) == ("repro.py:1", pytest.approx(2 * MIB, rel=0.05))


@pytest.mark.parametrize(("rounds", "verdict"), [(2, "growing"), (10, "bounded")])
def test_many_short_lived_workers_are_a_sawtooth_and_a_few_are_phases(rounds, verdict):
    columns, width = {"main.held": FLAT, "loop_9": between(0, 299, rounds)}, 300 // rounds
    for number in range(rounds):
        first, last = number * width, (number + 1) * width - 1
        alive = np.where((first <= COUNT) & (last >= COUNT), 1, np.nan)
        columns[f"child{number + 1}.held"] = rise(first, last, 40 * MIB) * alive
        columns[f"child{number + 1}.loop_4"] = between(first, last, 200) * alive
        columns[f"child{number + 1}.loop_4.entries"] = alive
    held = np.nansum([values for name, values in columns.items() if name.endswith("held")], axis=0)
    trial = assessed(trial_of(held=held, **columns), notes=[loop("loop_9", over_range=True), loop("loop_4")])
    assert (trial.verdict == "growing") == (verdict == "growing")


def test_bounded_says_what_it_rules_out_and_noise_that_hides_much_is_inconclusive():
    quiet = assessed(trial_of(held=FLAT, loop_1=COUNT))
    assert quiet.verdict == "bounded" and 0 < quiet.rules_out_bytes_per_step < KIB
    noise = np.repeat(np.random.default_rng(1).uniform(0, 300 * MIB, 12), 25)
    loud = assessed(trial_of(held=FLAT + noise, loop_1=COUNT))
    assert (loud.verdict, loud.rules_out_bytes_per_step) == ("inconclusive", None)


@pytest.mark.parametrize("seed", range(4))
def test_extremes_that_agree_by_chance_rule_out_no_leak(seed):
    held = FLAT + COUNT * 20 * KIB + np.random.default_rng(seed).uniform(0, 10 * MIB, 30).repeat(10)
    held[[100, 200, 270]], held[[110, 210, 280]] = FLAT[0] - 5 * MIB, FLAT[0] + 25 * MIB
    assert assessed(trial_of(held=held, loop_1=COUNT)).verdict != "bounded"


def test_a_floor_that_surely_rises_under_teeth_is_not_bounded():
    room_to_reuse = np.interp(COUNT, [0, 160, 165, 299], [6, 6, 0, 0]) * MIB
    held = FLAT + room_to_reuse + COUNT * 9 * KIB + COUNT % 15 * 0.6 * MIB
    assert assessed(trial_of(held=held, loop_1=COUNT)).verdict != "bounded"


def test_the_last_passes_of_a_loop_are_not_the_steps_of_the_next():
    entered = np.where(COUNT >= 290, 1, np.nan)
    columns = {"loop_3": between(0, 290, 900), "loop_3.entries": np.ones(300)}
    columns |= {"loop_7": 10 * entered, "loop_7.entries": entered}
    freed_at_once = {"kind": "loop-run", "key": "loop_7", "first": 0, "rise": 2 * MIB}
    trial = assessed(trial_of(held=FLAT, **columns), notes=[loop("loop_3"), loop("loop_7"), freed_at_once])
    assert (trial.verdict, trial.steps) == ("inconclusive", 10)


@pytest.mark.parametrize(("epochs", "verdict"), [(True, "inconclusive"), (False, "bounded")])
def test_a_few_quick_passes_are_set_up_unless_they_are_epochs(epochs, verdict):
    columns = {"loop_3": between(5, 7, 5), "loop_7": between(8, 299, 900)}
    notes = [loop("loop_3", epochs=epochs), loop("loop_7")]
    notes.append({"kind": "loop-run", "key": "loop_3", "first": 0, "rise": 2 * MIB})
    assert assessed(trial_of(held=FLAT + rise(5, 7, 2 * MIB), **columns), notes=notes).verdict == verdict


def planned(held, passes=300, outcome="completed", limit=4 * GIB, timeout=600):
    samples, notes = trial_of(held=held, loop_1=between(0, 299, passes)), [loop("loop_1", over_range=True)]
    trial = Trial(
        number=1, variant="reported", engine="docker", limit_bytes=limit, outcome=outcome, seconds=6
    ).model_copy(update={"peak_bytes": int(held.max())})
    return plan_longer(trial, samples, notes, timeout)


@pytest.mark.parametrize(
    ("grown", "workers", "is_set_aside"), [(200, 6, True), (200, 2, False), (2, 6, False)]
)
def test_new_workers_do_not_show_that_the_growth_of_the_first_ones_ends(grown, workers, is_set_aside):
    held, notes = FLAT + rise(0, 299, grown * MIB), [loop("loop_1")]
    before = assessed(trial_of(held=held, loop_1=between(0, 299, 900)), notes=notes)
    before.process, before.peak_bytes = "child", int(held.max())
    assert before.verdict == "growing"
    how = Lengthening(factor=3, loop="loop_1", step="loop_1", timeout=60)
    longer = before.model_copy(update={"verdict": "bounded", "lengthened": how})
    samples, child = trial_of(held=FLAT, loop_1=between(0, 299, 2700)), [{"kind": "child"}]
    why = why_set_aside(before, notes + 2 * child, longer, samples, notes + workers * child)
    assert bool(why) == is_set_aside


def test_a_longer_trial_is_planned_within_the_limits():
    assert planned(FLAT) is None
    assert planned(RISING, outcome="oom") is None
    assert (planned(RISING).loop, planned(RISING).factor) == ("loop_1", 4)
    assert planned(RISING, limit=GIB).factor == 2
    assert planned(RISING, timeout=18).factor == 2
    assert planned(RISING, limit=400 * MIB) is None
    assert planned(FLAT + between(0, 299, 5) * MIB, passes=5).factor > 4


def test_an_endless_loop_gets_more_time():
    how = planned(RISING, outcome="timeout", timeout=6)
    assert (how.loop, how.timeout) == (None, 24)


def malloc_read_until(last, **figures):
    reads = np.minimum(COUNT, last).astype(int)
    return {"malloc_reads": reads + 1.0} | {name: values[reads] for name, values in figures.items()}


@pytest.mark.parametrize(("last_reading", "verdict"), [(299, "bounded"), (1, "inconclusive")])
def test_filling_an_array_is_no_leak_however_old_the_figures_of_malloc_are(last_reading, verdict):
    held, array = FLAT + rise(5, 299, 100 * MIB), 100 * MIB * (COUNT >= 4)
    columns = {"main.held": held, "main.reserved": FLAT + array, "loop_3": between(5, 299, 900)}
    malloc = malloc_read_until(last_reading, allocated=FLAT + array, mapped=array, in_use=held)
    assert assessed(trial_of(held=held, **columns, **malloc), notes=[loop("loop_3")]).verdict == verdict


@pytest.mark.parametrize("hidden", [-64 * MIB * (COUNT >= 290), 64 * MIB * (abs(COUNT - 34) < 3)])
def test_address_space_that_comes_and_goes_makes_no_leak_a_first_use(hidden):
    held = FLAT + rise(5, 299, 20 * MIB)
    columns = {"main.held": held, "main.reserved": held + GIB + hidden, "loop_3": between(5, 299, 900)}
    malloc = malloc_read_until(299, allocated=held + GIB * (COUNT >= 4), in_use=held)
    trial = assessed(trial_of(held=held, **columns, **malloc), notes=[loop("loop_3")])
    assert (trial.verdict, trial.first_use_bytes) == ("growing", None)


def test_an_old_figure_of_malloc_rules_out_no_leak():
    held = FLAT + np.random.default_rng(1).uniform(0, 1, 15).repeat(20) * 10 * MIB

    def verdict(**malloc):
        samples = trial_of(held=held, loop_3=between(0, 299, 900), **malloc)
        return assessed(samples, notes=[loop("loop_3")]).verdict

    assert verdict(**malloc_read_until(299, in_use=FLAT)) == "bounded"
    assert verdict(**malloc_read_until(1, in_use=FLAT)) == verdict() == "inconclusive"


@pytest.mark.parametrize(("size", "verdict"), [(20, "inconclusive"), (200, "growing")])
def test_a_rise_in_freed_memory_alone_must_dwarf_the_temporaries(size, verdict):
    held = FLAT + rise(0, 299, size * MIB) + COUNT % 3 * 8 * MIB
    samples = trial_of(held=held, loop_3=between(0, 299, 900), **malloc_read_until(299, in_use=FLAT))
    assert assessed(samples, notes=[loop("loop_3")]).verdict == verdict


def test_the_last_imports_do_not_unsettle_a_loop_that_only_sleeps():
    samples = trial_of(held=FLAT + rise(0, 14, 3 * MIB), loop_3=between(15, 299, 300))
    assert assessed(samples, notes=[loop("loop_3", waits="only")]).verdict == "bounded"


@pytest.mark.parametrize(("span", "lengthened"), [((0, 148), "loop_9"), ((148, 299), "loop_1")])
def test_a_range_of_the_same_length_feeds_a_loop_only_if_it_runs_beside_it(span, lengthened):
    columns = {"loop_1": between(0, 150, 300), "loop_9": between(*span, 300), "loop_9.entries": np.ones(300)}
    faults = {"loop_1.faults": 256 * COUNT.clip(0, 150), "loop_9.faults": 0 * COUNT}
    samples = trial_of(
        held=FLAT + rise(0, 150, 150 * MIB), faults=faults["loop_1.faults"], **columns, **faults
    )
    notes = [loop("loop_1"), loop("loop_9", over_range=True, lane=1)]
    trial = Trial(
        number=1, variant="reported", engine="docker", limit_bytes=4 * GIB, outcome="completed", seconds=6
    )
    plan = plan_longer(trial, samples, notes, 600)
    assert (plan.step, plan.loop) == ("loop_1", lengthened)


def test_a_slow_start_of_node_is_no_growth():
    heap = np.where(COUNT > 280, 6.0 * MIB, np.nan)
    samples = trial_of(held=FLAT + rise(0, 280, 12 * MIB), js_heap=heap, loop_1=between(281, 299, 3))
    trial = assessed(samples, notes=[loop("loop_1")])
    assert (trial.verdict, trial.steps) == ("inconclusive", 3)
