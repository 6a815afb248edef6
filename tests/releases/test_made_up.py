"""A new framework and a new axis are one module each, and a bisection works with both."""

import pytest

from reprokit import frameworks
from reprokit.cases.loading import load_case
from reprokit.cases.overrides import Overrides
from reprokit.engines.choose import EngineChoice
from reprokit.experiments.bisect import bisect, bisect_along
from reprokit.reports.finding import headline
from reprokit.trials.runner import open_runner
from tests.releases.made_up.axis import Levels
from tests.releases.made_up.framework import GIZMO
from tests.releases.planted import FINE, publish

pytestmark = pytest.mark.engine

ABORTS_WHEN_HIGH = (
    "import os\n\ndef main():\n    if os.environ['LEVEL'].startswith('high'):\n        os.abort()\n"
)


@pytest.fixture
def runner(cli, index, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    monkeypatch.setattr(frameworks, "FRAMEWORKS", [*frameworks.FRAMEWORKS, GIZMO])
    publish(index, {"0.9": FINE, "1.0": ABORTS_WHEN_HIGH, "1.1": FINE}, "gizmo")
    options = Overrides(python="3.12", requirements=["gizmo==1.0"], env=["LEVEL=highest"], memory="256m")
    case = options.apply(load_case(cli.write("repro.py", "import gizmo\n\ngizmo.main()\n")))
    with open_runner(EngineChoice(), case, "bisect", []) as opened:
        yield opened


def test_a_made_up_axis_is_bisected(runner):
    found = bisect_along(runner, Levels())
    assert (found.first_bad, found.older.good.release) == ("high", "medium")
    assert found.first_fixed_status == "beyond-range"
    assert "LEVEL high" in headline(runner.stored)


def test_a_made_up_framework_is_bisected_by_its_other_name(runner):
    found = bisect(runner, "gizmo-cpu")
    assert (found.package, found.oldest, found.first_fixed) == ("gizmo", "1.0", "1.1")
    assert found.first_bad_status == "beyond-range"
    assert "GizmoFlow 1.0" in headline(runner.stored)
