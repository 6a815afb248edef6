"""The stages of a triage, each within its share of the time that is left."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from reprokit import progress
from reprokit.axes.commits import Head
from reprokit.axes.history import Range
from reprokit.axes.projects import PackageReleases, same_version
from reprokit.bugs.switches import usual_switches
from reprokit.deadline import Background, OutOfTime, cut_off_at
from reprokit.engines.choose import EngineChoice
from reprokit.environments.target import minor
from reprokit.errors import NetworkError, ResolveError
from reprokit.experiments.ask.lengthening import shortest
from reprokit.experiments.bisect import bisect
from reprokit.experiments.bisect.starting import build_ahead_of_search
from reprokit.experiments.controls import find_control, newest_of, tester_beside, try_release
from reprokit.experiments.explain import explain, explainer_of
from reprokit.experiments.minimize import minimize
from reprokit.experiments.triage import conclusions
from reprokit.experiments.triage.reproducing import reproduce
from reprokit.experiments.triage.request import STAGES, TriageRequest
from reprokit.experiments.triage.work import Work
from reprokit.runs.findings.triage import Newest, OtherRelease, Stage, StageName, Triage
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun
from reprokit.trials import budget
from reprokit.trials.budget import FAIR_SECONDS, ended_in_the_build, seconds_to_wind_up, too_small
from reprokit.trials.runner import UNTESTABLE, Runner, open_runner
from reprokit.units import format_duration

SHORT_ENOUGH = 10
"""A script with no more lines of code than this is shown as the reporter wrote it."""
_SHARE_TO_EXPLAIN = (1, 1 / 3, 1 / 4)
"""By the number of stages that follow it."""
_BUILDS_TO_SPARE = 6
"""The bisection's first build may delay the stages before it, so it begins early only with time for this many."""


def triage(
    request: TriageRequest, choice: EngineChoice, repeat_command: list[str], root: Path | None = None
) -> StoredRun:
    """The run that answers a report. One that cannot run needs no engine, and gives a run with no trials.

    It is stored under `root`, by default with all the other runs.
    """
    case, report = request.case(), request.report
    project = request.project(case) if request.is_runnable else None
    found = Triage(
        runnable=request.is_runnable,
        library=project.name if project else request.package or report.library,
        has_criterion=request.has_criterion,
        symptom=report.symptom.kind,
        not_for_running=report.other_topic,
        missing=request.missing,
        questions=[] if report.other_topic else request.questions,
        repairs=report.repairs,
        guesses=report.guesses,
        notes=[report.borrowed] if report.borrowed else [],
        stages=[Stage.left(name, "not-asked") for name in STAGES],
        budget_seconds=request.budget,
    )
    if not request.is_runnable:
        stored = StoredRun.create(case, "triage", repeat_command, root)
        found.stages = [
            Stage(name=name, status="skipped", reason="there is no script to run") for name in STAGES
        ]
        stored.run.triage, stored.run.status = found, "finished"
        conclusions.conclude(stored.run, request, case)
        stored.save()
        return stored
    elsewhere = StoredRun.create(case, "triage", repeat_command, root) if root else None
    with open_runner(choice, case, "triage", repeat_command, elsewhere) as runner:
        runner.run.triage = found
        _Stages(Work(runner, request, found)).run()
    return runner.stored


def continue_triage(stored: StoredRun, request: TriageRequest, choice: EngineChoice) -> None:
    """Do those of the request's stages that a triage has left. Its first stage must be done."""
    found = stored.run.triage
    assert found and found.can_go_on
    with reopened(stored, request, choice) as runner:
        _Stages(Work(runner, request, found)).run()


def reopened(
    stored: StoredRun, request: TriageRequest, choice: EngineChoice
) -> contextlib.AbstractContextManager[Runner]:
    """A stored case lacks what only the user can give."""
    asked = request.case()
    case = replace(stored.case(), data=asked.data, may_fetch_models=asked.may_fetch_models)
    return open_runner(choice, case, "triage", stored.run.repeat_command, stored)


class _Skip(Exception):
    """A stage has nothing to do. Its argument says why."""


class _NoTime(Exception):
    """What is left of the budget is too little to begin a stage."""


