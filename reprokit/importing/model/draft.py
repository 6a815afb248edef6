"""A model's answer as a draft. Whatever else it wrote is dropped."""

import re
import textwrap
from dataclasses import dataclass
from typing import Any

from reprokit.importing.code.lines import code_and_comments, without_comments
from reprokit.runs.evidence import BugKind

QUOTATIONS = ("error", "warning", "output")
CRITERIA = ("raises", "holds", "fails")
_BUGS: dict[str, BugKind] = {
    **dict.fromkeys(("error", "fails"), "error"),
    **dict.fromkeys(("warning", "output", "raises", "holds"), "output"),
    "crash": "crash",
    "hang": "hang",
    **dict.fromkeys(("leak", "stays", "server"), "memory"),
    "slower": "slowdown",
}
_NO_PROGRAM = ("feature", "none")
_LONGEST_SCRIPT = 20_000


class UnfitError(Exception):
    """A draft is refused. The argument tells the model why."""


@dataclass(frozen=True)
class Claim:
    """What counts as the bug, and the report's words that it rests on."""

    kind: str
    text: str
    words: str
    expected: str

    @property
    def bug(self) -> BugKind | None:
        return _BUGS.get(self.kind)

    @property
    def has_a_line(self) -> bool:
        return self.bug not in ("memory", "slowdown")

    @property
    def may_be_right(self) -> bool:
        """Only the model says that what it describes is wrong."""
        return self.kind in (*CRITERIA, "output")

    def signature(self, line: int | None) -> dict[str, Any]:
        keys: dict[str, dict[str, Any]] = {
            "output": {"output": self.text, "expected_output": self.expected},
            "raises": {"raises": self.text or True},
            "fails": {"outcome": "failed"},
            "crash": {"outcome": "crashed"},
            "hang": {"hangs": True},
            "leak": {"leaks": self.text} if self.text in ("descriptors", "threads") else {},
            "stays": {"not_released": True},
            "server": {},
            "slower": {},
        }
        return keys.get(self.kind, {self.kind: self.text}) | ({"line": line} if line else {})


@dataclass(frozen=True)
class Draft:
    claim: Claim
    script: str = ""
    """Without comments, which are the model's prose."""
    line: int | None = None
    packages: tuple[str, ...] = ()


def read_draft(answer: str, settled: Claim | None) -> Draft:
    """Once a claim has had a trial it is `settled`, and a revision can only give it up."""
    answer = answer.rpartition("</think>")[2]
    kind, text = re.findall(r"(?s)\W*(\w*)[`*]*:?(.*)", _part(answer, "bug"))[0]
    words = _part(answer, "words").strip('"\u201c\u201d\n ')
    claim = Claim(kind.lower(), _unwrapped(text), words, _unwrapped(_part(answer, "expected")))
    if claim.kind in _NO_PROGRAM:
        return Draft(claim)
    claim = settled or claim
    if not claim.bug:
        raise UnfitError(f"It needs <bug>KIND: TEXT</bug>, with one of {', '.join([*_BUGS, *_NO_PROGRAM])}.")
    code = _unwrapped(_part(answer, "program"))
    if not 0 < len(code) <= _LONGEST_SCRIPT:
        raise UnfitError("It needs a short program between <program> and </program>.")
    lines = zip(code.split("\n"), without_comments(code).split("\n"), strict=True)
    script = "".join(f"{line if line == bare else bare.rstrip()}\n" for line, bare in lines)
    packages = tuple(re.sub(r"\s*==\s*", "==", _part(answer, "packages")).replace(",", " ").split())
    line = _marked(code) if claim.has_a_line else None
    return Draft(claim, script, line, tuple(each.strip("`") for each in packages))


def _part(answer: str, name: str) -> str:
    """The last one, since a model may think aloud before it."""
    before, closed, _ = answer.rpartition(f"</{name}>")
    return before.rpartition(f"<{name}>")[2] if closed and f"<{name}>" in before else ""


def _unwrapped(text: str) -> str:
    fenced = re.fullmatch(r"(?s)```[^\n]*\n(.*)```|`([^`]*)`", text.strip())
    return textwrap.dedent(fenced[1] or fenced[2] or "" if fenced else text).strip()


def _marked(code: str) -> int:
    """The line with the mark or, where that has a line to itself, the next line of code."""
    lines = [*code_and_comments(code)]
    marks = [number for number, (_, comment) in enumerate(lines) if re.search(r"#\W*HERE\b", comment)]
    with_code = [number for number, (bare, _) in enumerate(lines) if bare.strip()]
    if len(marks) != 1 or not with_code:
        raise UnfitError("Exactly one statement of the program must have the comment # HERE.")
    return next((n for n in with_code if n >= marks[0]), with_code[-1]) + 1
