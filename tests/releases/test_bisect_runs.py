"""`reprokit bisect` on a real engine, over tiny releases with planted bugs."""

import re
import time

import pytest

from reprokit.axes.projects import PackageReleases
from reprokit.axes.releases import Releases
from reprokit.cases.loading import load_case
from reprokit.cases.overrides import Overrides
from reprokit.engines.choose import EngineChoice
from reprokit.experiments.ask.asker import Length
from reprokit.experiments.bisect import bisect, trials
from reprokit.experiments.run.measure import measure
from reprokit.trials import budget
from reprokit.trials.runner import open_runner
from tests.releases.planted import ABORTS, FINE, LOOP, RAISES, SCRIPT, leaks, publish

pytestmark = pytest.mark.engine


def run_bisect(cli, start, *flags, script=SCRIPT):
    cli.write("repro.py", script)
    pin = ["--with", f"widget=={start}"] if start else []
    run = cli.json("bisect", "repro.py", "--package", "widget", "--python", "3.12", *pin, *flags)
    return run, run["bisection"]


def ends(found):
    return [found[name] for name in ("first_bad", "first_bad_status", "first_fixed", "first_fixed_status")]


def test_a_leak_is_told_from_the_slow_growth_of_good_releases(cli, index):
    publish(index, {"1.0": FINE, "2.0": FINE}, "helper")
    fixed = leaks(16), {"requires": ["helper==2.0"]}
    leaky = leaks(640), {"requires": ["helper==1.0"]}
    publish(index, {"1.0.0": leaks(16), "1.1.0": leaky, "1.1.1": fixed})
    run, found = run_bisect(cli, "1.1.0", script=LOOP)

    assert ends(found) == ["1.1.0", "found", "1.1.1", "found"]
    assert run["reproduced"] is True
    assert [trial["label"] for trial in run["trials"] if trial["purpose"] == "bisect"].count("1.1.1") == 3
    assert found["newer"]["changes"] == [{"name": "helper", "before": "1.0", "after": "2.0"}]
    report = cli("report").stdout
    assert "| 1.1.1 | no |" in report
    assert found["older"]["confidence"] == found["newer"]["confidence"] == pytest.approx(0.95)
    assert report.count("Confidence: 95%.") == 2
    assert re.search(r"\| 1\.1\.1 \| \S+ \| good, 3 of 3 \|", report)


def test_a_whole_trial_outweighs_a_short_one_that_a_cache_fooled(cli, index, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    fills = leaks(200).replace("    kept.append", "    if len(kept) < 900:\n        kept.append")
    publish(index, {"1.0.0": leaks(200), "1.1.0": fills})
    script = cli.write("repro.py", LOOP.replace("150", "1600").replace("0.01", "0.004"))
    case = Overrides(python="3.12", requirements=["widget==1.0.0"]).apply(load_case(script))
    with open_runner(EngineChoice(), case, "bisect", []) as runner:
        measure(runner, case.config.variants)
        axis = Releases(PackageReleases("widget", "python"))
        tester = trials.Tester(runner, axis)
        tester.take_as_reference(runner.run.measured)
        attempt = tester.test(axis.points()[1], may_be_short=True)
        assert (tester.answer(attempt).seen, tester.record(attempt).short_trials) == ([True], [2])
        assert not tester.answer(attempt).is_sure
        tester._add_trial(attempt, Length.SETTLED)
    assert (tester.answer(attempt).seen, tester.record(attempt).trials) == ([False], [3])


def test_a_crash_with_a_backport_a_yanked_fix_and_releases_that_cannot_run(cli, index):
    late = {"day": "2024-06-01"}
    releases = {"0.9.0": RAISES, "1.0.0": ABORTS, "1.0.1": (FINE, late), "1.1.0": ABORTS}
    publish(index, releases | {"1.2.0": (FINE, late | {"yanked": True}), "1.2.1": (FINE, late)})
    run, found = run_bisect(cli, "1.0.0")

    assert ends(found) == [None, "unknown", "1.2.0", "found"]
    assert (found["older"]["bad"]["release"], found["older"]["between"]) == ("1.0.0", ["0.9.0"])
    assert (found["newer"]["good"]["yanked"], found["instead_of_yanked"]) == (True, "1.2.1")
    assert [each["good"]["release"] for each in found["backports"]] == ["1.0.1"]
    (error,) = {trial["error"]["message"] for trial in run["trials"] if trial["label"] == "0.9.0"}
    assert error in cli("report").stdout


def test_python_is_named_where_the_release_is_not_the_cause(cli, index):
    by_python = "import os, sys\n\ndef main():\n    if sys.version_info >= (3, 12):\n        os.abort()\n"
    publish(
        index,
        {"1.0.0": (by_python, {"tag": "py39-none-any", "requires_python": "<3.10"}), "1.1.0": by_python},
    )
    _, found = run_bisect(cli, None, "--range", "1.0..1.1")

    assert ends(found) == [None, "python", None, "beyond-range"]
    sides = [(found["older"][side]["release"], found["older"][side]["python"]) for side in ("bad", "good")]
    assert sides == [("1.1.0", "3.12"), ("1.1.0", "3.9")]


def test_it_starts_from_measured_trials_and_returns_what_it_knows_at_a_deadline(cli, index, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    publish(index, {"1.0.0": (ABORTS, {"tag": "py312-none-any"}), "1.2.1": FINE})
    case = Overrides(python="3.12", requirements=["widget==1.0.0"]).apply(
        load_case(cli.write("repro.py", SCRIPT))
    )
    with open_runner(EngineChoice(), case, "triage", []) as runner:
        measure(runner, case.config.variants)
        with budget.until(time.monotonic()):
            late = bisect(runner, "widget")
        assert (late.complete, late.first_fixed_status, len(runner.run.trials)) == (False, "unknown", 1)
        assert (late.older.bad.release, late.newer.bad.release, late.newer.good) == ("1.0.0", "1.0.0", None)

        with budget.until(time.monotonic() + 900):
            found = bisect(runner, "widget")
        trials = len(runner.run.trials)
        again = bisect(runner, "widget")
    assert (found.complete, found.first_fixed, found.first_bad_status) == (True, "1.2.1", "beyond-range")
    assert len(runner.run.measured) == 1
    assert again.first_fixed == "1.2.1"
    assert len(runner.run.trials) == trials


def test_nothing_is_searched_when_the_bug_does_not_show(cli, index):
    publish(index, {"1.0.0": ABORTS, "1.2.1": FINE})
    run, found = run_bisect(cli, "1.2.1")
    assert ends(found) == [None, "unknown", None, "unknown"]
    assert len(run["trials"]) == 1
    assert (found["complete"], found["criterion"], found["older"]) == (True, None, None)
