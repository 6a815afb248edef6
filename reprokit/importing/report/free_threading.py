"""Whether a report is about a free-threaded Python, as people write it."""

import datetime
import re
from collections.abc import Iterator

from reprokit.environments.target import FREE_THREADED, minor
from reprokit.importing.report.releases import says_it_is_bad
from reprokit.importing.report.statements import split_clauses
from reprokit.importing.report.words import WORKS, offers_a_cure

_NUMBERED = re.compile(
    r"(?:(?<![\d.])3\.|(?:cp|py|python-?)3)(1[3-9]|2\d)(\.\d{1,2})?(?:(?:a|b|rc)\d)?"
    r"(?:(?-i:td?)(?![a-z])|[+-](?:free-?threaded|nogil))",
    re.IGNORECASE,
)
# Cython and Numba have a `nogil` of their own, so that word counts only beside Python's name or a build.
_NAMED = re.compile(
    r"(?P<forced>\bPYTHON_GIL ?= ?['\"]?0|-X ?gil=0)|free[- _]?thread(?:ed|ing)|--disable-gil|Py_GIL_DISABLED\W{1,6}1\b"
    r"|_is_gil_enabled\(\)\W{1,4}(?:returns |is )?False"
    r"|\bno[- ]?gil\W{1,2}(?:build|c?python|interpreter|3\.1)|(?:python|3\.1\d[\d.]{0,3})\W{1,2}no[- ]?gil\b"
    r"|\bGIL (?:is )?(?:disabled|off)\b|(?:disabl\w+) the GIL|(?:python|build|3\.1\d) with(?:out| no) (?:the )?GIL",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"\b(?:not|non|no|nor)\W{1,2}(?:(?:using|on|a|an|the|with) ){0,3}free[- _]?thread\w+"
    r"|free[- _]?thread\w+(?: build)?\W{0,3}[:=?]\W{0,3}(?:no|false|0|off)\b",
    re.IGNORECASE,
)


def is_spoken_of(text: str) -> bool:
    return any(_clauses(text))


def python_for(text: str, stated: str | None, date: datetime.date | None) -> str | None:
    """The free-threaded Python that the bug is reported on, if any. `stated` is the version with no regard to that."""
    if not (bad := "\n".join(filter(_may_be_bad, _clauses(text)))):
        return None
    named = [f"3.{found[1]}{found[2] or ''}t" for found in _NUMBERED.finditer(bad)]
    release = _NUMBERED.match(f"{stated}t")
    own = release and f"3.{release[1]}{release[2] or ''}t"
    if own and (not named or minor(own) in map(minor, named)):
        return own
    if named or stated:
        return next(iter(named), None)
    timely = [python for python, day in FREE_THREADED.items() if day <= (date or datetime.date.today())]
    return timely[-1] if timely else next(iter(FREE_THREADED))


def baseline(text: str, fast: str, is_guessed: bool) -> str:
    """The Python to time against. One with the GIL is faster whatever the bug, so the report has to mean that."""
    series = f"{minor(fast)}t"
    is_named = any(f"3.{found[1]}t" == series for found in _NUMBERED.finditer(text))
    return f"{fast}t" if is_named or (is_guessed and series in FREE_THREADED) else fast


def forces_the_gil_off(text: str) -> bool:
    """Without that, importing an extension that is not marked as safe turns the GIL on again."""
    bad = (each for each in _clauses(text) if not WORKS.search(each))
    return any(found["forced"] for each in bad for found in _NAMED.finditer(each))


def _may_be_bad(clause: str) -> bool:
    verdict = says_it_is_bad(clause)
    return not offers_a_cure(clause) if verdict is None else verdict


def _clauses(text: str) -> Iterator[str]:
    clauses = split_clauses(_DENIED.sub("", text))
    return (each for each in clauses if _NUMBERED.search(each) or _NAMED.search(each))
