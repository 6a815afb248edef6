"""A leak with too few steps to settle runs to its timeout. Its test for a cache must leave time for the rest."""

import time

import pytest

from reprokit.experiments.ask.lengthening import lengthen, seconds_to_rule_out_a_cache
from reprokit.experiments.triage.work import SHARE_OF_TIME
from reprokit.trials import budget
from tests.experiments.test_ask import Asking, meets_its_timeout


@pytest.mark.parametrize(("timeout", "left", "trials"), [(70, 210, 1), (70, 900, 2), (30, 85, 2)])
def test_only_a_brief_trial_takes_the_time_of_later_stages(tmp_path, timeout, left, trials):
    asking = Asking(tmp_path, config=f"[limits]\ntimeout = {timeout}")
    runner, plan = asking.asker.runner, asking.question(meets_its_timeout()).plan
    first = runner.trial_or_untested(plan)
    with (
        budget.until(time.monotonic() + left),
        budget.share(SHARE_OF_TIME, seconds_to_rule_out_a_cache(first)),
    ):
        assert lengthen(runner, plan, first).shows_bug
    assert len(runner.run.trials) == trials


def test_a_release_gets_no_longer_trial_where_the_reference_could_have_none(tmp_path):
    asking = Asking(tmp_path, config="[limits]\ntimeout = 70")
    first = asking.asker.runner.trial_or_untested(asking.question(meets_its_timeout()).plan)
    asking.asker.take_as_reference([first])
    newest = asking.question(meets_its_timeout())
    assert asking.asker.ask(newest, "gone").shows_bug
    assert [trial.seconds for trial in newest.trials] == [70]
