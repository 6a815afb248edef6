"""The passwords and keys that a project holds, so that a report can take them out wherever they are printed."""

import itertools
import re
from collections.abc import Iterator

from reprokit import text
from reprokit.cases.commands import parse_command
from reprokit.cases.model import Case

_SECRET_FILE = re.compile(
    r"(?i)(?:^|/)(?:\.env[^/]*|[^/]*\.env|[^/]*(?:secret|credential)[^/]*|\.netrc|\.pypirc|[^/]*\.(?:key|pem|token))$"
)
_SECRET_NAME = re.compile(
    r"(?i:token|secret|password|passwd|passphrase|pass|pwd|(?<=[_-])key|apikey|auth|dsn)$|(?<=[a-z])Key$"
)
_SECRET_WORD = re.compile(r"(?i)(?:^|[_-])(?:token|secret|password|passwd|key)[_-]")
_PASSWORD = re.compile(r"(?i)password|passwd|passphrase")
_VALUE = (
    r"""(?:[bru]?(?P<quote>["'])(?![\s,)])(?P<quoted>[^\n]{0,400}?)(?P=quote)|(?P<bare>[^\s"']{6,400}))"""
)
_SETTINGS_WRITTEN = (
    # In the second, a default follows a variable's name.
    re.compile(rf"""(?<![\w-])(?=(?P<name>[\w-]{{3,60}})["']?\]?(?:: ?str)?[ \t]*[:=][ \t]*{_VALUE})"""),
    re.compile(rf"""(?:env|environ\.\w+)\(\s*["'](?P<name>\w{{3,60}})["'],\s*(?:default=)?{_VALUE}"""),
)
_IN_AN_ADDRESS = re.compile(r"""://[^\s:/@"']{0,100}:([^\s@"'{}$<>]{6,200})@""")
_LONG_WORD = re.compile(r"[\w+/=.-]{16,}")
_RANDOM = re.compile(r"(?=.*\d.*\d)[A-Za-z0-9+/=]{16,}")
_LARGEST_FILE = 100_000
_SETTINGS = (".py", ".sh", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf")


def secrets_of(case: Case) -> set[str]:
    """Values with a secret's name in its files, variables and command, and long words in a file of secrets."""
    config = case.config
    words = [*parse_command(config.command).words, *config.variants[0].args] if config.command else []
    named = [*config.environment.env.items(), *itertools.pairwise(words)]
    named += [(name, value) for name, _, value in (word.partition("=") for word in words)]
    found = {value for name, value in named if _is_secret(name, value)}
    for name, content in case.files.items():
        is_secret = is_file_of_secrets(name)
        if len(content) <= _LARGEST_FILE and (is_secret or name.endswith(_SETTINGS)):
            found.update(_in_file(text.decode(content, "replace"), is_secret, name.endswith(".py")))
    return found


def is_file_of_secrets(name: str) -> bool:
    return bool(_SECRET_FILE.search(name))


def _in_file(content: str, is_secret: bool, is_code: bool) -> Iterator[str]:
    for found in (each for pattern in _SETTINGS_WRITTEN for each in pattern.finditer(content)):
        name, bare = found["name"], "" if is_code else found["bare"] or ""
        for value in {found["quoted"] or "", bare, bare.partition(",")[0]}:
            is_named = _SECRET_NAME.search(name) or (_SECRET_WORD.search(name) and _may_be_secret(value))
            if _is_secret(name, value) or (is_secret and is_named and len(value) >= 6):
                yield value
    yield from _IN_AN_ADDRESS.findall(content)
    if is_secret:
        words = (word.partition("=")[2].lstrip("=") or word for word in _LONG_WORD.findall(content))
        yield from (word for word in words if len(word) >= 16 and any(map(str.isdigit, word)))


def _is_secret(name: str, value: str) -> bool:
    if not _SECRET_NAME.search(name):
        return name.lstrip("-").lower() == "key" and bool(_RANDOM.fullmatch(value))
    is_a_word = re.fullmatch(r"\w{6,}", value) and not _PASSWORD.search(value)
    return _may_be_secret(value) or bool(is_a_word and _PASSWORD.search(name))


def _may_be_secret(value: str) -> bool:
    """`sort_key = "val_loss"` and `pad_token: <pad>` are none, and a report needs such words."""
    is_plain = re.fullmatch(r"[A-Za-z_./<>\[\]|${}]{1,19}|[\d.]{1,9}|-.*", value)
    return len(value) >= 6 and not is_plain
