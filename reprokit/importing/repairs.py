"""Mending the damage that pasting does to code. Only the loss of `%timeit` changes what the code does."""

import html
import re
import textwrap
from collections.abc import Callable
from enum import Enum
from itertools import dropwhile, takewhile

from reprokit import frameworks
from reprokit.importing.lines import APOSTROPHE, LOG_START, PROMPT, SHELL_LINE, is_code, is_prose, mask
from reprokit.importing.syntax import names, syntax_error

DISABLED_BLOCK = "# (disabled by reprokit) /// script"
ADDED = "# added by reprokit"


class Repair(Enum):
    """The repairs that a rule asks about. Any other is only declared, in words."""

    DROPPED_OUTPUT = "Removed output that was pasted after the code."
    LOST_TIMEIT = "Removed %timeit, and kept the code that it timed."


Repairs = list[Repair | str]

_CONTINUATION = re.compile(r"\s{0,40}\.{3,5}:?(?: |$)")
_NEVER_PRINTED = re.compile(r"import \w|from [\w.]+ import |(?:def|class|for|while|with) .*: *$")
_PRINTED_VALUE = re.compile(r"(?:\w+\.)?(?:array|[tT]ensor|TensorShape|Size|dtype|(?:float|u?int)\d+)\(")
_MAGICS_STATEMENT = r"(?: -\w ?\d*)* +(?=\S)"
_TIMING_MAGIC = re.compile(rf"^( *)%(?:time|memit|prun){_MAGICS_STATEMENT}", re.MULTILINE)
_TIMEIT = re.compile(rf"^( *)(?:%timeit{_MAGICS_STATEMENT}|%%timeit(?: -\w ?\d*)* *$)", re.MULTILINE)
_SPACES = dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u202f\u3000", " ") | dict.fromkeys(
    "\u200b\u2060\ufeff", ""
)
_QUOTES = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}

_STANDARD = "asyncio gc json math os random resource sys tempfile time tracemalloc".split()  # noqa: SIM905
_USUAL_PYTHON = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "sns": "import seaborn as sns",
    "cv2": "import cv2",
    **{name: f"import {name}" for name in (*_STANDARD, "numpy", "psutil")},
}
_USUAL_JAVASCRIPT = {name: f"const {name} = require('{name}');" for name in ("fs", "os", "path")}


def repair(code: str, javascript: bool) -> tuple[str, Repairs]:
    """The mended code, and each repair. Python that parses is left as it is."""
    steps: list[tuple[Repair | str, Callable[[str], str]]] = [
        ("Replaced non-breaking and invisible spaces.", lambda code: _swap(code, _SPACES, javascript)),
        ("Straightened curly quotes.", lambda code: _swap(code, _QUOTES, javascript)),
        ("Removed the indentation of the whole block.", textwrap.dedent),
    ]
    done: Repairs = []
    for repaired, step in steps if javascript else [*steps, *_PYTHON_STEPS]:
        if not javascript and not syntax_error(code) and not _is_ipython(code):
            break
        if (mended := step(code)) != code:
            code = mended
            done.append(repaired)
    return code, done


def _is_ipython(code: str) -> bool:
    """Python reads `In [1]: x = 2` as an annotated assignment."""
    return "In" in code and any(map(PROMPT.match, mask(code).split("\n")))


def complete(code: str, javascript: bool) -> tuple[str, list[str]]:
    """Supply what a notebook or a profiler would have. Each added line is marked in the script."""
    done: list[str] = []
    undefined = names(code, javascript).undefined
    if not javascript and "profile" in undefined:
        code, count = re.subn(r"(?m)^( *)(@profile\b.*)", r"\1# \2", code)
        done += ["Commented out @profile, which exists only under a profiler."] if count else []
    if not javascript and "xrange" in undefined:
        code = _in_code(r"(?<!\.)\bxrange\b", "range")(code)
        done.append("Replaced Python 2's `xrange` with `range`.")
    # Loading a case would install whatever such a block names, URLs and paths included.
    code, count = re.subn(r"(?m)^# /// script", DISABLED_BLOCK, code)
    done += ["Disabled the `# /// script` block; its plain requirements are in case.toml."] if count else []
    usual = _usual_imports(code, javascript)
    added = [line for name, line in usual.items() if name in undefined and re.search(rf"\b{name}\.", code)]
    if not javascript and "display" in undefined and re.search(r"\bdisplay\(", code):
        added.append("display = print")
    return with_lines_first(code, added, javascript), done + [lacked(line) for line in added]


def lacked(line: str) -> str:
    return f"Added `{line}`, which the code uses and lacks."


def with_lines_first(code: str, lines: list[str], javascript: bool = False) -> str:
    """Each is marked as added. Only `from __future__` stays before them."""
    start = max((found.end() for found in re.finditer(r"(?m)^from __future__ .*\n", code)), default=0)
    mark = ADDED.replace("#", "//") if javascript else ADDED
    return code[:start] + "".join(f"{line}  {mark}\n" for line in lines) + code[start:]


