"""A piece of a post: prose, code or a log, with the words that introduce it."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

from reprokit.importing.code import syntax
from reprokit.importing.code.lines import (
    has_any,
    is_javascript,
)
from reprokit.importing.code.prompts import take_out_marked
from reprokit.importing.code.repairs import Repairs, repair
from reprokit.importing.report import words
from reprokit.importing.report.fields import CODE_HEADING

_FLATTENED = re.compile(r"\bimport \w|(?<![(,]) [A-Za-z_]\w* = |\bdef \w+\(|\bfor \w+ in \S+: |\breturn ")
_DATA_FILE = re.compile(r"(?<![\w/.])(\w[\w-]{0,60}\.(?:csv|tsv|txt|jsonl?|ya?ml|toml|xml|ini))\b")
LEADS_TO_OUTPUT = re.compile(
    r"(?i)\b(?:output|outcome|results?|g[eo]ts?|gives?|prints?|returns?|yields?|shows?|says|produce[sd]?|actual"
    r"|expected|be)\b(?:[^.]|\.\S){0,60}$"
)


@dataclass(frozen=True)
class Passage:
    text: str
    kind: Literal["prose", "code", "log"]
    lead: str = ""
    """The last line of prose before it, or else its heading."""
    section: str = ""
    code: str = ""
    """Mended, and without what it showed."""
    shown: dict[int, str] = field(default_factory=dict)
    """What stood below each line of that code."""
    repairs: Repairs = field(default_factory=list)
    javascript: bool = False
    is_former: bool = False
    """It shows what a release before the bad one did."""

    @property
    def file_name(self) -> str | None:
        """The data file whose content it is introduced as."""
        lead = words.last_clause(self.lead)
        names = _DATA_FILE.findall(lead)
        is_data = self.kind == "log" and not has_any(lead + self.text, "error", "warning", "output", "result")
        is_presented = has_any(lead, "content", "contain", "file ", "file:", " like") or " " not in lead
        return str(names[0]) if is_data and len(names) == 1 and is_presented else None

    @property
    def stance(self) -> words.Stance:
        """By its lead, or else its heading. A session is what happened, whatever the reporter wished for."""
        if self.is_former:
            return "right"
        lead = "" if self.kind == "prose" else self.lead
        return words.stance(lead, with_wishes=self.kind != "code") or self.section_stance

    @property
    def section_stance(self) -> words.Stance:
        is_telling = has_any(self.section, "expect", "desired", "actual", "current")
        return words.stance(self.section) if is_telling else None

    @property
    def is_expected(self) -> bool:
        return self.stance == "right"

    @property
    def is_led_as_output(self) -> bool:
        return bool(LEADS_TO_OUTPUT.search(self.lead) or LEADS_TO_OUTPUT.search(self.section))

    @property
    def in_code_section(self) -> bool:
        return bool(CODE_HEADING.match(self.section))


def prose_of(passages: list[Passage]) -> str:
    return "\n".join(passage.text for passage in passages if passage.kind == "prose")


def unflatten(text: str) -> str:
    """Put a form whose newlines were lost back on lines, as far as its headings show them."""
    return "\n".join(
        line.replace(" ### ", "\n### ") if line.count(" ### ") >= 3 else line for line in text.split("\n")
    )


def is_flattened(code: str) -> bool:
    """Whether many statements stand on one line because the newlines were lost."""
    lines = code.strip().split("\n")
    if len(lines) > 2 or len(_FLATTENED.findall(max(lines, key=len))) < 2:
        return False
    return code.lstrip().startswith("#") or syntax.syntax_error(code) is not None


def as_code(passage: Passage) -> Passage:
    """With its text read as a script or a session."""
    javascript = is_javascript(passage.text)
    is_lost = not javascript and is_flattened(passage.text)
    mended, repairs = (passage.text, []) if is_lost else repair(passage.text, javascript)
    code, shown = take_out_marked(mended)
    repairs = passage.repairs + repairs
    return replace(passage, kind="code", code=code, shown=shown, repairs=repairs, javascript=javascript)


def joined(blocks: list[Passage]) -> tuple[str, Repairs]:
    code = "\n\n".join(block.code.strip("\n") for block in blocks).rstrip() + "\n"
    return code, [*dict.fromkeys(each for block in blocks for each in block.repairs)]
