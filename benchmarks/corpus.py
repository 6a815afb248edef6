"""Public issues whose fix is known: how many does triage reproduce, and does each yes go away with the fix?

    corpus.py FOLDER --rows 1-60,75 --out OUT [--since OLD] [--reprokit PROGRAM] [-- TRIAGE OPTIONS]

FOLDER has `issues.json`, a list of issues with an `id` each, and `releases.tsv`, with each id's `package` and the first
release `after` its fix. OUT gets a folder for each row, with its runs and its `result.json`. A row that has a result is
not run again, so the command resumes. With no --rows it only prints what OUT holds.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import tomli_w

from reprokit.cases.requirements import package_name

ANSWERS = {True: "yes", False: "no", None: "unknown"}


@dataclass
class Result:
    id: str
    answer: str
    reason: str = ""
    """Why it is unknown."""
    version: str | None = None
    """The release that it ran on."""
    on_fixed: str | None = None
    """After a yes: the answer on the first release that has the fix."""
    seconds: int = 0

    def __str__(self) -> str:
        return self.answer + (
            f" ({self.reason})" if self.reason else f", fixed: {self.on_fixed}" * bool(self.on_fixed)
        )


class Runner:
    def __init__(self, program: str, engine: str, folder: Path) -> None:
        self._program, self._engine, self._folder = program, engine, folder

    def result(self, issue: dict[str, Any], package: str, fixed: str, options: list[str]) -> Result:
        began, source = time.monotonic(), self._folder / "issue.json"
        source.write_text(json.dumps(issue))
        run = self._call("triage", "triage", str(source), "--stages", "reproduce", "--budget", "4m", *options)
        if not run:
            return Result(issue["id"], "unknown", "reprokit-failed")
        trial = next((each for each in run["trials"] if each["number"] == run["triage"]["trial"]), {})
        result = Result(
            issue["id"], ANSWERS[run["reproduced"]], version=trial.get("packages", {}).get(package)
        )
        if run["reproduced"]:
            result.on_fixed = self._on_release(self._folder / "runs" / run["id"] / "case", package, fixed)
        elif run["reproduced"] is None:
            result.reason = (run.get("why_unknown") or {}).get("code") or _reason(run, trial)
        result.seconds = round(time.monotonic() - began)
        return result

    def _on_release(self, case: Path, package: str, release: str) -> str:
        """The same script and signature. The other packages and the Python stay, unless it then fails."""
        moved = Path(shutil.copytree(case, self._folder / "fixed"))
        config = tomllib.loads((case / "case.toml").read_text())
        config.get("reporter", {}).pop("doubts", None)  # for a reprokit that gives no `why_unknown`
        same = {key: value for key, value in config.get("environment", {}).items() if key != "as_of"}
        others = [text for text in same.get("with", []) if package_name(text, "python") != package]
        loose = {key: value for key, value in same.items() if key in ("tf", "env")}
        for environment, packages in (
            (same, others),
            (loose, [package_name(text, "python") for text in others]),
        ):
            config["environment"] = environment | {"with": [f"{package}=={release}", *packages]}
            (moved / "case.toml").write_text(tomli_w.dumps(config))
            run = self._call("fixed", "run", str(moved), "--timeout", "60s")
            if run and (run["reproduced"] is not None or run["trials"][0]["outcome"] == "completed"):
                # This case has shown the bug, so no doubt about the report or its reader can be hiding it.
                is_only_doubted = (run.get("why_unknown") or {}).get("code") == "not-ruled-out"
                return "no" if is_only_doubted else ANSWERS[run["reproduced"]]
        return "unknown"

    def _call(self, name: str, *words: str) -> dict[str, Any] | None:
        with open(self._folder / f"{name}.log", "a") as log:
            done = subprocess.run(
                [self._program, *words, "--engine", self._engine, "--json"],
                env=os.environ | {"REPROKIT_RUNS": str(self._folder / "runs")},
                stdout=subprocess.PIPE,
                stderr=log,
            )
        (self._folder / f"{name}.json").write_bytes(done.stdout)
        return None if done.returncode else json.loads(done.stdout)


def _reason(run: dict[str, Any], trial: dict[str, Any]) -> str:
    """For a reprokit that gives no `why_unknown`."""
    if not run["triage"]["runnable"]:
        return "not-runnable"
    return trial.get("outcome", "no-trial") if run["triage"]["has_criterion"] else "no-criterion"


def row_numbers(text: str) -> list[int]:
    """`1-3,7` is rows 1, 2, 3 and 7."""
    spans = ([int(end) for end in part.split("-")] for part in text.split(","))
    return [row for span in spans for row in range(span[0], span[-1] + 1)]


def saved(out: Path) -> dict[int, Result]:
    files = sorted(out.glob("*/result.json"))
    return {int(file.parent.name): Result(**json.loads(file.read_text())) for file in files}


def summarise(results: dict[int, Result], earlier: dict[int, Result]) -> None:
    def count(label: str, rows: list[int]) -> None:
        print(f"{label:36}{len(rows):4} {len(rows) / len(results):4.0%}  {' '.join(map(str, rows))}")

    print(f"{len(results)} rows, {sum(each.seconds for each in results.values())} s")
    for answer in ANSWERS.values():
        count(answer, [row for row, each in results.items() if each.answer == answer])
    for reason, _ in Counter(each.reason for each in results.values() if each.reason).most_common():
        count(f"  {reason}", [row for row, each in results.items() if each.reason == reason])
    for answer in ANSWERS.values():
        rows = [row for row, each in results.items() if each.on_fixed == answer]
        count(f"yes, and {answer} on the fixed release", rows)
    for row in sorted(results.keys() & earlier.keys()):
        if str(results[row]) != str(earlier[row]):
            print(f"changed {row:3} {results[row].id}: {earlier[row]} -> {results[row]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=row_numbers, default=[], help="counted from 1, as in 1-60,75")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--since", type=Path, help="the OUT of an earlier result")
    parser.add_argument("--again", action="store_true", help="also run the rows that have a result")
    parser.add_argument("--reprokit", default=str(Path(sys.executable).with_name("reprokit")))
    parser.add_argument("--engine", default="local")
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    asked = parser.parse_args(words[:end])

    issues = json.loads((asked.folder / "issues.json").read_text())
    with open(asked.folder / "releases.tsv") as table:
        fixes = {line["id"]: line for line in csv.DictReader(table, delimiter="\t")}
    if not all(1 <= row <= len(issues) for row in asked.rows):
        parser.error(f"the rows are 1 to {len(issues)}")
    for row in asked.rows:
        issue, folder = issues[row - 1], asked.out.absolute() / f"{row:03}"
        if (folder / "result.json").exists() and not asked.again:
            continue
        if (folder / "issue.json").exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True, exist_ok=True)
        fix, runner = fixes[issue["id"]], Runner(asked.reprokit, asked.engine, folder)
        result = runner.result(issue, fix["package"], fix["after"], words[end + 1 :])
        (folder / "result.json").write_text(json.dumps(asdict(result)))
        print(f"{row:3} {result.id} on {result.version}: {result}", flush=True)
    results = {row: each for row, each in saved(asked.out).items() if row in asked.rows or not asked.rows}
    if len(results) > 1 or (results and asked.since):
        summarise(results, saved(asked.since) if asked.since else {})


if __name__ == "__main__":
    main()
