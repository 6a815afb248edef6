"""Cutting a post into prose and blocks that may be code, fenced or not."""

import html
import re
import textwrap
from dataclasses import dataclass, field

from reprokit.importing.fences import opening_fence, take_fenced
from reprokit.importing.fields import CODE_HEADING, heading, is_form_line
from reprokit.importing.lines import LOG_START, PRE_TAG, PROMPT, SHELL_LINE, is_code, is_prose, mask

_MOST_BLOCKS = 200
# The forms' own `python -c` commands print a version.
_ONE_LINER = re.compile(
    r"(?:\$ )?python[\d.]{0,4}t?(?: -W ?error| -X ?gil=0)? -c "
    r"(['\"])\n?((?:import|from) (?:(?!\1|(?i:version))[^\\]){1,2000})\1"
)
_HERE_DOCUMENT = re.compile(
    r"(?m)^(?:\$ )?(?=python|cat .{0,80}\.py\b).{0,80}<<-? ?(['\"]?)(\w+)\1.{0,80}\n((?:.*\n){1,2000}?)\2$"
)
_FROM_A_COMMAND = "Took the script out of its `python -c` command."
_INDENT = r"(?:&nbsp;|&emsp;|____|\s)"
_TICKED_LINE = re.compile(rf"({_INDENT}*+)`([^`]+)`\s*(?:<br ?/?>)?")


@dataclass
class Block:
    text: str
    tag: str = ""
    """The fence's language. Forms force wrong ones, so it can only rule a block out."""
    in_code_section: bool = False
    lead: str = ""
    """The prose that introduces it."""
    repairs: list[str] = field(default_factory=list)


def unflatten(text: str) -> str:
    """Put a form whose newlines were lost back on lines, as far as its headings show them."""
    return "\n".join(
        line.replace(" ### ", "\n### ") if line.count(" ### ") >= 3 else line for line in text.split("\n")
    )


def find_blocks(text: str) -> list[Block]:
    return _Scanner(text).scan()


