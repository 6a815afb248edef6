"""A whole triage, bisection or inbox from an empty cache, beside the last release of reprokit.

    python benchmarks/whole.py [--engine local] [--alone] [--keep DIR] [NAME...]
    python benchmarks/whole.py [--engine local] [--alone] [--keep DIR] --inbox FOLDER --rows 1-60

The baseline is checked out from git. Each side has its own empty cache and, on Docker, its own base image, and
both start at the same moment so that they meet the same load. `tf_function_call_loop` has no baseline: its
target is to finish every stage within the default budget. All three take over an hour.

With --inbox, the work is an inbox of those rows of FOLDER's `issues.json`, as far as the stage `newest`. One side
may find more scripts to run than the other, so each side's time is divided by the issues that had a trial.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cold import cold
from corpus import row_numbers
from timing import REPROKIT, heading, show

BASELINE = "ba199f8"
ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Work:
    most: float | None
    """The target, as a share of the baseline's time."""
    words: tuple[str, ...] = ("triage", "issue.md")
    versions: str = ""
    """What the issue states. Its code is the script in known-bugs/ that has the work's name."""


WORKS = {
    "scipy_cdist": Work(  # a budget that ended the baseline would make it look quick
        0.5, ("triage", "issue.md", "--budget", "2h"), "SciPy version: 1.7.0\nPython version: 3.9"
    ),
    "tf_function_call_loop": Work(None, versions="TensorFlow version: 2.9.1\nPython version: 3.9"),
    "cache_s3": Work(0.5, ("bisect", "cache_s3", "--range", "2.3..2.16")),
}


@dataclass(frozen=True)
class Result:
    seconds: float
    was_stopped: bool
    run: dict[str, Any]
    cpu_seconds: float
    """A Docker engine's work is not in it."""

    @property
    def ends(self) -> list[str]:
        found = self.run.get("bisection") or {}
        return [found.get(end) or found.get(f"{end}_status", "none") for end in ("first_bad", "first_fixed")]

    @property
    def confidences(self) -> list[float]:
        sides = ((self.run.get("bisection") or {}).get(side) or {} for side in ("older", "newer"))
        return [side["confidence"] for side in sides if side.get("confidence")]

    @property
    def is_whole(self) -> bool:
        stages = (self.run.get("triage") or {}).get("stages", [])
        is_cut = any(stage["status"] == "failed" or "budget" in (stage["reason"] or "") for stage in stages)
        return bool(self.run.get("reproduced")) and not is_cut and not self.was_stopped

    def __str__(self) -> str:
        stages = (self.run.get("triage") or {}).get("stages", [])
        parts = [f"{len(self.run.get('trials', []))} trials", f"ends {' and '.join(self.ends)}"]
        parts += [f"confidence {share:.3f}" for share in self.confidences]
        parts += [f"{stage['name']} {stage['status']} {stage['seconds'] or 0:.0f} s" for stage in stages]
        return f"{'stopped at ' if self.was_stopped else ''}{self.seconds:.0f} s ({', '.join(parts)})"


def install_baseline(folder: Path) -> list[str]:
    folder.mkdir()
    tree = subprocess.check_output(["git", "-C", ROOT, "archive", BASELINE])
    subprocess.run(["tar", "-xC", folder], input=tree, check=True)
    uv, venv = Path(sys.executable).with_name("uv"), folder / ".venv"
    subprocess.check_call([uv, "venv", "-q", "--python", sys.executable, venv])
    subprocess.check_call([uv, "pip", "install", "-q", "--python", venv, "--compile-bytecode", "-e", folder])
    return [str(venv / "bin/reprokit")]


def carry_out(command: list[str], folder: Path, variables: dict[str, str], limit: float) -> Result:
    """Run it in the folder, which gets the run and a log with the second of each line."""
    variables = os.environ | variables | {"REPROKIT_RUNS": str(folder / "runs")}
    began = time.monotonic()
    with (
        (folder / "stdout.txt").open("w") as stdout,
        (folder / "progress.txt").open("w", buffering=1) as log,
        subprocess.Popen(
            ["timeout", str(limit), *command],
            cwd=folder,
            env=variables,
            stdout=stdout,
            stderr=subprocess.PIPE,
        ) as process,
    ):
        assert process.stderr
        for line in process.stderr:
            log.write(f"{time.monotonic() - began:7.1f} {line.decode()}")
        _, status, usage = os.wait4(process.pid, 0)
    was_stopped = os.waitstatus_to_exitcode(status) == 124
    if status and not was_stopped:
        sys.exit(f"{' '.join(command)} failed:\n{(folder / 'progress.txt').read_text()[-3000:]}")
    documents = sorted(folder.glob("runs/*/run.json"))
    run = json.loads(documents[-1].read_text()) if documents else {}
    return Result(min(time.monotonic() - began, limit), was_stopped, run, usage.ru_utime + usage.ru_stime)


