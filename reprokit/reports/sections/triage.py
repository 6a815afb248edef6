"""The report's section on what `triage` did."""

from typing import Any

from reprokit import frameworks
from reprokit.bugs import wording
from reprokit.bugs.answer import Answer
from reprokit.bugs.groups import Group
from reprokit.bugs.kinds import kind_in
from reprokit.bugs.signature import doubts
from reprokit.bugs.versions import on_what
from reprokit.environments.target import minor
from reprokit.errors import InputError
from reprokit.reports.groups import Results
from reprokit.reports.opening import opening
from reprokit.reports.sections.lead import Lead
from reprokit.reports.sections.minimization import result_trial
from reprokit.runs.findings.triage import OtherRelease, Triage
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.text import counted, listed, sentence
from reprokit.units import format_duration

_STAGES = {
    "reproduce": "reproducing",
    "newest": "trying the newest release",
    "explain": "explaining",
    "bisect": "bisecting",
    "minimize": "minimizing",
}
_STATUSES = {"cut-short": "Cut short", "skipped": "Skipped", "failed": "Failed"}
_NAMES = {"python": "Python", "node": "Node", "memory": "Memory"}


def lead(stored: StoredRun, found: Triage) -> Lead:
    run = stored.run
    own = run.numbered(found.trial)
    newest = " ".join(filter(None, [_newest(run, found), _head(run, found.head)])) or None
    is_bisected = bool(run.bisection and run.bisection.newer)
    return Lead(
        opening=_opening(stored, found, own),
        since=" ".join(filter(None, [_control(run, found), None if is_bisected else newest])) or None,
        closing=newest if is_bisected else None,
        caveats=found.notes,
        trials=_rows(run, found, own) if own else None,
    )


def context(stored: StoredRun, found: Triage) -> dict[str, Any]:
    left_out: dict[tuple[str, str | None], list[str]] = {}
    for stage in found.stages if found.runnable else ():
        if stage.status != "done":
            left_out.setdefault((_STATUSES[stage.status], stage.reason), []).append(_STAGES[stage.name])
    return {
        "left_out": [(status, listed(names), why) for (status, why), names in left_out.items()],
        "name_of": _name,
        "limit": own.limit_bytes if (own := stored.run.numbered(found.trial)) else 0,
    }


def _opening(stored: StoredRun, found: Triage, own: Trial | None) -> str | None:
    run = stored.run
    if found.not_for_running:
        return f"Not something to run: this report is about {found.not_for_running}."
    if not found.runnable and found.obstacle_is_ours:
        return f"Could not test here. {' '.join(found.missing[:3])}"
    if not found.runnable:
        return f"Could not test yet: the report has no script that runs as it stands. {' '.join(found.missing[:3])}"
    if own is None:
        budget = format_duration(found.budget_seconds)
        return f"Could not test: the budget of {budget} ran out first." if run.status == "finished" else None
    is_quiet = not own.shows_bug and own.verdict == "bounded" and own.outcome in ("completed", "timeout")
    if found.needs_gpu and is_quiet:
        return (
            "Could not tell: the report is about GPU memory, and there was no GPU to try it on. "
            f"On the CPU{on_what(run, own)}, {kind_in(run).behaviour(run, own)}."
        )
    try:
        case = stored.case()
    except InputError:
        return None
    repeats = [each for each in run.measured if each.number != own.number and each.outcome != "interrupted"]
    small = result_trial(run)
    if small and small.shows_bug and kind_in(run).names_a_line:
        own = small  # the sentence names a line, and the reply shows the minimized script
    trials = [own, *repeats] if kind_in(run).may_be_a_race else [own]
    group = Group(case.config.variants[0], None, trials, Answer.of(trials, case.config.signature).shows_bug)
    text = opening(Results(run, case.config, [group], doubts(run, case.config), case))
    is_error_untold = _has_failed(own) and kind_in(run).is_about_resources
    return f"{text} {sentence(own.reason or '')}" if is_error_untold else text


