"""What is fetched and built while a trial runs, and which trials wait for it."""

import threading
from types import SimpleNamespace

import pytest

from reprokit import deadline, progress
from reprokit.axes.projects import release
from reprokit.experiments.bisect.starting import build_ahead_of_search
from reprokit.trials.background import BackgroundBuilds, may_share_machine
from reprokit.trials.plan import Plan
from reprokit.units import GIB
from tests.releases.planted import LOOP, leaks, publish
from tests.reports.made_runs import LEAK, MadeRun
from tests.test_deadline import is_cut_off


@pytest.mark.parametrize(
    ("signature", "changes", "may"),
    [
        ("", {}, True),
        ('[signature]\nmin_growth_per_step = "1k"', {}, True),
        ('[signature]\nmin_peak = "1g"', {}, False),
        ("", {"growth_bytes_per_step": None}, False),
        ("", {"outcome": "crashed", "signal": 11}, False),
        ("", {"outcome": "timeout"}, False),
        ("", {"seconds": 200}, False),
    ],
)
def test_only_growth_by_steps_with_time_to_spare_shares_the_machine(tmp_path, signature, changes, may):
    made = MadeRun(tmp_path, signature)
    assert may_share_machine(made.trial(**LEAK | changes), made.case.config) is may


@pytest.mark.parametrize(
    ("options", "waits"),
    [({}, True), ({"shares_machine": True}, False), ({"shares_machine": True, "probe": False}, True)],
)
def test_a_trial_waits_for_a_build_unless_it_may_share_and_closing_ends_the_build(tmp_path, options, waits):
    case, building, stopped = MadeRun(tmp_path).case, threading.Event(), threading.Event()

    def build(_):
        with deadline.stopping(stopped.set):
            building.set()
            stopped.wait()

    engine = SimpleNamespace(facts=SimpleNamespace(cores=2, memory_bytes=16 * GIB))
    ahead = BackgroundBuilds(SimpleNamespace(engine=engine, interpreter=None, environment=build, data=None))
    ahead.build(case)
    assert building.wait(60)
    assert is_cut_off(lambda: ahead.make_way_for(Plan(case, case.config.variants[0], **options))) is waits
    ahead.close()
    assert stopped.is_set()


def test_work_that_is_done_ahead_marks_its_progress(tmp_path):
    engine, heard = SimpleNamespace(facts=SimpleNamespace(cores=2, memory_bytes=16 * GIB)), []
    ahead = BackgroundBuilds(
        SimpleNamespace(
            engine=engine,
            interpreter=None,
            environment=lambda _: progress.say("Building"),
            data=lambda *_: progress.warn("Careful"),
        )
    )
    case = MadeRun(tmp_path).case
    with progress.listening(heard.append):
        ahead.build(case)
        ahead.make_way_for(Plan(case, case.config.variants[0]))
        progress.say("Running")
    assert heard == [
        progress.Message("ahead: Building"),
        progress.Warned("Careful"),
        progress.Message("Running"),
    ]


@pytest.mark.parametrize(
    ("own", "changes", "begun"),
    [
        (5, {}, [("build", "1.4.0")]),
        (5, {"outcome": "crashed", "signal": 11}, [("fetch", "1.4.0")]),
        (0, {}, []),
    ],
)
def test_a_triage_begins_the_release_before_its_own(tmp_path, own, changes, begun):
    made, releases, calls = MadeRun(tmp_path), [release(f"1.{minor}.0") for minor in range(12)], []
    ahead = SimpleNamespace(
        build=lambda name: calls.append(("build", name)), fetch=lambda name: calls.append(("fetch", name))
    )
    tester = SimpleNamespace(
        runner=SimpleNamespace(case=made.case, background=ahead),
        axis=SimpleNamespace(points=lambda: releases, point_of=lambda *_: releases[own], is_chosen=False),
        case_at=lambda point: point.name,
    )
    build_ahead_of_search(tester, made.trial(**LEAK | changes))
    assert calls == begun


@pytest.mark.engine
@pytest.mark.on_docker
def test_a_matrix_with_a_release_that_cannot_be_had_ahead_keeps_its_order_and_rates(cli, index):
    broken = leaks(64), {"requires": ["nothing-of-this-name"]}
    publish(index, {"1.0.0": leaks(256), "1.1.0": leaks(512), "1.2.0": broken, "1.3.0": leaks(128)})
    cli.write("repro.py", LOOP)
    trials = cli.json("run", "repro.py", "--python", "3.12", "--matrix", "widget=1.0..1.3")["trials"]
    assert [trial["outcome"] for trial in trials] == ["completed", "completed", "untested", "completed"]
    rates = [(trial["growth_bytes_per_step"] or 0) / 1024 for trial in trials]
    assert rates == pytest.approx([256, 512, 0, 128], rel=0.1)
