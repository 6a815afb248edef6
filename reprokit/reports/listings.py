"""The code blocks of a report: the case's files, the lock and the ends of the logs."""

from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from markupsafe import Markup

from reprokit.cases import file_kinds, publishing
from reprokit.cases.case import Case
from reprokit.cases.config import dump_config
from reprokit.reports import escaping
from reprokit.reports.curves import line_name
from reprokit.reports.groups import Results
from reprokit.reports.manifest import Part, State, digest
from reprokit.reports.redaction import Redactor
from reprokit.runs.store import StoredRun
from reprokit.text import decode, last_lines, printable

LARGEST_OTHER_FILE = 16_000
MOST_FILES = 50
_LOGGED_GROUPS, _LOG_LINES, _LOG_TAIL = 6, 15, 100_000
_LANGUAGES = {".py": "python", ".js": "js", ".mjs": "js", ".cjs": "js", ".toml": "toml", ".json": "json"}


@dataclass(frozen=True)
class Listing:
    """Text exactly as the report shows it, redaction done."""

    name: str
    text: str | None
    """None where it is left out."""
    language: str = "text"
    state: State = "whole"

    @property
    def block(self) -> Markup:
        return Markup(escaping.fence(self.text or "", self.language))

    @property
    def part(self) -> Part:
        return Part(state=self.state, digest=None if self.text is None else digest(self.text))

    def without_text(self) -> "Listing":
        return replace(self, text=None, state="cut")

    def shortened(self, length: int) -> "Listing":
        if self.text is None or len(self.text) <= length:
            return self
        start = self.text[:length]
        return replace(self, text=(start.rpartition("\n")[0] or start) + "\n", state="cut")


@dataclass(frozen=True)
class LeftOut:
    """The case's files that a report only names."""

    secrets: list[str] = field(default_factory=list)
    data: list[str] = field(default_factory=list)
    """These two were used, so a replay needs them."""
    unused: list[str] = field(default_factory=list)
    was_watched: bool = True
    """False where `unused` goes only by what the code names."""


def left_out(results: Results) -> LeftOut:
    case = results.case
    if case is None or case.config.project:
        return LeftOut()
    ran = [trial.files_read for trial in results.run.trials if trial.outcome != "untested"]
    read = {name for names in ran for name in names or ()}
    found = LeftOut(was_watched=bool(ran) and None not in ran)
    used = read | publishing.used_files(case, read if found.was_watched else None)
    for name, content in sorted(case.files.items()):
        if name not in used:
            found.unused.append(name)
        elif why := publishing.why_private(case.config, name, content):
            (found.secrets if why == "secrets" else found.data).append(name)
    return found


def case_listings(results: Results, hidden: LeftOut, redact: Redactor) -> list[Listing]:
    """The script, the set-up, `case.toml`, then the other files that were used and are safe to show."""
    if results.case is None or not results.case.source or results.case.config.project:
        return []
    case = _in_shown_environment(results, results.case).having_used(results.run.stand_ins)
    needed = [*hidden.secrets, *hidden.data]
    files = {name: case.files[name] for name in case.files.keys() - {*needed, *hidden.unused}}
    # Listed as data, they are what a replay asks for before it starts.
    files["case.toml"] = dump_config(case.with_config(data=[*case.config.data, *needed]).config).encode()
    essential = [name for name in (case.config.script, case.config.setup, "case.toml") if name in files]
    names = list(dict.fromkeys([*filter(None, essential), *sorted(files)]))
    shown = [_file(name, files[name], name in essential, redact) for name in names[:MOST_FILES]]
    return shown + [Listing(name, None, state="cut") for name in names[MOST_FILES:]]


def log_listings(stored: StoredRun, results: Results, redact: Redactor) -> list[Listing]:
    """The ends of the logs: the main trial's first, then those that ended badly."""
    groups = sorted(results.groups, key=lambda g: (g is not results.main, g.typical.outcome == "completed"))
    named = [(line_name(results, group), group.typical) for group in groups[:_LOGGED_GROUPS]]
    if not named and results.subject:
        named = [(results.subject.variant, results.subject)]
    streams: tuple[Literal["stdout", "stderr"], ...] = ("stdout", "stderr")
    logs = []
    for name, trial in named:
        for stream in streams:
            end = last_lines(
                redact(printable(stored.log(trial, stream)[-_LOG_TAIL:]), is_code=False), _LOG_LINES
            )
            if end:
                logs.append(Listing(f"{name}, {stream}", end))
    return logs


def _in_shown_environment(results: Results, case: Case) -> Case:
    """A matrix or a bisection ran the case in many environments. Its `case.toml` must name the one shown."""
    record = results.run.environments.get(results.subject.environment or "") if results.subject else None
    if record is None or len(results.run.environments) < 2 or results.run.minimization is not None:
        return case
    return case.with_config(environment=record.spec)


def _file(name: str, content: bytes, essential: bool, redact: Redactor) -> Listing:
    language = _LANGUAGES.get(PurePosixPath(name).suffix.lower(), "text")
    left_out = Listing(name, None, language, "cut")
    if not essential and len(content) > LARGEST_OTHER_FILE:
        return left_out
    text = decode(content, "replace")
    visible = printable(text)
    exact = visible == text and text == decode(content, "ignore")
    if not essential and not exact:
        return left_out
    shown = redact(visible, is_code=file_kinds.has_literals(name) or name == "case.toml")
    return Listing(
        name, escaping.fenced_text(shown), language, "whole" if exact and shown == text else "redacted"
    )
