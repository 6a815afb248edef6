"""One measurement of a plan. A slowdown is timed against its baseline, in alternating trials."""

import posixpath
import shlex
import time
from dataclasses import replace

from reprokit import paths
from reprokit.axes.projects import PackageReleases, at_its_own_date, with_python
from reprokit.bugs.kinds import baseline_of
from reprokit.cases.case import Case
from reprokit.cases.commands import parse_command, with_console_script
from reprokit.environments.target import is_free_threaded, minor
from reprokit.errors import InputError
from reprokit.experiments.ask.lengthening import lengthen
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.plan import Plan
from reprokit.trials.runner import UNTESTABLE, Runner

_FEWEST_PAIRS, _USUAL_PAIRS, _MOST_PAIRS = 3, 5, 10
_TIMER, _STARTER = "reprokit_timer.py", "reprokit_starter.py"


def measure_once(runner: Runner, plan: Plan) -> Trial:
    """The trial that counts: the first of a series of pairs, the plan's own, or a longer one if it allows that."""
    if baseline_of(plan.case):
        return _time_pairs(runner, plan)
    trial = runner.trial_or_untested(plan)
    return lengthen(runner, plan, trial) if plan.may_lengthen else trial


def _time_pairs(runner: Runner, plan: Plan) -> Trial:
    """Pairs of trials until their ratio is settled or time is up. Returns the plan's first trial."""
    began, first = time.monotonic(), time_pair(runner, plan)
    for done in range(1, _MOST_PAIRS):
        is_late = done >= _FEWEST_PAIRS and (time.monotonic() - began) / done > budget.left()
        is_settled = done >= _USUAL_PAIRS and first.shows_bug is not None
        if is_late or is_settled or not (first.timing and first.timing.ratio) or first.timing.is_cut_off:
            break
        time_pair(runner, plan)
    return first


def time_pair(runner: Runner, plan: Plan) -> Trial:
    """The plan's trial and then the baseline's, so that a change in the machine's load touches both."""
    trial = runner.trial_or_untested(_timed(plan))
    if trial.timing and not trial.timing.is_baseline:
        runner.trial_or_untested(_timed(_baseline(runner, plan)))
    return trial


def _timed(plan: Plan) -> Plan:
    case = plan.case
    if case.runtime == "python":
        timer = (paths.PACKAGE / "probe" / "jobs" / "timer.py").read_bytes()
        script = case.config.script
        if case.config.project:
            case, script = _with_timer_as_command(
                case, case.config.project.start, case.config.project.scripts
            )
        env = {**plan.env, "REPROKIT_TIMED_SCRIPT": script}
        case = replace(case, files={**case.files, _TIMER: timer}).with_config(script=_TIMER)
        plan = replace(plan, case=case, env=env)
    return replace(plan, probe=False, stop_when=None)


def _with_timer_as_command(case: Case, start: str, scripts: dict[str, str]) -> tuple[Case, str]:
    """The timer runs a script, so a module or a console script gets one that starts it."""
    command = with_console_script(parse_command(case.config.command or ""), scripts)
    if command.words[0] != "python":
        raise InputError("Only a Python command can be timed.", 'Write it as "python -m pkg.train".')
    flags = command.words[1 : -len(command.target)]
    script, *arguments = command.target
    if script in ("-m", "-c"):
        target = arguments.pop(0)
        code = (
            target
            if script == "-c"
            else f"__import__('runpy').run_module({target!r}, None, '__main__', True)"
        )
        case = replace(case, files={**case.files, _STARTER: code.encode()})
        script = posixpath.relpath(_STARTER, start)
    words = ["python", *flags, posixpath.relpath(_TIMER, start), *arguments]
    return case.with_config(command=shlex.join(words)), script


def _baseline(runner: Runner, plan: Plan) -> Plan:
    """A variant runs in the plan's own environment. A release is the same for every plan of the run."""
    baseline = baseline_of(runner.case) or ""
    name, _, version = baseline.partition("==")
    if not version:
        return replace(plan, variant=runner.case.variant(baseline))
    case = plan.case.with_config(environment=runner.case.config.environment)
    if name == "python":
        case = with_python(case, version)
    else:
        case = PackageReleases.named(name, case).pinned(at_its_own_date(case), version)
        python = next((minor(trial.python) for trial in runner.run.trials if trial.python), None)
        case = with_python(case, case.config.environment.python or python)
        try:
            runner.prepare.environment(case)
        except UNTESTABLE:
            case = case if is_free_threaded(case.config.environment.python) else with_python(case, None)
    return replace(plan, case=case, label=baseline, lock=None)
