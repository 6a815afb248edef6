"""Cutting a post into prose, code and logs, fenced or not."""

import ast
import functools
import html
import re
import textwrap
from dataclasses import replace

from reprokit.cases.notebooks import is_for_another_program
from reprokit.importing.code import syntax
from reprokit.importing.code.lines import (
    LOG_START,
    PRE_TAG,
    PROMPT,
    SHELL_LINE,
    has_any,
    is_code,
    is_prose,
    mask,
    nesting,
)
from reprokit.importing.code.repairs import Repairs
from reprokit.importing.report.fences import opening_fence, take_fenced
from reprokit.importing.report.fields import COMMENT, heading, is_form_line, plain, without_boilerplate
from reprokit.importing.report.passages import (
    LEADS_TO_OUTPUT,
    Passage,
    as_code,
    is_flattened,
    joined,
    unflatten,
)
from reprokit.importing.report.thread import Discussion, Post
from reprokit.text import printable

_MOST_PASSAGES, _LONGEST_BLOCK = 400, 500_000
# The forms' own `python -c` commands print a version.
_ONE_LINER = re.compile(
    r"(?:\$ )?python[\d.]{0,4}t?(?: -W ?error| -X ?gil=0)? -c "
    r"(['\"])\n?((?:import|from) (?:(?!\1|(?i:version))[^\\]){1,2000})\1"
)
_HERE_DOCUMENT = re.compile(
    r"(?m)^(?:\$ )?(?=python|cat .{0,80}\.py\b).{0,80}<<-? ?(['\"]?)(\w+)\1.{0,80}\n((?:.*\n){1,2000}?)\2$"
)
_MARKED_UP = re.compile(r"((?:&nbsp;|&emsp;|____(?=_*[^_\s])|\s)*+)(?:`([^`]+)`\s*(?:<br ?/?>)?|(.*))")
_OTHER_TAG = re.compile(
    r"log|docker(?:file)?|ya?ml|toml|json|diff|patch|c(?:\+\+|pp|c)?|java|go|rust|swift|r|sql"
)
_OTHER_LANGUAGES = re.compile(
    r"^(?:#include\b|FROM \S+:|RUN |using namespace |public (?:static|class) |import (?:org|com|java|android)\.\S+;"
    r"|[ \t]{0,40}(?:final )?(?:[A-Z]\w{0,60}(?:<[^>\n]{0,80}>)?|int|float)(?:\[\]){0,4} \w{1,60} = .{0,300}; *$)",
    re.MULTILINE,
)


def passages_of(thread: Discussion, post: Post) -> list[Passage]:
    """A notebook's code is one block, of every cell in order."""
    found = find_passages(post.text)
    if not (thread.cells and post is thread.report):
        return found
    cells = [as_code(_cell(printable(each))) for each in thread.cells]
    code, repairs = joined(cells)
    return [
        Passage(code, "code", code=code, repairs=repairs),
        *(each for each in found if each.kind != "code"),
    ]


def _cell(text: str) -> Passage:
    if is_for_another_program(text):
        return Passage(
            textwrap.indent(text, "# "), "code", repairs=["Commented out a cell that is not run as Python."]
        )
    return Passage(text, "code")


@functools.lru_cache(maxsize=4)
def find_passages(text: str) -> list[Passage]:
    return _Scanner(unflatten(printable(text))).scan()


