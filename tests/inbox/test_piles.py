"""Where an issue goes on the page, and when its triage is taken up again. The trials are invented."""

import pytest

from reprokit.cases.overrides import Overrides
from reprokit.engines.choose import EngineChoice
from reprokit.experiments.inbox import Settings
from reprokit.experiments.inbox.changes import imported, must_begin_again, renew
from reprokit.experiments.inbox.jobs import QUICK, IssueJob
from reprokit.experiments.inbox.piles import pile_of
from reprokit.experiments.triage.request import STAGES
from reprokit.runs.findings.bisection import Bisection
from reprokit.runs.findings.triage import Newest, Stage, Triage
from tests.inbox.made_issues import CRASHES, LEAKS, RAISES, body, issue
from tests.reports.made_runs import FLAT, LEAK, UNTESTED, MadeRun

FAILS = {"outcome": "failed"}


def triaged(root, result, config="", **found):
    made = MadeRun(root, config)
    made.trial(**result)
    made.run.trials[0].packages, made.run.reproduced = {"lib": "2.0"}, result.get("shows_bug")
    made.run.triage = Triage(**{"runnable": True, "library": "lib", "trial": 1, "budget_seconds": 60} | found)
    return made.stored


@pytest.mark.parametrize(
    ("result", "found", "pile"),
    [
        (LEAK, {}, "reproduced"),
        (LEAK, {"newest": Newest(version="3.0")}, "reproduced"),
        (LEAK, {"newest": Newest(version="3.0", shows_bug=False)}, "fixed"),
        (LEAK, {"newest": Newest(version="1.9", shows_bug=False)}, "reproduced"),
        (FLAT, {"newest": Newest(version="3.0", shows_bug=True)}, "broken"),
        (FLAT, {}, "needs-reporter"),
        (FAILS, {}, "needs-reporter"),
        (FAILS, {"obstacle_is_ours": True}, "unclear"),
        (FLAT, {"config": "[reporter.environment]\nGPU = 'A100'"}, "unclear"),
        (FLAT | {"outcome": "timeout"}, {}, "unclear"),
        (UNTESTED, {}, "unclear"),
        (FAILS, {"runnable": False}, "needs-reporter"),
        (FAILS, {"runnable": False, "obstacle_is_ours": True}, "not-runnable"),
    ],
)
def test_the_pile(result, found, pile, tmp_path):
    assert pile_of(triaged(tmp_path, result, **found)) == pile


def test_a_flaky_bug_that_the_bisection_saw_in_the_newest_release_is_not_fixed(tmp_path):
    stored = triaged(tmp_path, LEAK, newest=Newest(version="3.0", shows_bug=False))
    stored.run.bisection = Bisection(is_newest_release=True, first_fixed_status="beyond-range")
    assert pile_of(stored) == "broken"


@pytest.mark.parametrize(("budget", "left"), [(60, ["newest"]), (61, ["newest", "bisect"])])
def test_a_failed_stage_is_tried_again_and_one_that_lacked_time_only_with_more(budget, left, tmp_path):
    stages = [
        Stage(name="reproduce", status="done"),
        Stage(name="newest", status="failed", reason="The index answered 503"),
        Stage(name="explain", status="skipped", reason="the bug is not about memory"),
        Stage(name="bisect", status="cut-short", unfinished="out-of-time"),
    ]
    stored = triaged(tmp_path, LEAK, stages=stages)
    assert not must_begin_again(stored, budget)
    renew(stored, Settings(EngineChoice(), Overrides(), budget, None, None, STAGES, []))
    assert stored.run.triage.stages_left(STAGES) == left


def test_a_first_stage_that_lacked_time_begins_again_only_with_more(tmp_path):
    stored = triaged(
        tmp_path, FAILS, stages=[Stage(name="reproduce", status="cut-short", unfinished="out-of-time")]
    )
    assert (must_begin_again(stored, 60), must_begin_again(stored, 120)) == (False, True)


@pytest.mark.parametrize(
    ("code", "words", "stages", "shares"),
    [
        ("widget.insert(1)", RAISES, QUICK, True),
        ("widget.insert(1)", RAISES, STAGES, False),
        ("widget.insert(1, timeout=0.1)", RAISES, QUICK, False),
        ("widget.render(1)", CRASHES, QUICK, False),
        ("while True:\n    widget.remember(9)", LEAKS, QUICK, False),
    ],
)
def test_only_what_load_cannot_change_shares_the_machine(tmp_path, code, words, stages, shares):
    report = imported(issue(1, "A problem", body(code, words)))
    settings = Settings(EngineChoice(), Overrides(), 60, None, None, STAGES, [])
    assert IssueJob("1", report, settings, stages, 60, "", tmp_path / "runs").may_share_machine is shares
