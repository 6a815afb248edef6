"""The report's section on what `explain` found."""

from typing import Any

from reprokit.reports.sections.lead import Lead
from reprokit.runs.store import StoredRun


def lead(stored: StoredRun) -> Lead:
    return Lead()


def context(stored: StoredRun) -> dict[str, Any]:
    return {"explanation": stored.run.explanation}
