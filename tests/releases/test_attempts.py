"""The trials of one release. They are made up, and nothing is run."""

from types import SimpleNamespace

import pytest

from reprokit.axes.projects import PackageReleases
from reprokit.axes.releases import Releases
from reprokit.experiments.bisect import trials
from reprokit.experiments.bisect.starting import own_attempt
from tests.releases.planted import FINE, publish
from tests.reports.made_runs import LEAK, MadeRun

WIDGET = PackageReleases("widget", "python")


def fake_tester(made, case, axis):
    engine = SimpleNamespace(facts=SimpleNamespace(platform="linux-64"))
    runner = SimpleNamespace(run=made.run, stored=made.stored, case=case, engine=engine)
    return trials.Tester(runner, axis)


@pytest.mark.parametrize(
    ("wanted", "name"), [("1.0.0", "1.0.0"), ("/dist/widget-1.0.0-py3-none-any.whl", "1.0.0 (local wheel)")]
)
def test_a_local_wheel_does_not_pass_for_the_release_of_its_number(tmp_path, index, wanted, name):
    publish(index, {"1.0.0": FINE})
    made = MadeRun(tmp_path)
    made.trial(**LEAK, packages={"widget": "1.0.0"}, environment=None)
    tester = fake_tester(made, WIDGET.pinned(made.case, wanted), Releases(WIDGET))
    assert tester.record(own_attempt(tester)).release == name
