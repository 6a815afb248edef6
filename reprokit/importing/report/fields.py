"""The labels and headings of issue forms, and the boilerplate that reporters leave in them."""

import re
from collections.abc import Iterator

from reprokit import frameworks

CODE_HEADING = re.compile(
    r"(?:standalone )?code to reproduce|(?:steps |how )?to reproduce"
    r"|(?:minimal )?reproduc\w+ (?:code )?example|reproduce the code example"
    r"|example code|source code|code (?:sample|for reproduction)|exact command to reproduce|reproducer",
    re.IGNORECASE,
)
COMMENT = re.compile(r"<!--(?:[^<]|<(?!!--)){0,3000}?-->")
_OTHER_HEADING = re.compile(
    r"system information|describe the (?:current|expected|problem|bug|issue)|(?:current|expected) behaviou?r"
    r"|other info|relevant log output|issue (?:type|description)|installed versions|additional context"
    r"|have (?:you reproduced|i written)|custom code|mobile device|bazel version|gcc/compiler"
    r"|[\w.]{1,20} (?:installed from|backend \(|converter version)|browser version",
    re.IGNORECASE,
)
_MACHINE_LABEL = re.compile(
    r"(?P<OS>os platform(?: and distribution)?|operating system|os(?= ?[:(]))"
    r"|(?P<CUDA>cuda ?/ ?cudnn(?: version)?|cuda(?: runtime)? version|cuda(?= ?:))"
    r"|(?P<GPU>gpu models? and (?:memory|configuration)|gpu(?: model| 0)?(?= ?:))",
    re.IGNORECASE,
)
_MARKED = re.compile(r" {0,3}(?:#{1,6} |\*\*[^*]+\*\*\W*$)")
_MARKUP = ("**", "`", "[pip]", "[pip3]", "[conda]", "<br/>")
_TAGS = [f"<{end}{tag}>" for tag in ("b", "strong", "details", "summary", "p", "br") for end in ("", "/")]
_BOILERPLATE = (
    r" ?\((?:e\.?g|use command|if |as opposed|source or|npm or|yes ?/ ?no)[^()]{0,120}\)|"
    rf"{COMMENT.pattern}|<em>[^<]{{0,800}}</em>|_no response_"
    r"|`?python3?\s-c\s[\"\u201c]import\s[\s\S]{0,140}?version\)[\"\u201d]`?"
    r"|\be\.g\.,? (?:3\.9|linux ubuntu 16\.04)\b"
    r"|- \[[ x]\] i have (?:checked|confirmed).{0,200}"
)
_NOTHING = re.compile(
    r"\W*(?:$|(?:n/?a|n\.a|no|none|nil|not|cpu|unknown|irrelevant|could not collect|x)\b)"
    r"|(?!.*\d)(?:.*\b(?:cpu|no gpu|without)\b|.*n['\u2019]t\b)",
    re.IGNORECASE,
)


def without_boilerplate(text: str) -> str:
    own = (pattern for spelling in frameworks.spellings() for pattern in spelling.boilerplate)
    text = "\n".join(" " * line[:1].isspace() + " ".join(line.split()) for line in text.split("\n"))
    return re.sub("|".join([_BOILERPLATE, *own]), "", text, flags=re.IGNORECASE)


def plain(line: str) -> str:
    """A line without its bullet, emphasis, tags and backticks."""
    for mark in (*_MARKUP, *(_TAGS if "<" in line else ())):
        line = line.replace(mark, "")
    return " ".join(line.replace("|", " ").split()).lstrip("-*+\u2022\u2013#> ")


def heading(line: str) -> str | None:
    """The words of a heading: a Markdown one, a bold line, or one of a form in plain text."""
    words = plain(line[:200])
    return (
        words
        if _MARKED.match(line[:200]) or CODE_HEADING.match(words) or _OTHER_HEADING.match(words)
        else None
    )


def is_form_line(line: str, known: bool = False) -> bool:
    """Whether a line is a form's label or heading. With `known`, any other heading does not count."""
    words = plain(line[:200])
    label = words.lower().replace("(", ":").partition(":")[0].split()
    if label[1:] in (["version"], ["versions"]) and label[0][-1].isalnum():
        return True
    if any(pattern.match(words) for pattern in (CODE_HEADING, _OTHER_HEADING, _MACHINE_LABEL)):
        return True
    return not known and bool(_MARKED.match(line[:200])) and not line.lstrip().startswith("# ")


def labelled(lines: list[str], label: re.Pattern[str]) -> Iterator[tuple[re.Match[str], str]]:
    """Each line that starts with the label, and its value, which may stand on the next line."""
    for number, line in enumerate(lines):
        words = plain(line[:400])
        if found := label.match(words):
            value = words[found.end() :].lstrip(" :?")
            following = (line for line in lines[number + 1 : number + 6] if not line.startswith("```"))
            below = next((line for line in following if plain(line[:400])), "")
            other, colon, _ = plain(below[:400])[:41].partition(":")
            if not value and not is_form_line(below) and not (colon and not {*other} & {*"(,|{["}):
                value = plain(below[:400])
            yield found, value


def machine_fields(lines: list[str]) -> dict[str, str]:
    """The reporter's OS, CUDA and GPU as they wrote them, less those answered with "none"."""
    found: dict[str, str] = {}
    for label, value in labelled(lines, _MACHINE_LABEL):
        if label.lastgroup and not _NOTHING.match(value):
            found.setdefault(label.lastgroup, value.removeprefix("GPU 0: ")[:120])
    for spelling in frameworks.spellings():
        found = spelling.machine_in_form("\n".join(lines)) | found
    return found
