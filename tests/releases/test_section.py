"""What a report says of a bisection. The runs are made by hand, with invented figures."""

import pytest

from reprokit.reports.finding import headline
from reprokit.reports.markdown import render_markdown
from reprokit.runs.findings import bisection as findings
from reprokit.runs.findings.bisection import Bisection, Boundary
from reprokit.runs.model import Lengthening
from tests.reports.made_runs import CREEP, LEAK, UNTESTED, MadeRun


def started(made):
    made.run.command = "bisect"
    made.run.bisection = Bisection(
        oldest="2.3.0",
        newest="2.16.2",
        releases=49,
        start="2.8.4",
        python="3.9",
        criterion="growth",
        complete=True,
    )
    start = side(made, "2.8.4", True)
    made.run.bisection.older = made.run.bisection.newer = Boundary(bad=start)
    return made


def side(made, release, bad, python="3.9", **fields):
    # Without a signature any growth counts as `shows_bug`, that of a good release too.
    result = {True: LEAK, False: CREEP | {"shows_bug": True}, None: UNTESTED}[bad]
    usual = {"environment": made.environment(release), "purpose": "bisect", "label": release}
    number = made.trial(**usual | result | fields).number
    tested = findings.Tested(release=release, python=python, bad=bad, trials=[number], answers=[bad])
    made.run.bisection.tested.append(tested)
    return tested


def test_the_reason_of_an_untested_release_stays_text(tmp_path):
    made = started(MadeRun(tmp_path))
    found = made.run.bisection
    side(made, "2.9.0", None, reason="<img src=x> | @someone")
    found.newer = Boundary(bad=found.newer.bad, good=side(made, "2.9.1", False), between=["2.9.0"])
    report = render_markdown(made.stored)
    (row,) = [line for line in report.splitlines() if line.startswith("| 2.9.0 |")]
    assert "<img src" not in row.replace("\\<", "")
    assert row.replace("\\|", "").count("|") == 5


@pytest.mark.parametrize("is_lengthened", [False, True])
def test_growth_at_a_timeout_that_no_longer_trial_confirmed_may_be_a_cache(tmp_path, is_lengthened):
    made = started(MadeRun(tmp_path))
    start, found = made.run.trials[0], made.run.bisection
    start.outcome = "timeout"
    start.lengthened = Lengthening(factor=4, timeout=60) if is_lengthened else None
    found.first_bad_status = found.first_fixed_status = "beyond-range"
    assert ("cache" in headline(made.stored)) is not is_lengthened
