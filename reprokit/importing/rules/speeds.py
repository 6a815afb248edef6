"""Which release a report calls slow and which fast, and what its script times."""

import re
from typing import NamedTuple

from reprokit.importing.code.repairs import TIMEIT, Repair
from reprokit.importing.report.passages import Passage
from reprokit.importing.report.releases import Mentions, among, clauses
from reprokit.importing.report.script import Script
from reprokit.units import parse_duration

_SLOW = re.compile(r"slow|longer|as long|regress|worse", re.IGNORECASE)
_FAST = re.compile(
    r"\bfast|quick|\bfine\b|instant|\bok(?:ay)?\b|no (?:problem|issue)|downgrad|used to", re.IGNORECASE
)
_TIME = re.compile(
    r"(?<![\w.])(?<!\u00b1 )(\d+(?:\.\d+)?) ?([mun\u00b5\u03bc]?s|sec|seconds?|min|minutes?)\b"
)
_PARTS_OF_A_SECOND = {"ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9}
_WAS_FASTER = re.compile(
    r"regress|(?:prior|previous|older?|earlier) (?:\w+ )?(?:version|release)|upgrad|bec[ao]me (?:\w+ )?slow",
    re.I,
)
TIMED = "Turned %timeit into a call of the timeit module."


class SlowAndFast(NamedTuple):
    name: str
    slow: str
    fast: str


def slow_and_fast(text: str, library: str | None, stated: dict[str, str]) -> SlowAndFast | None:
    """Of the library, or else of Python. `stated` has the reporter's own versions, by name."""
    for name in dict.fromkeys(filter(None, [library, "python"])):
        mentions = Mentions(name, library)
        (slow, fast), named = _roles(text, mentions), mentions.by_name(text)
        own = stated.get(name)
        rest: list[str] = []
        for each in filter(None, [own, *named]):
            rest += [] if among(each, slow + fast + rest) else [each]
        slow = [each for each in slow if each not in fast] or (rest[:1] if fast else [])
        fast = [each for each in fast if not among(each, slow)] or (rest if slow and len(rest) == 1 else [])
        if slow and fast:
            return SlowAndFast(name, own if own and among(own, slow) else slow[0], fast[0])
    return None


def series_before(text: str, library: str | None, stated: dict[str, str]) -> SlowAndFast | None:
    """For a report that says it used to be faster, and not when."""
    own = re.match(r"(\d+)\.([1-9]\d*)", stated.get(library or "python", ""))
    if not own or not _WAS_FASTER.search(text):
        return None
    return SlowAndFast(library or "python", own.string, f"{own[1]}.{int(own[2]) - 1}")


def restore_timeit(script: Script, passages: list[Passage]) -> None:
    """Make the script time the statements that had a %timeit."""
    timed = {
        line[found.end() :].strip()
        for each in passages
        for line in each.text.split("\n")
        if (found := TIMEIT.search(line))
    } - {""}
    lines = script.code.split("\n")
    if Repair.LOST_TIMEIT not in script.repairs or not timed & {line.rstrip() for line in lines}:
        return
    for statement in timed:
        # The same statement may also stand earlier, to warm up.
        places = [number for number, line in enumerate(lines) if line.rstrip() == statement]
        for place in places[-1:]:
            lines[place] = f"print(timeit.Timer({statement!r}, globals=globals()).autorange())"
    first = next(n for n, line in enumerate(lines) if line.startswith("print(timeit.Timer("))
    script.code = "\n".join([*lines[:first], "import timeit", *lines[first:]])
    script.repairs[script.repairs.index(Repair.LOST_TIMEIT)] = TIMED


def _roles(text: str, mentions: Mentions) -> tuple[list[str], list[str]]:
    """The slow releases and the fast ones: by the words, or else by the times that stand beside them."""
    said = mentions.roles(text, _says_it_is_slow)
    timed: list[tuple[float, str]] = []
    for clause in clauses(text):
        versions, times = mentions.in_text(clause), _TIME.findall(clause)
        if len(times) == len(versions):
            timed += [(_seconds(*time), each["number"]) for time, each in zip(times, versions, strict=True)]
    if not (said.bad and said.good) and len({version for _, version in timed}) > 1:
        return [max(timed)[1]], [min(timed)[1]]
    return said.bad, said.good


def _says_it_is_slow(clause: str) -> bool | None:
    is_slow, is_fast = bool(_SLOW.search(clause)), bool(_FAST.search(clause))
    return None if is_slow == is_fast else is_slow


def _seconds(number: str, unit: str) -> float:
    return float(number) * (_PARTS_OF_A_SECOND.get(unit) or parse_duration(f"1{unit[0]}"))
