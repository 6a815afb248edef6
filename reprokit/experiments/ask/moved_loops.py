"""A loop is known by its line, and from commit to commit that line moves."""

import difflib
import re
import zlib

from reprokit.cases.model import Case
from reprokit.runs.model import Trial

_KEY = re.compile(r"((?:loop|comprehension)_)(\d+)(_[0-9a-f]{8}|)")


def followed(trial: Trial, then: Case, now: Case) -> Trial:
    """The trial of one case, with its loops named by the lines that they have in another."""

    def line_in(file: str, line: str) -> int:
        return _moved(then.files.get(file, b""), now.files.get(file, b""), int(line))

    def key(text: str | None) -> str | None:
        if not (found := _KEY.fullmatch(text or "")):
            return text
        files = (name for name in then.files if found[3] == f"_{zlib.crc32(name.encode()):08x}")
        return f"{found[1]}{line_in(next(files, then.config.script), found[2])}{found[3]}"

    changes: dict[str, object] = {}
    if trial.step_line:
        file, _, line = trial.step_line.rpartition(":")
        changes["step_line"] = f"{file}:{line_in(file, line)}"
    if how := trial.lengthened:
        changes["lengthened"] = how.model_copy(update={"loop": key(how.loop), "step": key(how.step)})
    return trial.model_copy(update=changes)


def _moved(then: bytes, now: bytes, line: int) -> int:
    """A line that was edited becomes the one most like it among those that took its place."""
    old, new = ([each.strip() for each in text.splitlines()] for text in (then, now))
    if old == new or not new:
        return line
    for kind, start, end, first, last in difflib.SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        if start < line <= end and kind == "equal":
            return first + line - start
        if start < line <= end and new.count(old[line - 1]) == 1:
            return new.index(old[line - 1]) + 1
        if start < line <= end and (near := difflib.get_close_matches(old[line - 1], new[first:last], 1)):
            return new.index(near[0], first) + 1
    return line
