"""Mending the damage that pasting does to code. Only the loss of `%timeit` changes what the code does."""

import html
import re
import textwrap
from collections.abc import Callable
from enum import Enum

from reprokit import frameworks
from reprokit.importing.code import prompts
from reprokit.importing.code.habits import SHORT_NAMES, habits_of
from reprokit.importing.code.libraries import known_modules
from reprokit.importing.code.lines import APOSTROPHE, SHELL_LINE, is_code, is_prose, mask
from reprokit.importing.code.syntax import names, syntax_error
from reprokit.importing.code.uses import uses_of

DISABLED_BLOCK = "# (disabled by reprokit) /// script"
ADDED = "# added by reprokit"


class Repair(Enum):
    """The repairs that a rule asks about. Any other is only declared, in words."""

    LOST_TIMEIT = "Removed %timeit, and kept the code that it timed."


Repairs = list[Repair | str]
_Step = tuple[Repair | str, Callable[[str], str]]

_DROPPED_OUTPUT = "Removed output that was pasted with the code."
_MAGICS_STATEMENT = r"(?: -\w ?\d*)* +(?=\S)"
_TIMING_MAGIC = re.compile(rf"^( *)%(?:time|memit|prun){_MAGICS_STATEMENT}", re.MULTILINE)
TIMEIT = re.compile(
    rf"(?:^|(?<=[:>] ))( *)(?:%timeit{_MAGICS_STATEMENT}|%%timeit(?: -\w ?\d*)* *$)", re.MULTILINE
)
_NEVER_PROSE = (" ", "\t", "for ", "while ", "if ", "with ", "def ", "class ", "from ", "print")
_SPACES = dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u202f\u3000", " ") | dict.fromkeys(
    "\u200b\u2060\ufeff", ""
)
_QUOTES = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}

_USUAL_JAVASCRIPT = {name: f"const {name} = require('{name}');" for name in ("fs", "os", "path")}


def repair(code: str, javascript: bool) -> tuple[str, Repairs]:
    """The mended code, and each repair. Python that parses is left as it is."""
    steps: list[_Step] = [
        ("Replaced non-breaking and invisible spaces.", lambda code: _swap(code, _SPACES, javascript)),
        ("Straightened curly quotes.", lambda code: _swap(code, _QUOTES, javascript)),
        ("Removed the indentation of the whole block.", textwrap.dedent),
    ]
    done: Repairs = []
    for repaired, step in steps if javascript else [*steps, *_PYTHON_STEPS]:
        # Python reads `In [1]: x = 2` as an annotated assignment.
        if not javascript and not syntax_error(code) and not prompts.has_prompts(code):
            break
        if (mended := step(code)) != code:
            code = mended
            done.append(repaired)
    if not javascript and (marked := prompts.with_values_marked(code)) != code:
        return marked, list(dict.fromkeys([*done, _DROPPED_OUTPUT]))
    return code, done


def complete(code: str, javascript: bool, library: str | None = None) -> tuple[str, list[str]]:
    """Supply what a notebook, a profiler or the library's own shell would have. Each added line is marked."""
    done: list[str] = []
    undefined = names(code, javascript).undefined
    for name, step, repaired in [] if javascript else _FOR_NAMES:
        if name in undefined and (mended := step(code)) != code:
            code = mended
            done.append(repaired)
    # Loading a case would install whatever such a block names, URLs and paths included.
    if "\n# /// script" in f"\n{code}":
        code = f"\n{code}".replace("\n# /// script", f"\n{DISABLED_BLOCK}")[1:]
        done.append("Disabled the `# /// script` block; its plain requirements are in case.toml.")
    usual = _usual_imports(code, javascript)
    added = [line for name, line in usual.items() if name in undefined and f"{name}." in code]
    if not javascript:
        added += ["display = print"] * ("display" in undefined and "display(" in code)
        unbound = uses_of(code, names(code, False).unbound - usual.keys())
        own = [name for name, package in known_modules().items() if package == library]
        added += [f"import {name}" for name in own if name in unbound and f"{name}." in code]
        added += habits_of(library).definitions(unbound)
    added = list(dict.fromkeys(added))
    return with_lines_first(code, added, javascript), done + [lacked(line) for line in added]


def lacked(line: str) -> str:
    return f"Added `{line}`, which the code uses and lacks."


def with_lines_first(code: str, lines: list[str], javascript: bool = False) -> str:
    """Each is marked as added. Only `from __future__` stays before them."""
    future = f"\n{code}".rfind("\nfrom __future__ ")
    start = code.find("\n", future) + 1 if future >= 0 else 0
    mark = ADDED.replace("#", "//") if javascript else ADDED
    return code[:start] + "".join(f"{line}  {mark}\n" for line in lines) + code[start:]


