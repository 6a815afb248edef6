"""The report's section on what `minimize` found."""

from typing import Any

from reprokit.reports.sections.lead import Lead
from reprokit.runs.store import StoredRun


def lead(stored: StoredRun) -> Lead:
    return Lead()


def context(stored: StoredRun) -> dict[str, Any]:
    return {"minimization": stored.run.minimization}
