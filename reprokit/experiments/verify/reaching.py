"""Whether a trial with the fix got past the line that failed. A script that is ended early shows no bug either."""

import re
from dataclasses import replace

from reprokit.bugs.base import Bug
from reprokit.bugs.watching import watched_in
from reprokit.cases.case import Case
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun
from reprokit.trials.plan import Plan

_ENTRY_POINT = re.compile(r"(?:\w*_)?main|runTests")
"""These exit when their work is done, as in click, absl and unittest."""
_ONLY_COMPLAINS = re.compile(r"\b(?:raise|assert (?:False|0)|fail|abort|kill|exit)\b")
"""A script that works never comes to such a line."""


def watching(plan: Plan, bug: Bug) -> Plan:
    """The plan, with the agent noting what `why_not_past` reads."""
    if plan.case.runtime == "node":
        return replace(plan, agent={"plugins": {"exits": {}}})
    if bug.is_about_resources or watched_in(plan.case.config):
        return plan
    return replace(plan, agent={"transcript": {"line": _failing_line(plan.case, bug)}})


def why_not_past(stored: StoredRun, case: Case, bug: Bug, trial: Trial) -> str | None:
    """As a clause."""
    notes = stored.notes(trial)
    exits, known = (
        {str(note.get("function")) for note in stored.notes(each) if note["kind"] == "exit"}
        for each in (trial, bug.reference)
    )
    if any(not _ENTRY_POINT.fullmatch(name) for name in exits - known):
        return "code that it calls exits before the script's end"
    if not any(note["kind"] == "transcript" for note in notes) or trial.outcome != "completed":
        return None
    did = {str(note.get("what")): note.get("result") for note in notes if note["kind"] == "did"}
    if "end" not in did and "_exit(" not in case.source:
        return "code that it calls ends the process before the script's end"
    line = None if watched_in(case.config) else _failing_line(case, bug)
    if line and did.get("left") != "passed" and not (exits and "left" in did):
        return f"it does not get past `{case.config.script}:{line}`, which failed before"
    return None


def _failing_line(case: Case, bug: Bug) -> int | None:
    """pytest compiles a test itself, so its lines cannot be watched."""
    before, script = bug.reference, case.config.script
    frames = (
        before.error.frames if before.error else [each for one in before.threads[:1] for each in one.python]
    )
    own = (each for each in frames if each.in_case and each.file == script)
    lines = (each.line for each in own if not _ONLY_COMPLAINS.search(each.source or ""))
    return None if case.config.test else next(lines, None)