def _usual_imports(code: str, javascript: bool) -> dict[str, str]:
    known = frameworks.of_runtime("node" if javascript else "python")
    lines = (pair for each in known for pair in each.in_reports.usual_imports.items())
    usual = {use.partition(".")[0]: line for use, line in lines if "." not in use or use in code}
    if not javascript:
        return usual | SHORT_NAMES | {each.name: f"import {each.name}" for each in known}
    usual |= _USUAL_JAVASCRIPT
    if is_es_module(code):
        return {
            name: line.replace("const", "import * as").replace("= require(", "from ").replace(")", "")
            for name, line in usual.items()
        }
    return usual


def is_es_module(code: str) -> bool:
    return "\nimport " in f"\n{code}"


def _swap(code: str, table: dict[str, str], javascript: bool) -> str:
    """Replace characters, except in strings and comments, where the reporter may have meant them."""
    if not any(character in code for character in table):
        return code
    pairs = zip(code, mask(code, javascript), strict=True)
    return "".join(table.get(written, written) if written == bare else written for written, bare in pairs)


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


def _prose_as_comments(code: str) -> str:
    def is_remark(line: str) -> bool:
        is_label = line.rstrip()[:-1].istitle() and line.rstrip().endswith(":")
        is_no_code = is_prose(line) or is_label or line.startswith(("http:", "https:", "---", "`"))
        return is_no_code and not is_code(" ".join(line.split()[:2])) and not line.startswith(_NEVER_PROSE)

    pairs = zip(code.split("\n"), mask(APOSTROPHE.sub("_", code)).split("\n"), strict=True)
    return "\n".join(f"# {line}" if is_remark(bare) else line for line, bare in pairs)


def _first_line_apart(code: str) -> str:
    """A form strips the indentation from the first line of a field, and from no other."""
    first, _, rest = code.partition("\n")
    return f"{first.lstrip()}\n{textwrap.dedent(rest)}"


def _in_code(pattern: str | re.Pattern[str], replacement: str) -> Callable[[str], str]:
    """A substitution that leaves strings and comments alone."""

    def step(code: str) -> str:
        bare = mask(code)
        return re.sub(
            pattern,
            lambda found: found.expand(replacement) if bare[slice(*found.span())].strip() else found[0],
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


def _awaiting_in_a_loop(code: str) -> str:
    """A notebook has an event loop of its own. Several `await`s would have to share one."""
    is_one = sum("await " in line and not line[0].isspace() for line in mask(code).split("\n")) == 1
    return _in_code(r"(?m)^((?:\w+ = )?)await (.*\))", r"\1asyncio.run(\2)")(code) if is_one else code


def _if_it_helps(step: Callable[[str], str]) -> Callable[[str], str]:
    """Keep a bolder repair only where it makes the code parse, or moves the first error further down."""

    def tried(code: str) -> str:
        mended = step(code)
        if mended == code:
            return code
        before, after = syntax_error(code), syntax_error(mended)
        return mended if not after or (before and (after.lineno or 0) > (before.lineno or 0)) else code

    return tried


_FOR_NAMES = [
    (
        "profile",
        _in_code(r"(?m)^( *)(@profile\b.*)", r"\1# \2"),
        "Commented out @profile, which exists only under a profiler.",
    ),
    ("xrange", _in_code(r"(?<!\.)\bxrange\b", "range"), "Replaced Python 2's `xrange` with `range`."),
]
_PRINT_CALLS = _in_code(r"(?m)^( *print) +(?=[^\s(=>])(.*?)( +#[^'\"\n]*)?$", r"\1(\2)\3")
# As in `draw(3)total = 0`, where a line break was lost.
_STATEMENTS_APART = _in_code(
    r"(?m)^( *)(\S[^'\"\n]{0,400}?\))(?=[A-Za-z_][\w.]{0,80}(?:\(| = ))", r"\1\2\n\1"
)
_PYTHON_STEPS: list[_Step] = [
    ("Removed the interpreter's prompts and what it printed.", prompts.without_prompts),
    (Repair.LOST_TIMEIT, _in_code(TIMEIT, r"\1")),
    ("Removed timing magics, and kept the code that they timed.", _in_code(_TIMING_MAGIC, r"\1")),
    ("Commented out shell commands and notebook magics.", _without_magics),
    (
        "Turned HTML entities back into characters.",
        _if_it_helps(lambda c: html.unescape(c).replace("\xa0", " ")),
    ),
    (_DROPPED_OUTPUT, _if_it_helps(prompts.with_output_marked)),
    ("Commented out lines of prose among the code.", _if_it_helps(_prose_as_comments)),
    ("Lined the first line up with the rest.", _if_it_helps(_first_line_apart)),
    ("Replaced tabs with spaces.", _if_it_helps(lambda code: code.expandtabs(4))),
    ("Rewrote Python 2's print statements for Python 3.", _if_it_helps(_PRINT_CALLS)),
    ("Removed the `L` of Python 2's long numbers.", _if_it_helps(_in_code(r"\b(\d+)L\b", r"\1"))),
    ("Added a missing colon.", _if_it_helps(_with_colons)),
    ("Put statements that had run together on lines of their own.", _if_it_helps(_STATEMENTS_APART)),
    ("Replaced a notebook's `await` with `asyncio.run`.", _if_it_helps(_awaiting_in_a_loop)),
]
