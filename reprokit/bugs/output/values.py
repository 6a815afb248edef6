"""Whether some output holds quoted output, with tolerance for digits and layout."""

import itertools
import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

_NOISE = re.compile(
    r"\s*(?:\d{4}-\d\d-\d\d[ T]\d\d:|[EWIF]\d{4} |(?:WARNING|INFO|DEBUG):|\$ |\S+@\S+.*[$#] |Process finished"
    r"|To enable the following|\d+/\d+ (?:\[[=>.]+\]|\u2501)[ -]*\d+s \S+/step\s*$|.*:\d+: \w*Warning: "
    r"|warnings\.warn\(|No GPU/TPU found|An NVIDIA GPU may be present|Using \w+ backend\.)"
)
_OF_ONE_RUN = re.compile(
    r"0x[\da-f]+|\bv?\d+\.\d+\.\d[\w.+-]*|(?<![\w.])\d+(?:\.\d+)? ?[mun\u00b5]?s\b(?:/\w+)?|(?<!\w)/[\w.-]+/[\w./-]+"
    r"|\bOut ?\[\d+\]:|\bid=\d+|\b(?:np|numpy)\.(?=\w)"
)
_WRAPPING = re.compile(
    r"\b(?:shape ?= ?\([^()]*\)|dtype ?= ?['<]?[\w.]+|\w+\.Tensor|array|tensor|numpy)", re.I
)
_OPERATOR = (
    r"(?<=[\w)] )(?:[<>=!]=|[-+*/<>])(?= [\w(-])|(?<=[\w)])(?:\*\*?|/)(?=[\w(])|(?<![\w)-])-(?=[a-z(])"
)
_TOKEN = re.compile(
    rf"(?P<number>-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)|-?inf\b|[^\W\d]\w*|\[\]|\{{\}}|(?<!-)--(?![-\w>])|{_OPERATOR}",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"_\d+$")
_CONSTANTS = frozenset({"true", "false", "none", "nan", "inf", "-inf", "[]", "{}", "--"})
_LAST_DIGITS = 1e-6
"""Single precision keeps about seven digits, and the order of a sum changes the last."""
_LAST_DOUBLE_DIGITS = 1e-12
_MOST_TOKENS = 400


@dataclass(frozen=True)
class _Token:
    text: str
    line: int
    number: Decimal | None = None

    @property
    def is_value(self) -> bool:
        return self.number is not None or self.text in _CONSTANTS


class Found(NamedTuple):
    tokens: frozenset[int]
    """Which of the output's tokens hold it."""
    lines: frozenset[int]
    is_exact: bool
    is_verbatim: bool
    """Its numbers are also written alike, so that 1.0 is not 1."""


def without_noise(output: str) -> str:
    """Without log lines, prompts and warnings, which differ between machines."""
    lines, kept = output.split("\n"), []
    for before, line in zip(["", *lines], lines, strict=False):
        is_warnings_source = "Warning: " in before and _NOISE.match(before) and line.startswith("  ")
        if line.strip() and not _NOISE.match(line[:400]) and not is_warnings_source:
            kept.append(line)
    return "\n".join(kept)


def has_content(quoted: str) -> bool:
    return bool(_tokens(without_noise(quoted)))


def is_commonplace(quoted: str) -> bool:
    """Whether it is a lone value such as 0 or True, which output may well hold by chance."""
    tokens = _tokens(quoted)
    if len(tokens) != 1 or tokens[0].text in ("nan", "inf", "-inf"):
        return False
    number = tokens[0].number
    return number is None or (abs(number) < 100 and len(number.normalize().as_tuple().digits) < 3)


def find(quoted: str, output: str) -> Found | None:
    """Where the output has every line of the quotation, in order. Its own line breaks do not matter."""
    ours, theirs = _tokens(output), _tokens(re.sub(r"\.\.\.|\u2026", "\n", without_noise(quoted)))
    rows: dict[int, list[_Token]] = {}
    for token in theirs[:_MOST_TOKENS]:
        rows.setdefault(token.line, []).append(token)
    is_whole = len(rows) == 1 and (len(theirs) > 1 or is_commonplace(quoted)) and len(theirs) <= _MOST_TOKENS
    for is_exact in (True, False) if rows else ():
        taken: list[int] = []
        for row in rows.values():
            starts = range(taken[-1] + 1 if taken else 0, len(ours) - len(row) + 1)
            fitting = [
                start
                for start in starts
                if all(_same(token, ours[start + n], is_exact) for n, token in enumerate(row))
                and not (is_whole and _runs_on(ours, start, start + len(row) - 1))
            ]
            if not fitting:
                break
            taken += [
                start + n for start in fitting[: None if len(rows) == 1 else 1] for n in range(len(row))
            ]
        else:
            written = itertools.cycle(token.text for token in theirs[:_MOST_TOKENS])
            is_verbatim = all(ours[n].text == text for n, text in zip(taken, written, strict=False))
            return Found(frozenset(taken), frozenset(ours[n].line for n in taken), is_exact, is_verbatim)
    return None


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for line, written in enumerate(text.split("\n")):
        written = _OF_ONE_RUN.sub(" ", written)
        bare = _WRAPPING.sub(" ", written)
        # The shape and the type stay beside the values, so that a bare quotation finds those first.
        details = " ".join(re.findall(r"shape ?= ?\([^()]*\)|dtype ?= ?['<]?[\w.]+", written))
        for found in _TOKEN.finditer(f"{bare} {details}"):
            number = (
                Decimal(found[0])
                if found["number"] and len(found[0]) < 60 and not _is_vast(found[0])
                else None
            )
            tokens.append(_Token(_SERIAL.sub("", found[0].lower()), line, number))
    return tokens


def _is_vast(number: str) -> bool:
    return len(number.lower().partition("e")[2]) > 5


def _same(theirs: _Token, ours: _Token, is_exact: bool) -> bool:
    one, other = theirs.number, ours.number
    if one is None or other is None:
        return theirs.text == ours.text
    if one == other:
        return one.is_signed() == other.is_signed() or not is_exact
    if (
        is_exact
        or not one
        or not other
        or one == one.to_integral_value()
        or other == other.to_integral_value()
    ):
        return False
    digits, own_digits = len(one.as_tuple().digits), len(other.as_tuple().digits)
    if own_digits < min(5, digits - 2):
        return False  # 0.30000000000000004 is reported because it is not 0.3
    if min(digits, own_digits) > 12 and not (_is_single(one) and _is_single(other)):
        return math.isclose(one, other, rel_tol=_LAST_DOUBLE_DIGITS)
    # Either may have been rounded for printing, though not to fewer than three digits.
    shorter = (one if digits <= own_digits else other).as_tuple()
    rounding = 10.0 ** min(0, int(shorter.exponent)) / 2 if len(shorter.digits) >= 3 else 0
    return math.isclose(one, other, rel_tol=_LAST_DIGITS, abs_tol=rounding)


def _is_single(number: Decimal) -> bool:
    """Whether it is a single-precision value that was printed as a double."""
    return (math.frexp(number)[0] * 2**24).is_integer()


def _runs_on(tokens: list[_Token], first: int, last: int) -> bool:
    """Whether these values are only some of a longer row, or are a shape."""
    for inner, outer in ((first, first - 1), (last, last + 1)):
        if 0 <= outer < len(tokens) and tokens[outer].line == tokens[inner].line:
            is_shape = outer < inner and tokens[outer].text == "shape" and first == last
            if is_shape or (tokens[inner].is_value and tokens[outer].is_value):
                return True
    return False
