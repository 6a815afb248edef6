"""No rise is missed and no limit is too low, whichever process or kind of memory it is in. Made-up curves."""

import ast

import numpy as np
import pytest

from reprokit.analysis.lengthening import plan_longer
from reprokit.probe.agent.loop_facts import LoopFacts
from reprokit.probe.supervisor import kernel
from reprokit.units import KIB, MIB
from tests.analysis.curves import trial_of
from tests.analysis.test_assess import COUNT, FLAT, assessed, between
from tests.analysis.test_phases import loop, malloc_read_until, rise
from tests.analysis.test_signature import FLAT as BOUNDED
from tests.analysis.test_signature import LEAK, judged

SHELL = np.full(300, 1.0 * MIB)
BUSY, IDLE = COUNT * 0.01, COUNT * 0.00004


def served(server, unlisted=0, **columns):
    """A shell that runs a server, which has no loop, and a client, which has."""
    own = {"main.held": SHELL, "child1.held": server, "child2.held": FLAT}
    client = {"child2.loop_4": between(20, 295, 900)}
    return trial_of(held=sum(own.values()) + unlisted, **own | client | columns)


@pytest.mark.parametrize("marked", [False, True])
def test_a_flat_client_does_not_clear_its_server(marked):
    samples, notes = served(FLAT + rise(20, 295, 55 * MIB)), [loop("loop_4", marked=marked, over_range=True)]
    trial = assessed(samples, notes=notes)
    assert (trial.verdict, trial.process, trial.steps) == ("growing", "child 1", None)
    assert trial.growth_bytes_per_second == pytest.approx(10 * MIB, rel=0.05)
    trial.seconds, trial.peak_bytes = 6, 160 * MIB
    assert plan_longer(trial, samples, notes, 600).loop == "loop_4"


def test_a_server_that_frees_all_as_it_shuts_down_is_still_the_one_that_grew():
    server = np.where(COUNT < 292, FLAT + rise(20, 292, 55 * MIB), FLAT)
    trial = assessed(served(server), notes=[loop("loop_4")])
    assert (trial.verdict, trial.process) == ("growing", "child 1")


def test_workers_that_end_in_the_last_pass_do_not_hide_the_rise():
    steps = between(0, 280, 1985) + 15 * (COUNT > 290)
    held = np.where(COUNT < 282, FLAT + rise(0, 280, 100 * MIB), FLAT / 2)
    trial = assessed(trial_of(held=held, loop_4=steps), notes=[loop("loop_4")])
    assert trial.rise_bytes == pytest.approx(100 * MIB, rel=0.1)


def test_a_rise_under_a_client_that_is_over_at_once_is_no_mere_jump():
    loops = {"child2.loop_4": between(30, 34, 250), "child2.loop_9": between(35, 295, 400)}
    samples = served(FLAT + rise(30, 34, 75 * MIB), **loops)
    assert assessed(samples, notes=[loop("loop_4"), loop("loop_9")]).verdict == "inconclusive"


def test_a_server_grows_with_its_clients_steps_however_the_machine_slows():
    steps = np.floor(900 * np.sqrt(rise(20, 295, 1)))
    samples = served(FLAT + steps * 64 * KIB, **{"child2.loop_4": np.where(COUNT < 20, np.nan, steps)})
    assert assessed(samples, notes=[loop("loop_4")]).verdict == "growing"


@pytest.mark.parametrize(("works_until", "verdict"), [(200, "inconclusive"), (299, "bounded")])
def test_memory_that_is_level_only_while_nothing_happens_has_not_levelled_off(works_until, verdict):
    samples = trial_of(held=FLAT + rise(0, 200, 50 * MIB), cpu=IDLE + np.minimum(BUSY, BUSY[works_until]))
    assert assessed(samples).verdict == verdict


