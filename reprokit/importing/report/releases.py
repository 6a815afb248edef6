"""Which release a report calls bad, and which good."""

import re
from collections.abc import Callable
from dataclasses import astuple, dataclass, field

from reprokit.importing.code.libraries import canonical, known_modules
from reprokit.importing.code.lines import has_any
from reprokit.importing.report.contents import Contents
from reprokit.importing.report.words import WORKS

_LONGEST_TEXT = 20_000
_VERSION = re.compile(
    r"(?:\b(?P<name>[a-z][a-z_-]{0,30})[ =:]{0,2}v?|(?<![\w.]))(?P<number>\d{1,4}\.\d{1,3}(?:\.\d{1,3})?)"
    r"(?!\d|\.\d|x\b|%| ?(?:x|times|[mun\u00b5\u03bc]?s|sec\w*|min\w*|[gm]i?b)\b)",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"[.!?;](?: |$)|\n|\b(?:but|while|whereas|however)\b|, (?:and )?(?=(?:on|with|in) )", re.IGNORECASE
)
_HELD_AGAINST = re.compile(
    r"\b(?:than|as (?:with|on|in|under)|compared? (?:to|with)|vs\.?|versus|unlike|relative to)\b", re.I
)
_OTHERS = {"python", "cuda", "cudnn", "ubuntu", "macos", "windows", "gcc", "node", "numpy", "debian"}
_STOPPED_WORKING = re.compile(r"(?:not|n['\u2019]t|never|no longer|stop\w*) work", re.IGNORECASE)
_GOOD = re.compile(
    r"\b(?:work(?:s|ed| \w+ly)|fine|ok(?:ay)?|good|pass(?:es|ed)|flat|stable|unaffected|used to)\b"
    r"|(?:\bno|not|n['\u2019]t) (?:\w+ )?(?:error|fail|crash|rais|hang|the case|tested)|^\s*not (?:in|on|with|for)\b",
    re.IGNORECASE,
)
_BAD = "fail error crash leak broke breaks regress wrong hangs segfault rais happen occur grow bad bug since introduc"
_RISE = 1.5
"""A column of figures rises if its last is this many times its first."""


@dataclass
class Roles:
    bad: list[str] = field(default_factory=list)
    good: list[str] = field(default_factory=list)


class Mentions:
    """Finds the releases of one package, or of Python, in a report's words."""

    def __init__(self, name: str, library: str | None) -> None:
        self._name = name
        self._others = (_OTHERS | {*known_modules().values(), library}) - {name}

    def in_text(self, text: str) -> list[re.Match[str]]:
        """A bare number belongs to whatever was last named, and at first to the library."""
        is_python = self._name == "python"
        kept, is_ours = [], not is_python
        for found in _VERSION.finditer(text[:_LONGEST_TEXT]):
            owner = canonical(found["name"] or "")
            is_bare = owner != self._name and owner not in self._others
            may_be_bare = not is_python or (is_ours and found["number"][0] == "3")
            if owner == self._name or (is_bare and may_be_bare):
                kept.append(found)
            is_ours = owner == self._name or (is_ours and is_bare)
        return kept

    def by_name(self, text: str) -> list[str]:
        """Those that stand right after the package's name."""
        return [each["number"] for each in self.in_text(text) if canonical(each["name"] or "") == self._name]

    def roles(self, text: str, is_bad: Callable[[str], bool | None]) -> Roles:
        """`is_bad` says what a clause says of the release in it."""
        found = Roles()
        for clause in clauses(text):
            versions, against, verdict = self.in_text(clause), _HELD_AGAINST.search(clause), is_bad(clause)
            numbers = [each["number"] for each in versions]
            if len(versions) == 2 and "from" in clause[: versions[0].start("number")].lower().split()[-2:]:
                is_cure = has_any(clause, "downgrad", "back", "fix", "solve")
                good, bad = numbers[::-1] if is_cure else numbers
                found.good.append(good)
                found.bad.append(bad)
            elif verdict is not None:
                for each in versions:
                    is_other = bool(against and each.start("number") > against.start())
                    (found.bad if verdict != is_other else found.good).append(each["number"])
        return found


def clauses(text: str) -> list[str]:
    return _CLAUSE_END.split(text[:_LONGEST_TEXT])


def among(version: str, versions: list[str]) -> bool:
    """`2.8` is among `2.8.1`, and the other way round."""
    return any(all(map(str.__eq__, version.split("."), each.split("."))) for each in versions)


def good_and_bad(contents: Contents, library: str, own: str | None) -> Roles:
    """By what the report says of each release, and by the logs that it shows for each."""
    mentions = Mentions(library, library)
    found = mentions.roles(contents.said, says_it_is_bad)
    logs = {
        versions[0]["number"]: _shows_trouble(passage.text)
        for passage in contents.passages
        if passage.kind == "log" and len(versions := mentions.in_text(passage.lead)) == 1
    }
    if {True, False} <= {*logs.values()}:
        # "Memory leak with 1.6.3:" may introduce the flat figures too, so the logs come first.
        found = Roles(
            [each for each in [*logs, *found.bad] if logs.get(each, True)],
            [each for each in [*logs, *found.good] if not logs.get(each)],
        )
    # A bare number may be any figure, so it must be near a release that is surely the library's.
    sure = [each for each in [*mentions.by_name(contents.said), own or ""] if each[:1].isdigit()]
    if not sure and found.good and found.bad:  # a number of three parts is hardly anything else
        sure = [each for each in found.bad if each.count(".") == 2]
    near = {str(int(each.partition(".")[0]) + step) for each in sure for step in (-1, 0, 1)}
    bad, good = (
        [each for each in dict.fromkeys(own) if each.partition(".")[0] in near] for own in astuple(found)
    )
    return Roles([each for each in bad if each not in good], [each for each in good if each not in bad])


def says_it_is_bad(clause: str) -> bool | None:
    """False where it says that something works, and None where it says neither."""
    if _STOPPED_WORKING.search(clause):
        return True
    return False if WORKS.search(clause) or _GOOD.search(clause) else has_any(clause, *_BAD.split()) or None


def _shows_trouble(log: str) -> bool:
    if has_any(log, "traceback", "error:", "exception:", "segmentation fault", "killed"):
        return True
    sizes = [float(size) for size in re.findall(r"(?i)(?<![\w.])(\d{1,12}(?:\.\d+)?) ?[kmg]i?b\b", log)]
    return len(sizes) > 1 and sizes[-1] > _RISE * sizes[0]
