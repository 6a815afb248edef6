"""The one search for passwords and keys, in files, variables, commands and logs.

A value is found by its form, or by the name that it is given. Once found, it is hidden wherever else it is printed.
"""

import base64
import itertools
import json
import re
import shlex
import urllib.parse
from collections.abc import Iterable, Mapping, Sequence

from reprokit import text
from reprokit.cases import file_kinds
from reprokit.cases.case import Case
from reprokit.cases.secret_spans import (
    LITERAL,
    RANDOM_WORD,
    find_spans,
    is_generated,
    is_plain,
    is_random,
    is_secret,
)

REDACTED = "[redacted]"
LARGEST_SEARCHED = 1_000_000
_START_OF_DATA = 50_000
_PLAIN_HEADER = re.compile(r"(?i)accept.*|content-.*|cache-control|host|user-agent")
"""The value of any other header may be what lets a request in."""


class Secrets:
    """The values that are known to be secret. The words of `vocabulary` are hidden only beside a secret's name."""

    def __init__(self, values: Iterable[str] = (), vocabulary: str = "") -> None:
        words = set(re.findall(r"[^\W\d]\w*", vocabulary))
        self.values = {value for value in values if len(value) >= (6 if is_plain(value) else 4)} - words
        spellings = {spelling for value in self.values for spelling in _spellings(value)}
        patterns = [_wherever(each) for each in sorted(spellings, key=len, reverse=True)]
        # A message that was cut for length may hold only the start.
        patterns += [
            rf"{re.escape(each[:12])}\S*?(?=[.…`\n]|$| \[cut)" for each in self.values if len(each) >= 16
        ]
        self._known = re.compile("|".join(patterns) or "(?!)")

    def hide(self, content: str, is_code: bool = True) -> str:
        """In code only literals are hidden: `password=word` is a name there, and must still run."""
        spans = [*find_spans(content, is_code), *(found.span() for found in self._known.finditer(content))]
        parts, done = [], 0
        for start, end in sorted(spans):
            parts += [content[done:start], REDACTED] if start >= done else []
            done = max(done, end)
        return "".join([*parts, content[done:]])


def secrets_of(case: Case) -> set[str]:
    """Those in its files, its variables, its command, its arguments and its requests."""
    config = case.config
    found = in_files(case.files) | in_variables(config.environment.env)
    found |= in_command([*shlex.split(config.command or ""), *config.environment.requirements])
    for variant in config.variants:
        found |= in_variables(variant.env) | in_command(variant.args)
    if server := config.server:
        found |= in_command(server.load_words) | in_command(server.requests)
        found |= in_files({f"{place}.cfg": text.encode() for place, text in enumerate(server.requests)})
        for name, value in server.headers.items():
            if not _PLAIN_HEADER.fullmatch(name):
                found |= {value, value.rpartition(" ")[2], *re.findall(r"=([^;=]{8,})", value)}
    return found


def code_words(case: Case) -> str:
    """The script without its literals. Hiding one of these words everywhere would break it."""
    return LITERAL.sub(" ", case.source)


def in_files(files: Mapping[str, bytes]) -> set[str]:
    found: set[str] = set()
    for name, data in files.items():
        kind, is_code = file_kinds.kind_of(name, data), file_kinds.has_literals(name)
        most = _START_OF_DATA if kind == "data" else LARGEST_SEARCHED
        if "\0" in (content := text.decode(data[:most], "replace")):
            continue
        is_prose = kind == "data" and name.endswith((".md", ".rst", ".txt", ".log"))
        found |= in_output(content) if is_prose else _values(content, is_code)
        if kind in ("code", "settings") and not re.search(r"(?i)b(?:ase)?64|atob", content):
            words = RANDOM_WORD.findall("\n".join(LITERAL.findall(content)) if is_code else content)
            found.update(filter(is_generated, words))
        if kind == "secrets":
            words = re.findall(r"[\w+/.-]{8,}=*(?![\w+/.=-])", content)
            found.update(
                word for word in words if is_random(word) or (len(word) >= 16 and re.search(r"\d", word))
            )
            # A file that is only a password, and the rows of .pgpass and .htpasswd.
            found.update(re.findall(r"\A\s*([^\s=:{\[]+=*)\s*\Z", content))
            found.update(re.findall(r"(?m)^[^\s#=/]+:([^\s:/]+)$", content))
    return found


def in_variables(variables: Mapping[str, str]) -> set[str]:
    found = {value for name, value in variables.items() if is_secret(name, value, is_variable=True)}
    found.update(
        each for each in variables.values() if re.fullmatch(r"[\w+=-]{16,}", each) and is_random(each)
    )
    return found.union(*(_values(value, is_code=False) for value in variables.values()))


def in_command(words: Sequence[str]) -> set[str]:
    named = [(flag, value) for flag, value in itertools.pairwise(words) if re.fullmatch(r"-[\w-]+", flag)]
    named += [(name, value) for name, _, value in (word.partition("=") for word in words)]
    found = {value for name, value in named if is_secret(name, value)}
    return found | _values(" ".join(words), is_code=True) | set(filter(is_generated, words))


def in_output(output: str) -> set[str]:
    """A plain word after `password:` may be a part of a message, so it is not hidden elsewhere."""
    return {value for value in _values(output, is_code=False) if not is_plain(value)}


def _values(content: str, is_code: bool) -> set[str]:
    found = set()
    for start, end in find_spans(content, is_code):
        value = content[start:end]
        is_login = content.endswith("://", 0, start)
        found.add(urllib.parse.unquote(value.partition(":")[2] or value) if is_login else value)
        if value.startswith("-----"):
            found.update(re.findall(r"[\w+/]{40,}", value.replace("\\n", " ")))
    return found


def _spellings(value: str) -> set[str]:
    """As an address, a traceback, JSON, a shell and a header would print it."""
    data = value.encode("utf-8", "replace")
    quoted = {urllib.parse.quote(data, safe=""), urllib.parse.quote_plus(data), value.replace("'", "'\"'\"'")}
    escaped = {repr(value)[1:-1], repr(data)[2:-1], json.dumps(value)[1:-1], " ".join(value.split()) or value}
    return {value, *quoted, *escaped, base64.b64encode(data).decode()}


def _wherever(value: str) -> str:
    word = re.escape(value)
    return rf"{word}(?![A-Za-z0-9])(?<![A-Za-z0-9]{word})" if is_plain(value) or len(value) < 8 else word
