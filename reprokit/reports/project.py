"""What a report shows of a project: which state of it ran, and the few lines that the findings name."""

import shlex
from dataclasses import dataclass

from reprokit import text
from reprokit.reports.groups import Results

_MOST_LINES, _LONGEST_LINE = 8, 200


@dataclass(frozen=True)
class SourceLine:
    place: str
    role: str
    source: str


def fields(results: Results) -> dict[str, str | None]:
    """For the environment block."""
    config, project = results.config, results.config.project
    data = text.listed([f"`{name}`" for name in config.data[:5]]) if config.data else None
    if not project:
        return {"Data, read-only": data}
    args = results.subject.args if results.subject else []
    return {
        "Project": _state(results),
        "Command": f"`{config.command} {shlex.join(args)}".rstrip() + "`",
        "Data, read-only": data,
    }


def lines(results: Results) -> list[SourceLine]:
    if not (results.case and results.config.project):
        return []
    shown: dict[str, SourceLine] = {}
    for place, role in results.details.lines:
        name, _, number = (place or "").rpartition(":")
        source = results.case.files.get(name, b"").splitlines()
        if place and number.isdecimal() and 0 < int(number) <= len(source):
            line = text.printable(text.decode(source[int(number) - 1], "replace")).strip()
            shown.setdefault(
                place, SourceLine(place, role, line if len(line) <= _LONGEST_LINE else _start(line))
            )
    return [*shown.values()][:_MOST_LINES]


def _start(line: str) -> str:
    """It ends between two words, since half of a secret would not be known for one."""
    return line[:_LONGEST_LINE].rpartition(" ")[0] + " ..."


def _state(results: Results) -> str:
    project = results.config.project
    assert project
    if not project.commit:
        return f"`{results.run.case}`, with no commit (digest of its files: `{project.digest}`)"
    changes = f"with uncommitted changes (digest of its files: `{project.digest}`)"
    return f"`{results.run.case}` at commit `{project.commit[:12]}`, {changes if project.changed else 'unchanged'}"
