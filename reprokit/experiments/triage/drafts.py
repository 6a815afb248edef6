"""A triage with a model: where the rules give no yes, each of its drafts has a first stage of its own.

    <run>/model/<digest>.json    each exchange
    <run>/model/runs/<id>/       the runs that do not answer: of other drafts, and of the rules

A draft's run takes the place of the rules' only where it has an answer.
"""

import contextlib
import shutil
import time
from dataclasses import replace
from pathlib import Path

from reprokit import progress
from reprokit.bugs.signature import judge
from reprokit.deadline import OutOfTime
from reprokit.engines.choose import EngineChoice
from reprokit.experiments.controls import find_control
from reprokit.experiments.triage import conclusions
from reprokit.experiments.triage.request import STAGES, TriageRequest
from reprokit.experiments.triage.stages import continue_triage, reopened, triage
from reprokit.importing.model.chat import Model
from reprokit.importing.model.checks import may_be_misuse
from reprokit.importing.model.feedback import NOT_BUILT, ran_through, what_happened
from reprokit.importing.model.reader import Reader, can_be_drafted
from reprokit.runs.findings.reading import ReaderRecord
from reprokit.runs.store import StoredRun
from reprokit.text import counted
from reprokit.trials import budget
from reprokit.trials.runner import UNTESTABLE

_SHARE_OF_TIME, _SHARE_FOR_A_CONTROL, _LEAST_SECONDS = 2 / 3, 1 / 2, 10
_UNCONTROLLED = (
    "No release was found on which the script behaves, so only the model says that this result is wrong."
)


def answer(
    request: TriageRequest,
    model: Model | None,
    choice: EngineChoice,
    repeat_command: list[str],
    root: Path | None = None,
    stored: StoredRun | None = None,
) -> StoredRun:
    """The triage of a report, by the rules and the model. It goes on with `stored`, if there is one."""
    model = model if can_be_drafted(request.report) else None
    if stored is None:
        if not model:
            return triage(request, choice, repeat_command, root)
        stored = _first_stage(request, choice, repeat_command, root)
    found = stored.run.triage
    assert found
    if model and not stored.run.reproduced and (not found.model or found.model.result == "unfinished"):
        stored, reading = _with_drafts(model, request, choice, stored)
        request, found = replace(request, deadline=request.deadline + reading.seconds), stored.run.triage
        assert found
    if found.model and found.model.result == "used":
        report = request.report
        report = replace(
            report, case=stored.case(), bug=stored.run.bug, library=found.library, gaps=[], other_topic=None
        )
        request = replace(request, report=report)
    if found.can_go_on and (found.stages_left(request.stages) or stored.run.status != "finished"):
        continue_triage(stored, request, choice)
    return stored


def _first_stage(
    request: TriageRequest, choice: EngineChoice, command: list[str], root: Path | None
) -> StoredRun:
    """It leaves time for the next reading."""
    spared = (1 - _SHARE_OF_TIME) * (request.deadline - time.monotonic())
    part = replace(
        request, stages=STAGES[:1], deadline=request.deadline - spared, budget=request.budget - spared
    )
    stored = triage(part, choice, command, root)
    assert stored.run.triage
    stored.run.triage.budget_seconds = request.budget
    stored.save()
    return stored


def _with_drafts(
    model: Model, request: TriageRequest, choice: EngineChoice, rules: StoredRun
) -> tuple[StoredRun, ReaderRecord]:
    folder, found = rules.folder / "model", rules.run.triage
    assert found
    shutil.rmtree(folder / "runs", ignore_errors=True)  # of a triage that was interrupted
    reader = Reader(model, request.report, folder)
    reading = found.model = reader.reading
    rules.claim()
    chosen = _try_drafts(reader, request, choice, rules) or rules
    if reading.result == "no-control" and rules.run.reproduced is False:
        found.doubts.append("a model's script seemed to show the bug")
        judge(rules.run, rules.case().config, rules.settings())
        conclusions.conclude(rules.run, request, rules.case())
    rules.run.status = "finished"
    rules.save()
    found = chosen.run.triage
    assert found
    found.model = reading
    chosen.run.warnings += reading.notes
    chosen.save()
    if chosen is not rules:
        chosen = rules.give_way_to(chosen)
    if reading.input_tokens is not None:
        tokens = f"{reading.input_tokens:,} tokens in and {reading.output_tokens:,} out"
        progress.say(f"{reading.name}: {counted(reading.requests, 'request')}, {tokens}")
    return chosen, reading


def _try_drafts(
    reader: Reader, request: TriageRequest, choice: EngineChoice, rules: StoredRun
) -> StoredRun | None:
    """A script that was changed after it had behaved may have been fitted to its criterion, so it needs a control."""
    reading, happened = reader.reading, None
    quiet: tuple[StoredRun, TriageRequest] | None = None

    def in_time(each: TriageRequest) -> TriageRequest:
        return replace(each, deadline=request.deadline + reading.seconds)

    while in_time(request).deadline - time.monotonic() > _LEAST_SECONDS:
        if not (report := reader.next_case(happened)) or not (draft := reader.draft):
            break
        drafted = in_time(replace(request, report=report))
        try:
            stored = _first_stage(drafted, choice, rules.run.repeat_command, rules.folder / "model" / "runs")
        except UNTESTABLE:
            happened = NOT_BUILT
            continue
        assert stored.run.triage
        if not (trial := stored.run.numbered(stored.run.triage.trial)):
            reading.result = "out-of-time"
            return None
        if stored.run.reproduced:
            needs_control = bool(quiet or rules.run.reproduced is False or may_be_misuse(draft))
            wants_control = needs_control or draft.claim.may_be_right
            has_control = wants_control and _differs_on_another_release(stored, drafted, choice)
            if needs_control and not has_control:
                reading.result = "no-control"
                return None
            if wants_control and not has_control:
                stored.run.triage.notes.append(_UNCONTROLLED)
            reading.result = "used"
            return stored
        if ran_through(stored, trial):
            quiet = stored, drafted
        happened = what_happened(stored, trial)
    else:
        reading.result = "not-shown" if happened else "out-of-time"
    # That the script behaves says something only if it can show the bug at all.
    is_no = quiet and quiet[0].run.reproduced is False
    if quiet and is_no and _differs_on_another_release(quiet[0], in_time(quiet[1]), choice):
        reading.result = "used"
        return quiet[0]
    return None


def _differs_on_another_release(stored: StoredRun, request: TriageRequest, choice: EngineChoice) -> bool:
    """One without the bug becomes the triage's control, and one with it is named in a note."""
    run, found, project = stored.run, stored.run.triage, request.project(stored.case())
    assert found
    if found.control and found.control.shows_bug is False:
        return True
    if not project or not (trial := run.numbered(found.trial)):
        return False
    with reopened(stored, request, choice) as runner:
        other = None
        with (
            contextlib.suppress(OutOfTime),
            budget.until(request.deadline),
            budget.share(_SHARE_FOR_A_CONTROL),
            budget.enforced(),
        ):
            other = find_control(runner, project, trial, may_search=True)
        if not other or other.shows_bug is not (not run.reproduced):
            return False
        if other.shows_bug:
            found.notes.append(f"The same script shows the bug on {project.title} {other.version}.")
        else:
            found.control = other
    return True
