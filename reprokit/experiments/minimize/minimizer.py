"""The trials of a minimization: the original, the candidates, and a fresh one of the result."""

import contextlib
import dataclasses
import re
import time
from pathlib import Path

import libcst as cst

from reprokit import progress
from reprokit.bugs.conditions import without_control
from reprokit.bugs.kinds import baseline_of, bug_in, kind_of, signature_of
from reprokit.bugs.tolerance import BISECT, MINIMIZE, Tolerance
from reprokit.cases.case import Case
from reprokit.cases.model import Conditions
from reprokit.deadline import OutOfTime
from reprokit.environments.lock import Lock
from reprokit.errors import InputError
from reprokit.experiments.ask.asker import Asker, Question
from reprokit.experiments.ask.lengthening import shortest
from reprokit.experiments.ask.reference import Reference
from reprokit.experiments.minimize import layout, pacing, trimming
from reprokit.experiments.minimize.controls import possible_controls
from reprokit.experiments.minimize.flow import Flow
from reprokit.experiments.minimize.needs import Needs
from reprokit.experiments.minimize.pins import Pins
from reprokit.experiments.minimize.saving import Saver, SmallerCase
from reprokit.experiments.minimize.search import CutSearch
from reprokit.runs.findings.minimization import Minimization, Status
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.budget import prepare_within, within
from reprokit.trials.plan import Change, Plan
from reprokit.trials.runner import UNTESTABLE, Runner

_BATCH_CALLS = ("fit", "evaluate", "predict")
_SECONDS_TO_BUILD = 30


def require_minimizable(case: Case) -> None:
    if case.runtime != "python":
        raise InputError("minimize shrinks Python scripts only.", "Shrink a JavaScript case by hand.")
    if case.config.project:
        raise InputError(
            "minimize shrinks one script, and this is a project.",
            "`reprokit explain` names its lines. To minimize a script that uses it, install it with --with FOLDER.",
        )
    try:
        Flow(layout.tidy(cst.parse_module(case.source)))
    except RecursionError:
        raise InputError(
            f"{case.config.script} is nested too deeply to minimize.",
            "Split its longest expression or chain of `elif`.",
        ) from None
    except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
        first = str(error).partition("\n")[0]
        raise InputError(f"{case.config.script} is not valid Python. {first}", "Mend it first.") from None


def minimize(runner: Runner, out: Path | None) -> Minimization:
    """Shrink the runner's case within the budget. `out` always holds the best so far."""
    require_minimizable(runner.case)
    started, saver = time.monotonic(), Saver(runner.stored, out)
    original = _original_trial(runner)
    lines = layout.count_lines(runner.case.source)
    finding = Minimization(status="no-bug", lines_before=lines, lines_after=lines, original=original.number)
    saver.keep(runner.case, in_out=False)
    runner.run.minimization = finding
    try:
        if original.shows_bug:
            _Minimizer(runner, original, finding, saver).run()
    finally:
        finding.seconds = time.monotonic() - started
        runner.stored.save()
    return finding


def _original_trial(runner: Runner) -> Trial:
    """The trial to compare with: one that the run has already, or a new one."""
    if not prepare_within(runner):
        raise InputError("There was no time left for a trial.", "Give a larger --budget.")
    variant, environment = runner.case.config.variants[0], runner.prepare.environment(runner.case)
    for trial in reversed(runner.run.measured):
        if trial.shows_bug and (trial.variant, trial.environment) == (variant.name, environment.id):
            return shortest(runner.run, trial)
    asker, plan = Asker(runner), Plan(within(runner.case, budget.left() / 3), variant)
    question = Question(plan, [first := asker.once(plan)])
    if first.shows_bug is False and kind_of(signature_of(plan.case.config)).may_be_a_race:
        with contextlib.suppress(OutOfTime), budget.share(1 / 3):
            asker.ask(question, "gone")
    return question.trials[-1]


def _failing_lines(case: Case, trial: Trial) -> list[int]:
    if trial.sighting and trial.sighting.line and not trial.raised:
        return [trial.sighting.line]
    frames = trial.raised.frames if trial.raised else []
    return [each.line for each in frames if each.in_case and each.file == case.config.script and each.line]


