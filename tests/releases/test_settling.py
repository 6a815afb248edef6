"""How a bisection settles its boundaries. A fake tester gives each release's answer, and runs nothing."""

from types import SimpleNamespace

import pytest

from reprokit.axes.projects import release
from reprokit.bugs.answer import Answer
from reprokit.experiments.bisect.releases import ReleaseBisector
from reprokit.experiments.bisect.trials import Attempt
from reprokit.runs.findings import bisection
from reprokit.trials.plan import Plan
from tests.reports.made_runs import LEAK, MadeRun


def bisected(tmp_path, history, start, confirmed=None, events=None, has_time=True):
    """`B` is a bad release, `g` a good one and `y` a good one that is yanked."""
    releases = [release(f"1.{place}.0", yanked=letter == "y") for place, letter in enumerate(history)]
    made = MadeRun(tmp_path)
    trial = made.trial(**LEAK, environment=None)

    events = [] if events is None else events

    def test(point, may_be_short):
        events.append(f"test {releases.index(point)}")
        return Attempt(Plan(made.case, made.case.config.variants[0]), [trial], point=point)

    def answers(letters):
        return lambda attempt: Answer([letters[releases.index(attempt.point)] == "B"] * 3)

    tester = SimpleNamespace(
        runner=SimpleNamespace(
            run=made.run,
            case=made.case,
            stored=SimpleNamespace(save=lambda: None, lock=lambda _: None),
            background=SimpleNamespace(
                build=lambda point: events.append(f"build {releases.index(point)}"), close=lambda: None
            ),
        ),
        axis=SimpleNamespace(
            name="widget",
            title="widget",
            noun="releases",
            reaches_newest=True,
            is_chosen=True,
            points=lambda: releases,
        ),
        variant=made.case.config.variants[0],
        bug=None,
        python=None,
        attempts=[],
        case_at=lambda point: point,
        has_time_for=lambda _: has_time,
        test=test,
        is_bad=lambda attempt: answers(history)(attempt).shows_bug,
        answer=answers(history),
        ask=answers(confirmed or history),
        other_error=lambda _: None,
        is_built=lambda _: False,
        record=lambda attempt: bisection.Tested(release=attempt.point.name),
    )
    bisector = ReleaseBisector(tester)
    bisector._test(start)
    bisector._find_start = lambda: start
    return bisector.run()


@pytest.mark.parametrize("history", ["gBBByBBBg", "gBBBByBBBg", "gBBBByBBBBg", "gBBBBByBBBBg"])
def test_a_yanked_fix_after_which_the_bug_returns_is_not_the_fix(tmp_path, history):
    found = bisected(tmp_path, history, start=1)
    assert (found.first_fixed_status, found.first_fixed) == ("found", f"1.{len(history) - 1}.0")
    assert found.newer.bad.release == f"1.{len(history) - 2}.0"


def test_a_start_that_is_good_on_repeats_gives_no_boundary(tmp_path):
    found = bisected(tmp_path, "ggBggg", start=2, confirmed="gggggg")
    assert (found.first_bad_status, found.first_fixed_status, found.complete) == ("unknown", "unknown", True)


def test_only_what_is_tested_next_is_built_ahead(tmp_path):
    events = []
    found = bisected(tmp_path, "gggBBBBBBBBggggg", start=7, events=events)
    assert (found.first_bad, found.first_fixed) == ("1.3.0", "1.11.0")
    assert events[:5] == ["test 7", "build 0", "test 15", "build 11", "test 0"]
    built = [(at, event) for at, event in enumerate(events) if event.startswith("build")]
    assert all(event.replace("build", "test") in events[at : at + 4] for at, event in built)


def test_the_fix_comes_first_when_time_is_short(tmp_path):
    events = []
    bisected(tmp_path, "gggBBBBBBBBggggg", start=7, events=events, has_time=False)
    is_older = [int(event.removeprefix("test ")) < 7 for event in events]
    assert is_older == sorted(is_older)