class _Scanner:
    def __init__(self, text: str) -> None:
        self._has_html = bool(PRE_TAG.search(text))
        # Lines are taken from the end, so that the rest of a line can be put back cheaply.
        self._lines = PRE_TAG.sub("\n```\n", COMMENT.sub("", text)).split("\n")[::-1]
        self._found: list[Passage] = []
        self._paragraph: list[str] = []
        self._lead = self._section = ""

    def scan(self) -> list[Passage]:
        while self._lines and len(self._found) < _MOST_PASSAGES:
            line = self._lines.pop()
            if (fence := opening_fence(line)) and not _is_a_span(line, fence):
                self._note(line[: fence.start()])
                self._fenced(fence[0], line[fence.end() :])
            elif line.lstrip().startswith("`") and line.count("`") == 1 and is_code(line.replace("`", "")):
                self._fenced("`", line.lstrip()[1:], ["Removed the pair of backticks around the code."])
            elif line.strip() in ("'''", '"""') and self._fences_code(line.strip()):
                self._fenced(line.strip(), "")
            elif _ONE_LINER.search(line):
                self._block(line)
            elif LOG_START.match(line.lstrip(" >")):
                self._log(line)
            elif _starts_code(_unwrapped(line)) or self._opens_docstring(line):
                self._lines.append(line)
                self._unfenced()
            else:
                self._note(line.replace("```", "`"))
        self._end_paragraph()
        return self._found

    def _fences_code(self, quotes: str) -> bool:
        """Reporters mistake three quotes for three backticks."""
        return bool(self._lines) and is_code(self._lines[-1]) and quotes in self._lines[-500:]

    def _opens_docstring(self, line: str) -> bool:
        if not line.startswith(('"""', "'''")):
            return False
        _, closed, after = "\n".join([line[3:], *self._lines[:-200:-1]]).partition(line[:3])
        following = (line for line in after.split("\n") if line.strip() and not line.startswith("#"))
        return bool(closed) and is_code(next(following, ""))

    def _note(self, line: str) -> None:
        name = None if self._is_comment(line) else heading(line)
        is_heading = name is not None and len(name) < 60 and not has_any(line, "`", ".py")
        if name is not None or not line.strip():
            self._end_paragraph()
        if name is not None:
            self._lead = self._section = name if self._found or line[:2] != "# " else ""  # not the title
        if line.strip() and not is_heading:
            self._paragraph.append(line)

    def _is_comment(self, line: str) -> bool:
        return (
            line.startswith("# ")
            and bool(self._lines)
            and self._lines[-1].startswith(("# ", "import ", "from "))
        )

    def _end_paragraph(self) -> None:
        """Its last lines are output if they are values, and the line above them says so."""
        lines, self._paragraph = self._paragraph, []
        start = max((number + 1 for number, line in enumerate(lines) if not _is_a_value(line)), default=0)
        lead = plain(lines[start - 1][-300:]) if start else self._lead
        is_announced = lead.endswith(":") or lead == self._section or lead.rpartition(" ")[2].isalpha()
        if not (is_announced and LEADS_TO_OUTPUT.search(lead)):
            start = len(lines)
        if prose := without_boilerplate("\n".join(lines[:start])).strip():
            self._add(Passage(prose, "prose", self._lead, self._section))
        if lines[start:]:
            values = "\n".join(line.strip("`") for line in lines[start:])
            self._add(Passage(values, "log", self._lead, self._section))

    def _add(self, passage: Passage) -> None:
        self._found.append(passage)
        self._lead = plain(passage.text.rpartition("\n")[2][-300:]) if passage.kind == "prose" else ""

    def _fenced(self, fence: str, rest: str, repairs: Repairs | None = None) -> None:
        tag, body = take_fenced(self._lines, fence, rest)
        if len(body) > 1 and all(line.startswith(">") and line[:2] != ">>" for line in body[1:]):
            body = [line.removeprefix(">").removeprefix(" ") for line in body]
        self._block("\n".join(body), repairs, tag.lower(), is_fenced=True)

    def _block(
        self, text: str, repairs: Repairs | None = None, tag: str = "", is_fenced: bool = False
    ) -> None:
        self._end_paragraph()
        if not (text := text.rstrip().lstrip("\n")):
            return
        whole = Passage(html.unescape(text) if self._has_html else text, "log", self._lead, self._section)
        script, taken_out = _out_of_its_command(text)
        block = replace(whole, text=script, repairs=taken_out or repairs or [])
        is_other = _OTHER_TAG.fullmatch(tag) or len(text) > _LONGEST_BLOCK or _OTHER_LANGUAGES.search(text)
        has_code = any(_starts_code(line.removeprefix("> ")) for line in script.split("\n"))
        # Python shows a line of source below a warning.
        is_warning = all(LOG_START.match(line) and "Warning: " in line for line in text.split("\n")[::2])
        if not (is_other or is_warning) and (has_code or is_flattened(script)):
            block = as_code(block)
        if block.kind == "code" and _is_program(block) and not self._is_output(block):
            self._add(block)
            if taken_out and is_fenced:
                self._add(replace(whole, text=text.replace(script.rpartition("# -W error\n")[2], "")))
        elif (is_fenced and not _is_a_description(whole)) or (
            not is_fenced and whole.is_led_as_output and not any(map(is_prose, text.split("\n")))
        ):
            self._add(whole)
        else:
            self._add(replace(whole, kind="prose", text=without_boilerplate(text)))

    def _is_output(self, block: Passage) -> bool:
        """Output may parse, as `Min(a, b)` does. It follows code, and calls no method."""
        before = [each for each in self._found if each.kind == "code"]
        if not before or has_any(f"\n{block.text}", "\n>", "in [", "out[") or block.javascript:
            return False
        is_led = block.is_led_as_output or (self._found[-1].kind == "code" and not block.lead)
        for node in ast.walk(syntax.parse(block.code)):
            match node:
                case ast.Assign(value=ast.Call()) | ast.Call(func=ast.Name("print")):
                    return False
                case ast.Call(func=ast.Attribute(attr=name)) if not name[-1].isdigit() and name.islower():
                    return False
                case ast.Call(func=ast.Name(name)) if f"def {name}(" in before[-1].code:
                    return False
                case ast.stmt() if not isinstance(node, ast.Expr | ast.Assign | ast.Pass | ast.AnnAssign):
                    return False
        return is_led

    def _log(self, first: str) -> None:
        """With no fence. A traceback may have blank lines in it, and so may its message."""
        self._end_paragraph()
        body, is_open = [first], "Traceback" in first or first.startswith("---")
        while self._lines and not opening_fence(line := self._lines[-1]) and not is_form_line(line):
            following = next((each for each in self._lines[:-4:-1] if each.strip()), "")
            is_paused = is_open or (following[:1].isspace() and body[-1].rstrip().endswith((":", ".")))
            if line.startswith(("import ", "from ")) or not (line.strip() or is_paused):
                break
            is_open &= not (LOG_START.match(line.lstrip()) and "Error:" in line)
            body.append(self._lines.pop())
        self._add(Passage(textwrap.dedent("\n".join(body)).strip(), "log", self._lead, self._section))

    def _unfenced(self) -> None:
        body: list[str] = []
        while self._paragraph and self._paragraph[-1].lstrip().startswith(("# ", "// ")) and len(body) < 20:
            body.insert(0, self._paragraph.pop())
        repairs: Repairs = []
        depth, in_string, started = 0, False, False
        is_session = bool(PROMPT.match(self._lines[-1]))
        while self._lines:
            line = _unwrapped(self._lines[-1])
            if started and not in_string:
                is_inner = line[:1].isspace() or line.startswith("# ")
                is_heading = line.startswith("##") and LEADS_TO_OUTPUT.search(line)
                if opening_fence(line) or is_heading or (is_form_line(line, known=True) and not is_inner):
                    break
                is_shown = is_session and body[-1].strip()
                if not (is_shown or _continues_code(line, depth > 0 or body[-1].endswith("\\"))):
                    break
            if line != self._lines.pop():
                repairs = ["Removed the backticks and HTML spaces around the code's lines."]
            body.append(line)
            started = True
            if (line.count('"""') + line.count("'''")) % 2:
                in_string = not in_string
            elif not in_string:
                depth = max(0, depth + nesting(mask(line)))
        while len(body) > 1 and (not body[-1].strip() or body[-1].startswith("##")):
            self._lines.append(body.pop())
        self._block("\n".join(body), repairs)


