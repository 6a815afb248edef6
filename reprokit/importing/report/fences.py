"""Markdown's fenced blocks, as reporters write them: a fence may stand anywhere in a line, or never close."""

import re

from reprokit.importing.code.lines import FENCE, is_code, mask
from reprokit.importing.report.fields import is_form_line

_TAG = re.compile(
    r"(?i)\s*(i?py(?:thon|con)?\d?|js|javascript|node|ts|typescript|shell|sh|bash|console|te?xt)(?:\s+|$)"
)


def opening_fence(line: str) -> re.Match[str] | None:
    """Not one in a string of code, or tildes that only decorate some words."""
    found = FENCE.search(line)
    if found and found[0][0] == "~":
        return None if line[found.end() :].strip(" abcdefghijklmnopqrstuvwxyz") else found
    is_in_string = found and found[0] not in mask(line) and is_code(line) and not line.endswith(found[0])
    return None if is_in_string else found


def take_fenced(lines: list[str], fence: str, rest: str) -> tuple[str, list[str]]:
    """The language and the lines of the block whose opening fence has `rest` after it.

    `lines` are those that follow, last first. The block is taken off them, and what follows its end is put back.
    """
    tag, body = "", list[str]()
    if found := _TAG.match(rest) or re.fullmatch(r" ?([\w+#-]{1,20})\s*", rest):
        tag, rest = found[1], rest[found.end() :]
    line = rest.lstrip()
    while True:
        before, closed, after = line.partition(fence)
        after = after.lstrip(fence[0])
        # A traceback underlines with tildes, and a string may hold backticks.
        underlines = fence[0] == "~" and ("^" in line or line.startswith("    "))
        if closed and (not body or not after.strip() or fence in mask(line)) and not underlines:
            lines.append(after)
            return tag, [*body, before]
        body.append(line)
        if not lines or (lines[-1].startswith("### ") and is_form_line(lines[-1], known=True)):
            return tag, body
        line = lines.pop()
