"""The versions that a report states, from its form, its package lists and its prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from reprokit import frameworks
from reprokit.importing.fields import heading, labelled, plain
from reprokit.importing.libraries import canonical
from reprokit.importing.versions import NIGHTLY, Version, read_version

_FLAGS = re.IGNORECASE | re.ASCII
_NAME = r"@?[a-z][\w./-]{0,40}"
_FIELD = re.compile(rf"(?P<name>{_NAME})(?:(?P<worded> versions?\b)|(?= ?:))", _FLAGS)
_LISTED = re.compile(
    rf"[\"']?({_NAME})[\"']?(?: ?==? ?| ?: ?| |@)[\"'^~v]{{0,2}}(\d\S*)(?: \S+){{0,2}}", _FLAGS
)
_MENTION = re.compile(
    r"(?:(?<![a-z_/.-])|(?<=npm/))(?P<name>@?[a-z]+(?:[-_./][a-z]+){0,3})(?:\.__version__)?"
    r"(?: ?\((?:gpu|cpu)\))?(?: version)?(?: is)?[ =:@(\"'`*-]{0,5}?v?(?=\d{1,4}\.\d)",
    _FLAGS,
)
_PRINTED = re.compile(
    rf"(?:\bname: (?P<shown>{_NAME}) ?\nversion: "
    r"|\b(?P<asked>\w{1,30})\.(?:__version__"
    r"|version\.version)\)? ?\n(?:out\[\d+\]: )?'?)(?P<number>\d\S{2,40})",
    _FLAGS,
)
_ASKED = re.compile(r"\b(\w{1,30})\.__version__|\bsys\.version\b")
_ANSWERED = re.compile(r"(?m)^'?(\d{1,4}\.\d{1,3}\.\d[\w.+-]{0,30})'?(?: [(|].*| *)$")
_SHORT_NAMES = {"np": "numpy", "pd": "pandas"}
_PYTHON_PATH = re.compile(r"[/\\]python(3)\.?(\d\d?)[/\\](?:site|dist|lib)", _FLAGS)
_BARE_NUMBERS = re.compile(
    r"((?:\d[\w.+]{2,30} ){1,2})\(?sys\.version_info\(major=(\d), minor=(\d+), micro=(\d+)"
)
_NUMPY_THEN_PYTHON = re.compile(
    r"(?:(?:numpy/python|python and numpy) version|runtime information).{0,20}\s{1,4}(?:```\w{0,10}\s)?"
    r"`?([12]\.\S+)\s(\d\S+)",
    _FLAGS,
)
_TESTED_ON = re.compile(r"cpython versions tested on\W{1,8}(?:python )?(3\.\d\S{0,20})", _FLAGS)
_INSTALL = re.compile(r"\b(?:pip3?|conda) install ([^\n`#;&|]{1,1000})", _FLAGS)
_REQUIREMENT = re.compile(
    r"([a-z](?:[\w-]{0,60}[a-z\d])?)(?:\[[\w,-]+\])?((?:[<>=~!]="
    r"|[<>=])\d[\w.*]{0,30}(?:,[<>!]=?\d[\w.*]{0,30})?)?",
    _FLAGS,
)
_OPTION_WITH_VALUE = re.compile(r"-[rceift]|--(?:\S*(?:url|links|host|target|binary)|requirement|channel)")
_CLAUSE_END = re.compile(r"[.!?;,](?: |$)|\n|\b(?:but|while|whereas|however)\b", _FLAGS)
# The release that the reporter left, or holds up as the good one.
_LEFT_BEHIND = re.compile(
    r"\bfrom (?P<name>[a-z][\w.-]{0,30}? ?)??v?\d{1,4}\.\d[\w.]{0,20} to (?P<other>[a-z][a-z-]{1,30} ?)?(?=v?\d)"
    r"|\b(?:unlike|compared (?:to|with)) [a-z][\w.-]{0,30}? ?v?\d[\w.]{2,20}",
    _FLAGS,
)
_MOVED = re.compile(r"\b(?:upgrad|updat|migrat|bump|going|unlike|compared)", _FLAGS)
_CURED = re.compile(r"\b(?:fix|(?:re)?solv|gone|help|stop)", _FLAGS)
WORKS = re.compile(
    r"\bno (?:such|(?:memory )?(?:leak|increase|growth)|issue|problem)|\b(?:works?|worked|working"
    r"|runs?|ran|is|was) "
    r"(?:fine|well|ok|correctly|as expected|stable|constant|flat)|disappear|goes away|\bfixed in|downgrad"
    r"|(?:not|n't|n\u2019t) (?:leak|happen|occur|see(?!m)|have th|present|affected|reproduc|grow|increase)"
    r"|without (?:a |any |the )?(?:memory )?(?:leak|issue|problem)",
    _FLAGS,
)
OFFERS_A_CURE = re.compile(
    r"(?<!not )(?<!n't )\bwork(?:s|ed)\b|work.?around|\bfix(?:e[sd])?\b|\binstead\b|\bsol(?:ution|ve)"
    r"|\btry\b|\b(?:cannot|unable to) reproduc",
    re.IGNORECASE,
)


class Place(IntEnum):
    """Where a version was stated. The lowest is trusted most."""

    FORM = 0
    LIST = 1
    PROSE = 2
    HINT = 3


@dataclass(frozen=True)
class Statement:
    name: str
    version: Version
    place: Place
    words: str


def find_statements(text: str) -> list[Statement]:
    """Every version in a text that has no boilerplate, the most trusted first."""
    lines = text.split("\n")
    found = [*_fields(lines), *_listed(lines), *_printed(text), *_bare_numbers(text), *_mentions(text)]
    found += _printed_in_turn(text)
    for spelling in frameworks.spellings():
        for name, words in spelling.versions_in_form(text).items():
            found[:0] = _statement(name, words, Place.FORM)
    if tested := _TESTED_ON.search(text):
        found += _with_patch(tested[1].rstrip(","), found)
    return sorted(found, key=lambda statement: statement.place)


def unnamed_version(text: str, library: str) -> Statement | None:
    """A number that stands alone under a heading on versions, or a major version in a sentence: "pyarrow 11"."""
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith(("```", ">>> "))]
    for above, line in pairwise(lines):
        asks = re.search(r"(?i)\bversions?\b|^environment", heading(above) or "")
        is_of_other = re.match(r"(?i)(?:python|cuda|bazel|gcc|browser|os)(?! and)\b", plain(above[:200]))
        if asks and not is_of_other and re.match(r"v?\d{1,4}\.\d", plain(line[:200])):
            return next(_statement(library, plain(line[:200]), Place.LIST), None)
    if alone := re.search(r"(?im)^(?:v|version:? v?)(\d{1,4}\.\d+\.\d+)\.? *$", text):
        return next(_statement(library, alone[1], Place.PROSE), None)
    if major := re.search(
        rf"(?i)\b{re.escape(library)} v?([1-9]\d?)(?= (?:on|and|with|has|is)\b|[,.]?(?: *$|, |\. ))",
        text,
        re.M,
    ):
        doubt = "the report names only its major version"
        return Statement(library, Version(f"{major[1]}.0", doubt), Place.HINT, major[1])
    return None


def installed_packages(text: str) -> tuple[dict[str, str], list[str]]:
    """The names and specifiers on `pip install` lines, and the words there that are neither."""
    packages: dict[str, str] = {}
    refused: list[str] = []
    for command in _INSTALL.finditer(re.sub(r"\\ *\n", " ", text)):
        words = iter(command[1].split())
        for word in words:
            word = word.strip("\"'")
            if _OPTION_WITH_VALUE.fullmatch(word):
                refused.append(f"{word} {next(words, '')}".strip())
            elif found := _REQUIREMENT.fullmatch(word):
                packages.setdefault(canonical(found[1]), re.sub(r"^=(?!=)", "==", found[2] or ""))
            elif not word.startswith("-") or "=" in word:
                refused.append(word)
    return packages, refused


def _with_patch(series: str, others: list[Statement]) -> Iterator[Statement]:
    """CPython's form offers only series. The text may name the patch release."""
    named = (each.version.number for each in others if each.name == "python")
    return _statement("python", next((n for n in named if n.startswith(f"{series}.")), series), Place.FORM)