def _out_of_its_command(text: str) -> tuple[str, Repairs]:
    shell = textwrap.dedent(text).strip()
    rest = "\n" + _ONE_LINER.sub("", shell)
    if not has_any(rest, "\nimport ", "\nfrom ") and (command := _ONE_LINER.search(shell)):
        is_strict = "-W" in command[0].partition(" -c ")[0]
        first = 'import warnings; warnings.simplefilter("error")  # -W error\n' * is_strict
        return first + command[2], ["Took the script out of its `python -c` command."]
    if "<<" in shell and (document := _HERE_DOCUMENT.search(shell)):
        return document[3], ["Took the script out of its shell command."]
    return text, []


def _is_program(block: Passage) -> bool:
    code = block.code
    if is_flattened(code):
        return True
    if not block.javascript and syntax.syntax_error(code) is None:
        # `seed=1` alone is a setting, and `loss: 0.3` parses too.
        doing = (ast.Import, ast.ImportFrom, ast.Call, ast.FunctionDef, ast.ClassDef, ast.For, ast.While)
        nodes = list(ast.walk(syntax.parse(code)))
        is_typed = len(nodes) > 1 and PROMPT.search(block.text)
        return bool(is_typed) or " = " in code or any(isinstance(node, doing) for node in nodes)
    lines = [line for line in mask(code, block.javascript).split("\n") if line.strip()]
    # A log says the same again and again, with other figures.
    shapes = {"".join(filter(str.isalpha, line)) for line in lines[:2]}
    if not lines or any(map(LOG_START.match, code.split("\n"))) or len(lines) > 1 >= len(shapes):
        return False
    return sum(map(is_code, lines)) > 2 * sum(map(is_prose, lines))


