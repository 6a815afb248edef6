"""Telling a line of code from a line of prose or of a log, with no parser."""

import keyword
import re
from collections.abc import Iterator
from itertools import pairwise

from reprokit.new_syntax import for_this_parser

FENCE = re.compile(r"`{3,}|(?<!\S)~{3,4}(?![~^])")
PRE_TAG = re.compile(r"(?i)(?:</code>)?</pre>|<pre\b[^>\n]{0,80}>(?:<code\b[^>\n]{0,80}>)?")
PROMPT = re.compile(r"\s{0,40}(?:>>>|In ?\[[\d ]{0,6}\]:)(?: |$)")
APOSTROPHE = re.compile(r"(?<=[a-z])'(?=(?:s|t|m|re|ve|ll|d) )", re.IGNORECASE)
SHELL_LINE = re.compile(r"(\s*)(?:[!%]%?[a-zA-Z]|[!$] +[a-z]|(?:python3? -m )?pip3? install )")
LOG_START = re.compile(
    r"Traceback \(most recent|Line # +Mem usage|Filename: |\d{4}-\d\d-\d\d[ T]\d\d:|Epoch \d+/\d|-{70}"
    r"|(?:E +)?[\w.]{0,80}(?:Error|Warning)(?::| +Traceback)|(?:WARNING|INFO|ERROR):|[EWIF]\d{4} "
    r"|\s{0,40}(?:File \".{1,300}\", line \d|-{1,4}> +\d+ )|\S{1,300}:\d+: \w{0,80}Warning: ",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\w$]+")
_PLAIN_QUOTES = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")

_STRINGS = (
    r'"""[\s\S]*?(?:"""|\Z)|' r"'''[\s\S]*?(?:'''|\Z)|" r'"(?:\\.|[^"\\\n])*+"?|' r"'(?:\\.|[^'\\\n])*+'?"
)
_NOT_PYTHON_CODE = re.compile(rf"{_STRINGS}|#.*")
_NOT_JAVASCRIPT_CODE = re.compile(rf"{_STRINGS}|`[^`]*+`?|//.*|/\*[\s\S]*?(?:\*/|\Z)")
JAVASCRIPT_KEYWORDS = frozenset(
    """
    as async await break case catch class const continue debugger default delete do else export extends
    false finally for from function get if import in instanceof let new null of return set static super
    switch this throw true try typeof undefined var void while yield
    """.split()  # noqa: SIM905
)
_KEYWORDS = {*keyword.kwlist, *"print match case const let var function new of extends".split()}  # noqa: SIM905
_STATEMENT = re.compile(
    r"import [\w.{*'\"]|from [\w.]+ ?import |(?:async )?(?:def|function\*?) ?[\w$]* ?[(\[]"
    r"|class \w+ ?(?:[(:{\[]|extends)"
    r"|(?:for|while|if|elif|with|except)\b.*[:{)]$|for .{1,80} in |(?:try|else|finally) ?[:{]|@[\w.]+(?:\(|$)"
    r"|(?:const|let|var) [\w${\[]|(?:return|yield|raise|assert|del|await|global) |(?:pass|break"
    r"|continue|return);?$"
    r"|\w+: [\w.]+[\w.\[\], |]{0,120} = |print ['\"\w]"
    r"|(?!\w+ \()[A-Za-z_$(][\w$.\[\]'\", ():-]{0,120}?(?:[-+*/|]|//)?=(?!=)"
    r"|[A-Za-z_$][\w$.\[\]]{0,120}\("
)
_JAVASCRIPT = re.compile(
    r"^[ \t]{0,40}(?:(?:const|let|var) [\w${\[]|(?:async )?function\b|import .{1,200} from ['\"])"
    r"|\bfor ?\((?:let|var|const) |\brequire\(['\"]|\bconsole\.log\(|\) ?=> ?\{",
    re.MULTILINE,
)


def mask(code: str, javascript: bool = False) -> str:
    """The code with its comments and the insides of its strings blanked. Positions are kept."""

    def blank(found: re.Match[str]) -> str:
        spaces = "\n".join(" " * len(line) for line in found[0].split("\n"))
        return spaces if found[0][0] in "#/" else f'"{spaces[1:-1]}"'[: len(spaces)]

    return (_NOT_JAVASCRIPT_CODE if javascript else _NOT_PYTHON_CODE).sub(blank, code)


def code_and_comments(code: str, javascript: bool = False) -> Iterator[tuple[str, str]]:
    """Each line's code, with its strings blanked, and the rest of the line, which is its comment."""
    lines = zip(code.split("\n"), mask(code, javascript).split("\n"), strict=True)
    return ((bare, line[len(bare.rstrip()) :]) for line, bare in lines)


def without_comments(code: str, javascript: bool = False) -> str:
    pattern = _NOT_JAVASCRIPT_CODE if javascript else _NOT_PYTHON_CODE
    return pattern.sub(lambda found: "" if found[0][0] in "#/" else found[0], code)


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def nesting(bare: str) -> int:
    """How many more brackets it opens than it closes."""
    return sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))


def is_javascript(code: str) -> bool:
    is_python = any(line.startswith(("def ", "from ")) for line in code.split("\n"))
    return bool(_JAVASCRIPT.search(code)) and not is_python


def is_prose(line: str) -> bool:
    """Code never has two plain words in a row, unless one is a keyword."""
    return any(
        first.replace("_", "a").isalnum() and second[0].isidentifier()
        and not {first, *words_in(second)[:1]} & _KEYWORDS
        for first, second in pairwise(_bare(line).split())
    )  # fmt: skip


def is_code(line: str) -> bool:
    """Whether the line starts a statement of Python or JavaScript."""
    if PROMPT.match(line):
        return True
    return bool(_STATEMENT.match(_bare(line))) and not is_prose(line) and not LOG_START.match(line)


def _bare(line: str) -> str:
    bare = mask(APOSTROPHE.sub("_", for_this_parser(line.strip()[:400]).translate(_PLAIN_QUOTES)))
    before, slashes, _ = bare.partition(" //")
    return " ".join((before if slashes and before.rstrip().endswith((*";{,)",)) else bare).split())


def has_any(text: str, *parts: str) -> bool:
    lowered = text.lower()
    return any(part in lowered for part in parts)
