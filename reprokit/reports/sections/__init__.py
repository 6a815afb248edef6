"""What each experiment adds to a report.

A section is named after its field of `Run`, and is used only where that field is set. It has

- `lead(stored, found)`, for the headline. The terminal prints that too, so keep heavy imports out of the module;
- `context(stored, found)`, if `templates/sections/<name>.md.j2` needs more variables than `run` and that field.

The template serves the Markdown and the HTML alike. Every `{{ value }}` in it is redacted and escaped;
the filters are in `reprokit.reports.templating`. A name in bold code directly above a code block marks a
file of the case, which a replay would run: a section must not write that.
"""

from types import ModuleType
from typing import Any

from reprokit.reports.sections import (
    bisection,
    explanation,
    minimization,
    replay,
    tests,
    triage,
    verification,
    watch,
)
from reprokit.reports.sections.lead import Lead
from reprokit.runs.store import StoredRun

# In the report's order. Where two give an opening, a workaround or trials, the earlier one wins.
_SECTIONS: dict[str, ModuleType] = {
    "verification": verification,
    "tests": tests,
    "replay": replay,
    "triage": triage,
    "explanation": explanation,
    "bisection": bisection,
    "minimization": minimization,
    "watch": watch,
}


def present(stored: StoredRun) -> dict[str, tuple[ModuleType, Any]]:
    """The sections that this run has, each with its field."""
    found = {name: getattr(stored.run, name) for name in _SECTIONS}
    return {name: (_SECTIONS[name], each) for name, each in found.items() if each is not None}


def combined_lead(stored: StoredRun) -> Lead:
    """The leads of all the run's sections, as one."""
    leads: list[Lead] = [section.lead(stored, found) for section, found in present(stored).values()]
    return Lead(
        opening=next((lead.opening for lead in leads if lead.opening), None),
        why=" ".join(lead.why for lead in leads if lead.why) or None,
        since=" ".join(lead.since for lead in leads if lead.since) or None,
        workaround=next((lead.workaround for lead in leads if lead.workaround), None),
        closing=" ".join(lead.closing for lead in leads if lead.closing) or None,
        caveats=[caveat for lead in leads for caveat in lead.caveats],
        trials=next((lead.trials for lead in leads if lead.trials is not None), None),
    )