def _is_a_description(block: Passage) -> bool:
    """Some forms put a fence around the prose too."""
    first = block.text.lstrip().partition("\n")[0]
    is_for_prose = has_any(block.section, "behavio", "describe", "description", "what happened")
    is_sentence = is_prose(first) and len(first.split()) >= 4 and not LOG_START.match(first)
    is_output = block.lead.endswith(":") and block.lead != block.section and block.is_led_as_output
    return is_for_prose and is_sentence and not is_output and "Traceback" not in block.text


def _is_a_span(line: str, fence: re.Match[str]) -> bool:
    inside, closed, after = line[fence.end() :].partition(fence[0])
    return (
        bool(closed and (line[: fence.start()] + after).strip())
        and len(inside) < 80
        and "import" not in inside
    )


def _is_a_value(line: str) -> bool:
    value = line.strip(" `")
    is_markup = line.lstrip().startswith(
        ("![", "<img", "</", "<details", "<summary", "http", "- ", "* ", "#")
    )
    has_figures = value in ("True", "False", "None", "nan") or any(each in value for each in "0123456789([{<")
    is_words = is_prose(value) or value.endswith(":") or "`" in value or LEADS_TO_OUTPUT.search(value)
    is_a_version = any(
        word.count(".") == 2 and word[0].isdigit() and word[-1] != "." for word in value.split()
    )
    return has_figures and not (is_markup or is_words or is_a_version)


def _unwrapped(line: str) -> str:
    """A line without the backticks and entities that kept its shape in Markdown."""
    found = _MARKED_UP.fullmatch(line)
    assert found
    spaces = found[1].replace("&emsp;", "    ").replace("&nbsp;", " ").replace("____", "    ")
    return spaces + (found[2] or found[3])


def _starts_code(line: str) -> bool:
    return (is_code(line) or line.startswith(("!pip ", "%pip "))) and not is_form_line(line, known=True)


def _continues_code(line: str, inside_brackets: bool) -> bool:
    if not line.strip() or line[0].isspace() or line.startswith(("#", "//", "/*", '"""', "'''", "...")):
        return True
    if is_code(line) or SHELL_LINE.match(line):
        return True
    return (inside_brackets or line[0] in ")]}") and not is_prose(line)
