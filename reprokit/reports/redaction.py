"""Taking home paths, host names and tokens out of what is about to be published."""

import re
import shlex
import socket
from collections.abc import Iterable, Sequence
from pathlib import Path

from reprokit.cases.secrets import secrets_of
from reprokit.reports.groups import Results

REDACTED = "[redacted]"

_TOKENS = re.compile(
    r"""\b(?: gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
            | (?:hf|npm)_[A-Za-z0-9]{30,} | pypi-AgE[\w-]{20,} | sk-[\w-]{20,} | xox[abeprs]-[\w-]{10,}
            | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | ya29\.[\w-]{20,}
            | (?<!-)eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]* )
        | -----BEGIN[A-Z ]{1,20}PRIVATE\ KEY-----[\w+/=\s\\]*(?:-----END[A-Z ]{1,20}KEY-----)?
        | (?<=://)[^\s/@"']{1,400}(?=@)
        | (?<=\bBearer\ )[\w.~+/=-]{16,}""",
    re.VERBOSE | re.ASCII,
)
_SECRET_NAME = r"(?:token|secret|password|passwd|(?:api|access|secret|private)[_-]?key)"
# Only literals count. `token = next(words)` and `password=args.password` are code, and must still run.
_ASSIGNED = (
    re.compile(rf"""(?i:{_SECRET_NAME})["']?\]?[ ]{{0,8}}[:=][ ]{{0,8}}["'](?P<value>[^\s"']{{6,}})["']"""),
    re.compile(rf"""{_SECRET_NAME.upper()}=(?P<value>[\w+/=!@%.-]{{6,}})(?![^\s"'&`])"""),
    re.compile(rf"""(?:--|[?&])[\w-]{{0,20}}(?i:{_SECRET_NAME}|signature)=(?P<value>[\w+/=%.-]{{6,}})"""),
)
_HOMES = re.compile(r"""(?<![\w.~-])(?:/home|/Users|[A-Z]:(?:\\{1,2}|/)Users)(?:/|\\{1,2})[\w@-][\w.@-]*""")
_PRIVATE_FOLDERS = re.compile(r"(?:^|(?<=,))(?:~|\.\.)?/(?:[^/,:]*/)*(?=[^/,])")
_BEFORE_A_HOST = r"(?:(?<=\w@)|(?<=http://)|(?<=https://)|(?<=host \()|(?<=hostname: )|(?<=host: ))"
_NAMELESS_HOSTS = {"", "localhost", "reprokit"}
_REPORT_WORDS = "case control data docker linux local machine memory node python script server test"


class Redactor:
    """Redacts text. `vocabulary` is text whose words must survive even where a host is named after one."""

    def __init__(self, hosts: Iterable[str] = (), vocabulary: str = "", secrets: Iterable[str] = ()) -> None:
        self._secrets = sorted(secrets, key=len, reverse=True)
        full = {socket.gethostname(), *hosts}
        names = (full | {name.split(".")[0] for name in full}) - _NAMELESS_HOSTS
        patterns = [_host_pattern(name, vocabulary) for name in sorted(names, key=len, reverse=True)]
        self._hosts = re.compile("|".join(patterns) or "(?!)")
        home = str(Path.home())
        own = home not in ("/", "/tmp")  # Containers often have these as the home, and scripts use them.
        self._home = re.compile(rf"(?<![\w.~-]){re.escape(home)}(?![\w-])" if own else "(?!)")

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        text = _TOKENS.sub(REDACTED, text)
        for pattern in _ASSIGNED:
            text = pattern.sub(_without_value, text)
        text = _HOMES.sub("~", self._home.sub("~", text))
        return self._hosts.sub("[host]", text)


def redactor_for(results: Results) -> Redactor:
    """A redactor that knows every machine of a run."""
    machines = [trial.machine for trial in results.run.trials if trial.machine]
    words = {_REPORT_WORDS, results.case.source if results.case else ""}
    words |= {machine.os or "" for machine in machines}
    words |= {name for trial in results.run.trials for name in (trial.variant, *trial.packages)}
    secrets = secrets_of(results.case) if results.case and results.config.project else set()
    return Redactor({machine.name or "" for machine in machines}, " ".join(words), secrets)


def public_command(words: Sequence[str]) -> str:
    """The command, with each path that leads out of its folder cut to its last part."""
    own = words.index("--") if "--" in words else len(words)
    cut = [_PRIVATE_FOLDERS.sub("", word) for word in words[:own]]
    return shlex.join([*cut, *words[own:]])


def _host_pattern(name: str, vocabulary: str) -> str:
    word = re.escape(name)
    ordinary = name.isdigit() or (name.isalpha() and re.search(rf"(?i)\b{word}\b", vocabulary))
    if ordinary or len(name) < 4:
        # A machine called `data` or `ubuntu` is redacted only where the word is used as an address.
        return rf"{_BEFORE_A_HOST}{word}(?![\w-])"
    return rf"(?<![\w-]){word}(?![\w-])"


def _without_value(match: re.Match[str]) -> str:
    before, _, after = match[0].rpartition(match["value"])
    # A tokenizer's `pad_token="<pad>"` is no secret.
    if "token" in before.lower() and not _looks_random(match["value"]):
        return match[0]
    return before + REDACTED + after


def _looks_random(value: str) -> bool:
    return bool(re.fullmatch(r"[\w+/=%.-]+", value)) and (len(value) >= 12 or any(map(str.isdigit, value)))
