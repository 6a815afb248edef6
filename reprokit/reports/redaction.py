"""Taking home paths, host names and secrets out of what is about to be published."""

import contextlib
import re
import shlex
import socket
from collections.abc import Iterable, Sequence
from pathlib import Path

from reprokit.cases import file_kinds, secrets
from reprokit.cases.publishing import why_private
from reprokit.errors import InputError
from reprokit.reports.groups import Results
from reprokit.runs.store import StoredRun

_HOMES = re.compile(r"""(?<![\w.~-])(?:/home|/Users|[A-Z]:(?:\\{1,2}|/)Users)(?:/|\\{1,2})[\w@-][\w.@-]*""")
_PRIVATE_FOLDERS = re.compile(r"(?:^|(?<=,))(?:~|\.\.)?/(?:[^/,:]*/)*(?=[^/,])")
_BEFORE_A_HOST = r"(?:(?<=\w@)|(?<=http://)|(?<=https://)|(?<=host \()|(?<=hostname: )|(?<=host: ))"
_NAMELESS_HOSTS = {"", "localhost", "reprokit"}
_REPORT_WORDS = "case control data docker linux local machine memory node python script server test"


class Redactor:
    """Redacts text. `vocabulary` is text whose words must survive even where a host is named after one."""

    def __init__(
        self, hosts: Iterable[str] = (), vocabulary: str = "", known: secrets.Secrets | None = None
    ) -> None:
        self._secrets = known or secrets.Secrets()
        full = {socket.gethostname(), *hosts}
        names = (full | {name.split(".")[0] for name in full}) - _NAMELESS_HOSTS
        patterns = [_host_pattern(name, vocabulary) for name in sorted(names, key=len, reverse=True)]
        self._hosts = re.compile("|".join(patterns) or "(?!)")
        home = str(Path.home())
        own = home not in ("/", "/tmp")  # Containers often have these as the home, and scripts use them.
        self._home = re.compile(rf"(?<![\w.~-]){re.escape(home)}(?![\w-])" if own else "(?!)")

    def __call__(self, text: str, is_code: bool = True) -> str:
        text = self._secrets.hide(text, is_code)
        text = _HOMES.sub("~", self._home.sub("~", text))
        return self._hosts.sub("[host]", text)


def redactor_for(stored: StoredRun, results: Results) -> Redactor:
    """A redactor that knows every machine and every secret of a run."""
    machines = [trial.machine for trial in results.run.trials if trial.machine]
    words = {_REPORT_WORDS, results.case.source if results.case else ""}
    words |= {machine.os or "" for machine in machines}
    words |= {name for trial in results.run.trials for name in (trial.variant, *trial.packages)}
    return Redactor({machine.name or "" for machine in machines}, " ".join(words), _secrets(stored, results))


def _secrets(stored: StoredRun, results: Results) -> secrets.Secrets:
    run, cases = stored.run, [results.case] if results.case else []
    if run.minimization:  # the reply quotes the original too
        with contextlib.suppress(InputError):
            cases.append(stored.case())
    quoted = {
        trial.number: trial
        for trial in [results.subject, *(each.typical for each in results.groups)]
        if trial
    }
    output = "\n".join(
        [stored.log(trial, stream) for trial in quoted.values() for stream in ("stdout", "stderr")]
        + [trial.error.message for trial in run.trials if trial.error]
    )
    found = secrets.in_command(run.repeat_command) | secrets.in_output(output)
    for trial in run.trials:
        found |= secrets.in_variables(trial.env) | secrets.in_command(trial.args)
    for case in cases:
        private = {name: data for name, data in case.files.items() if why_private(case.config, name, data)}
        details = file_kinds.personal_details(output, private)
        found |= secrets.secrets_of(case) | {detail for detail in details if detail not in case.source}
    packages = {name for trial in run.trials for name in trial.packages}
    return secrets.Secrets(found, " ".join([_REPORT_WORDS, *packages, *map(secrets.code_words, cases)]))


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