class _Minimizer:
    def __init__(self, runner: Runner, original: Trial, finding: Minimization, saver: Saver) -> None:
        self._runner, self._finding, self._saver = runner, finding, saver
        signature = signature_of(runner.case.config) or kind_of(None, original).signature_from(original)
        signature = signature and without_control(original, signature, runner.run.trials)
        self._variant = runner.case.config.variants[0].model_copy(update={"expect": None})
        self._bug, self._seconds = bug_in(original, signature), (original.seconds or 0) + 1
        self._asker = Asker(runner)
        self._asker.reference = Reference(runner.case, self._bug)
        self._control = None if baseline_of(runner.case) else self._find_control(signature)
        finding.control = self._control.name if self._control else None
        beside = (baseline_of(runner.case), self._control and self._control.variant)
        others = [each for each in runner.case.config.variants if each.name in beside]
        self._case = runner.case.with_config(signature=signature, variants=[self._variant, *others])
        is_guarded = self._bug.may_be_the_script and not self._control
        failing = _failing_lines(self._case, original) if is_guarded else []
        self._pins = Pins(self._case, original if self._bug.may_be_a_race else None, failing)
        names = re.findall(r"\w+", signature.holds or "") if signature else []
        self._needs = Needs(layout.tidy(cst.parse_module(self._pins.source)), names) if is_guarded else None
        self._tolerance = pacing.search_tolerance(self._bug, runner.stored)
        self._pause = 0.0
        """The sleep that each step needs, once cuts have made the loop too quick to sample."""
        self._steps: list[Flow] = []
        """Each candidate that kept the bug."""
        self._original = self._best = SmallerCase(
            self._case, runner.stored.lock(original.environment), original, True
        )

    def _find_control(self, signature: Conditions | None) -> Change | None:
        case = self._runner.case.with_config(signature=signature)
        with contextlib.suppress(OutOfTime), budget.share(1 / 3), budget.enforced():
            for control in possible_controls(self._runner, self._bug):
                if self._seen_on(control, case) is False:
                    return control
        return None

    def _passes_control(self, case: Case) -> bool:
        """A flat trial may be too short for a verdict, but a leak of the script's own would show there as well."""
        seen = self._seen_on(self._control, case) if self._control else False
        return seen is False or (seen is None and self._bug.builds_up)

    def _seen_on(self, control: Change, case: Case) -> bool | None:
        """A control that cannot be built clears no script, so it counts as showing the bug."""
        plan = Plan(within(case, 4 * self._seconds + 30), case.config.variants[0], "minimize").under(control)
        with contextlib.suppress(*UNTESTABLE):
            trial = self._asker.once(dataclasses.replace(plan, label=f"on {control.name}"))
            return self._bug.seen_in(trial, BISECT)
        return True

    def run(self) -> None:
        try:
            self._shrink()
        finally:
            self._keep(self._best)  # an interruption may have come between writing its files and its trial

    def _shrink(self) -> None:
        finding = self._finding
        finding.status = "interrupted"
        self._keep(self._original)
        source, anchor = self._anchored()
        search = CutSearch(source, anchor, self._shows_bug)
        status: Status
        try:
            with budget.enforced():
                search.run()
            status = "minimal"
        except OutOfTime:
            status = "out-of-time"
        finally:
            finding.rejected_unrun += search.rejected_unrun
        try:
            if not self._confirm():
                status = "stepped-back"
            with budget.enforced():
                self._trim()
        except OutOfTime:
            status = "out-of-time"
        finding.status = status

    def _anchored(self) -> tuple[str, re.Pattern[str] | None]:
        """The script with its main loop marked, and the pattern that finds what makes its steps."""
        source, trial = self._case.source, self._original.trial
        if not self._bug.is_per_step:
            return self._pins.source, None
        if trial.step_kind in _BATCH_CALLS:
            return source, re.compile(rf"^\.{trial.step_kind}(_generator)?$")
        file, _, line = (trial.step_line or "").rpartition(":")
        if not layout.MARK.search(source) and file == self._case.config.script:
            source = layout.with_mark(source, int(line))
        # A loop in another file of the case is not cut, and each trial shows whether it still runs.
        return source, layout.MARK if layout.MARK.search(source) else None

    def _shows_bug(self, flow: Flow) -> bool:
        if not all(each.are_kept_in(flow.source) for each in (self._pins, self._needs) if each):
            self._finding.rejected_unrun += 1
            return False
        # The last check may take as long as the original did, and may have to be made twice.
        reserve = min(2 * self._seconds, 30 + self._seconds)
        while True:
            case = self._pins.placed(self._case, self._paced(flow))
            limit = min(2 * self._seconds + 5, case.config.limits.timeout)
            budget.require(reserve + min(limit, (self._best.trial.seconds or 0) + 1))
            self._finding.candidates += 1
            label = f"candidate {self._finding.candidates}, {layout.count_lines(case.source)} lines"
            trial = self._try(
                label, case, self._best.lock, min(limit, budget.left() - reserve), self._tolerance
            )
            if self._bug.seen_in(trial, self._tolerance) and self._pins.are_met_by(trial, case.source):
                if not self._passes_control(case):
                    return False
                self._steps.append(flow)
                self._keep(SmallerCase(case, self._best.lock, trial))
                return True
            if (
                self._pause
                or not flow.loops
                or not pacing.was_too_brief(self._bug, trial, self._runner.stored)
            ):
                return False
            passes = self._original.trial.steps or 1
            self._pause = float(f"{max(1e-5, 1.5 * pacing.SECONDS_TO_SAMPLE / passes):.1g}")

    def _paced(self, flow: Flow) -> str:
        paced = self._pause and flow.loops
        return layout.with_pause(flow.module, flow.loops[0], self._pause) if paced else flow.source

    def _confirm(self) -> bool:
        """Run the result afresh, and in full. If a short trial was misled, go back to a larger script.

        False if it had to.
        """
        back = 1
        while back <= len(self._steps):
            flow = self._steps[-back]
            paced = self._paced(flow)
            # The mark and the pause served the search, and stay only if the bug cannot be seen without them.
            sources = [layout.without_mark(flow.source), layout.without_mark(paced), paced]
            for source in dict.fromkeys(sources):
                case = self._pins.finished(self._case, source, self._finding.lines_before)
                if self._passes(dataclasses.replace(self._best, case=case)):
                    return back == 1
                if not self._pause and len(re.findall(r"\b(?:for|while)\b", source)) < 2:
                    break
            back *= 2
            self._keep(self._original)
        return not self._steps

    def _trim(self) -> None:
        for case in trimming.with_fewer_files(self._best.case):
            if self._passes(dataclasses.replace(self._best, case=case)):
                break
        spare = trimming.unimported(self._best.case) if self._best.lock else []
        if spare and not self._drop(spare) and len(spare) > 1:
            for requirement in spare:
                self._drop([requirement])

    def _drop(self, requirements: list[str]) -> bool:
        best = self._best
        budget.require(_SECONDS_TO_BUILD + (best.trial.seconds or 0))
        assert best.lock
        try:
            smaller = trimming.without(self._runner.engine, best.case, requirements, best.lock)
            return bool(smaller and self._passes(SmallerCase(*smaller, best.trial)))
        except UNTESTABLE as error:
            progress.say(f"Keeping {', '.join(requirements)}: {error.message}")
            return False

    def _passes(self, result: SmallerCase) -> bool:
        """Whether a case shows the same bug in a trial like the original's. If so it is the new result."""
        budget.require((self._best.trial.seconds or 0) + 1)
        trial = self._try("minimized", result.case, result.lock, 4 * self._seconds + 30, MINIMIZE)
        if not self._bug.seen_in(trial, MINIMIZE):
            if trial.outcome == "timeout":
                budget.require(2)  # the budget's end says nothing against the script
            return False
        if result.case.files.keys() != self._best.case.files.keys() and not self._passes_control(result.case):
            return False
        self._keep(dataclasses.replace(result, trial=trial, confirmed=True))
        return True

    def _try(self, label: str, cut: Case, lock: Lock | None, seconds: float, tolerance: Tolerance) -> Trial:
        return self._asker.once(Plan(within(cut, seconds), self._variant, "minimize", label, lock), tolerance)

    def _keep(self, result: SmallerCase) -> None:
        finding = self._finding
        if layout.count_lines(result.case.source) > finding.lines_before:
            result = self._original
        self._best, case = result, result.case
        self._saver.keep(case)
        finding.result, finding.confirmed = result.trial.number, result.confirmed
        finding.lines_after = layout.count_lines(case.source)
        left = trimming.requirements_of(case)
        finding.dropped_requirements = [
            Path(text).name for text in trimming.requirements_of(self._case) if text not in left
        ]
        finding.dropped_files = sorted(self._case.files.keys() - case.files.keys())
        self._runner.stored.save()
