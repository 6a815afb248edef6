"""Anyone's text as GitHub Markdown that shows it and does nothing else."""

import html
import re

from reprokit.text import printable

LONGEST_VALUE = 2000

_CODE_SPAN = re.compile(r"`([^`]+)`")
# GitHub finds mentions, references and emoji after it has undone escapes, so only code is safe from them.
_LIVE_WORD = re.compile(r"@\w|#\d|\bGH-\d|://|\bwww\.|:[a-z_+-]\w*:", re.IGNORECASE)
_SPECIAL = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^ ?(?:\d+(?=[.)](?: |$))|(?=#|[-+=](?:[-= ]|$)))")


def text(value: str) -> str:
    """One line of prose. What stands in backticks is shown as code."""
    parts = _CODE_SPAN.split(_one_line(value))
    shown = [code(part) if index % 2 else _prose(part) for index, part in enumerate(parts)]
    # Two code spans that touch would be read as one, with other ends.
    joined = ""
    for part in shown:
        joined += " " + part if joined.endswith("`") and part.startswith("`") else part
    return _BLOCK_START.sub(lambda start: start[0] + "\\", joined)


def code(value: str) -> str:
    """Inline code that is safe in a table cell and inside an HTML tag."""
    value = _one_line(value).strip()
    if not re.search(r"[`<|]", value):
        return f"`{value}`" if value else ""
    return "<code>" + re.sub(r"[^\w ./,=-]|_", lambda found: f"&#{ord(found[0])};", value) + "</code>"


def fence(content: str, language: str = "text") -> str:
    """A code block that nothing inside can close."""
    body = fenced_text(content)
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{ticks}{language}\n{body}{ticks}"


def fenced_text(content: str) -> str:
    """What a reader, and a Markdown parser, finds in `fence(content)`."""
    body = printable(content)
    return body if not body or body.endswith("\n") else body + "\n"


def link(url: str) -> str:
    """A link that leaves no back-reference on a GitHub issue. Anything but a plain address stays text."""
    if not re.fullmatch(r"https://[\w.-]+(?:/[\w./%?=#+-]*)?", url, re.ASCII):
        return text(url)
    target = url.replace("https://github.com/", "https://redirect.github.com/", 1)
    return f"[{code(url.removeprefix('https://'))}]({target})"


def _one_line(value: str) -> str:
    line = re.sub(r"\s+", " ", printable(value))
    return line if len(line) <= LONGEST_VALUE else line[:LONGEST_VALUE] + " [cut]"


def _prose(value: str) -> str:
    return " ".join(_word(word) for word in value.split(" "))


def _word(word: str) -> str:
    if not _LIVE_WORD.search(word):
        return _SPECIAL.sub(r"\\\g<0>", html.escape(word, quote=False))
    core = word.rstrip(".,;)")
    return code(core) + word[len(core) :]
