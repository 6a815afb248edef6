"""The versions that a report states, from its form, its package lists and its prose."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise

from packaging.requirements import InvalidRequirement, Requirement

from reprokit import frameworks
from reprokit.importing.code.libraries import canonical
from reprokit.importing.report.fields import heading, labelled, plain
from reprokit.importing.report.versions import NIGHTLY, Version, read_version
from reprokit.importing.report.words import WORKS

_FLAGS = re.IGNORECASE | re.ASCII
_NAME = r"@?[a-z][\w./-]{0,40}"
_FIELD = re.compile(rf"(?P<name>{_NAME})(?::?(?P<worded> versions?\b)(?: tested on)?|(?= ?:))", _FLAGS)
_LISTED = re.compile(
    rf"\(?[\"']?({_NAME})[\"']?(?: ?==? ?| ?: ?|,? |@)[\"'^~v]{{0,2}}(\d\S*)(?: \S+){{0,2}}", _FLAGS
)
_MENTION = re.compile(
    r"(?:(?<![a-z_/.-])|(?<=npm/))(?P<name>@?[a-z]+(?:[-_./][a-z]+){0,3})(?:\.__version__)?"
    r"(?: ?\((?:gpu|cpu)\))?(?: versions?)?(?: is)?[ =:@(\"'`*-]{0,5}?v?"
    r"(?=(?P<words>\d{1,4}\.\d\S{0,57}(?: (?:alpha|beta|[gm]i?b|rc\d?|nightly|v?\d\S{1,40}))?))",
    _FLAGS,
)
# The output of `pip show`, of `tf.__version__` at a prompt, or of a table in JSON.
_PRINTED = re.compile(
    rf"(?:\bname: ({_NAME}) ?\nversion: |\"(\w{{1,30}})\": {{\s{{1,3}}\"version\": \""
    r"|\b(\w{1,30})\.(?:__version__|version\.version)\)? ?\n(?:out\[\d+\]: )?'?)(\d[^\s\"]{2,40})",
    _FLAGS,
)
_ASKED = re.compile(r"\bprint\((?:(\w{1,30})\.__version__|sys\.version)\)")
_ANSWERED = re.compile(r"(?m)^'?(\d{1,4}\.\d{1,3}\.\d[\w.+-]{0,30})'?(?: [(|].*| *)$")
_SHORT_NAMES = {"np": "numpy", "pd": "pandas", "implementation": "python", "": "python"}
_PYTHON_PATH = re.compile(r"[/\\]python(3)\.?(\d\d?)[/\\](?:site|dist|lib)", _FLAGS)
# What the NumPy and SciPy forms ask to be printed: SciPy if it is there, NumPy, Python.
_BARE_NUMBERS = re.compile(
    r"(?:((?:\d[\w.+]{2,40} ){1,2})\(?sys\.version_info\(major=(\d), minor=(\d+), micro=(\d+)"
    r"|(?:(?:numpy/python|python and numpy) version|runtime information).{0,20}\s{1,4}(?:```\w{0,10}\s)?"
    r"`?([12]\.\S+)\s(?!\S+ \(?sys)(\d)\.(\d+)\.?(\d*))",
    _FLAGS,
)
_INSTALL = re.compile(r"\b(?:pip3?|conda) install ((?:\\ *\n|[^\n`#;&|]){1,1000})", _FLAGS)
_OPTIONS_WITH_A_VALUE = (*(f"-{letter}" for letter in "rceift"), "--requirement", "--channel")
_CLAUSE_END = re.compile(
    r"[.!?;,](?: |$)|\n|\b(?:but|while|whereas|however|(?:that|which)(?= does| is not))\b|\((?=fine|ok|works|not )",
    _FLAGS,
)
# The release that the reporter left, or holds up as the good one.
_LEFT_BEHIND = re.compile(
    r"\bfrom (?P<name>[a-z][\w.-]{0,30}? ?)??v?\d{1,4}\.\d[\w.]{0,20} to (?P<other>[a-z][a-z-]{1,30} ?)?(?=v?\d)"
    r"|\b(?:unlike|compared (?:to|with)) [a-z][\w.-]{0,30}? ?v?\d[\w.]{2,20}",
    _FLAGS,
)
_MOVED = ("upgrad", "updat", "migrat", "bump", "going", "unlike", "compared")
_CURED = ("fix", "solv", "gone", "help", "stop")


class Place(IntEnum):
    """Where a version was stated. The lowest is trusted most."""

    FORM = 0
    LIST = 1
    PROSE = 2
    HINT = 3


@dataclass(frozen=True)
class StatedVersion:
    name: str
    version: Version
    place: Place
    words: str


def find_statements(text: str) -> list[StatedVersion]:
    """Every version in a text that has no boilerplate, the most trusted first."""
    lines = text.split("\n")
    own = (found for spelling in frameworks.spellings() for found in spelling.versions_in_form(text).items())
    found = [each for name, words in own for each in _statement(name, words, Place.FORM)]
    found += [*_fields(lines), *_listed(lines), *_printed(text), *_mentions(text), *_printed_in_turn(text)]
    # CPython's form offers only series. The text may name the patch release.
    pythons = [each for each in found if each.name == "python"]
    if pythons and "cpython versions tested on" in text.lower():
        series = f"{pythons[0].version.number}."
        found[:0] = [
            replace(each, place=Place.FORM) for each in pythons if each.version.number.startswith(series)
        ]
    return sorted(found, key=lambda statement: statement.place)


def unnamed_version(text: str, library: str) -> StatedVersion | None:
    """A number that stands alone under a heading on versions, or a major version in a sentence: "pyarrow 11"."""
    lines = [
        line[:200].lower()
        for line in text.split("\n")
        if line.strip() and not line.startswith(("```", ">>> "))
    ]
    for above, line in pairwise(["", *lines]):
        title, words = heading(above) or "", plain(line)
        asks = "version" in title or title.startswith("environment")
        is_of_other = (
            title.startswith(("python", "cuda", "bazel", "gcc", "browser", "os ")) and " and " not in title
        )
        if asks and not is_of_other and words.removeprefix("v")[:1].isdigit():
            return next(_statement(library, words, Place.LIST), None)
    alone = r"^(?:v|version:? v?)(\d{1,4}\.\d+\.\d+)\.? *$"
    major = rf"\b{re.escape(library)} v?([1-9]\d?)(?= (?:on|and|with|has|is)\b|[,.]?(?: *$|, |\. ))"
    if not (
        found := min(re.findall(f"(?im){alone}|{major}", text), key=lambda each: not each[0], default=None)
    ):
        return None
    version = (
        Version(found[0]) if found[0] else Version(f"{found[1]}.0", "the report names only its major version")
    )
    return StatedVersion(library, version, Place.PROSE if found[0] else Place.HINT, "".join(found))


def installed_packages(text: str) -> tuple[dict[str, str], list[str]]:
    """The names and specifiers on `pip install` lines, and the words there that are neither."""
    packages: dict[str, str] = {}
    refused: list[str] = []
    for command in _INSTALL.findall(text):
        words = (word.strip("\"'") for word in command.replace("\\", " ").split())
        for word in words:
            is_place = word.startswith("--") and word.endswith(("url", "links", "host", "target", "binary"))
            if is_place or word in _OPTIONS_WITH_A_VALUE:
                refused.append(f"{word} {next(words, '')}".strip())
            elif wanted := _plain_requirement(word):
                packages.setdefault(canonical(wanted.name), str(wanted.specifier))
            elif not word.startswith("-") or "=" in word:
                refused.append(word)
    return packages, refused


def split_clauses(text: str) -> list[str]:
    return _CLAUSE_END.split(text)


def _plain_requirement(word: str) -> Requirement | None:
    """A name with a dot is taken for a file's. Conda pins with one `=`."""
    with contextlib.suppress(InvalidRequirement):
        wanted = Requirement(
            word.replace("=", "==") if word.count("=") == 1 and not {*word} & {*"<>~!"} else word
        )
        if not wanted.url and "===" not in word and wanted.name[0].isalpha() and "." not in wanted.name:
            return wanted
    return None