def _statement(name: str, words: str, place: Place) -> Iterator[Statement]:
    if NIGHTLY.search(name):
        words = f"nightly {words}"
    name = canonical(name)
    if version := read_version(words, name):
        yield Statement(name, version, place, words[:120])


def _fields(lines: list[str]) -> Iterator[Statement]:
    prefixes = "|".join(["v", *(f"{key} ?" for key in frameworks.options())])
    for label, value in labelled(lines, _FIELD):
        if label["worded"]:
            yield from _statement(label["name"], value, Place.FORM)
        elif re.match(rf"(?i)\W{{0,2}}(?:{prefixes})?\d", value):
            yield from _statement(label["name"], value, Place.LIST)


def _listed(lines: list[str]) -> Iterator[Statement]:
    """A line of `pip freeze`, `pip list`, `conda list` or package.json."""
    for line in lines:
        if (found := _LISTED.fullmatch(plain(line[:200]))) and not WORKS.search(line):
            yield from _statement(found[1], found[2], Place.LIST)


def _printed(text: str) -> Iterator[Statement]:
    """The output of `pip show`, or of `tf.__version__` at a prompt."""
    for found in _PRINTED.finditer(text):
        name = found["shown"] or found["asked"]
        yield from _statement(_SHORT_NAMES.get(name, name), found["number"], Place.LIST)


