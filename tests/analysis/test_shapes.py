"""Real programs of ordinary shapes, whose memory is known by construction."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.engine

SHAPES = Path(__file__).parents[1] / "shapes"
FLAGS = ("--python", "3.11", "--with", "numpy==1.26.4", "--memory", "1g", "--timeout", "3m")


def last_trial(cli, name, *flags):
    return cli.json("run", SHAPES / name, *FLAGS, *flags)["trials"][-1]


def loops_of(trial):
    return [(phase["line"], phase["verdict"]) for phase in trial["phases"] if phase["steps"]]


def assert_grows(trial, rate):
    assert trial["verdict"] == "growing", trial["verdict_reason"]
    assert trial["growth_bytes_per_step"] == pytest.approx(rate, rel=0.2)


def test_a_loop_in_a_module_whose_memory_goes_on_return(cli):
    trial = last_trial(cli, "loop_in_module")
    assert_grows(trial, 65_536)
    assert trial["step_line"] == "lib.py:6"


@pytest.mark.parametrize("name", ["train_then_eval.py", "buggy_then_fixed.py"])
def test_a_later_flat_loop_hides_nothing(cli, name):
    trial = last_trial(cli, name)
    assert_grows(trial, 100_000)
    assert [verdict for _, verdict in loops_of(trial)] == ["growing", "bounded"]


def test_the_reply_tells_loading_from_leaking(cli):
    run = cli.json("explain", SHAPES / "load_then_train.py", *FLAGS)
    loading, training = ("load_then_train.py:4", "growing"), ("load_then_train.py:7", "bounded")
    assert {loading, training} <= set(loops_of(run["trials"][0]))
    assert re.search(r"line 4\b.*line 7\b", cli("report").stdout)
    assert run["explanation"]["kept_by"] == {"path": "rows", "owner": "case"}


def test_a_monitor_thread_does_not_make_the_steps(cli):
    trial = last_trial(cli, "monitor_thread.py")
    assert_grows(trial, 50_000)
    assert trial["steps"] == 1200


def test_each_worker_is_a_phase(cli):
    trial = last_trial(cli, "worker_processes.py")
    assert_grows(trial, 50_000)
    rising = [phase for phase in trial["phases"] if phase["verdict"] == "growing" and phase["steps"]]
    assert sorted((phase["process"], phase["line"]) for phase in rising) == [
        ("child 1", "worker_processes.py:4"),
        ("child 2", "worker_processes.py:4"),
    ]
    assert "in each of 2 child processes" in cli("report").stdout


def test_the_interval_covers_a_dict_that_doubles(cli):
    trial = last_trial(cli, "doubling_dict.py")
    low, high = trial["growth_interval"]
    assert trial["verdict"] == "growing" and low <= 67_000 <= high


def test_a_leak_under_noise_is_never_bounded(cli):
    trial = last_trial(cli, "slow_under_noise.py")
    if trial["verdict"] != "inconclusive":
        assert_grows(trial, 4000)


def test_filling_an_array_is_no_leak(cli):
    assert last_trial(cli, "fills_an_array.py")["verdict"] != "growing"


def test_a_longer_trial_shows_that_a_cache_fills(cli):
    written, longer = cli.json("run", SHAPES / "cache_fills_late.py", *FLAGS, "--lengthen")["trials"]
    assert (written["verdict"], written["steps"], longer["verdict"]) == ("growing", 1000, "bounded")
    assert max(phase["rise_bytes"] for phase in longer["phases"]) == pytest.approx(90e6, rel=0.1)
    assert "This trial was lengthened: the loop on line 10 made 4 times" in cli("report").stdout


def test_ten_steps_are_settled_only_when_lengthened(cli):
    written, longer = cli.json("run", SHAPES / "ten_steps.py", *FLAGS, "--lengthen")["trials"]
    assert (written["steps"], written["lengthened"]) == (10, None)
    assert_grows(longer, 1_000_000)


def test_a_trial_that_breaks_only_when_longer_is_set_aside(cli):
    cli.write(
        "case.py",
        """
        import time
        names, kept = list(range(300)), []
        for index in range(300):
            kept.append(b"x" * 200_000 + bytes(names[index]))
            time.sleep(0.005)
        """,
    )
    run = cli.json("run", "case.py", *FLAGS, "--lengthen")
    assert "only when it was lengthened" in run["trials"][1]["lengthened"]["set_aside"]
    assert run["reproduced"] is True
    assert "A longer trial was tried and set aside" in cli("report").stdout
