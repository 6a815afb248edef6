"""Reading a git repository. Nothing here writes to it, fetches for it, or runs a program that it names."""

import os
import re
import subprocess
from pathlib import Path

from reprokit.errors import InputError
from reprokit.text import last_lines

_SETTINGS = ["core.fsmonitor=false", "log.showSignature=false", "protocol.allow=never"]
_SET_BY_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""In a git hook, these name the hook's repository and not the folder's."""


class GitError(InputError):
    """git refused. `said` is the end of its own complaint."""

    def __init__(self, message: str, advice: str, said: str = "") -> None:
        super().__init__(message, advice)
        self.said = said


def settings(*texts: str) -> list[str]:
    return [word for text in texts for word in ("-c", text)]


def output(folder: Path, *words: str, plain: bool = False, given: bytes = b"") -> bytes:
    """`plain` leaves out the user's own settings. `given` is its input."""
    env = {name: value for name, value in os.environ.items() if name not in _SET_BY_A_HOOK}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} if plain else {}
    command = ["git", "--no-optional-locks", *settings(*_SETTINGS), "-C", str(folder), *words]
    try:
        done = subprocess.run(command, input=given, capture_output=True, env=env)
    except FileNotFoundError:
        raise InputError(f"Reading the history of {folder} needs git.", "Install git.") from None
    if done.returncode:
        said = last_lines(done.stderr.decode("utf-8", "replace"), 4)
        raise GitError(f"git cannot read {folder}: {said}", "Check that `git log` works there.", said)
    return done.stdout


def answer(folder: Path, *words: str) -> str | None:
    """What git says, or None if it has no answer."""
    try:
        return os.fsdecode(output(folder, *words)).strip("\n")
    except InputError:
        return None


def version_at(folder: Path, commit: str = "HEAD") -> str:
    """A version for the commit, from the last tag before it."""
    described = answer(folder, "describe", "--tags", "--long", "--match", "*[0-9]*", commit) or ""
    found = re.fullmatch(r"\D*(\d+(?:\.\d+)*).*-(\d+)-g[0-9a-f]+", described)
    if not found:
        return "0"
    return found[1] if found[2] == "0" else f"{found[1]}.post{found[2]}"
