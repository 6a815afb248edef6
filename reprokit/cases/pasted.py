"""Refusing a script that still has the marks of the notebook or the prompt that it was copied from."""

import re

from reprokit.cases.case import Case
from reprokit.errors import InputError
from reprokit.new_syntax import syntax_error

_MARK = re.compile(r"^[ \t]*(>>>|In ?\[\d+\]:|[!%]+ ?[a-z]\w*)", re.MULTILINE)


def refuse_pasted(case: Case) -> None:
    """Only a mark on which Python stops counts, since a docstring may hold a prompt."""
    if case.runtime != "python" or not _MARK.search(case.source):
        return
    error = syntax_error(case.source)
    if error and (mark := _MARK.match(error.text or "")):
        origin = "a notebook" if mark[1][0] in "!%" else "an interactive prompt"
        raise InputError(
            f"Line {error.lineno} of {case.config.script} is from {origin}, and `{mark[1]}` is not Python.",
            "`reprokit import FILE --out FOLDER` makes a case of it, with the packages that it installs.",
        )
