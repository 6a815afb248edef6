"""A report cut into what its author says and what they paste, with the words that introduce each part."""

import html
import re
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from reprokit.importing.fences import opening_fence, take_fenced
from reprokit.importing.fields import heading, plain
from reprokit.importing.lines import LOG_START, PRE_TAG, PROMPT, is_code, is_prose
from reprokit.importing.statements import WORKS

_MOST_PASSAGES = 400
_FOR_PROSE = re.compile(r"current behaviou?r|describe|description|what happened|expected behaviou?r", re.I)
_EXPECTED = re.compile(
    r"\b(?:expect|should|correct\b|desired|supposed|want|right (?:answer|result)|would)", re.I
)
_OBSERVED = re.compile(r"\b(?:actual|instead|but|however|current|got|gets?|wrong|incorrect|observed)\b", re.I)
_DATA_FILE = re.compile(r"(?<![\w/.])(\w[\w-]{0,60}\.(?:csv|tsv|txt|jsonl?|ya?ml|toml|xml|ini))\b")
_PRESENTS_A_FILE = re.compile(r"(?i)content|contain|\bfile\b|looks? like|^\S+$")


@dataclass(frozen=True)
class Passage:
    text: str
    kind: Literal["prose", "code", "log"]
    lead: str = ""
    """The last line of prose before it, or else its heading."""
    section: str = ""

    @property
    def file_name(self) -> str | None:
        """The data file whose content it is introduced as."""
        lead = re.split(r"[.!?] +(?=\w)", self.lead)[-1]
        names = _DATA_FILE.findall(lead)
        is_data = self.kind == "log" and not re.search(r"(?i)error|warning|output|result", lead + self.text)
        return names[0] if is_data and len(names) == 1 and _PRESENTS_A_FILE.search(lead) else None

    @property
    def is_expected(self) -> bool:
        """Whether it is introduced as what should happen, or as what a release without the bug does."""
        words = self.lead if self.kind != "prose" else ""
        clause = re.split(r"(?i)[.!?] +(?=\w)|,? (?=but\b|however\b)", words.strip())[-1]
        if WORKS.search(clause) or re.search(
            r"(?i)\bas expected|^(?:before|previously)\b(?! (?:the|this|it|I)\b)", clause
        ):
            return True
        expected, observed = ([*each.finditer(clause)] for each in (_EXPECTED, _OBSERVED))
        if expected and re.search(r"(?i)(?:not|n't) (?:\w+ ){0,2}$", clause[: expected[-1].start()]):
            return False
        if expected and re.search(r"(?i)\b(?:expect\w*|should|would)\b.{0,20}\b(?:get|got)\W*$", clause):
            return True
        if expected or observed:
            return bool(expected) and (not observed or expected[-1].start() > observed[-1].start())
        return bool(_EXPECTED.search(self.section))


def find_passages(text: str) -> list[Passage]:
    found: list[Passage] = []
    lead = section = ""

    def add(lines: list[str], is_fenced: bool) -> None:
        nonlocal lead
        body = "\n".join(lines).strip("\n")
        if not body.strip() or len(found) >= _MOST_PASSAGES:
            return
        kind = _kind(body, is_fenced, section)
        if kind == "code" and not is_fenced and not any(map(PROMPT.match, lines)):
            # With no fence, sentences and code can stand in one paragraph.
            parts = [list(part) for _, part in groupby(lines, key=_is_sentence)]
            if len(parts) > 1:
                for part in parts:
                    add(part, False)
                return
        if kind == "prose" and not is_fenced and (start := _start_of_figures(lines)):
            add(lines[:start], False)
            found.append(Passage("\n".join(lines[start:]), "log", lead, section))
            return
        # A traceback with no fence has blank lines in it, and so does its message.
        if kind != "code" and not is_fenced and found and _goes_on(found[-1], kind):
            before = found.pop()
            found.append(Passage(f"{before.text}\n\n{body}", "log", before.lead, section))
            return
        found.append(Passage(body, kind, lead, section))
        lead = plain(body.rpartition("\n")[2][-300:]) if kind == "prose" else ""

    lines: list[str] = []
    if PRE_TAG.search(text):
        text = html.unescape(PRE_TAG.sub("\n```\n", text))
    unread = text.split("\n")[::-1]
    while unread:
        line = unread.pop()
        if fence := opening_fence(line):
            before, after = line[: fence.start()], line[fence.end() :]
            if fence[0] in after:  # on one line, so it is inline code
                lines.append(line.replace(fence[0], "`"))
                continue
            add([*lines, before], False)
            add(take_fenced(unread, fence[0], after)[1], True)
            lines = []
        elif (
            (name := heading(line)) is not None
            and len(name) < 60
            and not re.search(r"`|python3? \S+\.py", line)
        ):
            add(lines, False)
            lines, lead, section = [], name, name
        elif line.strip():
            lines.append(line)
        else:
            add(lines, False)
            lines = []
    add(lines, False)
    return found


def _start_of_figures(lines: list[str]) -> int | None:
    """Output with no fence, right below a line such as "The output is:"."""
    last = max((number for number, line in enumerate(lines) if is_prose(line)), default=0)
    rest = lines[last + 1 :]
    is_led = re.search(r"(?i)\b(?:output|result|get|give|print|return|be\b)[^.]*:\s*$", lines[last])
    return (
        last + 1
        if is_led
        and rest
        and all(re.match(r"\s*[-\[(]*\d|\s*(?:\[|array\(|tensor\()", each) for each in rest)
        else None
    )


def _is_sentence(line: str) -> bool:
    return line[:1].isupper() and is_prose(line) and not LOG_START.match(line)


def _goes_on(before: Passage, kind: str) -> bool:
    return (
        before.kind == "log"
        and bool(re.search(r"(?:Error|Exception): .*[:.]\s*$", before.text[-300:]))
        and kind == "log"
    )


def _kind(body: str, is_fenced: bool, section: str) -> Literal["prose", "code", "log"]:
    lines = [line for line in body.split("\n")[:200] if line.strip()]
    if any(
        PROMPT.match(line) or re.match(r"\s*(?:import \w|from [\w.]+ import |def \w+\()", line)
        for line in lines[:1]
    ):
        return "code"
    if LOG_START.match(lines[0].strip()) and not re.match(r"(?i)output", lines[0]):
        return "log"
    if re.search(r'(?m)^\s*File ".*", line \d|Traceback \(most', body) and not re.search(
        r"(?m)^import ", body
    ):
        return "log"
    is_script = re.search(r"(?m)^(?:import \w|from [\w.]+ import |>>> |In ?\[\d)|^\s*print\(", body)
    statements = [
        line for line in lines if is_code(line) and not re.match(r"\s*(?:\w+\.)?(?:array|[tT]ensor)\(", line)
    ]
    if is_script or (
        2 * len(statements) > len(lines) and "(" in body and not re.search(r"(?i)log|output", section)
    ):
        return "code"
    if is_fenced:
        return "prose" if _FOR_PROSE.search(section) and _reads_as_sentences(lines) else "log"
    return "prose"


def _reads_as_sentences(lines: list[str]) -> bool:
    """Some forms put a fence around the description too."""
    return (
        is_prose(lines[0])
        and len(lines[0].split()) >= 4
        and not re.match(r"\s*[\w.]+(?:Error|Warning):", lines[0])
    )


def sentences(prose: str) -> list[str]:
    return re.split(r"(?<=[a-z`\d\])])[.!?] +|\n", prose)


def prose_of(passages: list[Passage]) -> str:
    return "\n".join(passage.text for passage in passages if passage.kind == "prose")
