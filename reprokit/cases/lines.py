"""Knowing a line of a script again, after a change or where it was retyped."""

import difflib
import re

_ALIKE = 0.6
_QUOTES = re.compile(r"[\s'\"\u2018\u2019\u201c\u201d]+")


def followed(line: int, before: str, after: str) -> int | None:
    """Where that line of `before` is in `after`, as it was or slightly changed. None if it is gone."""
    old, new = ([each.strip() for each in text.split("\n")] for text in (before, after))
    if line > len(old):
        return None
    changed = dict(enumerate(new, 1))
    for start, moved, size in difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
        if start < line <= start + size:
            return line - start + moved
        for number in range(moved + 1, moved + size + 1):
            del changed[number]
    alike = difflib.get_close_matches(old[line - 1], changed.values(), 1, _ALIKE)
    return next((number for number, text in changed.items() if [text] == alike), None)


def squeezed(code: str) -> str:
    """Code without what retyping changes."""
    return _QUOTES.sub("", code)
