"""What a report says of a bisection. The runs are made by hand, with invented figures."""

import pytest

from reprokit.reports.finding import headline
from reprokit.reports.markdown import render_markdown
from reprokit.runs.findings import bisection as findings
from reprokit.runs.findings.bisection import Bisection, Boundary, Change
from tests.reports.made_runs import CREEP, LEAK, UNTESTED, MadeRun


@pytest.fixture
def made(tmp_path):
    made = MadeRun(tmp_path)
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


def test_a_good_release_that_grows_slowly_is_not_shown_as_bad(made):
    found = made.run.bisection
    changes = [Change(name="numpy", before="1.23.5", after="1.24.3")]
    found.newer = Boundary(bad=side(made, "2.12.1", True), good=side(made, "2.13.0", False), changes=changes)
    found.first_fixed, found.first_fixed_status = "2.13.0", "found"
    report = render_markdown(made.stored)
    assert "It is fixed in 2.13.0." in report
    assert "| 2.13.0 | no |" in report
    assert (
        "between 2.12.1 (grows by 256 KiB a step, out of memory) and 2.13.0 (grows by 6 KiB a step)" in report
    )
    assert "`numpy` (1.23.5 to 1.24.3)" in report


@pytest.mark.parametrize(
    ("is_newest", "words"), [(True, "the newest release"), (False, "the newest in the range")]
)
def test_the_ends_of_the_range(made, is_newest, words):
    found = made.run.bisection
    found.older, found.newer = (
        Boundary(bad=side(made, "2.3.0", True)),
        Boundary(bad=side(made, "2.16.2", True)),
    )
    found.first_bad_status = found.first_fixed_status = "beyond-range"
    found.is_newest_release = is_newest
    said = headline(made.stored)
    assert (
        f"It is as old as the range: TensorFlow 2.3.0 has it already. It is still in 2.16.2, {words}." in said
    )


def test_a_change_of_python_that_could_not_be_ruled_out_is_said(made):
    found = made.run.bisection
    found.older = Boundary(bad=side(made, "2.5.0", True), good=side(made, "2.4.4", False, "3.8"))
    found.first_bad, found.first_bad_status = "2.5.0", "found"
    assert "2.5.0 ran on Python 3.9 and 2.4.4 on Python 3.8" in render_markdown(made.stored)


def test_an_untested_release_leaves_the_boundary_open_and_its_reason_stays_text(made):
    found = made.run.bisection
    side(made, "2.9.0", None, reason="<img src=x> | @someone")
    found.newer = Boundary(bad=found.newer.bad, good=side(made, "2.9.1", False), between=["2.9.0"])
    report = render_markdown(made.stored)
    assert "It was fixed after 2.8.4 and by 2.9.1; 2.9.0 could not be tested." in report
    (row,) = [line for line in report.splitlines() if line.startswith("| 2.9.0 |")]
    assert "<img src" not in row.replace("\\<", "")
    assert row.replace("\\|", "").count("|") == 5
