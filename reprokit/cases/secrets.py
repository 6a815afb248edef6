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
_SECRET_NAME = re.compile(r"(?i)(?:token|secret|password|passwd|pass|pwd|(?<=[_-])key|apikey|auth|dsn)$")
_SETTING = re.compile(r"""(?<![\w-])([\w-]{3,60})["']?\]?[ \t]*[:=][ \t]*(["']?)([^\s"',]{6,400})""")
_LONG_WORD = re.compile(r"[\w+/=.-]{16,}")
_LARGEST_FILE = 100_000
_SETTINGS = (".py", ".sh", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf")


def secrets_of(case: Case) -> set[str]:
    """Values with a secret's name in its files, variables and command, and long words in a file of secrets."""
    config = case.config
    words = [*parse_command(config.command).words, *config.variants[0].args] if config.command else []
    named = [*config.environment.env.items(), *itertools.pairwise(words)]
    named += [(name, value) for name, _, value in (word.partition("=") for word in words)]
    found = {value for name, value in named if _SECRET_NAME.search(name) and _may_be_secret(value)}
    for name, content in case.files.items():
        is_secret = bool(_SECRET_FILE.search(name))
        if len(content) <= _LARGEST_FILE and (is_secret or name.endswith(_SETTINGS)):
            found.update(_in_file(text.decode(content, "replace"), is_secret, name.endswith(".py")))
    return found


def _in_file(content: str, is_secret: bool, is_code: bool) -> Iterator[str]:
    for name, quote, value in _SETTING.findall(content):
        if _SECRET_NAME.search(name) and (quote or not is_code) and (is_secret or _may_be_secret(value)):
            yield value
    if is_secret:
        words = (word.partition("=")[2].lstrip("=") or word for word in _LONG_WORD.findall(content))
        yield from (word for word in words if len(word) >= 16 and any(map(str.isdigit, word)))


def _may_be_secret(value: str) -> bool:
    """`sort_key = "val_loss"` and `pad_token: <pad>` are none, and a report needs such words."""
    is_plain = re.fullmatch(r"[A-Za-z_./<>\[\]|${}]{1,19}|[\d.]{1,9}|-.*", value)
    return len(value) >= 6 and not is_plain
