"""The report's section on what `triage` did."""

from typing import Any

from reprokit.reports.sections.lead import Lead
from reprokit.runs.store import StoredRun


def lead(stored: StoredRun) -> Lead:
    return Lead()


def context(stored: StoredRun) -> dict[str, Any]:
    return {"triage": stored.run.triage}