def test_each_process_has_a_verdict_and_the_limit_holds_for_all():
    noise = np.random.default_rng(0).uniform(0, 2 * MIB, 30).repeat(10)
    quiet, loud = (assessed(served(FLAT + each), notes=[loop("loop_4")]) for each in (0, noise))
    assert {phase.process: phase.verdict for phase in quiet.phases} == dict.fromkeys(
        ["main", "child 1", "child 2"], "bounded"
    )
    assert loud.verdict == "bounded"
    assert loud.rules_out_bytes_per_step > 2 * quiet.rules_out_bytes_per_step


@pytest.mark.parametrize("curve", [rise(20, 295, 40 * MIB), np.sqrt(rise(20, 295, 1)) * 40 * MIB])
def test_a_rise_that_no_process_has_is_not_bounded(curve):
    trial = assessed(served(FLAT, unlisted=curve), notes=[loop("loop_4")])
    assert trial.verdict != "bounded"
    assert trial.growth_bytes_per_second > 2 * MIB


def test_files_that_workers_leave_in_shared_memory_are_no_first_use():
    files = rise(20, 295, 40 * MIB)
    assert assessed(served(FLAT, unlisted=files, shared=files), notes=[loop("loop_4")]).verdict == "growing"


def test_a_later_loop_of_the_client_does_not_make_set_up_of_a_servers_noisy_rise():
    noise = np.random.default_rng(0).uniform(0, 30 * MIB, 30).repeat(10) * (COUNT > 25) * (COUNT < 190)
    loops = {"child2.loop_4": between(20, 190, 900), "child2.loop_8": between(191, 299, 300)}
    samples = served(FLAT + rise(20, 60, 20 * MIB) + noise, **loops)
    assert assessed(samples, notes=[loop("loop_4"), loop("loop_8")]).verdict == "inconclusive"


def test_the_limit_holds_for_every_loop_and_not_only_the_last():
    noise = np.random.default_rng(0).uniform(0, 3 * MIB, 300) * (COUNT < 140)
    loops = {"loop_1": between(0, 140, 300), "loop_5": between(141, 299, 5000)}
    samples, notes = trial_of(held=FLAT + noise, **loops), [*map(loop, loops)]
    first, whole = (assessed(each, notes=notes) for each in (samples.first(141), samples))
    assert (whole.verdict, whole.steps) == ("bounded", 5000)
    assert whole.rules_out_bytes_per_step >= 0.9 * first.rules_out_bytes_per_step > 500


def test_a_faint_rise_beside_a_longer_loop_is_not_ruled_out():
    loops = {"loop_1": between(0, 140, 300), "loop_5": between(141, 299, 5000)}
    trial = assessed(trial_of(held=FLAT + rise(0, 140, 540 * KIB), **loops), notes=[*map(loop, loops)])
    assert trial.verdict == "bounded" and trial.rules_out_bytes_per_step > 540 * KIB / 300


def test_one_process_that_shrinks_does_not_hide_another_that_grows():
    growing, shrinking = FLAT + rise(0, 299, 30 * MIB), FLAT - rise(0, 299, 30 * MIB)
    columns = {"main.held": shrinking, "child1.held": growing, "loop_4": COUNT}
    wobble = np.random.default_rng(0).uniform(0, 9 * MIB, 300)
    trial = assessed(trial_of(held=growing + shrinking + wobble, **columns), notes=[loop("loop_4")])
    assert (trial.verdict, trial.process) == ("growing", "child 1")


def test_a_loop_in_a_handler_does_not_make_the_steps():
    calls = between(0, 299, 400)
    columns = {"comprehension_9": 5 * calls, "comprehension_9.entries": calls}
    trial = assessed(trial_of(held=FLAT + calls * 64 * KIB, **columns), notes=[loop("comprehension_9")])
    assert (trial.verdict, trial.steps) == ("growing", None)


@pytest.mark.parametrize(("cpu", "verdict"), [(BUSY, "bounded"), (IDLE, "inconclusive")])
@pytest.mark.parametrize("waiting", [{}, {"loop_2": COUNT}])
def test_a_trial_that_only_waited_clears_nothing(cpu, verdict, waiting):
    samples, notes = trial_of(held=FLAT, cpu=cpu, **waiting), [loop("loop_2", waits="only")]
    trial = assessed(samples, "timeout", notes)
    assert trial.verdict == verdict
    assert plan_longer(trial, samples, notes, 600) is None


