"""The report's section on how a replay compares with its report."""

from typing import Any

from reprokit.bugs.kinds import kind_in
from reprokit.cases.signals import signal_name
from reprokit.reports.sections.lead import Lead
from reprokit.runs.findings.replay import Replay, VariantResult
from reprokit.runs.store import StoredRun
from reprokit.text import counted, listed
from reprokit.units import format_size

_SHOWS = {True: "shows the bug", False: "no bug", None: "could not tell"}


def lead(stored: StoredRun, found: Replay) -> Lead:
    return Lead(closing=f"{_answer(found)} {_packages(found)}", caveats=found.notes)


def context(stored: StoredRun, found: Replay) -> dict[str, Any]:
    def described(result: VariantResult) -> str:
        rate, signal = result.growth_bytes_per_step, result.signal
        shape = (
            f"grows by {format_size(rate)} a step" if result.verdict == "growing" and rate else result.verdict
        )
        ending = signal_name(signal) if result.outcome == "crashed" and signal else result.outcome
        return f"{_SHOWS[result.shows_bug]}: {f'{shape}, ' * kind_in(stored.run).builds_up}{ending}"

    return {"described": described}


def _answer(found: Replay) -> str:
    report = "the edited report" if found.edited else "the report"
    if found.matches:
        return f"This matches {report}."
    reasons = [f"for `{c.variant}`, {c.difference}" for c in found.comparisons if c.matches is found.matches]
    if found.matches is False:
        return f"This does not match {report}: {'; '.join(reasons)}."
    return f"Could not tell whether this matches {report}: {'; '.join(reasons) or 'it has no result for what ran'}."


def _packages(found: Replay) -> str:
    how = {"lock": "came from its lock", "date": "were resolved by date", "options": "follow the options"}
    if not found.changes:
        return (
            f"The packages {how[found.environment]}{', at the same versions' if found.comparisons else ''}."
        )
    names = [change.name for change in found.changes]
    which = listed(names) if len(names) <= 3 else counted(len(names), "package")
    return f"The packages {how[found.environment]}, and differ from those it was measured with in {which}."