def _control(run: Run, found: Triage) -> str | None:
    if not (control := found.control):
        return None
    name = f"The control, {_name(found.library or '')} {control.version},"
    return _answer_of(run, control, name, "has it too, although the report calls it good")


def _newest(run: Run, found: Triage) -> str | None:
    newest, bisection = found.newest, run.bisection
    if newest is None or (bisection and bisection.first_fixed_status == "beyond-range"):
        return None
    trial, name = run.numbered(newest.trial), f"{_name(found.library or '')} {newest.version}"
    if trial is None:
        return f"{name} is the newest release."
    own = run.numbered(found.trial)
    is_other_python = own and own.python and trial.python and minor(own.python) != minor(trial.python)
    name += f" (Python {trial.python})" if is_other_python else ""
    release = f"The newest release, {name},"
    if newest.shows_bug:
        return f"{release} {'has it too' if run.reproduced else f'does show it: {kind_in(run).behaviour(run, trial)}'}."
    if newest.shows_bug is False:
        return f"{release} does not show it{' either' if run.reproduced is False else ''}."
    if unsettled := _unsettled(newest):
        return f"{release} {unsettled}."
    if own and own.error and trial.error and wording.error_text(own.error) == wording.error_text(trial.error):
        return f"{release} raises the same error."
    if trial.outcome == "completed" and not kind_in(run).builds_up:
        return f"On the newest release, {name}, {kind_in(run).behaviour(run, trial)}."
    on_cpu = " on the CPU" if found.needs_gpu else ""
    return f"{release} gave no answer{on_cpu}: {kind_in(run).behaviour(run, trial)}."


def _head(run: Run, head: OtherRelease | None) -> str | None:
    return _answer_of(run, head, f"The head of the repository, {head.version},", "shows it") if head else None


def _answer_of(run: Run, release: OtherRelease, name: str, has_it: str) -> str | None:
    if not (trial := run.numbered(release.trial)):
        return None
    if release.shows_bug is None:
        return f"{name} {_unsettled(release) or f'gave no answer: {kind_in(run).behaviour(run, trial)}'}."
    return f"{name} {has_it if release.shows_bug else 'does not show it'}."


def _unsettled(release: OtherRelease) -> str | None:
    if False not in release.answers:
        return None
    hits, trials = release.answers.count(True), counted(len(release.answers), "trial")
    return f"showed it in {hits} of {trials}, which is not enough to tell whether it has the bug"


def _rows(run: Run, found: Triage, own: Trial) -> list[Trial]:
    """The trial of the code that the report shows comes first, since it also gives the lock."""
    small = result_trial(run)
    newest = run.numbered(found.newest.trial) if found.newest else None
    rows = [small.model_copy(update={"label": "minimized"})] if small else []
    rows.append(own.model_copy(update={"label": "as reported" if small or newest or found.control else None}))
    for role, other in (("control", found.control), ("newest", found.newest), ("head", found.head)):
        if other and (trial := run.numbered(other.trial)):
            label = f"{other.version}, the {role}"
            rows.append(trial.model_copy(update={"label": label, "shows_bug": other.shows_bug}))
    return rows


def questions(run: Run) -> list[str]:
    """Where the bug plainly did not show, the report's own last section asks."""
    found = run.triage
    if found is None or found.obstacle_is_ours:
        return []
    own = run.numbered(found.trial)
    if own and _has_failed(own) and found.runnable:
        asked = f"{kind_in(run).question_on_failure} Does it need another package, version or file?"
        return [asked, *found.questions]
    return found.questions if not found.runnable or (own and own.shows_bug is None) else []


def _has_failed(trial: Trial) -> bool:
    return trial.outcome == "failed" and trial.shows_bug is None


def _name(name: str) -> str:
    return _NAMES.get(name) or frameworks.title(name)