def _statement(name: str, words: str, place: Place) -> Iterator[StatedVersion]:
    if NIGHTLY.search(name):
        words = f"nightly {words}"
    name = canonical(name)
    if version := read_version(words, name):
        yield StatedVersion(name, version, place, words[:120])


def _fields(lines: list[str]) -> Iterator[StatedVersion]:
    for label, value in labelled(lines, _FIELD):
        starts = (
            value.lower().lstrip("\"'([=^~ ").removeprefix(each) for each in ("v", *frameworks.options())
        )
        if label["worded"] or any(start.lstrip()[:1].isdigit() for start in starts):
            yield from _statement(label["name"], value, Place.FORM if label["worded"] else Place.LIST)


def _listed(lines: list[str]) -> Iterator[StatedVersion]:
    """A line of `pip freeze`, `pip list`, `conda list` or package.json, or a pair as Python 2 prints it."""
    for line in lines:
        if (found := _LISTED.fullmatch(plain(line[:200]))) and not WORKS.search(line):
            yield from _statement(found[1], found[2], Place.LIST)


def _printed(text: str) -> Iterator[StatedVersion]:
    for *names, number in _PRINTED.findall(text):
        yield from _statement(_SHORT_NAMES.get(name := "".join(names), name), number, Place.LIST)
    if found := _BARE_NUMBERS.search(text):
        words, *python = filter(None, found.groups())
        for name, number in zip(("numpy", "scipy"), reversed(words.split()), strict=False):
            yield from _statement(name, number, Place.FORM)
        yield from _statement("python", ".".join(python), Place.FORM)


def _printed_in_turn(text: str) -> Iterator[StatedVersion]:
    """Code prints versions with no names, and its output has them in that order, once for each run."""
    asked = list(_ASKED.finditer(text))
    numbers = _ANSWERED.findall(text, asked[-1].end()) if asked else []
    if numbers and numbers == numbers[: len(asked)] * (len(numbers) // len(asked)):
        for each, number in zip(asked, numbers, strict=False):
            yield from _statement(_SHORT_NAMES.get(each[1] or "", each[1]), number, Place.PROSE)


def _mentions(text: str) -> Iterator[StatedVersion]:
    for clause in split_clauses(text):
        lowered = clause.lower()
        if WORKS.search(clause):
            continue
        if any(word in lowered for word in _MOVED) and not any(word in lowered for word in _CURED):
            clause = _LEFT_BEHIND.sub(lambda found: found["other"] or found["name"] or "", clause)
        for found in _MENTION.finditer(clause):
            yield from _statement(found["name"], found["words"], Place.PROSE)
        for found in NIGHTLY.finditer(lowered) if "have you" not in lowered else ():
            for each in frameworks.FRAMEWORKS:
                if each.nightly and lowered.endswith(
                    (each.key or each.name, each.name), 0, found.start() - 1
                ):
                    yield StatedVersion(each.name, Version("nightly"), Place.HINT, "nightly")
    if path := _PYTHON_PATH.search(text):
        number = f"{path[1]}.{int(path[2])}"
        yield StatedVersion("python", Version(number, "it is only in a path in the log"), Place.HINT, number)
