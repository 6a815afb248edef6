"""Which trials a question takes, and what they add up to. A fake runner makes the trials up."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from reprokit.bugs.answer import Answer
from reprokit.deadline import OutOfTime
from reprokit.experiments.ask.asker import Asker, Question
from reprokit.experiments.controls import try_release
from reprokit.experiments.triage.reproducing import _measured
from reprokit.experiments.triage.work import Work
from reprokit.reports.markdown import render_markdown
from reprokit.runs.findings.triage import Newest, Triage
from reprokit.runs.model import Lengthening, Phase
from reprokit.trials import budget
from reprokit.trials.plan import Plan
from reprokit.units import GIB, KIB, MIB
from tests.reports.made_runs import FLAT, LEAK, MadeRun

CRASH = {"outcome": "crashed", "signal": 11, "crash": {"signal": 11}, "seconds": 30.0, "shows_bug": True}
BROKEN = {"outcome": "failed", "seconds": 1.0, "shows_bug": None}
LONGER = Lengthening(of=1, factor=4, loop="loop_4", timeout=60)


def loop(steps, kibibytes=100, until=None):
    """A loop that keeps this much at each step, up to a step."""
    rise = min(steps, until or steps) * kibibytes * KIB
    verdict = "growing" if kibibytes and (until or steps) >= steps else "bounded"
    phase = Phase(verdict=verdict, start_seconds=0, seconds=4, rise_bytes=rise, decides=True)
    rate = kibibytes * KIB if verdict == "growing" else 0
    figures = {"steps": steps, "peak_bytes": 20 * MIB + rise, "growth_bytes_per_step": rate}
    return FLAT | figures | {"verdict": verdict, "phases": [phase], "shows_bug": verdict == "growing"}


class Asking:
    """A case that has shown the bug in `shown`, and does as `again` says when it is repeated."""

    def __init__(self, root, *shown, again=None, config=""):
        self.made, self._does = MadeRun(root, config), {}
        runner = SimpleNamespace(
            run=self.made.run, stored=self.made.stored, case=self.made.case, trial_or_untested=self._trial
        )
        self.asker = Asker(runner)
        trials = [self.made.trial(**each) for each in shown]
        self.asker.take_as_reference(trials)
        if shown:
            self.asker.resume(self.question(again or (lambda plan: shown[0])), trials)

    def question(self, does):
        label = str(len(self._does))
        self._does[label] = does
        return Question(Plan(self.made.case, self.made.case.config.variants[0], "bisect", label))

    def ask(self, does, need="sure"):
        return self.asker.ask(self.question(does), need)

    def _trial(self, plan):
        return self.made.trial(**self._does[plan.label](plan), lengthened=plan.lengthening, label=plan.label)


def in_turn(letters, bad=LEAK):
    """`B` shows the bug, `g` does not and `?` cannot tell. The last letter goes on for ever."""
    results = iter(letters)
    return lambda plan: {"B": bad, "g": FLAT, "?": BROKEN}[next(results, letters[-1])]


@pytest.mark.parametrize(
    ("bad", "letters", "need", "answer", "trials"),
    [
        (LEAK, "B", "sure", True, 2),
        (LEAK, "g", "sure", False, 3),
        (LEAK, "ggBgB", "sure", True, 5),
        (LEAK, "Bg", "sure", None, 7),
        (LEAK, "g?g", "sure", False, 4),
        (LEAK, "B?", "sure", None, 4),
        (CRASH, "gBg", "sure", True, 2),
        (LEAK, "g", "first", False, 1),
        (CRASH, "B", "gone", True, 1),
        (CRASH, "g", "gone", False, 3),
        (CRASH, "g?g", "gone", None, 2),
    ],
)
def test_how_many_trials_an_answer_takes(tmp_path, bad, letters, need, answer, trials):
    found = Asking(tmp_path, bad, bad).ask(in_turn(letters, bad), need)
    assert (found.shows_bug, len(found.seen)) == (answer, trials)


def test_a_steady_bug_is_seen_once_more_and_is_gone_after_three_clean_trials(tmp_path):
    found = Asking(tmp_path, LEAK).ask(in_turn("g"))
    assert (found.sure_answer, found.with_the_bug, len(found.seen)) == (False, [True, True], 3)
    assert found.confidence == pytest.approx(0.95)


def test_a_flaky_bug_takes_more_clean_trials_and_a_rare_one_is_never_gone(tmp_path):
    flaky = Asking(tmp_path / "flaky", CRASH, again=in_turn("g")).ask(in_turn("g"))
    assert (flaky.sure_answer, len(flaky.seen)) == (False, 9)
    rare = Asking(tmp_path / "rare", CRASH, *[FLAT] * 9).ask(in_turn("g"))
    assert (rare.sure_answer, len(rare.seen)) == (None, 20)


@pytest.mark.parametrize("need", ["gone", "sure"])
def test_quick_trials_of_a_crash_go_on_in_case_it_became_rarer(tmp_path, need):
    found = Asking(tmp_path, CRASH, CRASH).ask(lambda plan: FLAT | {"seconds": 0.1}, need)
    assert (found.sure_answer, len(found.seen)) == (False, 10)


@pytest.mark.parametrize("need", ["first", "gone"])
def test_a_crash_that_a_first_trial_missed_is_looked_for_again(tmp_path, need):
    asking = Asking(tmp_path, FLAT, again=in_turn("gB", CRASH), config='[signature]\nsignal = "SIGSEGV"')
    found = asking.asker.ask(asking.asker.questions[0], need)
    assert (found.shows_bug, found.seen) == (True, [False, False, True])


def test_short_trials_alone_make_nothing_sure():
    assert not Answer([True, True], is_brief=True).is_sure


def test_a_case_that_only_a_full_trial_can_judge_is_repeated_in_full(tmp_path):
    asking = Asking(tmp_path, LEAK, config='[signature]\nmin_growth_per_step = "250k"')
    found = asking.ask(
        lambda plan: LEAK | ({"outcome": "stopped", "shows_bug": None} if plan.stop_when else {})
    )
    assert (found.seen, len(asking.made.run.trials)) == ([True, True], 4)


def keeps(kibibytes=100, until=None):
    return lambda plan: loop(1600 if plan.lengthening else 400, kibibytes, until)


def test_growth_is_a_yes_only_after_the_test_for_a_cache_that_the_reference_passed(tmp_path):
    asking = Asking(tmp_path, loop(400), loop(1600) | {"lengthened": LONGER})
    assert asking.ask(keeps()).seen == [True, True]
    cache = asking.question(keeps(until=500))
    assert asking.asker.ask(cache, "first").shows_bug is True
    assert asking.asker.ask(cache).sure_answer is False
    assert asking.ask(keeps(until=500), "first").shows_bug is False


def test_a_small_leak_beside_a_cache_is_compared_with_the_leak_alone(tmp_path):
    asking = Asking(tmp_path, loop(400, 110), loop(1600, 10) | {"lengthened": LONGER})
    assert asking.ask(keeps(10), "first").shows_bug is True


def test_a_flaky_leak_that_misses_the_longer_trial_is_no_cache(tmp_path):
    asking, rates = Asking(tmp_path, loop(400), loop(1600) | {"lengthened": LONGER}), iter([100, 0, 100])
    assert asking.ask(lambda plan: keeps(next(rates))(plan)).seen == [False, True, True]


STOPPED = loop(400) | {"outcome": "stopped", "seconds": 10.0}


def stops_early(until=None, steps=10**6):
    """A loop of 40 steps a second, which is stopped after 10 s wherever a plan allows that."""

    def does(plan):
        how = plan.lengthening
        if plan.stop_when:
            return STOPPED
        written = steps * (how.factor if how and how.loop else 1)
        done = min(written, int(40 * plan.case.config.limits.timeout))
        ending = {"outcome": "completed" if done == written else "timeout", "seconds": done / 40}
        return loop(done, until=until) | ending

    return does


@pytest.mark.parametrize(
    ("until", "steps", "is_leak", "trials"),
    [(None, 10**6, True, 2), (600, 10**6, False, 2), (1500, 1000, False, 3), (None, 1000, True, 3)],
    ids=["leak", "cache", "cache-beyond-the-end", "leak-that-ends"],
)
def test_a_start_that_was_stopped_early_is_tested_for_a_cache(tmp_path, until, steps, is_leak, trials):
    asking = Asking(tmp_path)
    start = asking.question(stops_early(until, steps))
    assert (asking.asker.ask(start, "first").shows_bug, len(start.trials)) == (is_leak, trials)
    asking.asker.take_as_reference(start.trials)
    assert bool(asking.asker.bug) is is_leak
    if is_leak:
        assert asking.ask(stops_early(None, steps)).sure_answer is True
        assert asking.ask(stops_early(1100, steps)).sure_answer is False


def meets_its_timeout(until=None):
    """An endless loop whose verdict never settles early."""
    return lambda plan: stops_early(until)(replace(plan, stop_when=None))


@pytest.mark.parametrize(("until", "is_leak"), [(None, True), (600, False)], ids=["leak", "cache"])
def test_growth_up_to_the_timeout_is_tested_for_a_cache(tmp_path, until, is_leak):
    asking = Asking(tmp_path, config="[limits]\ntimeout = 10")
    start = asking.question(meets_its_timeout(until))
    assert asking.asker.ask(start, "first").shows_bug is is_leak
    assert [trial.seconds for trial in start.trials] == [10, 40]


@pytest.mark.parametrize(
    ("seconds", "until", "shows_bug", "trials"),
    [(100, 1500, False, 2), (100, None, True, 2), (50, None, True, 1)],
    ids=["cache", "leak", "no-time"],
)
def test_triage_rules_out_a_cache_before_later_stages_or_says_that_it_did_not(
    tmp_path, seconds, until, shows_bug, trials
):
    made = MadeRun(tmp_path, "[limits]\ntimeout = 30")
    made.run.triage = Triage(runnable=True, budget_seconds=seconds)

    def run_trial(plan, filed_as=None):
        return made.trial(**meets_its_timeout(until)(plan), lengthened=plan.lengthening)

    runner = SimpleNamespace(
        **vars(made), trial=run_trial, trial_or_untested=run_trial, use=lambda case: None
    )
    overrides = SimpleNamespace(memory=GIB, timeout=30)
    request = SimpleNamespace(overrides=overrides, report=SimpleNamespace(bug="memory"))
    with budget.until(time.monotonic() + seconds):
        trial = _measured(Work(runner, request, made.run.triage), None)
    assert (trial.shows_bug, len(made.run.trials)) == (shows_bug, trials)
    assert ("is not ruled out" in render_markdown(made.stored)) is (trials == 1)


def out_of_time_after_one():
    yield FLAT
    raise OutOfTime


@pytest.mark.parametrize(
    ("results", "shows_bug"),
    [(iter([FLAT, FLAT, CRASH]), True), (iter([FLAT] * 3), False), (out_of_time_after_one(), None)],
    ids=["flaky", "fixed", "no-time"],
)
def test_one_clean_trial_of_the_newest_release_is_no_fix(tmp_path, results, shows_bug):
    asking, found = Asking(tmp_path, CRASH), Newest(version="2.0")
    question = asking.question(lambda plan: next(results))
    asking.asker.test = lambda point: asking.asker.ask(question, "first") and question
    try_release(asking.asker, None, found)
    assert found.shows_bug is shows_bug