@dataclass(frozen=True)
class Sides:
    programs: dict[str, list[str]]
    engine: str
    keep: Path
    limit: float

    def at_once(self, name: str, words: tuple[str, ...], files: dict[str, str]) -> dict[Path, Result]:
        """By each side's folder, which starts with these files."""
        with cold(self.engine) as first, cold(self.engine) as second, ThreadPoolExecutor() as pool:
            started = {}
            for (side, program), fresh in zip(self.programs.items(), (first, second), strict=False):
                shutil.rmtree((folder := self.keep / name / side) / "inbox", ignore_errors=True)
                folder.mkdir(parents=True, exist_ok=True)
                for file, text in files.items():
                    (folder / file).write_text(text)
                command = [*program, *words, "--engine", self.engine]
                started[folder] = pool.submit(carry_out, command, folder, fresh.variables, self.limit)
            return {folder: each.result() for folder, each in started.items()}


def compare_inboxes(corpus: Path, rows: list[int], sides: Sides) -> bool:
    issues = json.loads((corpus / "issues.json").read_text())
    files = {"issues.json": json.dumps([issues[row - 1] for row in rows])}
    words = "inbox", "issues.json", "--out", "inbox", "--stages", "reproduce,newest"
    figures, times = [], []
    for folder, result in sides.at_once("inbox", words, files).items():
        runs = [json.loads(path.read_text()) for path in folder.glob("inbox/state/*/runs/*/run.json")]
        ran = [run for run in runs if any(trial["seconds"] for trial in run["trials"])]
        times.append(result.seconds / max(1, len(ran)))
        figures.append(
            f"{times[-1]:.1f} s each ({'stopped at ' * result.was_stopped}{result.seconds:.0f} s, "
            f"{result.cpu_seconds:.0f} s of CPU, {len(ran)} run, "
            f"{sum(bool(run['reproduced']) for run in ran)} reproduced)"
        )
    what, ratio = f"An inbox of {len(rows)} issues", times[0] / times[-1]
    if not figures[1:]:
        show(what, figures[0], "not run", "0.5x", None)
        return True
    show(what, f"{ratio:.2f}x: {figures[0]}", f"{BASELINE}: {figures[1]}", "0.5x", ratio <= 0.5)
    return ratio <= 0.5


def compare(name: str, sides: Sides) -> bool:
    work, files = WORKS[name], {}
    if work.versions:
        code = (ROOT / f"benchmarks/known-bugs/{name}.py").read_text()
        words = "# Memory leak in a loop\n\nMemory grows with every call and is never freed."
        files["issue.md"] = f"{words}\n\n{work.versions}\n\n```python\n{code}```\n"
    sides = sides if work.most else replace(sides, programs={"ours": REPROKIT})
    ours, *others = sides.at_once(name, work.words, files).values()
    if not work.most:
        show(name, str(ours), "", "every stage within the budget", ours.is_whole)
        return ours.is_whole
    if not others:
        show(name, str(ours), "not run", f"{work.most}x", None)
        return ours.is_whole
    (old,) = others
    ratio = ours.seconds / old.seconds
    agrees = all(then in (now, "unknown", "none") for now, then in zip(ours.ends, old.ends, strict=True))
    is_right = ours.is_whole and agrees and len(ours.confidences) == 2
    # A baseline that was stopped gives only an upper bound, which can meet the target but not miss it.
    met = None if is_right and old.was_stopped and ratio > work.most else is_right and ratio <= work.most
    figure = f"{'under ' if old.was_stopped and not ours.was_stopped else ''}{ratio:.2f}x: {ours}"
    show(name, figure, f"{BASELINE}: {old}", f"{work.most}x, with the same ends", met)
    return bool(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(WORKS), help=", ".join(WORKS))
    parser.add_argument("--engine", choices=["docker", "local"], default="docker")
    parser.add_argument("--alone", action="store_true", help="leave out the baseline")
    parser.add_argument("--minutes", type=float, default=40, help="when to stop either side; default 40")
    parser.add_argument("--keep", type=Path, help="a folder for each side's run, output and progress")
    parser.add_argument("--inbox", type=Path, metavar="FOLDER", help="a corpus, as corpus.py takes it")
    parser.add_argument("--rows", type=row_numbers, default="1-60", help="of that corpus; default 1-60")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(WORKS):
        parser.error(f"there is no {', '.join(unknown)}")

    with tempfile.TemporaryDirectory() as temporary:
        keep, ours = (arguments.keep or Path(temporary)).resolve(), {"ours": REPROKIT}
        is_paired = not arguments.alone and any(WORKS[name].most for name in arguments.names)
        both = ours | {"baseline": install_baseline(Path(temporary) / BASELINE)} if is_paired else ours
        sides = Sides(both, arguments.engine, keep, 60 * arguments.minutes)
        heading()
        if arguments.inbox:
            met = [compare_inboxes(arguments.inbox, arguments.rows, sides)]
        else:
            met = [compare(name, sides) for name in arguments.names]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
