"""What `minimize` holds a smaller script against."""

import pytest

import reprokit
from reprokit.bugs.conditions import without_control
from reprokit.cases.model import Conditions
from reprokit.errors import BuildError
from reprokit.runs.model import Trial
from reprokit.trials.runner import Runner

CASE = """
    signature = { error = "KeyError: 'a'" }
    variants = [{ name = "reported" }, { name = "old", role = "control" },
        { name = "plain", role = "control", env = { a = "1" } }]
"""


@pytest.mark.engine
def test_it_goes_on_to_the_next_control_when_one_cannot_be_built(cli, monkeypatch):
    """The failure is faked, since a control that the run has seen to be good was built once."""
    run_trial, refused = Runner.trial, []

    def trial(runner, plan, *rest):
        if plan.variant.name == "old":
            refused.append(plan)
            raise BuildError("Its wheel is gone.", "Try again.")
        return run_trial(runner, plan, *rest)

    monkeypatch.setattr(Runner, "trial", trial)
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    cli.write("case/repro.py", "import os\nprint(1)\nos.environ['a']\n")
    cli.write("case/case.toml", CASE)
    small = cli.folder / "small"
    found = reprokit.minimize(cli.folder / "case", small, engine="local").minimization
    assert (len(refused), found.control, found.status) == (1, "plain", "minimal")
    assert (small / "repro.py").read_text().split() == ["import", "os", "os.environ['a']"]


@pytest.mark.parametrize(
    ("ratio_of", "bound"), [("peak", {"min_peak": 400}), ("growth", {"min_growth_per_step": 80})]
)
def test_a_ratio_becomes_a_bound_by_the_control_that_it_was_judged_against(ratio_of, bound):
    def trial(number, variant, outcome, peak, rate):
        facts = {"outcome": outcome, "peak_bytes": peak, "growth_bytes_per_step": rate}
        return Trial(number=number, variant=variant, engine="local", limit_bytes=1000, **facts)

    failed, control = trial(1, "plain", "failed", 5, 0), trial(2, "plain", "completed", 100, 20)
    own = trial(3, "reported", "completed", 900, 100)
    ratio = Conditions(control="plain", min_ratio=4, ratio_of=ratio_of)
    assert without_control(own, ratio, [failed, control, own]) == Conditions().updated(**bound)
