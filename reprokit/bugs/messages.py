"""Whether two messages say the same thing, whatever their numbers, paths, quotes and line breaks."""

import re
from difflib import SequenceMatcher
from itertools import islice

_MOST_QUOTED_WORDS, _MOST_OWN_WORDS, _MOST_PLACES = 60, 2000, 200
_SHARE_LOST = 1 / 6
"""Of a quotation's plain words, which a person who retypes it may change."""

_FRAME = re.compile(r'(?m)^[ \t]*File "[^"\n]*", line \d.*\n?(?:[ \t]+(?!File "|\w+Error: )\S.*\n?){0,2}')
_OF_ONE_RUN = re.compile(
    r"\{\{[^{}\n]{0,200}\}\}|\[\[[^\n]{0,300}?\]\]|0x[\da-f]+|\b[\da-f]{12,}\b"
    r"|(?<![\w/])(?:[a-z]:[\\/]|~?/|\.{1,2}/)[^\s'\"`,)]+|[\w.-]{1,80}(?:[/\\][\w.:-]{1,80}){2,}"
    r"|\b[\w-]{1,80}(?:/[\w.-]{1,80})?\.(?:py|cc|cpp|h):\d+|\btmp\w{6,}|\bxla_[cg]pu(?:_jit)?\b"
    r"|\((?:none|[\d?, ])*\)|\[(?:none|[\d?, ])*\]",
    re.IGNORECASE,
)
# What follows lists the arguments of one call, and says nothing of the error.
_APPENDIX = re.compile(r"(?im)^\s*(?:call )?arguments received\b")
_WORD = re.compile(r"[^\W\d]\w*")
_FIGURE = re.compile(r"[(\[]\d[\d, ]*[)\]]|(?<![\w.])\d+(?![\w.])")
_SERIAL = re.compile(r"(?:_\d+)+(?=_|$)")
_FILLERS = frozenset({"a", "an", "the", "is", "are", "was", "be", "s", "e"})
_DENIALS = frozenset({"not", "no", "non", "never"})


def without_frames(message: str) -> str:
    """A message without the tracebacks and the lists of arguments that a library puts into it."""
    return _FRAME.sub("", _APPENDIX.split(message)[0])


def fixed_words(text: str) -> list[str]:
    """The words that another run would print too."""
    text = _OF_ONE_RUN.sub(" ", without_frames(text)).lower()
    text = re.sub(r"\bcan['\u2019]?t\b|\bcannot\b", "can not", text)
    text = re.sub(r"n['\u2019]t\b", " not", text)
    words = (_SERIAL.sub("", word) for word in _WORD.findall(text))
    return [word for word in words if word and word not in _FILLERS]


def says(message: str, quoted: str) -> bool:
    """Whether a message says what was quoted of it. A quotation may stop early, or run on into other text."""
    theirs, ours = fixed_words(quoted)[:_MOST_QUOTED_WORDS], fixed_words(message)[:_MOST_OWN_WORDS]
    if not theirs:
        return True
    names = _names(quoted)
    if _is_within(theirs, ours, names, is_abridged=bool(re.search(r"\.\.\.|\u2026", quoted))):
        return True
    ends_a_line = ours == fixed_words(quoted.partition("\n")[0])
    return bool(ours) and theirs[: len(ours)] == ours and (ends_a_line or len(ours) >= 3)


def lacks_its_twins(message: str, quoted: str) -> bool:
    """Numbers and shapes may differ from run to run, but two that are the same may be the point of a report."""
    theirs, ours = (_FIGURE.findall(each.partition("\n")[0]) for each in (quoted, message))
    return len(theirs) == len(ours) and len({*zip(theirs, ours, strict=True)}) > len({*theirs})


def place_that_says(output: str, quoted: str) -> str | None:
    """The lines of some output that hold the quoted message."""
    theirs, lines = fixed_words(quoted), output.splitlines()
    starts = (n for n, line in enumerate(lines) if {*theirs[:2]} & {*fixed_words(line[:2000])})
    for start in islice(starts, _MOST_PLACES):
        for length in dict.fromkeys([1, quoted.count("\n") + 1, quoted.count("\n") + 4]):
            if says(place := "\n".join(lines[start : start + length]), quoted):
                return place
    return None


def _names(quoted: str) -> set[str]:
    """Words that name something. With another in its place it is another error."""
    marked = re.findall(
        r"['\"`\u2018\u201c]([^'\"`\u2019\u201d\n]{1,60})['\"`\u2019\u201d]|\b(\w+(?:[_A-Z\d]|\.\w)\w*)",
        quoted,
    )
    return {word for groups in marked for word in fixed_words(" ".join(groups))}


def _is_within(theirs: list[str], ours: list[str], names: set[str], is_abridged: bool) -> bool:
    steps = SequenceMatcher(None, theirs, ours, autojunk=False).get_opcodes()
    lost = added = 0
    for number, (action, start, end, own_start, own_end) in enumerate(steps):
        gone, new = theirs[start:end], ours[own_start:own_end]
        is_edge = number in (0, len(steps) - 1)
        if is_edge:
            new = new[: len(gone)] if number else new[len(new) - len(gone) :]
        if action == "equal" or "".join(gone) == "".join(new) or _is_misspelt(gone, new, names):
            continue
        is_denied = {*gone} & _DENIALS or ({*new} & _DENIALS and not is_abridged)
        # One word in the place of another is how two errors of one function differ.
        if is_denied or {*gone} & names or len(gone) > 2 or (gone and new and len(theirs) < 12):
            return False
        lost, added = lost + len(gone), added + len(new)
    return lost <= _SHARE_LOST * len(theirs) and (is_abridged or added <= len(theirs) / 2)


def _is_misspelt(gone: list[str], new: list[str], names: set[str]) -> bool:
    return len(gone) == len(new) and all(
        one not in names
        and one[0] == other[0]
        and SequenceMatcher(None, one, other).ratio() >= 0.8
        and not other.endswith(one)
        for one, other in zip(gone, new, strict=True)
    )
