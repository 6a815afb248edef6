"""Whether some output holds quoted output as a whole, whatever its spacing, line breaks and rounding."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from reprokit.runs.findings.output import Printed, excerpt

_NOISE = re.compile(
    r"\s*(?:\d{4}-\d\d-\d\d[ T]\d\d:|[EWIF]\d{4} |(?:WARNING|INFO|DEBUG):|\$ |\S+@\S+.*[$#] |Process finished"
    r"|To enable the following|\d+/\d+ (?:\[[=>.]+\]|\u2501)[ -]*\d+s \S+/step\s*$|.*:\d+: \w*Warning: "
    r"|warnings\.warn\(|No GPU/TPU found|An NVIDIA GPU may be present|Using \w+ backend\.)"
)
_OF_ONE_RUN = re.compile(
    r"0x[\da-f]+|\bv?\d+\.\d+\.\d[\w.+-]*|(?<![\w.])\d+(?:\.\d+)? ?[mun\u00b5]?s\b(?:/\w+)?|(?<!\w)/[\w.-]+/[\w./-]+"
    r"|\bOut ?\[\d+\]:|\bid=\d+|\b(?:np|numpy)\.(?=\w)|\[[=>][=>.]*\]"
)
_DETAIL = re.compile(r"\b(?:shape ?= ?\([^()]*\)|dtype ?= ?['<]?[\w.]+)", re.I)
_WRAPPER = re.compile(
    r"\b(?:\w+\.Tensor|(?:device)?array|tensor|numpy|((?:u?int|float)\d+)(?=\())(\()?", re.I
)
"""What a `repr` puts around a value. The type of a scalar stays."""
_WRAPPERS_BRACKET = "\0"
_OPENERS, _CLOSERS = ("(", "[", "{", _WRAPPERS_BRACKET), (")", "]", "}")
_ARITHMETIC = frozenset({"+", "*", "**", "/"})
_OPERATOR = (
    r"(?<=[\w)] )(?:[<>=!]=|[-+*/<>])(?= [\w(-])|(?<=[\w)])(?:\*\*?|/)(?=[\w(])|(?<![\w)-])-(?=[a-z(])"
)
_TOKEN = re.compile(
    rf"(?P<number>-?(?:\d+(?:\.(?!\.\.(?!\.))\d*)?|\.\d+)(?:e[-+]?\d+)?)|-?inf\b|[^\W\d]\w*|\[\]|\{{\}}|(?<!-)--(?![-\w>])|{_OPERATOR}"
    rf"|(?P<call>(?<=\w)\()|[][(){{}}{_WRAPPERS_BRACKET}]|(?P<cut>\.\.\.|\u2026)",
    re.IGNORECASE,
)
_STRING = re.compile(r"""(?<!\w)[bu]?(['"])([^\n]{0,400}?)(?<!\\)\1(?!\w)""")
_SERIAL = re.compile(r"_\d+$")
_CONSTANTS = frozenset({"true", "false", "none", "nan", "inf", "-inf", "[]", "{}", "--"})
_LAST_DIGITS = 1e-6
"""Single precision keeps about seven digits, and the order of a sum changes the last."""
_LAST_DOUBLE_DIGITS = 1e-12
_MOST_TOKENS = 400


@dataclass
class _Token:
    text: str
    line: int
    number: Decimal | None = None
    within: Literal["call", "collection"] | None = None
    """The innermost pair of brackets around it. A closing bracket is within its own pair."""
    retyped: str | None = None
    """What a person may write for it: `torch.Size([2, 3])` is called (2, 3)."""
    is_sign: bool = False
    is_string: bool = False
    """It is all that stands between two quotes."""
    follows_cut: bool = False
    precedes_cut: bool = False

    @property
    def is_bracket(self) -> bool:
        return self.text in _OPENERS or self.text in _CLOSERS

    @property
    def is_value(self) -> bool:
        return self.number is not None or self.text in _CONSTANTS


class OutputMatch(NamedTuple):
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
    return bool(_words(without_noise(quoted)))


def is_commonplace(quoted: str) -> bool:
    """Whether it is a lone value such as 0 or True, which output may well hold by chance."""
    tokens = _words(quoted)
    if len(tokens) != 1 or tokens[0].text in ("nan", "inf", "-inf"):
        return False
    number = tokens[0].number
    return number is None or (abs(number) < 100 and len(number.normalize().as_tuple().digits) < 3)


def has_rivals(quoted: str, output: str) -> bool:
    """Whether the output has another value of the sort that a lone quoted one is: a number, or a constant."""
    theirs = _words(quoted)[0]
    return theirs.is_value and any(
        ours.is_value and (ours.number is None) == (theirs.number is None) and not _same(theirs, ours, False)
        for ours in _words(output)
    )


def flattened(text: str) -> str:
    """Without brackets and the sign of zero, which a person who retypes a value may get wrong."""
    return re.sub(r"[][(){}]|-(?=0\.?0*(?![\d.]))", " ", text)


def has_values(text: str) -> bool:
    return any(token.is_value or token.is_bracket for token in _tokens(text))


def form(line: str) -> tuple[bool, ...]:
    """What the rows of one table share: which of their words are values."""
    return tuple(token.is_value for token in _words(line))


def is_among(text: str, literals: str) -> bool:
    """Whether the script's literals, a line each, hold all of a text: as values, or as pieces of one string."""
    words = "".join(token.text for token in _words(text))
    pieces = ["".join(token.text for token in _words(line)) for line in literals.split("\n")]
    is_joined = any(
        "".join(pieces[start:]).startswith(words) for start in range(len(pieces)) if len(words) > 2
    )
    return bool(words) and (is_joined or bool(find(flattened(text), flattened(literals))))


def compare(output: str, wrong: str, right: str) -> tuple[Printed, OutputMatch | None]:
    """Which of a signature's two outputs this one has, and where, if it has just one."""
    reported, expected = find(wrong, output), find(right, output)
    lines = output.split("\n")
    if (
        reported
        and expected
        and reported.tokens == expected.tokens
        and reported.is_verbatim != expected.is_verbatim
    ):
        reported, expected = (reported, None) if reported.is_verbatim else (None, expected)
    if reported and expected:
        if reported.is_exact != expected.is_exact and reported.tokens & expected.tokens:
            reported, expected = (reported, None) if reported.is_exact else (None, expected)
        elif reported.tokens < expected.tokens:
            reported = None
        elif reported.tokens != expected.tokens and not is_commonplace(wrong):
            expected = None  # a script often prints the right value beside the wrong one
    elif reported and is_commonplace(wrong):
        # A value such as 0 identifies nothing alone. It takes two signs that this is the one that was meant.
        signs = (len(lines) - 1 in reported.lines, bool(right), not has_rivals(wrong, output))
        reported = reported if sum(signs) >= 2 else None
    elif expected and (near := find(*map(flattened, (wrong, output)))) and near.lines - expected.lines:
        expected = None  # another line is nearly the reported one, so the right value may be a control's
    elif expected and is_commonplace(right) and len(lines) > len(expected.lines):
        expected = expected if len(lines) - 1 in expected.lines and wrong else None
    elif expected and not wrong and len(lines) > len(expected.lines):
        expected = None  # the other lines may be the wrong result
    shown = None if reported and expected else reported or expected
    text = "\n".join(lines[n] for n in sorted(shown.lines)) if shown else output
    return Printed(text=excerpt(text), is_reported=bool(reported), is_expected=bool(expected)), shown


def find(quoted: str, output: str) -> OutputMatch | None:
    """Where the output has every value of the quotation, in order. Other prints may come between them."""
    if _has_another_string(quoted, output) or not _drawn(without_noise(quoted)) <= _drawn(output):
        return None
    ours, theirs = _tokens(output), _tokens(without_noise(quoted))
    rows = _rows(theirs)
    # Where a long value was pasted in part, a bracket lacks its partner.
    is_torn = sum((token.text in _OPENERS) - (token.text in _CLOSERS) for token in theirs) != 0
    for is_exact in (True, False) if rows else ():
        taken: list[int] = []
        for row, following in zip(rows, [*rows[1:], None], strict=True):
            starts = range(taken[-1] + 1 if taken else 0, len(ours) - len(row) + 1)
            fitting = [
                start
                for start in starts
                if all(_same(token, ours[start + n], is_exact) for n, token in enumerate(row))
                and not _is_a_part(row, ours, start, taken, following, is_torn)
            ]
            if not fitting:
                break
            taken += [
                start + n for start in fitting[: None if len(rows) == 1 else 1] for n in range(len(row))
            ]
        else:
            if _lacks_its_type(quoted, [output.split("\n")[ours[n].line] for n in taken[-1:]]):
                return None
            written = itertools.cycle(token.text for token in theirs[:_MOST_TOKENS])
            is_verbatim = all(ours[n].text == text for n, text in zip(taken, written, strict=False))
            return OutputMatch(
                frozenset(taken), frozenset(ours[n].line for n in taken), is_exact, is_verbatim
            )
    return None


def _has_another_string(quoted: str, output: str) -> bool:
    """Within quotes, every space and mark counts."""
    theirs, ours = (
        {_OF_ONE_RUN.sub("", each[2]) for each in _STRING.finditer(text)} for text in (quoted, output)
    )
    missing = [[each.text for each in _tokens(text)] for text in theirs - ours if "..." not in text]
    return bool(missing) and any([each.text for each in _tokens(text)] in missing for text in ours - theirs)


def _lacks_its_type(quoted: str, ends: list[str]) -> bool:
    """A whole `repr` with no dtype has the default one."""
    is_bare = re.search(r"\b(?:array|tensor)\([^=]*\]\)\s*$", quoted)
    return bool(is_bare) and all("dtype=" in line for line in ends)


def _drawn(text: str) -> set[str]:
    """What each line has of a frame or a drawing, whatever the length of its strokes."""
    strokes = (re.sub(r"[^\u2500-\u257f]", "", line) for line in text.split("\n"))
    return {"".join(each for each, _ in itertools.groupby(line)) for line in strokes if line}


def _rows(tokens: list[_Token]) -> list[list[_Token]]:
    """The stretches that must each be found in one piece. A line break within brackets does not end one."""
    rows: list[list[_Token]] = []
    for token in tokens[:_MOST_TOKENS]:
        if not rows or token.follows_cut or (token.line != rows[-1][-1].line and not token.within):
            rows.append([])
        rows[-1].append(token)
    if len(tokens) > _MOST_TOKENS:
        rows[-1][-1].precedes_cut = True
    return rows


def _words(text: str) -> list[_Token]:
    return [token for token in _tokens(text) if not token.is_bracket]


def _tokens(text: str) -> list[_Token]:
    tokens: list[_Token] = []
    opened: list[tuple[re.Match[str], int]] = []
    is_cut = False
    for line, found in _matches(text):
        if found["cut"]:
            is_cut = True
            for last in tokens[-1:]:
                last.precedes_cut = True
            continue
        if found[0] in _OPENERS:
            opened.append((found, len(tokens) + 1))
        opener, first = opened.pop() if found[0] in _CLOSERS and opened else (found, None)
        if opener[0] == _WRAPPERS_BRACKET:
            continue
        number = (
            Decimal(found[0]) if found["number"] and len(found[0]) < 60 and not _is_vast(found[0]) else None
        )
        written = found[0].lower() if found["number"] or found[0].lower() in _CONSTANTS else found[0]
        tokens.append(_Token(_SERIAL.sub("", written), line, number, follows_cut=is_cut))
        tokens[-1].is_sign = found[0] == "-" and not found.string.startswith(" ", found.end())
        around = found.string[found.start() - 1 : found.start()] + found.string[found.end() : found.end() + 1]
        tokens[-1].is_string, is_cut = around in ("''", '""'), False
        if first and opener.string.endswith(("Size([", "Shape(["), 0, opener.end()):
            tokens[first - 1].retyped, tokens[-1].retyped = "(", ")"
        for token in tokens[first:] if first else ():
            token.within = token.within or ("call" if opener["call"] else "collection")
    return tokens


def _matches(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    for line, written in enumerate(text.split("\n")):
        written = _OF_ONE_RUN.sub(" ", written)
        bare = _WRAPPER.sub(
            lambda found: f" {found[1] or ''} {_WRAPPERS_BRACKET if found[2] else ''}",
            _DETAIL.sub(" ", written),
        )
        # The shape and the type stay beside the values, so that a bare quotation finds those first.
        for found in _TOKEN.finditer(" ".join([bare, *_DETAIL.findall(written)])):
            yield line, found


def _is_vast(number: str) -> bool:
    return len(number.lower().partition("e")[2]) > 5


def _same(theirs: _Token, ours: _Token, is_exact: bool) -> bool:
    one, other = theirs.number, ours.number
    # `print` leaves out the quotes of a string that stands alone.
    if theirs.is_value and theirs.is_string != ours.is_string and (ours.is_string or ours.within):
        return False
    if one is None or other is None:
        return theirs.text in (ours.text, ours.retyped)
    if one == other:
        # No float ends in a spare zero. A version or a Decimal does, and the zero is a part of its value.
        is_padded = "." in theirs.text and ours.text == f"{theirs.text}0" and len(theirs.text) < 5
        return one.is_signed() == other.is_signed() and not (is_padded and not ours.within)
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


def _is_a_part(
    row: list[_Token],
    ours: list[_Token],
    start: int,
    taken: list[int],
    following: list[_Token] | None,
    is_torn: bool,
) -> bool:
    """Whether what matches a row is only some of a longer or deeper value, though the quotation shows no cut."""
    first, end = row[0], start + len(row) - 1
    words = [token.text for token in row if not token.is_bracket]
    is_plain = len(words) == 1 and is_commonplace(words[0])
    is_formula = bool(_ARITHMETIC.intersection(words))
    if (within := ours[start].within) and not (first.within or first.follows_cut):
        is_nested = within == "collection" and first.text in (*_OPENERS, "[]", "{}") and not is_torn
        if is_nested or is_formula or (is_plain and within == "call" and len(row) == 1):
            return True
    for edge, at, step in ((first, start, -1), (row[-1], end, 1)):
        beyond = range(at + step, -1 if step < 0 else len(ours), step)
        place = next((n for n in beyond if not ours[n].is_bracket), None)
        if place is None or (edge.follows_cut if step < 0 else edge.precedes_cut or is_torn):
            continue
        other = ours[place]
        is_quoted = place in taken if step < 0 else following and _same(following[0], other, False)
        if is_quoted or other.line != ours[at].line:
            continue
        if other.text in _ARITHMETIC or (is_formula and other.text == "-") or (other.is_sign and step < 0):
            return True
        is_an_item = is_plain and ((within and other.within) or (step < 0 and other.text == "shape"))
        # A telling value, such as nan, may be quoted for the array that holds it.
        if edge.is_value and (is_an_item or (other.is_value and (is_plain or len(row) > 1))):
            return True
    return False
