"""How an imported case was edited."""

import difflib

from reprokit.cases import original
from reprokit.cases.case import Case
from reprokit.reports.redaction import Redactor
from reprokit.text import printable

_LONGEST_DIFF = 8_000


def diff(case: Case, hidden: set[str], redact: Redactor) -> str:
    """From the case as it was imported. The `hidden` files may be private."""
    if not case.original:
        return ""
    sides = case.original.files, original.texts_of(case)
    lines: list[str] = []
    for name in case.config.reporter.edited:
        if name not in hidden:
            before, after = (redact(printable(side.get(name, ""))).splitlines() for side in sides)
            lines += difflib.unified_diff(before, after, f"imported/{name}", f"edited/{name}", lineterm="")
    text = "\n".join(lines)
    return text if len(text) <= _LONGEST_DIFF else text[:_LONGEST_DIFF].rpartition("\n")[0] + "\n[cut]"