def _printed_in_turn(text: str) -> Iterator[Statement]:
    """Code prints versions with no names, and its output has them in that order, once for each run."""
    prints = list(re.finditer(r"\bprint\([\w.]{1,50}\)", text))
    asking = [(each.end(), asked) for each in prints if (asked := _ASKED.search(each[0]))]
    names = [asked[1] or "python" for _, asked in asking]
    numbers = _ANSWERED.findall(text, asking[-1][0]) if asking else []
    if numbers and numbers == numbers[: len(names)] * (len(numbers) // len(names)):
        for name, number in zip(names, numbers, strict=False):
            yield from _statement(_SHORT_NAMES.get(name, name), number, Place.PROSE)


def _bare_numbers(text: str) -> Iterator[Statement]:
    """What the NumPy and SciPy forms ask to be printed: SciPy if it is there, NumPy, Python."""
    if found := _BARE_NUMBERS.search(text):
        numbers = found[1].split()
        for name, number in zip(("scipy", "numpy")[-len(numbers) :], numbers, strict=True):
            yield from _statement(name, number, Place.FORM)
        yield from _statement("python", ".".join(found.groups()[1:]), Place.FORM)
    elif found := _NUMPY_THEN_PYTHON.search(text):
        yield from _statement("numpy", found[1], Place.FORM)
        yield from _statement("python", found[2], Place.FORM)


def _mentions(text: str) -> Iterator[Statement]:
    nightlies = {
        each.name: re.compile(rf"(?:{each.key or each.name}|{each.name})[-_ ]{NIGHTLY.pattern}", _FLAGS)
        for each in frameworks.FRAMEWORKS
        if each.nightly
    }
    for clause in _CLAUSE_END.split(text):
        if WORKS.search(clause):
            continue
        if _MOVED.search(clause) and not _CURED.search(clause):
            clause = _LEFT_BEHIND.sub(lambda found: found["other"] or found["name"] or "", clause)
        for found in _MENTION.finditer(clause):
            words = re.match(
                r"\S{1,60}(?: (?:alpha|beta|[gmGM]i?[bB]|rc\d?|nightly|v?\d\S{1,40}))?",
                clause[found.end() :][:120],
            )
            assert words
            yield from _statement(found["name"], words[0], Place.PROSE)
        for name, nightly in nightlies.items():
            if nightly.search(clause) and "have you" not in clause.lower():
                yield Statement(name, Version("nightly"), Place.HINT, "nightly")
    if path := _PYTHON_PATH.search(text):
        number = f"{path[1]}.{int(path[2])}"
        yield Statement("python", Version(number, "it is only in a path in the log"), Place.HINT, number)
