"""`reprokit run` on tests. Where pytest finds several, each gets trials of its own."""

import json
import re
from dataclasses import replace

from reprokit import progress
from reprokit.bugs.answer import Answer
from reprokit.bugs.kinds import signature_of
from reprokit.bugs.signature import judged_growth
from reprokit.cases.case import Case
from reprokit.cases.tests import with_test
from reprokit.errors import InputError, suggestion
from reprokit.experiments.ask.measuring import measure_once
from reprokit.experiments.run.measure import carry_out
from reprokit.runs.findings.tests import MeasuredTest
from reprokit.trials.jobs import Task, printed_by, project_of, supervised
from reprokit.trials.plan import Plan
from reprokit.trials.runner import Runner

_ANSWER = '{"tests": '


def run_tests(runner: Runner, plans: list[Plan]) -> None:
    runner.prepare.require_room(runner.case.config.limits)
    ids = _collected(runner, runner.case, plans[0].variant.args)
    if ids == []:
        asked = (runner.case.config.test or "").rpartition("::")[2]
        known = re.findall(r"(?m)^\s*(?:async def|def|class) ((?i:test)\w*)", runner.case.source)
        advice = (
            suggestion(asked, known)
            if known and asked not in known
            else "`pytest --collect-only -q` lists the ids."
        )
        raise InputError(f"pytest finds no test in {runner.case.config.test}.", advice)
    if ids is None or len(ids) == 1:
        carry_out(runner, plans)
        return
    progress.say(f"Measuring {len(ids)} tests, each by itself")
    found = runner.run.tests = [MeasuredTest(test=each) for each in ids]
    try:
        for each in found:
            case = replace(runner.case, config=with_test(runner.case.config, each.test))
            trials = [measure_once(runner, replace(plan, case=case, label=each.test)) for plan in plans]
            trials = [trial for trial in trials if trial.variant == plans[0].variant.name]
            grows = any(
                trial.outcome == "oom" or judged_growth(trial).verdict == "growing" for trial in trials
            )
            shows_bug = Answer.of(trials, signature_of(case.config)).shows_bug
            each.leaks = shows_bug if grows or not shows_bug else None
            each.skipped = any(note["kind"] == "test-skipped" for note in runner.stored.notes(trials[0]))
    finally:
        answers = {each.leaks for each in found if not each.skipped}
        has_bug = True in answers or any(trial.outcome == "crashed" for trial in runner.run.trials)
        runner.run.reproduced = True if has_bug else False if answers == {False} else None


def _collected(runner: Runner, case: Case, args: list[str]) -> list[str] | None:
    """The ids of the tests, and of the files that pytest cannot import. None if it fails, as a trial will show."""
    task = Task(
        case.config.script,
        project=project_of(case),
        given=[*case.data],
        args=args,
        env=case.config.environment.env,
        agent={"plugins": {"pytest_steps": {"list": True}}},
    )
    with supervised(runner.engine, runner.prepare.job(case), task) as running:
        lines = [line for line in printed_by(running).split("\n") if line.startswith(_ANSWER)]
    try:
        return list(dict.fromkeys(each for each in json.loads(lines[-1])["tests"] if each.isprintable()))
    except (LookupError, ValueError, TypeError, AttributeError):
        return None
