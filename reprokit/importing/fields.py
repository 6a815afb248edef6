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
_OTHER_HEADING = re.compile(
    r"system information|describe the (?:current|expected|problem|bug|issue)|(?:current|expected) behaviou?r"
    r"|other info|relevant log output|issue (?:type|description)|installed versions|additional context"
    r"|have (?:you reproduced|i written)|custom code|mobile device|bazel version|gcc/compiler"
    r"|[\w.]{1,20} (?:installed from|backend \(|converter version)|browser version",
    re.IGNORECASE,
)
MACHINE_LABELS = {
    "OS": r"os platform(?: and distribution)?|operating system|os(?= ?[:(])",
    "CUDA": r"cuda ?/ ?cudnn(?: version)?|cuda(?: runtime)? version|cuda(?= ?:)",
    "GPU": r"gpu models? and (?:memory|configuration)|gpu(?: model| 0)?(?= ?:)",
}
_MACHINE_LABEL = re.compile("|".join(MACHINE_LABELS.values()), re.IGNORECASE)
_VERSION_LABEL = re.compile(r"[\w.@/-]{1,30} versions?(?: ?[:(]|$)", re.IGNORECASE)

_HINT = re.compile(
    r" ?\((?:e\.?g|use command|if |as opposed|source or|npm or|yes ?/ ?no)[^()]{0,120}\)", re.I
)
_BOILERPLATE = (
    r"<!--(?:[^<]|<(?!!--)){0,3000}?-->|<em>(?:[^<]){0,800}</em>|_no response_"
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
    text = _HINT.sub("", re.sub(r"[^\S\n]+", " ", text))
    return re.sub("|".join([_BOILERPLATE, *own]), "", text, flags=re.IGNORECASE)


def plain(line: str) -> str:
    """A line without its bullet, emphasis, tags and backticks."""
    line = re.sub(r"\*\*|`|</?(?:b|strong|details|summary|p|br)/?>|\[(?:pip3?|conda)\]", "", line, flags=re.I)
    return " ".join(line.replace("|", " ").split()).lstrip("-*+\u2022\u2013#> ")


def heading(line: str) -> str | None:
    """The words of a heading: a Markdown one, a bold line, or one of a form in plain text."""
    words = plain(line[:200])
    marked = re.match(r" {0,3}(?:#{1,6} |\*\*[^*]+\*\*\W*$)", line[:200])
    return words if marked or CODE_HEADING.match(words) or _OTHER_HEADING.match(words) else None


def is_form_line(line: str, known: bool = False) -> bool:
    """Whether a line is a form's label or heading. With `known`, any other heading does not count."""
    words = plain(line[:200])
    if any(
        pattern.match(words) for pattern in (CODE_HEADING, _OTHER_HEADING, _MACHINE_LABEL, _VERSION_LABEL)
    ):
        return True
    return not known and bool(re.match(r" {0,3}(?:#{2,6} |\*\*[^*]+\*\*\W*$)", line[:200]))


def labelled(lines: list[str], label: re.Pattern[str]) -> Iterator[tuple[re.Match[str], str]]:
    """Each line that starts with the label, and its value, which may stand on the next line."""
    for number, line in enumerate(lines):
        words = plain(line[:400])
        if found := label.match(words):
            value = words[found.end() :].lstrip(" :?")
            following = (line for line in lines[number + 1 : number + 6] if not line.startswith("```"))
            below = next((line for line in following if plain(line[:400])), "")
            if not value and not is_form_line(below) and not re.match(r"[\w ./-]{1,40}:", plain(below[:400])):
                value = plain(below[:400])
            yield found, value


def machine_fields(lines: list[str]) -> dict[str, str]:
    """The reporter's OS, CUDA and GPU as they wrote them, less those answered with "none"."""
    found: dict[str, str] = {}
    for name, label in MACHINE_LABELS.items():
        values = (value for _, value in labelled(lines, re.compile(label, re.IGNORECASE)))
        if value := next((value for value in values if not _NOTHING.match(value)), None):
            found[name] = value.removeprefix("GPU 0: ")[:120]
    for spelling in frameworks.spellings():
        found = spelling.machine_in_form("\n".join(lines)) | found
    return found
