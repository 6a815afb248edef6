"""Runs a script bare and under the Python agent, in real processes."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import reprokit.probe

AGENT = Path(reprokit.probe.__file__).parent / "agent"
# Other interpreters to try as well, such as a 3.6, separated by colons.
PYTHONS = [sys.executable, *filter(None, os.environ.get("REPROKIT_TEST_PYTHONS", "").split(":"))]


@dataclass
class Result:
    seen: tuple[int, str, str]
    """The exit code and both outputs."""
    board: dict
    notes: list[dict]

    @property
    def loops(self):
        return {
            key: count
            for key, count in self.board.items()
            if re.fullmatch(r"(loop|mark|fit|comprehension)\w*", key)
        }


def run_both_ways(python, folder, source, options=None, agent=AGENT):
    """Runs a script under the agent, and checks that a plain run gives the same output and exit code."""

    def execute(words, variables, descriptors=()):
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        done = subprocess.run(
            [python, *words, "script.py", "--flag", "two words"],
            cwd=folder,
            env=os.environ | {"PYTHONHASHSEED": "0"} | variables,
            pass_fds=descriptors,
            capture_output=True,
            text=True,
            timeout=120,
        )
        return done.returncode, done.stdout, done.stderr

    (folder / "script.py").write_text(textwrap.dedent(source).removeprefix("\n"))
    with (folder / "board").open("w+") as board, (folder / "notes").open("a+") as notes:
        notes.truncate(0)
        variables = {
            "REPROKIT_BOARD_FD": str(board.fileno()),
            "REPROKIT_NOTES_FD": str(notes.fileno()),
            "REPROKIT_AGENT": json.dumps(options or {}),
        }
        plain = execute([], {})
        seen = execute([agent / "launch.py"], variables, (board.fileno(), notes.fileno()))
        for ours, bare in zip(seen, plain, strict=True):
            assert ours == bare
        notes.seek(0)
        result = Result(seen, json.loads(board.readline()), [json.loads(line) for line in notes])
    assert options or not [note for note in result.notes if note["kind"] == "agent-error"]
    return result