class _Stages:
    """Each stage returns whether it had the time to finish."""

    def __init__(self, work: Work) -> None:
        runner, request, found = self._runner, self._request, self._found = (
            work.runner,
            work.request,
            work.found,
        )
        self._work, self._project = work, request.project(runner.case)
        self._began = request.deadline - request.budget
        wind_up = seconds_to_wind_up(request.budget)
        self._reply_at = request.deadline - wind_up
        self._end = self._reply_at - wind_up
        self._built_after: float | None = None
        self._trial: Trial
        if earlier := runner.run.numbered(found.trial):
            self._trial = earlier

    def run(self) -> None:
        try:
            self._run_in_time()
        finally:
            conclusions.conclude(self._runner.run, self._request, self._runner.case)
            self._found.notes = list(dict.fromkeys(self._found.notes))

    def _run_in_time(self) -> None:
        """The work has a thread of its own, so that an engine that is slow to let go cannot hold up the reply."""
        found = self._found
        to_do = found.stages_left(self._request.stages)
        found.reopen(to_do)
        work = Background(lambda: self._run_stages(to_do))
        try:
            with cut_off_at(self._reply_at):
                work.result()
        except OutOfTime:
            for stage in found.stages:
                if stage.name in to_do and stage.unfinished:
                    stage.leave("out-of-time")
        except BaseException:
            work.cancel()
            work.join()
            raise
        self._runner.close(until=self._reply_at)
        if "reproduce" in to_do:
            self._advise_a_budget()

    def _run_stages(self, to_do: list[StageName]) -> None:
        work = (self._reproduce, self._newest, self._explain, self._bisect, self._minimize)
        asked = [
            (stage, step) for stage, step in zip(self._found.stages, work, strict=True) if stage.name in to_do
        ]
        states = {stage.name: "waiting" for stage, _ in asked}
        with cut_off_at(self._end), progress.rows("Stages") as show:
            for stage, step in asked:
                states[stage.name] = "running"
                show(states.items())
                self._carry_out(stage, step)
                took = f"done in {format_duration(stage.seconds or 0)}"
                states[stage.name] = (
                    f"{stage.status.replace('-', ' ')}: {stage.reason}" if stage.reason else took
                )

    def _on_built(self) -> None:
        runner, request = self._runner, self._request
        left = budget.left()
        self._built_after = time.monotonic() - self._began
        if left < min(FAIR_SECONDS, self._built_after):
            progress.warn(too_small(self._built_after))
        elif "newest" in request.stages and self._project and left > self._built_after:
            with contextlib.suppress(*UNTESTABLE):
                own = runner.prepare.environment(runner.case)
                tester = tester_beside(runner, self._project)
                newest = newest_of(tester.axis)
                tester.python = minor(own.python) if own.python and runner.case.runtime == "python" else None
                if not same_version(self._project.version_in(own.packages) or newest.name, newest.name):
                    runner.background.fetch(tester.case_at(newest))

    def _advise_a_budget(self) -> None:
        """Where the budget is why the first trial gave no answer, the reply says so."""
        first, built = self._runner.run.numbered(self._found.trial), self._built_after
        if first and (first.outcome != "timeout" or first.shows_bug is not None):
            return
        if built is None:
            self._found.notes.append(ended_in_the_build(self._request.budget))
        elif self._end - self._began - built < min(FAIR_SECONDS, built):
            self._found.notes.append(too_small(built))

    def _carry_out(self, stage: Stage, step: Callable[[], bool]) -> None:
        began = time.monotonic()
        stage.status = "cut-short"
        stage.leave("interrupted")
        try:
            stage.leave(None if step() else "out-of-time")
            stage.status = "cut-short" if stage.unfinished else "done"
        except _NoTime:
            stage.status = "skipped"
            stage.leave("out-of-time")
        except _Skip as skip:
            stage.status, stage.unfinished, stage.reason = "skipped", None, str(skip)
        except UNTESTABLE as error:
            if stage.name == "reproduce":
                raise
            stage.status, stage.unfinished = "failed", None
            stage.reason = error.cause
            if isinstance(error, NetworkError):
                progress.warn(error.advice)
        finally:
            stage.seconds = time.monotonic() - began
            self._runner.stored.save()

    def _begin(self, title: str, share: float, trials: float) -> contextlib.AbstractContextManager[None]:
        """The budget of a stage with this share of the time. Without room for so many trials it is skipped."""
        needed = trials * ((self._trial.seconds or 0) + 2)
        if budget.left() < needed:
            raise _NoTime
        progress.say(f"\n{title}")
        return budget.share(share, needed)

    def _reproduce(self) -> bool:
        progress.say("Reproducing")
        self._trial = reproduce(self._work, self._on_built)
        self._found.trial = self._trial.number
        if self._trial.shows_bug and (explainer := explainer_of(self._runner, self._trial)):
            with contextlib.suppress(OutOfTime), budget.share(1 / 4):
                explainer.find_own_doing(self._trial, self._found, "explain" not in self._request.stages)
        if self._trial.shows_bug and self._project:
            self._found.control = find_control(self._runner, self._project, self._trial)
        return True

    def _newest(self) -> bool:
        project, source = self._library(), self._request.source
        self._require_a_fair_trial()
        try:
            # A library that has a repository may have no release.
            with contextlib.suppress(*[ResolveError] if source else []):
                if not self._newest_release(project, self._trial):
                    return False
            if source and self._runner.case.runtime == "python" and (head := source.repository.find("HEAD")):
                progress.say(f"\nTrying {project.title} at {head.name}, the head of its repository")
                axis = Head(
                    source.repository, Range([head], head), source.inner, self._runner.case, project.name
                )
                found = OtherRelease(version=head.name)
                try_release(tester_beside(self._runner, project, self._trial, axis), head, found)
                self._found.head = found
        except OutOfTime:
            return False
        return True

    def _newest_release(self, project: PackageReleases, trial: Trial) -> bool:
        tester = tester_beside(self._runner, project, trial)
        newest = newest_of(tester.axis)
        is_released = not self._runner.case.config.environment.sources  # a commit may bear a release's number
        if is_released and same_version(project.version_in(trial.packages) or "", newest.name):
            self._found.newest = Newest(version=newest.name, shows_bug=trial.shows_bug)
            return True
        # No later stage matters as much, so this one may take whatever it needs.
        self._begin(f"Trying {project.title} {newest.name}, the newest release", 1, 1)
        has_time = budget.left() > _BUILDS_TO_SPARE * (self._built_after or 0)
        if tester.bug and "bisect" in self._request.stages and has_time:
            build_ahead_of_search(tester, tester.bug.reference)
        had_time = try_release(tester, newest, found := Newest(version=newest.name))
        self._found.newest = found
        return had_time

    def _explain(self) -> bool:
        trial, explainer = self._trial, explainer_of(self._runner, self._trial)
        if not (explainer and self._found.runnable and explainer.is_notable(trial)):
            self._require_the_bug()
        if explainer and (why_not := explainer.why_not(trial)):
            raise _Skip(why_not)
        if not explainer and not usual_switches(self._runner.case, trial):
            raise _Skip("no switch is known for the script's libraries")
        later_stages = bool(self._project and "bisect" in self._request.stages) + self._will_minimize()
        with self._begin("Explaining", _SHARE_TO_EXPLAIN[later_stages], 1):
            return not explain(self._runner).out_of_time

    def _bisect(self) -> bool:
        self._require_the_bug()
        project, share = self._library(), 3 / 4 if self._will_minimize() else 1
        with self._begin("Bisecting", share, 3):
            return bisect(self._runner, project.name).complete

    def _minimize(self) -> bool:
        self._require_the_bug()
        if why_not := self._why_not_minimize():
            raise _Skip(why_not)
        with self._begin("Minimizing", 1, 4):
            return minimize(self._runner, None).status != "out-of-time"

    def _will_minimize(self) -> bool:
        return "minimize" in self._request.stages and not self._why_not_minimize()

    def _why_not_minimize(self) -> str | None:
        case = self._runner.case
        if case.runtime != "python":
            return "only Python scripts can be minimized"
        if shortest(self._runner.run, self._trial).lengthened:
            return "the bug shows only in a lengthened trial"
        lines = [line for line in case.source.splitlines() if line.strip()[:1] not in ("", "#")]
        return "the script is short already" if len(lines) <= SHORT_ENOUGH else None

    def _require_a_fair_trial(self) -> None:
        if not self._found.runnable:
            raise _Skip("the script cannot run")
        if not self._found.has_criterion:
            raise _Skip("the report names nothing that reprokit can look for")
        if self._trial.outcome == "oom" and self._trial.shows_bug is None:
            raise _Skip("the limit was too small")

    def _require_the_bug(self) -> None:
        self._require_a_fair_trial()
        if not self._trial.shows_bug:
            raise _Skip("the bug was not seen")

    def _library(self) -> PackageReleases:
        if self._runner.choice.interpreter:
            raise _Skip("it ran in an existing interpreter")
        if self._project is None:
            raise _Skip("the report names no library")
        if self._trial.environment and not self._project.version_in(self._trial.packages):
            raise _Skip(f"the script does not use {self._project.title}")
        return self._project