def test_a_late_import_does_not_make_start_up_of_all_before_it():
    imports = np.interp(COUNT, [0, 10, 240, 250], [0, 300, 300, 600])
    samples = trial_of(held=FLAT + rise(10, 240, 60 * MIB), imports=imports, loop_9=between(255, 299, 100))
    assert assessed(samples).verdict == "growing"


def test_jumps_that_keep_coming_are_not_bounded():
    def verdict(*places):
        held = FLAT + sum(100 * MIB * (place <= COUNT) for place in places)
        return assessed(trial_of(held=held, loop_1=COUNT)).verdict

    assert verdict(100, 200) == "inconclusive"
    assert verdict(200) == verdict(60, 100) == "bounded"


def test_flat_loops_on_a_climbing_total_are_not_bounded():
    loops = {f"loop_{n + 1}": between(60 * n + 2, 60 * n + 58, 200) for n in range(5)}
    trial = assessed(trial_of(held=FLAT + COUNT // 60 * 20 * MIB, **loops), notes=[*map(loop, loops)])
    assert trial.verdict == "inconclusive"
    assert assessed(trial_of(held=FLAT, **loops), notes=[*map(loop, loops)]).verdict == "bounded"


@pytest.mark.parametrize("leak", [50, 400, 1500, 20_000])
@pytest.mark.parametrize(
    ("counter", "each", "last_reading"),
    [("allocated", 1, 1), ("allocated", 1, 299), ("blocks", 48, 299), ("blocks", 500, 299)],
)
def test_a_leak_into_freed_room_is_never_ruled_out(leak, counter, each, last_reading):
    in_malloc = counter == "allocated"
    counts = {"allocated": FLAT / 2, "blocks": FLAT / 1000}
    counts[counter] = counts[counter] + COUNT * leak / each
    malloc = malloc_read_until(last_reading, free=FLAT / 2 - in_malloc * COUNT * leak, **counts)
    trial = assessed(trial_of(held=FLAT, loop_1=COUNT, **{"main.held": FLAT}, **malloc))
    assert trial.verdict != "bounded" or trial.rules_out_bytes_per_step > leak


@pytest.mark.parametrize(
    ("facts", "read", "later", "verdict"),
    [
        ({"builds": True}, 0, 299, "inconclusive"),
        ({"assigned": True}, 0, 299, "inconclusive"),
        ({}, 1, 299, "inconclusive"),
        ({}, 0, 299, "growing"),
        ({"builds": True}, 1, 150, "growing"),
    ],
)
def test_a_loop_that_may_load_what_a_longer_loop_uses_is_in_doubt(facts, read, later, verdict):
    loaded = rise(0, 100, 200 * MIB)
    columns = {"loop_1": between(0, 100, 70), "loop_5": between(101, later, 300), "main.read": read * loaded}
    samples = trial_of(held=FLAT + loaded, **columns).first(later + 1)
    assert assessed(samples, notes=[loop("loop_1", **facts), loop("loop_5")]).verdict == verdict


@pytest.mark.parametrize(("freed_by", "is_given_back"), [(280, True), (299, False)])
def test_what_goes_only_as_the_script_ends_was_not_given_back(freed_by, is_given_back):
    held = FLAT + np.interp(COUNT, [0, 200, freed_by - 3, freed_by], [0, 40, 40, 0]) * MIB
    trial = assessed(trial_of(held=held, loop_1=between(0, 200, 900), **{"main.held": held}))
    assert (trial.verdict, trial.given_back_bytes is not None) == ("growing", is_given_back)


@pytest.mark.parametrize(("cache", "verdict"), [(0, "inconclusive"), (30 * MIB, "bounded")])
def test_kernel_memory_of_unknown_kind_is_a_doubt_unless_files_account_for_it(cache, verdict):
    columns = {"kernel_rest": rise(0, 299, 9 * MIB), "cache": rise(0, 299, cache)}
    assert assessed(trial_of(held=FLAT, loop_1=COUNT, **columns)).verdict == verdict


def test_the_kernels_caches_are_not_pinned():
    assert kernel.by_kind({"kernel": 90, "slab_reclaimable": 50, "pagetables": 10, "sock": 7}) == 37
    meter = kernel.ByHandles()
    totals = [(MIB, 9), (9 * MIB, 32), (9 * MIB + 64 * KIB, 33), (20 * MIB, 33), (20 * MIB, 32)]
    pinned = [meter.split(total, {0: {"Threads": threads}})[0] for total, threads in totals]
    assert pinned == [0, 0, 64 * KIB, 64 * KIB, 0]


@pytest.mark.parametrize(("steps", "answer"), [(900, False), (300, None)])
def test_a_stopped_control_is_clear_only_if_it_went_as_far_as_the_bug_needed(steps, answer):
    control = BOUNDED | {"variant": "control", "outcome": "stopped", "steps": steps}
    assert judged(LEAK | {"steps": 800}, control).trials[1].shows_bug is answer


@pytest.mark.parametrize(("began", "verdict"), [(284, "inconclusive"), (297, "bounded")])
def test_a_climb_in_the_last_steps_is_not_ruled_out_unless_it_is_one_jump(began, verdict):
    assert assessed(trial_of(held=FLAT + rise(began, 299, 8 * MIB), loop_1=COUNT)).verdict == verdict


def test_kernel_memory_is_judged_whole_and_raises_the_limit():
    pinned = rise(200, 299, 1 * MIB)
    split = {"kernel_rest": rise(0, 200, 2 * MIB), "kernel": pinned, "cache": 0 * COUNT}
    assert assessed(trial_of(held=FLAT, loop_1=COUNT, **split)).verdict == "inconclusive"
    slight = assessed(trial_of(held=FLAT, loop_1=COUNT, kernel_rest=COUNT * 3000, cache=0 * COUNT))
    assert slight.rules_out_bytes_per_step > 2900


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("if select([server], [], [], 0.1)[0]: handle(server.accept())", "inconclusive"),
        ("try: job = jobs.get(timeout=0.1)\n except Empty: continue\n handle(job)", "inconclusive"),
        ("handle(); sleep(0.1)", "bounded"),
        ("handle(jobs.get())", "bounded"),
        ("kept = jobs.get() * 1000", "bounded"),
    ],
)
def test_a_loop_that_polls_has_worked_only_if_the_processor_has(body, verdict):
    tree = ast.parse(f"while True:\n {body}")
    notes = [loop("loop_2", **LoopFacts(tree).of(tree.body[0]))]
    assert assessed(trial_of(held=FLAT, cpu=IDLE, loop_2=COUNT), notes=notes).verdict == verdict
    assert assessed(trial_of(held=FLAT, cpu=BUSY, loop_2=COUNT), notes=notes).verdict == "bounded"


@pytest.mark.parametrize(("builds", "verdict"), [(True, "inconclusive"), (False, "growing")])
def test_a_loop_may_load_for_a_server_that_has_no_loop(builds, verdict):
    samples = trial_of(held=FLAT + rise(0, 100, 80 * MIB), loop_1=between(0, 100, 100))
    assert assessed(samples, notes=[loop("loop_1", builds=builds)]).verdict == verdict


@pytest.mark.parametrize("with_the_bug_too", [False, True])
def test_a_worker_that_died_clears_nothing_unless_it_dies_with_the_bug_too(with_the_bug_too):
    died = {"error": {"type": "ModuleNotFoundError", "message": "", "process": "child"}}
    run = judged(LEAK | (died if with_the_bug_too else {}), BOUNDED | died | {"variant": "control"})
    assert run.trials[1].shows_bug is (False if with_the_bug_too else None)
