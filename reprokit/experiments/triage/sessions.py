"""Where the imported script gives no yes: the report's other statements, and what another release does."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from reprokit import frameworks, progress
from reprokit.bugs import wording
from reprokit.cases.case import Case
from reprokit.deadline import OutOfTime
from reprokit.experiments.bisect.starting import good_point
from reprokit.experiments.triage.candidates import OF_A_SKETCH, as_case, candidates, seen_in, session_script
from reprokit.experiments.triage.loosening import library_of
from reprokit.experiments.triage.mending import Mender
from reprokit.experiments.triage.other_releases import tester_beside
from reprokit.experiments.triage.request import Request
from reprokit.importing.code import syntax
from reprokit.importing.code.habits import ECHOED
from reprokit.importing.code.repairs import Repair
from reprokit.importing.rules.readings import Claims, Reading
from reprokit.runs.evidence import Raised
from reprokit.runs.findings.triage import Triage
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.lab import UNTESTABLE, Lab
from reprokit.trials.plan import Plan

_MOST_CANDIDATES = 3
_SHARE_OF_TIME = 1 / 2


class Sessions:
    def __init__(
        self, lab: Lab, request: Request, found: Triage, mender: Mender, plan_for: Callable[[Case], Plan]
    ) -> None:
        self._lab, self._request, self._found = lab, request, found
        self._mender, self._plan_for = mender, plan_for

    def with_the_bug(self, quiet: Trial) -> Case | None:
        """The candidate that the judge picks. `quiet` is the trial of the lab's case."""
        claims, winner = self._request.report.claims, None
        if not claims or quiet.shows_bug or quiet.outcome not in ("completed", "failed"):
            return None
        had_criterion = self._found.has_criterion
        with contextlib.suppress(OutOfTime, *UNTESTABLE), budget.share(_SHARE_OF_TIME), budget.enforced():
            try:
                self._found.has_criterion = True
                winner = self._winner(claims) if self._has_more(claims, quiet) else None
            finally:
                self._found.has_criterion = had_criterion or bool(winner)
            if not self._found.has_criterion:
                self._compare_last_statement(quiet)
        return winner

    def _has_more(self, claims: Claims, quiet: Trial) -> bool:
        """Whether a session could show anything that this trial has not."""
        entries, source = claims.session.entries, self._lab.case.source
        is_partial = any(
            each.node and each.written(ECHOED) not in source and each.text not in source for each in entries
        )
        is_open = len(claims.wrong) > 1 or (claims.wrong and not self._lab.case.config.signature)
        is_drawn = claims.error and "matplotlib" in quiet.packages
        is_cut_short = quiet.error and not (
            self._request.has_criterion and _is_at_the_end(quiet.error, self._lab.case)
        )
        return bool(is_partial or is_open or is_drawn or is_cut_short)

    def _winner(self, claims: Claims) -> Case | None:
        lab, library = self._lab, self._request.report.library
        progress.say("Running the report as a session")
        session, _ = as_case(lab.case, session_script(claims), {"error": "Exception"}, library)
        session = self._mender.with_names(session).case
        transcript = lab.stored.transcript(self._trial(session, "as a session"))
        readings = candidates(claims, seen_in(transcript, session.source)) if transcript else ()
        cases = {(each.script.code, str(each.signature)): each for each in readings}
        for number, reading in enumerate(islice(cases.values(), _MOST_CANDIDATES), 1):
            case, lacked = as_case(lab.case, reading.script.code, reading.signature, library)
            mend = self._mender.with_names(case)
            if not self._trial(mend.case, f"candidate {number}").shows_bug:
                continue
            if not reading.needs_control or self._is_settled_by_releases(mend.case):
                self._declare(reading, [*lacked, *mend.repairs])
                return mend.case
        return None

    def _declare(self, reading: Reading, repairs: list[str]) -> None:
        """What was said of the imported script no longer holds."""
        found, report = self._found, self._request.report
        kept = [each for each in found.repairs if each in self._mender.installed or each in report.set_up]
        own = [each.value if isinstance(each, Repair) else each for each in reading.script.repairs]
        found.repairs = list(dict.fromkeys([*own, *repairs, *kept]))
        found.guesses = [
            *reading.script.choice,
            *(each for each in found.guesses if each not in report.choice),
        ]

    def _trial(self, case: Case, label: str) -> Trial:
        return self._lab.trial(replace(self._plan_for(case), purpose="triage", label=label))

    def _is_settled_by_releases(self, case: Case) -> bool:
        """An output that the report's words leave open is the bug if another release does not give it."""
        name, other = self._on_another_release(case) or ("", None)
        if not other or other.outcome != "completed" or other.shows_bug:
            return False
        self._found.notes.append(
            f"The report does not say that this output is the wrong one. It is taken for the bug because {name} "
            "gives another."
        )
        return True

    def _compare_last_statement(self, own: Trial) -> None:
        """An error that comes or goes between releases is worth showing, though the report quotes none."""
        case = self._lab.case
        is_asked = own.error or case.config.reporter.good_release or "newest" in self._request.stages
        if not is_asked or not _ends_at_the_last_statement(own, case):
            return
        name, other = self._on_another_release(case) or ("", None)
        if other and bool(own.error) != bool(other.error) and _ends_at_the_last_statement(other, case):
            here, there = (
                f"raises {wording.in_brief(wording.error_text(each.error).splitlines()[0], 120)}"
                if each.error
                else "raises nothing"
                for each in (own, other)
            )
            self._found.notes.append(
                f"The script's last statement {here} here, and {there} on {name}. "
                "The report quotes no error, so that may not be its bug."
            )

    def _on_another_release(self, case: Case) -> tuple[str, Trial] | None:
        """On the one that the report calls good, or else the newest."""
        lab, own = self._lab, self._lab.case
        if lab.choice.interpreter or not (project := library_of(own, self._request)):
            return None
        try:
            lab.use(case)
            tester = tester_beside(lab, project)
            point = (
                good_point(case, tester.axis)
                or [each for each in tester.axis.points() if not each.yanked][-1]
            )
            if point == tester.axis.point_of(case, lab.prepare.environment(case).packages):
                return None
            return f"{frameworks.title(project.name)} {point.name}", tester.test(
                point, purpose="triage"
            ).trials[-1]
        finally:
            lab.use(own)


def _ends_at_the_last_statement(trial: Trial, case: Case) -> bool:
    """Whether it completed, or failed there for another reason than something that the script lacks."""
    if not trial.error:
        return trial.outcome == "completed"
    return _is_at_the_end(trial.error, case) and trial.error.type not in OF_A_SKETCH


def _is_at_the_end(error: Raised, case: Case) -> bool:
    own = [frame.line or 0 for frame in error.frames if frame.file == case.config.script]
    last = syntax.parse(case.source).body[-1:]
    return bool(own and last) and own[-1] >= last[0].lineno