def _usual_imports(code: str, javascript: bool) -> dict[str, str]:
    known = frameworks.of_runtime("node" if javascript else "python")
    lines = (pair for each in known for pair in each.in_reports.usual_imports.items())
    usual = {use.partition(".")[0]: line for use, line in lines if "." not in use or use in code}
    if not javascript:
        return usual | _USUAL_PYTHON | {each.name: f"import {each.name}" for each in known}
    usual |= _USUAL_JAVASCRIPT
    if is_es_module(code):
        required = re.compile(r"const (\w+) = require\((.*)\)")
        return {name: required.sub(r"import * as \1 from \2", line) for name, line in usual.items()}
    return usual


def is_es_module(code: str) -> bool:
    return bool(re.search(r"(?m)^import ", code))


def _swap(code: str, table: dict[str, str], javascript: bool) -> str:
    """Replace characters, except in strings and comments, where the reporter may have meant them."""
    if not any(character in code for character in table):
        return code
    pairs = zip(code, mask(code, javascript), strict=True)
    return "".join(table.get(written, written) if written == bare else written for written, bare in pairs)


def _without_prompts(code: str) -> str:
    pairs = list(zip(code.split("\n"), mask(code).split("\n"), strict=True))
    # A prompt in a docstring is an example, and no part of a session.
    first = next((number for number, (_, bare) in enumerate(pairs) if PROMPT.match(bare)), None)
    if first is None:
        return code
    kept = _from_first_statement(pairs[:first])
    is_script = bool(kept)
    unprompted: list[tuple[str, str]] = []
    for line, bare in pairs[first:]:
        is_example = not bare.strip() and unprompted
        prompt = None if is_example else PROMPT.match(line) or _CONTINUATION.match(line)
        if prompt:
            kept += [*_code_among_output(unprompted, is_script), line[prompt.end() :]]
            unprompted = []
        else:
            unprompted.append((line, bare))
    return "\n".join([*kept, *_code_among_output(unprompted, is_script)])


def _code_among_output(pairs: list[tuple[str, str]], is_script: bool) -> list[str]:
    """What follows a prompt was printed, unless a script goes on there or starts there."""
    pairs = list(takewhile(lambda pair: not LOG_START.match(pair[1]), pairs))
    is_code_here = is_script or any(_NEVER_PRINTED.match(bare) for _, bare in pairs)
    return _from_first_statement(pairs) if is_code_here else []


def _from_first_statement(pairs: list[tuple[str, str]]) -> list[str]:
    """Each pair is a line as written and as masked."""
    rest = dropwhile(lambda pair: not is_code(pair[1]) or _PRINTED_VALUE.match(pair[1]), pairs)
    return [line for line, _ in rest]


def _without(magic: re.Pattern[str]) -> Callable[[str], str]:
    def step(code: str) -> str:
        bare = mask(code)
        return magic.sub(lambda found: found[1] if "%" in bare[slice(*found.span())] else found[0], code)

    return step


def _without_magics(code: str) -> str:
    lines = code.split("\n")
    kept: list[str] = []
    goes_on = False
    for line, bare in zip(lines, mask(code).split("\n"), strict=True):
        found = SHELL_LINE.match(bare)
        if goes_on:
            kept[-1] = f"{kept[-1].rstrip()[:-1].rstrip()} {line.strip()}"
        else:
            kept.append(f"{found[1]}{'pass  ' if found[1] else ''}# {line.lstrip()}" if found else line)
        goes_on = bool(found or goes_on) and line.rstrip().endswith("\\")
    return "\n".join(kept)


def split_off_output(code: str) -> tuple[str, str]:
    """The code, and the output below it that keeps it from parsing."""
    lines, error = code.split("\n"), syntax_error(code)
    if not error:
        return code, ""
    start = next((number for number, line in enumerate(lines) if LOG_START.match(line)), 0)
    last = max(
        (number for number, line in enumerate(lines[: start or None]) if _is_statement(line)), default=-1
    )
    # The last statement may take several lines.
    for end in range(last + 1, min(last + 30, start or len(lines))):
        rest = [line for line in lines[end:] if line.strip()]
        is_apart = not lines[end].strip() or lines[end].startswith("#") or "print" in lines[last]
        if last >= 0 and is_apart and rest and not syntax_error("\n".join(lines[:end])):
            below = next((line for line in rest if not line.startswith("#")), "")
            if not (below[:1].isspace() and lines[last][:1].isspace() and not _is_figures(below)):
                start = end
            break
    if not start:
        return code, ""
    return "\n".join(lines[:start]).rstrip(), "\n".join(line for line in lines[start:] if line[:1] != "#")


def _is_statement(line: str) -> bool:
    return is_code(line) and not _PRINTED_VALUE.match(line.strip())


def _is_figures(line: str) -> bool:
    return is_prose(line) or bool(re.search(r"\w  +\w|^[\d\s.,\[\]e+-]+$", line))


