"""A loop is known by its line, and from commit to commit that line moves."""

import re
import zlib

from reprokit.cases import lines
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
    before, after = (case.files.get(file, b"").decode(errors="replace") for case in (then, now))
    return line if before == after else lines.followed(line, before, after) or line
