"""A loop is known by its line, and from commit to commit that line moves."""

import difflib
import re
import zlib

from reprokit.cases.case import Case
from reprokit.runs.model import Trial

_KEY = re.compile(r"((?:child\d+\.)?(?:loop|comprehension)_)(\d+)(_[0-9a-f]{8}|)")


def followed(trial: Trial, then: Case, now: Case) -> Trial:
    """The trial of one case, with its loops named by the lines that they have in another."""
    changes: dict[str, object] = {}
    if trial.step_line:
        file, _, line = trial.step_line.rpartition(":")
        changes["step_line"] = f"{file}:{_moved(then, now, file, int(line))}"
    if how := trial.lengthened:
        keys = {"loop": moved_key(how.loop, then, now), "step": moved_key(how.step, then, now)}
        changes["lengthened"] = how.model_copy(update=keys)
    return trial.model_copy(update=changes)


def moved_key(key: str | None, then: Case, now: Case) -> str | None:
    """What a counter of one case is called in another."""
    if not (found := _KEY.fullmatch(key or "")):
        return key
    files = (name for name in then.files if found[3] == f"_{zlib.crc32(name.encode()):08x}")
    return f"{found[1]}{_moved(then, now, next(files, then.config.script), int(found[2]))}{found[3]}"


def _moved(then: Case, now: Case, file: str, line: int) -> int:
    """A line that was edited becomes the one most like it among those that took its place."""
    old, new = ([each.strip() for each in case.files.get(file, b"").splitlines()] for case in (then, now))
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