def _output_as_comments(code: str) -> str:
    """What a `print` printed, where it is pasted below it and more code follows."""
    lines = code.split("\n")
    follows_a_print = False
    for number, bare in enumerate(mask(code).split("\n")):
        if follows_a_print and bare.strip() and not _is_statement(bare):
            lines[number] = f"# {lines[number]}"
        else:
            follows_a_print = bare.startswith("print(") and bare.count("(") == bare.count(")")
    return "\n".join(lines)


def _prose_as_comments(code: str) -> str:
    def is_remark(line: str) -> bool:
        if re.match(r"(?:for|while|if|with|def|class|import|from|print)\b|\s|[\w.]+ ?=|[\w.]+\(", line):
            return False
        return is_prose(line) or bool(re.fullmatch(r"https?:\S+ *|[A-Z]\w*: *|-{3,} *|`+ *", line))

    pairs = zip(code.split("\n"), mask(APOSTROPHE.sub("_", code)).split("\n"), strict=True)
    return "\n".join(f"# {line}" if is_remark(bare) else line for line, bare in pairs)


def _first_line_apart(code: str) -> str:
    """A form strips the indentation from the first line of a field, and from no other."""
    first, _, rest = code.partition("\n")
    return f"{first.lstrip()}\n{textwrap.dedent(rest)}"


def _print_calls(code: str) -> str:
    lines = code.split("\n")
    for number, bare in enumerate(mask(code).split("\n")):
        if found := re.match(r"(\s*print) +(?=[^\s(=>])", bare):
            line, end = lines[number], len(bare.rstrip())
            lines[number] = f"{found[1]}({line[found.end() : end]}){line[end:]}"
    return "\n".join(lines)


def _in_code(pattern: str, replacement: str) -> Callable[[str], str]:
    """A substitution that leaves strings and comments alone."""

    def step(code: str) -> str:
        bare = mask(code)
        return re.sub(
            pattern,
            lambda found: found.expand(replacement) if bare[found.start()].strip() else found[0],
            code,
        )

    return step


def _with_colons(code: str) -> str:
    for _ in range(5):
        error = syntax_error(code)
        lines = code.split("\n")
        if not error or error.msg != "expected ':'" or not error.lineno or error.lineno > len(lines):
            break
        line = lines[error.lineno - 1]
        end = len(mask(line).rstrip())
        lines[error.lineno - 1] = f"{line[:end]}:{line[end:]}"
        code = "\n".join(lines)
    return code


def _statements_apart(code: str) -> str:
    """As in `draw(3)total = 0`, where a line break was lost."""
    lines = code.split("\n")
    for number, bare in enumerate(mask(code).split("\n")):
        if found := re.match(r"( *)[^\n]{1,400}?\)(?=[A-Za-z_][\w.]{0,80}(?:\(| = ))", bare):
            line, end = lines[number], found.end()
            lines[number] = f"{line[:end]}\n{found[1]}{line[end:]}"
    return "\n".join(lines)


def _awaiting_in_a_loop(code: str) -> str:
    """A notebook has an event loop of its own. Several `await`s would have to share one."""
    pattern = r"(?m)^((?:\w+ = )?)await (.*\))"
    if len(re.findall(pattern, mask(code))) != 1:
        return code
    return _in_code(pattern, r"\1asyncio.run(\2)")(code)


def _if_it_helps(step: Callable[[str], str]) -> Callable[[str], str]:
    """Keep a bolder repair only where it makes the code parse, or moves the first error further down."""

    def tried(code: str) -> str:
        mended = step(code)
        if mended == code:
            return code
        before, after = syntax_error(code), syntax_error(mended)
        return mended if not after or (before and (after.lineno or 0) > (before.lineno or 0)) else code

    return tried


_PYTHON_STEPS: list[tuple[Repair | str, Callable[[str], str]]] = [
    ("Removed the interpreter's prompts and what it printed.", _without_prompts),
    (Repair.LOST_TIMEIT, _without(_TIMEIT)),
    ("Removed timing magics, and kept the code that they timed.", _without(_TIMING_MAGIC)),
    ("Commented out shell commands and notebook magics.", _without_magics),
    (
        "Turned HTML entities back into characters.",
        _if_it_helps(lambda c: html.unescape(c).replace("\xa0", " ")),
    ),
    (Repair.DROPPED_OUTPUT, _if_it_helps(lambda code: split_off_output(code)[0])),
    ("Commented out output that was pasted among the code.", _if_it_helps(_output_as_comments)),
    ("Commented out lines of prose among the code.", _if_it_helps(_prose_as_comments)),
    ("Lined the first line up with the rest.", _if_it_helps(_first_line_apart)),
    ("Replaced tabs with spaces.", _if_it_helps(lambda code: code.expandtabs(4))),
    ("Rewrote Python 2's print statements for Python 3.", _if_it_helps(_print_calls)),
    ("Removed the `L` of Python 2's long numbers.", _if_it_helps(_in_code(r"\b(\d+)L\b", r"\1"))),
    ("Added a missing colon.", _if_it_helps(_with_colons)),
    ("Put statements that had run together on lines of their own.", _if_it_helps(_statements_apart)),
    ("Replaced a notebook's `await` with `asyncio.run`.", _if_it_helps(_awaiting_in_a_loop)),
]
