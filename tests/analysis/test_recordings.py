"""Today's judgement of recorded runs, of programs whose memory is known by construction. No engine is needed."""

import json
import re

import pytest

from reprokit.reports.markdown import render_markdown
from reprokit.units import KIB, MIB
from tests.support.recordings import PROGRAMS, RECORDINGS, SHAPES, files_of, judged


@pytest.fixture
def recorded(tmp_path):
    return lambda name: judged(name, tmp_path)


@pytest.fixture
def last_trial(recorded):
    return lambda name: recorded(name).run.trials[-1]


def assert_grows(trial, rate):
    assert trial.verdict == "growing", trial.verdict_reason
    assert trial.growth_bytes_per_step == pytest.approx(rate, rel=0.2)


def test_each_recording_has_a_program():
    assert {path.name for path in RECORDINGS.iterdir()} == {f"{name}.json.xz" for name in PROGRAMS}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_recording_is_of_todays_program_and_holds_no_judgement(name):
    files, program = files_of(name), PROGRAMS[name]
    assert not re.search(
        r'"(verdict|shows_bug|reproduced|phases|headline|growth_\w+)"', "".join(files.values())
    )
    assert json.loads(files["run.json"])["trials"]
    source = SHAPES / program.source
    if source.suffix == ".md":
        assert files["case/repro.py"] in source.read_text()
        return
    scripts = {path.relative_to(source).as_posix(): path.read_text() for path in source.rglob("*.py")}
    for file, old, new in program.edits:
        scripts[file] = scripts[file].replace(old, new)
    for file, text in (scripts or {source.name: source.read_text()}).items():
        assert files[f"case/{file}"] == text, f"Run `make recordings ONLY={name}`."


@pytest.mark.parametrize("name", ["train_then_eval", "buggy_then_fixed"])
def test_a_later_flat_loop_hides_nothing(last_trial, name):
    trial = last_trial(name)
    assert_grows(trial, 100_000)
    assert [phase.verdict for phase in trial.phases if phase.steps] == ["growing", "bounded"]


def test_the_reply_tells_loading_from_leaking(recorded):
    stored = recorded("load_then_train")
    loops = {(phase.line, phase.verdict) for phase in stored.run.trials[0].phases if phase.steps}
    assert {("load_then_train.py:4", "growing"), ("load_then_train.py:7", "bounded")} <= loops
    assert re.search(r"line 4\b.*line 7\b", render_markdown(stored))


def test_a_monitor_thread_does_not_make_the_steps(last_trial):
    trial = last_trial("monitor_thread")
    assert_grows(trial, 50_000)
    assert trial.steps == 1200


def test_each_worker_is_a_phase(recorded):
    stored = recorded("worker_processes")
    (trial,) = stored.run.trials
    assert_grows(trial, 50_000)
    rising = [phase for phase in trial.phases if phase.verdict == "growing" and phase.steps]
    assert sorted((phase.process, phase.line) for phase in rising) == [
        ("child 1", "worker_processes.py:4"),
        ("child 2", "worker_processes.py:4"),
    ]


def test_the_interval_covers_a_dict_that_doubles(last_trial):
    trial = last_trial("doubling_dict")
    low, high = trial.growth_interval
    assert trial.verdict == "growing" and low <= 67_000 <= high


def test_a_leak_under_noise_is_never_bounded(last_trial):
    trial = last_trial("slow_under_noise")
    if trial.verdict != "inconclusive":
        assert_grows(trial, 4000)


def test_a_small_leak_is_not_ruled_out(last_trial):
    trial = last_trial("small_leak")
    assert trial.verdict != "bounded" or trial.rules_out_bytes_per_step > 1000


def test_filling_an_array_is_no_leak(last_trial):
    assert last_trial("fills_an_array").verdict != "growing"


def test_loading_is_not_reproduced(recorded):
    run = recorded("load_then_serve").run
    assert not run.reproduced and run.trials[-1].verdict != "growing"


def test_a_longer_trial_shows_that_a_cache_fills(recorded):
    stored = recorded("cache_fills_late")
    written, longer = stored.run.trials
    assert (written.verdict, written.steps, longer.verdict) == ("growing", 1000, "bounded")
    assert max(phase.rise_bytes for phase in longer.phases) == pytest.approx(90e6, rel=0.1)
    assert (longer.lengthened.factor, longer.lengthened.loop) == (4, "loop_10")


def test_a_backlog_is_seen_to_be_given_back(recorded):
    run = recorded("backlog").run
    assert run.trials[-1].given_back_bytes > 15 * MIB


def test_a_leaking_server_grows_whatever_its_client_or_handler_counts(recorded):
    run = recorded("server_marked").run
    trial = run.trials[-1]
    assert (run.reproduced, trial.verdict, trial.step_kind) == (True, "growing", None)
    assert trial.process.startswith("child") and trial.growth_bytes_per_second > MIB / 2


def test_the_servers_twin_is_not_growing_and_the_leak_is_above_any_limit(last_trial):
    trial = last_trial("server_twin")
    assert trial.verdict != "growing"
    assert (trial.rules_out_bytes_per_step or 0) < 16 * KIB


def test_an_idle_server_clears_nothing(recorded):
    assert recorded("server_idle").run.reproduced is None


def test_a_pool_that_fills_and_threads_that_end_are_no_leak(recorded):
    run = recorded("descriptor_pool").run
    trial = run.numbered(run.triage.trial)
    assert run.reproduced is False
    assert (trial.descriptors.verdict, trial.thread_count.verdict) == ("bounded", "bounded")
    assert trial.descriptors.peak_count >= 40


def test_files_that_the_script_collects_before_its_loop_are_no_leak(recorded):
    run = recorded("files_before_the_loop").run
    assert run.numbered(run.triage.trial).descriptors.peak_count >= 200
    assert not run.reproduced


def test_a_trial_that_was_stopped_before_the_leak_clears_nothing(recorded):
    run = recorded("periodic_leak").run
    assert [(trial.outcome, trial.verdict) for trial in run.trials] == [("stopped", "bounded")]
    assert run.reproduced is None
