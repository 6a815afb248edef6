"""Telling what was typed from what was shown, in a block with any prompt or none.

What was shown becomes a marked comment, so that it stays below its statement through the other repairs.
"""

import ast
import re
from itertools import pairwise

from reprokit.importing.code import syntax
from reprokit.importing.code.lines import (
    LOG_START,
    PROMPT,
    has_any,
    is_code,
    is_prose,
    mask,
    nesting,
    words_in,
)

_MARK = "#\u2502"
_CONTINUATION = re.compile(r"\s{0,40}\.{3,5}:?(?: |$)")
_LABEL = re.compile(r"\s*(?:Out ?\[\d*\]: ?|>{1,3} )")
_PRINTED_VALUE = re.compile(
    r"\s*(?:\w+\.)?(?:array|[tT]ensor|TensorShape|Size|dtype|(?:float|u?int)\d+)\((?!.*\)[.\[]\w)"
)
_BANNERS = ("Python ", "[GCC", "[Clang", "Type ", "IPython ", "$ ")
_STARTS_A_SCRIPT = ("import ", "from ", "def ", "class ", "for ", "while ", "with ")


def has_prompts(code: str) -> bool:
    return any(map(PROMPT.match, mask(code).split("\n")))


def without_prompts(code: str) -> str:
    return with_output_marked(code) if has_prompts(code) else code


def with_output_marked(code: str) -> str:
    block = _Block()
    for line, bare in zip(code.split("\n"), mask(code).split("\n"), strict=True):
        block.add(line, bare)
    return "\n".join(block.lines)


class _Block:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names: set[str] = set()
        self._statement = ""
        """The first line of the last statement, with its strings blanked."""
        self._depth = self._margin = 0
        self._is_prompted = self._is_script = self._in_output = self._in_traceback = False

    def add(self, line: str, bare: str) -> None:
        label = _LABEL.match(line) if bare.strip() else None
        prompt = PROMPT.match(line) if bare.strip() else None
        going_on = _CONTINUATION.match(line) if self._is_prompted and not self._in_output else None
        if label and self._is_a_value(line[label.end() :], label[0].strip()):
            self._shown(line[label.end() :])
        elif start := prompt or label:
            self._is_prompted, self._depth = bool(prompt), 0
            self._margin = start.end() if "In" in start[0] else 0
            self._typed(line[start.end() :], bare[start.end() :])
        elif going_on:
            self._typed(line[going_on.end() :], bare[going_on.end() :])
        elif self._margin and not self._in_output and line.startswith(" " * self._margin):
            self._typed(line[self._margin :], bare[self._margin :])
        elif not bare.strip():
            is_shown = self._in_output and (self._in_traceback or not line.startswith("#"))
            self.lines.append(_MARK + line if is_shown and line.strip() else line)
        elif self._is_typed(line, bare):
            self._is_script, self._is_prompted, self._margin = True, False, 0
            self._typed(line, bare)
        else:
            self._shown(line)

    def _is_a_value(self, rest: str, label: str) -> bool:
        """Arrows stand before a statement, or before what the line above gave."""
        if label.startswith("Out") or (self._in_traceback and label == ">"):
            return True
        is_due = _may_show(self._statement) and not (self._is_prompted or self._in_output)
        is_own = {*words_in(mask(rest))[:1]} & {*self._names, "print"} and not _PRINTED_VALUE.match(rest)
        return is_due and not is_own and _may_show(mask(rest))

    def _is_typed(self, line: str, bare: str) -> bool:
        """Of a line with no prompt."""
        if LOG_START.match(line) or not (self._statement or is_code(line) or self._is_prompted):
            return not self._statement and not self._is_prompted and not line.startswith(_BANNERS)
        is_statement = is_code(line) and not _PRINTED_VALUE.match(bare)
        if not self._in_output and (self._depth > 0 or (self.lines[-1:] and self.lines[-1].endswith("\\"))):
            return True
        if self._in_traceback or (self._is_prompted and not self._is_script):
            is_due = _may_show(self._statement) and not self._in_output
            is_new = line.startswith(_STARTS_A_SCRIPT[: 2 if is_due else None]) or (
                " = " in bare and not self.lines[-1].strip() and not line[0].isspace()
            )
            return is_statement and is_new
        if line[0].isspace():
            return not self._in_output and (is_statement or not _may_show(self._statement))
        is_own = {*words_in(bare)[:1]} & self._names and not syntax.syntax_error(line)
        if is_statement or (is_own and not _PRINTED_VALUE.match(bare)):
            return True
        is_remark = line.startswith("http") or (is_prose(line) and "print" not in self._statement)
        has_printed = _may_show(self._statement) or not self.lines[-1].strip() or "print" in self._statement
        return not self._in_output and (is_remark or not has_printed or bare.rstrip().endswith(":"))

    def _typed(self, line: str, bare: str) -> None:
        if self._depth <= 0 and bare.strip():
            self._statement = bare
        self._depth = max(0, self._depth + nesting(bare))
        self._names.update(words_in(bare))
        self._in_output = self._in_traceback = False
        self.lines.append(line)

    def _shown(self, line: str) -> None:
        self._in_output = bool(self._statement)
        self._in_traceback |= self._in_output and "Traceback" in line
        self.lines.append(_MARK + line)


def _may_show(statement: str) -> bool:
    """By its first line: whether it is an expression of the top level."""
    head = statement.partition("(")[0]
    for comparison in ("==", "<=", ">=", "!="):
        head = head.replace(comparison, "")
    return bool(head[:1].strip() or statement[:1] == "(") and not (
        "=" in head or statement.startswith((*_STARTS_A_SCRIPT, "if ", "@")) or statement.rstrip()[-1:] == ":"
    )


def with_values_marked(code: str) -> str:
    """Output that happens to parse, such as `array([1, 2])` right below an expression."""
    lines, tree = code.split("\n"), syntax.parse(code)
    known: set[str] = set()
    for before, node in pairwise(tree.body):
        above, span = lines[before.lineno - 1 : before.end_lineno], slice(node.lineno - 1, node.end_lineno)
        known.update(words_in(mask("\n".join(above))))
        is_next = isinstance(before, ast.Expr) and node.lineno - 1 == before.end_lineno
        if isinstance(node, ast.Expr) and (is_next or has_any(above[-1], "print(", _MARK)):
            parts, first = [*ast.walk(node)], lines[node.lineno - 1]
            is_call = any(isinstance(each, ast.Call | ast.Attribute | ast.Subscript) for each in parts)
            is_known = any(getattr(each, "id", "") in known for each in parts)
            if not is_known and first != "..." and (not is_call or _PRINTED_VALUE.match(first)):
                lines[span] = [_MARK + line for line in lines[span]]
    return "\n".join(lines)


def take_out_marked(code: str) -> tuple[str, dict[int, str]]:
    """The code, and what was shown, by the number of the code's line above it."""
    kept: list[str] = []
    shown: dict[int, list[str]] = {}
    last = 0
    for line in code.split("\n"):
        if line.startswith(_MARK):
            shown.setdefault(last, []).append(line[len(_MARK) :])
            while kept and kept[-1].lower().strip("#: ") in ("", "output"):
                kept.pop()
        else:
            kept.append(line)
            last = len(kept) if line.strip()[:1] not in ("", "#") else last
    return "\n".join(kept), {number: "\n".join(lines) for number, lines in shown.items()}
