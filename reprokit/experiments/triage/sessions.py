"""Where the imported script gives no yes: the report's other statements, and what another release does."""

import contextlib
from itertools import islice

from reprokit import progress
from reprokit.bugs import wording
from reprokit.cases.case import Case
from reprokit.deadline import OutOfTime
from reprokit.experiments.controls import trial_on_a_control
from reprokit.experiments.triage.candidates import OF_A_SKETCH, as_case, candidates, seen_in, session_script
from reprokit.experiments.triage.mending import CaseRepairer
from reprokit.experiments.triage.work import Work
from reprokit.importing.code import syntax
from reprokit.importing.code.habits import ECHOED
from reprokit.importing.code.repairs import Repair
from reprokit.importing.rules.readings import Claims
from reprokit.runs.evidence import Raised
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.runner import UNTESTABLE

_MOST_CANDIDATES = 3
_SHARE_OF_TIME = 1 / 2


def with_other_statements(work: Work, repairer: CaseRepairer, quiet: Trial) -> Case | None:
    """The candidate that the judge picks. `quiet` is the trial of the runner's case."""
    found, claims, winner = work.found, work.request.report.claims, None
    if not claims or quiet.outcome not in ("completed", "failed"):
        return None
    had_criterion = found.has_criterion
    with contextlib.suppress(OutOfTime, *UNTESTABLE), budget.share(_SHARE_OF_TIME), budget.enforced():
        try:
            found.has_criterion = True
            winner = _winner(work, repairer, claims) if _has_more(work, claims, quiet) else None
        finally:
            found.has_criterion = had_criterion or bool(winner)
        if not found.has_criterion:
            _compare_last_statement(work, quiet)
    return winner


def _has_more(work: Work, claims: Claims, quiet: Trial) -> bool:
    """Whether a session could show anything that this trial has not."""
    case, statements = work.runner.case, (each for each in claims.session.entries if each.node)
    is_partial = any(
        each.written(ECHOED) not in case.source and each.text not in case.source for each in statements
    )
    is_open = len(claims.wrong) > 1 or (claims.wrong and not case.config.signature)
    is_drawn = claims.error and "matplotlib" in quiet.packages
    is_cut_short = quiet.error and not (work.request.has_criterion and _is_at_the_end(quiet.error, case))
    return bool(is_partial or is_open or is_drawn or is_cut_short)


def _winner(work: Work, repairer: CaseRepairer, claims: Claims) -> Case | None:
    runner, found, report = work.runner, work.found, work.request.report
    progress.say("Running the report as a session")
    session, _ = as_case(runner.case, session_script(claims), {"error": "Exception"}, report.library)
    session = repairer.with_names(session).case
    transcript = runner.stored.transcript(work.try_out(session, "triage", "as a session"))
    readings = candidates(claims, seen_in(transcript, session.source)) if transcript else ()
    cases = {(each.script.code, str(each.signature)): each for each in readings}
    for number, reading in enumerate(islice(cases.values(), _MOST_CANDIDATES), 1):
        case, lacked = as_case(runner.case, reading.script.code, reading.signature, report.library)
        mend = repairer.with_names(case)
        shows_bug = work.try_out(mend.case, "triage", f"candidate {number}").shows_bug
        if shows_bug and (not reading.needs_control or _is_settled_by_releases(work, mend.case)):
            # What was said of the imported script no longer holds.
            own = [each.value if isinstance(each, Repair) else each for each in reading.script.repairs]
            repairs = [*own, *lacked, *mend.installed, *mend.repairs, *report.set_up, *repairer.installed]
            found.repairs = list(dict.fromkeys(repairs))
            found.guesses = [*reading.script.choice, *report.other_guesses]
            return mend.case
    return None


def _is_settled_by_releases(work: Work, case: Case) -> bool:
    """An output that the report's words leave open is the bug if another release does not give it."""
    name, other = trial_on_a_control(work.runner, work.library, case)
    if not other or other.outcome != "completed" or other.shows_bug:
        return False
    work.found.notes.append(
        f"The report does not say that this output is the wrong one. It is taken for the bug because {name} "
        "gives another."
    )
    return True


def _compare_last_statement(work: Work, own: Trial) -> None:
    """An error that comes or goes between releases is worth showing, though the report quotes none."""
    case = work.runner.case
    is_asked = own.error or case.config.reporter.good_release or "newest" in work.request.stages
    if not is_asked or not _ends_at_the_last_statement(own, case):
        return
    name, other = trial_on_a_control(work.runner, work.library, case)
    if other and bool(own.error) != bool(other.error) and _ends_at_the_last_statement(other, case):
        here, there = (
            wording.error_in_brief(each.error, 120) if each.error else "nothing" for each in (own, other)
        )
        work.found.notes.append(
            f"The script's last statement raises {here} here, and raises {there} on {name}. "
            "The report quotes no error, so that may not be its bug."
        )


def _ends_at_the_last_statement(trial: Trial, case: Case) -> bool:
    """Whether it completed, or failed there for another reason than something that the script lacks."""
    if not trial.error:
        return trial.outcome == "completed"
    return _is_at_the_end(trial.error, case) and trial.error.type not in OF_A_SKETCH


def _is_at_the_end(error: Raised, case: Case) -> bool:
    own = [frame.line or 0 for frame in error.frames if frame.file == case.config.script]
    last = syntax.parse(case.source).body[-1:]
    return bool(own and last) and own[-1] >= last[0].lineno
