"""128 commits of a pure-Python library, beside `git bisect run` with `pip install`: commits.py [NAME==VERSION...]

The library is a real release, and the history is made up: each commit edits one of its modules, and one of them
plants an error. Each side has installed the first commit once, so that neither waits for an interpreter.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from suites import unpack
from timing import REPROKIT, heading, show_ratio, timed

LIBRARIES = ["click==8.1.7", "pygments==2.18.0"]
COMMITS = 128


def git(folder: Path, *words: str) -> str:
    author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    return subprocess.check_output(["git", *author, *words], cwd=folder, text=True).strip()


def make_history(source: Path, name: str) -> str:
    """The commit that plants the error."""
    (source / "PKG-INFO").unlink()
    start = min(source.glob(f"**/{name}/__init__.py"), key=lambda path: len(path.parts))
    start.write_text(f"{start.read_text()}\ndef planted():\n    return 1 / 1\n")
    modules, guilty, culprit = sorted(start.parent.glob("*.py")), random.randrange(1, COMMITS), ""
    git(source, "init", "--quiet")
    git(source, "add", ".")
    for number in range(COMMITS + 1):
        with random.choice(modules).open("a") as module:
            module.write(f"EDIT_{number} = {time.time()}\n")
        if number == guilty:
            start.write_text(start.read_text().replace("return 1 / 1", "return 1 / 0"))
        git(source, "commit", "--quiet", "--all", "--message", f"Edit {number}")
        culprit = git(source, "rev-parse", "HEAD") if number == guilty else culprit
    return culprit


def compare(library: str, folder: Path) -> None:
    name, first = library.partition("==")[0], f"HEAD~{COMMITS}"
    source = unpack(library, folder)
    culprit = make_history(source, name)
    script, python = folder / "repro.py", folder / "venv/bin/python"
    script.write_text(f"import {name}\n\n{name}.planted()\n")
    git(folder, "clone", "--quiet", str(source), "copy")
    git(folder / "copy", "checkout", "--quiet", git(source, "rev-parse", first))
    timed(sys.executable, "-m", "venv", folder / "venv")
    timed(python, "-m", "pip", "install", folder / "copy")
    timed(*REPROKIT, "build", "--engine", "local", "--with", folder / "copy")

    words = [
        "bisect",
        script,
        "--source",
        source,
        "--commits",
        f"{first}..HEAD",
        "--engine",
        "local",
        "--json",
    ]
    ours = timed(*REPROKIT, *words, REPROKIT_RUNS=str(folder / "runs"))
    git(source, "bisect", "start", "HEAD", first)
    step = f"git clean -fdxq && {python} -m pip install --quiet --force-reinstall . && {python} {script}"
    theirs = timed("git", "-C", source, "bisect", "run", "sh", "-c", step)
    found = json.loads(ours.stdout[ours.stdout.index("{") :])["bisection"]["first_bad"]
    if found != culprit or f"{culprit} is the first bad commit" not in theirs.stdout:
        raise SystemExit(f"The error came with {culprit}.\n{ours.stdout}\n{theirs.stdout}")
    show_ratio(f"{COMMITS} commits of {name}", ours, theirs, "git bisect", 0.25)


def main() -> None:
    heading()
    for library in sys.argv[1:] or LIBRARIES:
        with tempfile.TemporaryDirectory() as folder:
            compare(library, Path(folder))


if __name__ == "__main__":
    main()
