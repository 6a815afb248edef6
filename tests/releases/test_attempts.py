"""The trials of one release. A fake lab makes them up, and runs nothing."""

from types import SimpleNamespace

import pytest

from reprokit.axes.projects import Project, release
from reprokit.axes.releases import Releases
from reprokit.bugs.kinds import bug_in
from reprokit.experiments.bisect import trials
from reprokit.experiments.bisect.starting import own_attempt
from tests.releases.planted import FINE, publish
from tests.reports.made_runs import LEAK, MadeRun

WIDGET = Project("widget", "python")


def fake_tester(made, case, axis=None, trial_or_untested=None):
    engine = SimpleNamespace(facts=SimpleNamespace(platform="linux-64"))
    lab = SimpleNamespace(
        run=made.run, stored=made.stored, case=case, engine=engine, trial_or_untested=trial_or_untested
    )
    return trials.Tester(lab, axis, case.config.variants[0], None)


def test_a_release_that_only_a_full_trial_can_judge_is_repeated_in_full(tmp_path):
    made = MadeRun(tmp_path, '[signature]\nmin_growth_per_step = "250k"')

    def run(plan):
        too_short = {"outcome": "stopped", "shows_bug": None} if plan.stop_when else {}
        return made.trial(**LEAK | too_short, purpose="bisect")

    tester = fake_tester(made, made.case, trial_or_untested=run)
    tester.bug = bug_in(made.trial(**LEAK), made.case.config.signature)
    attempt = tester.try_out(trials.Attempt(release("1.0.0"), made.case))
    tester.confirm(attempt)
    assert tester.answers(attempt) == [None, True, True]


@pytest.mark.parametrize(
    ("wanted", "name"), [("1.0.0", "1.0.0"), ("/dist/widget-1.0.0-py3-none-any.whl", "1.0.0 (local wheel)")]
)
def test_a_local_wheel_does_not_pass_for_the_release_of_its_number(tmp_path, index, wanted, name):
    publish(index, {"1.0.0": FINE})
    made = MadeRun(tmp_path)
    made.trial(**LEAK, packages={"widget": "1.0.0"}, environment=None)
    tester = fake_tester(made, WIDGET.pinned(made.case, wanted), Releases(WIDGET))
    assert tester.record(own_attempt(tester)).release == name
