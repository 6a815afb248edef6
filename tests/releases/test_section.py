"""What a report says of a bisection. The runs are made by hand, with invented figures."""

from reprokit.reports.markdown import render_markdown
from reprokit.runs.findings import bisection as findings
from reprokit.runs.findings.bisection import Bisection, Boundary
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
