"""The report's section on what `minimize` found."""

from typing import Any

from reprokit.bugs.kinds import kind_in
from reprokit.errors import InputError
from reprokit.reports.sections.lead import Lead
from reprokit.runs.findings.minimization import Minimization
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun

_LONGEST_ORIGINAL = 10_000


def result_trial(run: Run) -> Trial | None:
    """The trial of the case that the report shows, where that is not the original."""
    found = run.minimization
    return run.numbered(found.result) if found and found.result != found.original else None


def lead(stored: StoredRun, found: Minimization) -> Lead:
    result = result_trial(stored.run)
    if found.status == "no-bug":
        return Lead(closing="So there was nothing to minimize.")
    if result is None:
        why = {"out-of-time": " in the time given", "interrupted": " before the interruption"}
        return Lead(closing=f"No smaller script was found to show it{why.get(found.status, '')}.")
    unconfirmed = "The minimized script showed the bug in a short trial, and was not checked in a full one."
    is_shorter = found.lines_after < found.lines_before
    return Lead(
        closing=f"The script was cut from {found.lines_before} lines to {found.lines_after}."
        if is_shorter
        else None,
        caveats=[] if found.confirmed else [unconfirmed],
        trials=[result.model_copy(update={"label": None})],
    )


def context(stored: StoredRun, found: Minimization) -> dict[str, Any]:
    result = result_trial(stored.run)
    original = stored.run.numbered(found.original)
    try:
        source = stored.case().source
    except InputError:
        source = ""
    return {
        "before": original and kind_in(stored.run).behaviour(stored.run, original),
        "after": result and kind_in(stored.run).behaviour(stored.run, result),
        "original": source if len(source) <= _LONGEST_ORIGINAL else "",
    }
