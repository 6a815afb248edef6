"""What a report shows of a project: which state of it ran, and the few lines that the findings name."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from reprokit import text
from reprokit.reports.groups import Results

_MOST_LINES, _MOST_ADDING_LINES, _LONGEST_LINE = 8, 2, 200


@dataclass(frozen=True)
class Line:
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


def lines(results: Results) -> list[Line]:
    """An error, a crash and a hang have their lines in their stacks."""
    trial, found = results.subject, results.run.explanation
    if not (results.case and results.config.project and trial and results.kind.has_curves):
        return []
    rising = [each for each in trial.phases if each.verdict == "growing" and not each.is_set_up]
    named = [(trial.step_line, "the loop"), *((each.line, "a loop") for each in rising)]
    named += [(site.line, "allocates") for site in (found.sites[:3] if found else [])]
    named += [(each.line, "a buffer") for each in (found.buffers if found else []) if each.is_cause]
    if found and found.kept_by and found.kept_by.owner == "case":
        named += _lines_that_add(found.kept_by.path, results.case.files)
    shown: dict[str, Line] = {}
    for place, role in named:
        name, _, number = (place or "").rpartition(":")
        source = results.case.files.get(name, b"").splitlines()
        if place and number.isdecimal() and 0 < int(number) <= len(source):
            line = text.printable(text.decode(source[int(number) - 1], "replace")).strip()
            shown.setdefault(place, Line(place, role, line if len(line) <= _LONGEST_LINE else _start(line)))
    return [*shown.values()][:_MOST_LINES]


def _lines_that_add(path: str, files: Mapping[str, bytes]) -> list[tuple[str, str]]:
    """They are found by the container's name, so where many lines have it, none is shown."""
    name = re.sub(r"\[.*?\]", "", path).rpartition(".")[2]
    adds = re.compile(
        rb"^[^#]*\b%s(?:\[.*?\])*(?:\.(?:append|appendleft|extend|add|insert|put|setdefault)\(| *\+=|(?<=\]) *=[^=])"
        % re.escape(name.encode())
    )
    found = [
        (f"{file}:{number}", f"adds to a `{name}`")
        for file, content in files.items()
        if file.endswith(".py") and name.encode() in content
        for number, line in enumerate(content.splitlines(), 1)
        if len(line) < 1000 and adds.match(line)
    ]
    return found if name.isidentifier() and len(found) <= _MOST_ADDING_LINES else []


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
