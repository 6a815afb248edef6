"""Python that is newer than the one that runs reprokit, made readable for its parser. The result is never run.

Every line keeps its number and, wherever it can, every statement keeps its columns.
"""

import ast
import contextlib
import re
import sys
import threading
import warnings
from collections.abc import Iterator

_PLAIN = "|".join(rf"{q * 3}(?:\\.|[^\\])*?{q * 3}|{q}(?:\\.|[^{q}\\\n])*+{q}" for q in "\"'")
_FIELD, _BRACKETS = r"\{[^{}]{0,400}+\}", r"\[[^][]{0,400}+\]"
for _ in range(2):
    _FIELD = rf"\{{(?>{_PLAIN}|[^{{}}]|{_FIELD}){{0,400}}+\}}"
    _BRACKETS = rf"\[(?:[^][]|{_BRACKETS}){{0,400}}+\]"
_FORMATTED = "|".join(
    rf"{q * 3}(?>\{{\{{|\\[^{{]|{_FIELD}|[^{{])*?{q * 3}|{q}(?>\{{\{{|\\[^{{]|{_FIELD}|[^{{{q}\n])*+{q}"
    for q in "\"'"
)
_STRING_OR_COMMENT = re.compile(
    rf"(?<![\w'])(?P<prefix>[ft]r?|r[ft])(?P<body>{_FORMATTED})|{_PLAIN}|#[^\n]*", re.I | re.S
)
_ALIAS = re.compile(rf"(?m)^[ \t]*+(?P<head>type +(?P<name>[^\W\d]\w*+) ?(?P<types>{_BRACKETS})? *=)(?!=)")
_GENERIC = re.compile(rf"(?m)^[ \t]*+(?:async )?(?:def|class) +\w++ ?(?P<types>{_BRACKETS})(?= ?[(:])")
# In Python 2, a last name in small letters stood for the exception that was caught.
_SEVERAL = re.compile(r"(?m)^[ \t]*+except\*? +(?P<kinds>(?:[\w.]++, *)++(?:(?:\w++\.)++\w++|[A-Z]\w++)) *:")
_LAZY = re.compile(r"(?m)^[ \t]*+(?P<head>lazy +(?P<word>import|from))(?= [\w.]++(?: import |,| as \w|\s*$))")
_UNPACKING = re.compile(r"[\[({](?P<stars>\*\*?)[\w.]++(?:\([^()\n]{0,80}\))? (?:async )?for ")
_TOO_ODD = (ValueError, RecursionError, MemoryError)
_ONE_AT_A_TIME = threading.RLock()


@contextlib.contextmanager
def without_warnings() -> Iterator[None]:
    """For parsing a stranger's code. The filters are the whole process's, so threads take turns."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        yield


def for_this_parser(code: str) -> str:
    for series, start, end, older in sorted(_changes(code), key=lambda change: -change[1]):
        if (3, series) > sys.version_info:
            code = code[:start] + older + code[end:]
    return code


def parse(code: str) -> ast.Module | None:
    """The tree, or None if the code cannot be read."""
    for spelled in (str, for_this_parser):
        with without_warnings(), contextlib.suppress(SyntaxError, *_TOO_ODD):
            return ast.parse(spelled(code))
    return None


def syntax_error(code: str) -> SyntaxError | None:
    """What Python would stop at before it ran a line."""
    try:
        with without_warnings():
            compile(for_this_parser(code), "<code>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    except _TOO_ODD:
        return SyntaxError("Python cannot parse it")
    return None


def python_needed(code: str) -> int:
    """12 for code that needs Python 3.12, and 0 for code that 3.11 can read."""
    series = [change[0] for change in _changes(code)]
    has_default = any("=" in found["types"] for found in _with_type_parameters(_bare(code)))
    return max([*series, 13 * has_default])


def type_parameters(code: str) -> set[str]:
    """The names that `for_this_parser` leaves with no definition."""
    listed = "".join(found["types"] for found in _with_type_parameters(_bare(code)))
    return set(re.findall(r"[\[,]\s*\**(\w+)", listed))


def _with_type_parameters(bare: str) -> Iterator[re.Match[str]]:
    return (found for pattern in (_ALIAS, _GENERIC) for found in pattern.finditer(bare) if found["types"])


def _changes(code: str) -> Iterator[tuple[int, int, int, str]]:
    """Each as the series that brought it, its start and end, and what an older parser takes in its place."""
    for found in _STRING_OR_COMMENT.finditer(code):
        prefix, body = (found["prefix"] or "").lower(), found["body"]
        if prefix and _has_a_free_field(body):
            yield 14 if "t" in prefix else 12, *found.span(), _blank_string(found[0])
        elif "t" in prefix:
            yield 14, *found.span("prefix"), prefix.replace("t", "f")
    bare = _bare(code)
    for found in _ALIAS.finditer(bare):
        yield 12, *found.span("head"), f"{found['name']}{_blank(found['head'][len(found['name']) : -1])}="
    for found in _GENERIC.finditer(bare):
        yield 12, *found.span("types"), _blank(found["types"])
    for found in _SEVERAL.finditer(bare):
        yield 14, *found.span("kinds"), found["kinds"].replace(",", "|")
    for found in _LAZY.finditer(bare):
        yield 15, *found.span("head"), found["word"].ljust(len(found["head"]))
    for found in _UNPACKING.finditer(bare):
        yield 15, *found.span("stars"), "0:" if found["stars"] == "**" else " "


def _has_a_free_field(body: str) -> bool:
    """Before 3.12, a field could not hold the string's own quote, a backslash, or a line break within single quotes."""
    quote = body[:3] if body[:3] == body[0] * 3 else body[0]
    fields = re.findall(rf"\{{\{{|\\N\{{|({_FIELD})", body, re.S)
    return any(quote in each or "\\" in each or ("\n" in each and len(quote) == 1) for each in fields)


def _blank_string(text: str) -> str:
    return f'"{_blank(text[1:-1])}"'


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text).replace("\n", "\\\n")


def _bare(code: str) -> str:
    """With no strings and no comments."""
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(r"[^\n]", " " if found[0][0] == "#" else "_", found[0]), code
    )
