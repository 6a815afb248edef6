"""What a reply says beside its answer."""

import pytest

import reprokit
from reprokit.reports.finding import headline
from reprokit.runs.findings.triage import Triage
from tests.reports.made_runs import FLAT, LEAK, UNTESTED


def reply(made):
    made.stored.save()
    return reprokit.report(reprokit.open_run(made.stored.folder))


@pytest.mark.parametrize(
    ("first", "was_raised"), [(LEAK | {"limit_bytes": 2**28}, True), (LEAK, False), (FLAT, False)]
)
def test_only_a_trial_that_died_at_a_lower_limit_says_that_it_was_raised(make, first, was_raised):
    """A session and its candidates have the same purpose."""
    made = make()
    made.trial(**first, purpose="triage", label="as a session")
    made.run.triage = Triage(runnable=True, trial=made.trial(**FLAT).number, budget_seconds=60)
    assert ("Limit raised" in reply(made)) == was_raised


@pytest.mark.parametrize("releases", [["1.0"], ["1.0", "2.0"]])
def test_why_an_error_could_not_be_tested_is_said_once(make, releases):
    made = make('[signature]\nerror = "KeyError: 1"')
    made.run.bug = "error"
    for release in releases:
        made.trial(**UNTESTED, label=release)
    assert reply(made).count(UNTESTED["reason"]) == 1


def test_a_flaky_leak_is_described_by_the_trial_that_showed_it(make):
    made = make()
    for result in (LEAK, FLAT, FLAT):
        made.trial(**result)
    assert "256 KiB" in headline(made.stored)
