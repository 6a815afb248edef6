"""Text that comes from users' files and from cases."""

import codecs
import re
from collections.abc import Sequence

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[@-_])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes, errors: str = "strict") -> str:
    """A file's text with LF line ends: UTF-8, or UTF-16 where a byte-order mark says so."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return re.sub(r"\r\n?", "\n", data.decode("utf-16" if utf16 else "utf-8-sig", errors))


def printable(text: str) -> str:
    """The text without terminal escapes, and with control characters replaced."""
    return _CONTROLS.sub("\ufffd", _ESCAPES.sub("", re.sub(r"\r\n?", "\n", text)))


def last_lines(text: str, count: int) -> str:
    """The end of a log, safe to show."""
    lines = [line[:400] for line in printable(text).splitlines() if line.strip()]
    return "\n".join(lines[-count:])


def is_url(source: str) -> bool:
    """Whether an argument names a page, not a file."""
    return bool(re.match(r"https?://|(www\.)?github\.com/", source, re.IGNORECASE))


def listed(items: Sequence[str], last: str = "and") -> str:
    """`a`, `a and b`, or `a, b and c`."""
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentence(text: str) -> str:
    """The text with a full stop, unless it is empty or has one."""
    text = " ".join(text.split())
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def from_clause(clause: str) -> str:
    """A sentence that has only this clause."""
    return sentence(clause[:1].upper() + clause[1:])


def rounded(number: float, figures: int = 2) -> str:
    """A number to a few figures, with no exponent: an estimate should not look exact."""
    value = float(f"{number:.{figures}g}")
    return f"{value:,.6f}".rstrip("0").rstrip(".")