class _Scanner:
    def __init__(self, text: str) -> None:
        text = PRE_TAG.sub("\n```\n", text)
        # Lines are taken from the end, so that the rest of a line can be put back cheaply.
        self.lines = text.split("\n")[::-1]
        self.blocks: list[Block] = []
        self.in_code_section = False
        self.prose: list[str] = []

    def scan(self) -> list[Block]:
        while self.lines and len(self.blocks) < _MOST_BLOCKS:
            line = self.lines.pop()
            if fence := opening_fence(line):
                self._note(line[: fence.start()])
                self._fenced(fence[0], line[fence.end() :])
            elif line.lstrip().startswith("`") and line.count("`") == 1 and is_code(line.replace("`", "")):
                self._fenced("`", line.lstrip()[1:], ["Removed the pair of backticks around the code."])
            elif line.strip() in ("'''", '"""') and self._fences_code(line.strip()):
                self._fenced(line.strip(), "")
            elif command := _ONE_LINER.search(line):
                self._add([_code_of(command)], "", [_FROM_A_COMMAND])
            elif LOG_START.match(line):
                while self.lines and self.lines[-1][:1].isspace() and not opening_fence(self.lines[-1]):
                    self.lines.pop()
            elif _starts_code(_unwrapped(line)) or self._opens_docstring(line):
                self.lines.append(line)
                self._unfenced()
            else:
                self._note(line)
        return self.blocks

    def _fences_code(self, quotes: str) -> bool:
        """Reporters mistake three quotes for three backticks."""
        return bool(self.lines) and is_code(self.lines[-1]) and quotes in self.lines[-500:]

    def _opens_docstring(self, line: str) -> bool:
        if not line.startswith(('"""', "'''")):
            return False
        _, closed, after = "\n".join([line[3:], *self.lines[:-200:-1]]).partition(line[:3])
        following = (line for line in after.split("\n") if line.strip() and not line.startswith("#"))
        return bool(closed) and is_code(next(following, ""))

    def _note(self, line: str) -> None:
        if (name := heading(line)) is not None and not line.startswith("# "):
            self.in_code_section = bool(CODE_HEADING.match(name))
        self.prose.append(line)

    def _add(self, lines: list[str], tag: str, repairs: list[str]) -> None:
        lead = next((line for line in reversed(self.prose) if line.strip()), "")
        text = "\n".join(lines).rstrip().lstrip("\n")
        self.blocks.append(Block(text, tag.lower(), self.in_code_section, lead[-300:], repairs))
        self.prose = []

    def _fenced(self, fence: str, rest: str, repairs: list[str] | None = None) -> None:
        tag, body = take_fenced(self.lines, fence, rest)
        if len(body) > 1 and all(line.startswith(">") and not PROMPT.match(line) for line in body[1:]):
            body = [re.sub(r"^> ?", "", line) for line in body]
        text = textwrap.dedent("\n".join(body)).strip()
        if not re.search(r"(?m)^(?:import|from) ", _ONE_LINER.sub("", text)) and (
            command := _ONE_LINER.search(text)
        ):
            body, repairs = [_code_of(command)], [_FROM_A_COMMAND]
        elif "<<" in text and (document := _HERE_DOCUMENT.search(text)):
            body, repairs = [document[3]], ["Took the script out of its shell command."]
        self._add(body, tag, repairs or [])

    def _unfenced(self) -> None:
        body: list[str] = []
        while self.prose and re.match(r"\s*(?:#|//) ", self.prose[-1]) and len(body) < 20:
            body.insert(0, self.prose.pop())
        repairs: list[str] = []
        depth, in_string = 0, False
        session = bool(PROMPT.match(self.lines[-1]))
        started = False
        while self.lines:
            written = self.lines[-1]
            line = _unwrapped(written)
            if started and not in_string:
                if opening_fence(line) or (is_form_line(line, known=True) and not _is_inner(line)):
                    break
                output = session and bool(body[-1].strip())
                if not (output or _continues_code(line, depth > 0 or body[-1].endswith("\\"))):
                    break
            if line != written:
                repairs = ["Removed the backticks and HTML spaces around the code's lines."]
            self.lines.pop()
            body.append(line)
            started = True
            if (line.count('"""') + line.count("'''")) % 2:
                in_string = not in_string
            elif not in_string:
                bare = mask(line)
                depth = max(0, depth + sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}")))
        headings: list[str] = []
        while len(body) > 1 and (not body[-1].strip() or body[-1].startswith("##")):
            headings.append(body.pop())
        self._add(body, "", repairs)
        for line in reversed(headings):
            self._note(line)


def _code_of(command: re.Match[str]) -> str:
    is_strict = "-W" in command[0].partition(" -c ")[0]
    return (
        f'import warnings; warnings.simplefilter("error")  # -W error\n{command[2]}'
        if is_strict
        else command[2]
    )


def _unwrapped(line: str) -> str:
    """A line without the backticks and entities that kept its shape in Markdown."""
    if ticked := _TICKED_LINE.fullmatch(line):
        line = ticked[1] + ticked[2]
    indent = re.match(rf"{_INDENT}*", line)
    assert indent
    if not indent[0].strip() or not line[indent.end() :].strip("_"):
        return line
    spaces = html.unescape(indent[0].replace("&emsp;", "    ")).replace("____", "    ")
    return spaces.replace("\xa0", " ") + line[indent.end() :]


def _starts_code(line: str) -> bool:
    return (is_code(line) or bool(re.match(r"[!%]pip ", line))) and not is_form_line(line, known=True)


def _is_inner(line: str) -> bool:
    return line[:1].isspace() or line.startswith("# ")


def _continues_code(line: str, inside_brackets: bool) -> bool:
    if not line.strip() or line[0].isspace() or line.startswith(("#", "//", "/*", '"""', "'''", "...")):
        return True
    if is_code(line) or SHELL_LINE.match(line):
        return True
    return (inside_brackets or line[0] in ")]}") and not is_prose(line)
