"""Every command on a small and a large input, through the CLI and the API: commands.py [COMMAND...].

The API is called in this one process, so only its first calls pay for imports. The engine is REPROKIT_ENGINE's.
The issues, the library `widget` and the stored samples are made up. Run it twice, since a first run builds.
"""

import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from timing import REPROKIT, timed

import reprokit
from reprokit.options import flag_name

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.inbox.made_issues import ALL_MENDED, BROKEN, RAISES, body, issue
from tests.releases.planted import publish
from tests.support.index import Index
from tests.trackers.fake_github import ISSUE_URL, TOKEN, FakeGitHub

LEAK = """import time
{}
kept = []
for step in range(200):
    kept.append(bytearray(b"x" * 250_000))
    time.sleep(0.005)
"""
FAILS = "import widget\n{}\nwidget.insert('a')\n"
SIGNATURE = '[signature]\nerror = "ValueError: the table has no free row"\n'
SCIENCE = ["numpy", "scipy", "pandas"]


class Work(NamedTuple):
    command: str
    input: str
    args: list[Any]
    options: dict[str, Any] = {}
    runs: str = "runs"
    """The folder of stored runs."""

    def through_cli(self) -> str:
        words = [*self.command.split(), *self.args, *["--yes"] * (self.command == "post")]
        for name, value in self.options.items():
            for each in value if isinstance(value, list) else [value]:
                words += [flag_name(name)] if each is True else [flag_name(name), each]
        done = timed(*REPROKIT, *words, REPROKIT_RUNS=self.runs)
        return f"{done.seconds:.2f} s | {done.cpu_seconds:.2f} s | {done.peak_bytes / 1e6:.0f} MB"

    def through_api(self) -> str:
        name = {"import": "import_"}.get(self.command, self.command.replace(" ", "_"))
        if name not in reprokit.__all__:
            return ""
        os.environ["REPROKIT_RUNS"], began = self.runs, time.perf_counter()
        result = getattr(reprokit, name)(*self.args, **self.options)
        if name in ("explain", "bisect", "minimize", "verify", "triage") and not result.reproduced:
            sys.exit(f"`{name}` did not see its bug, so its time says nothing. {result.headline}")
        return f"{time.perf_counter() - began:.2f} s"


def works(index: str, processes: list[int]) -> list[Work]:
    """Each that writes a folder writes `out`."""
    out, report = {"out": "out"}, {"file": "reply.md"}
    widget = {"index": index, "with_": "widget==1.0", "python": "3.12"}
    project = {"command": "python main.py", "no_install": True}
    quick = {"index": index, "stages": "newest"}
    return [
        Work("--help", "", []),
        Work("run", "An empty script", ["empty.py"]),
        Work("run", "A project of 2,000 files", ["project"], project),
        Work("explain", "A leak of 200 steps", ["leak.py"]),
        Work("explain", "The same among a million objects", ["crowded.py"]),
        Work("bisect", "4 releases", ["lines0"], widget | {"package": "widget", "range": "1.0..1.3"}),
        Work("bisect", "64 releases", ["lines0"], widget | {"package": "widget"}),
        Work("minimize", "12 lines", ["lines10"], widget | out),
        Work("minimize", "202 lines", ["lines200"], widget | out),
        Work("verify", "An error", ["lines0"], widget | {"fix": "widget==1.63"}),
        Work("verify", "In 2,000 files", ["failing"], widget | project | {"fix": "widget==1.63"}),
        Work("watch", "1 process for 2 s", processes[:1], {"for_": "2s"}),
        Work("watch", "100 processes for 2 s", processes[1:], {"for_": "2s"}),
        Work("import", "A short issue", ["short.md"], out),
        Work("import", "With a log of 10,000 lines", ["long.md"], out),
        Work("triage", "A short issue, to `newest`", ["short.md"], quick),
        Work("triage", "With a log of 10,000 lines", ["long.md"], quick),
        Work("inbox", "2 issues, 1 run", ["issues2.json"], quick | out),
        Work("inbox", "200 issues, 4 run", ["issues200.json"], quick | out),
        Work("report", "A trial of a minute", [], runs="minute"),
        Work("report", "A trial of 10 hours", [], runs="hours"),
        Work("report", "That, as HTML", [], {"format": "html"}, runs="hours"),
        Work("report", "Among 1,000 runs", [], runs="many"),
        Work("wait", "A finished run", [], runs="minute"),
        Work("wait", "One of 10 hours", [], runs="hours"),
        Work("post", "A file", [ISSUE_URL], report),
        Work("post", "A trial of 10 hours", [ISSUE_URL], runs="hours"),
        Work("list runs", "1 run", [], runs="minute"),
        Work("list runs", "1,000 runs", [], runs="many"),
        Work("list cases", "", []),
        Work("list environments", "This cache", []),
        Work("build", "Python, built already", []),
        Work("build", "With NumPy, SciPy and pandas", [], {"with_": SCIENCE}),
        Work("export", "An empty script", ["empty.py"], out),
        Work("export", "With NumPy, SciPy and pandas", ["empty.py"], out | {"with_": SCIENCE}),
        Work("new", "", ["out"]),
        Work("skill", "", []),
        Work("clean", "This cache, `--dry-run`", [], {"dry_run": True}),
        Work("doctor", "", []),
    ]


def write_inputs() -> None:
    short = body("widget.insert('a')", RAISES)
    log = "".join(f"12:00:{n % 60:02} INFO worker {n} took a row\n" for n in range(10_000))
    files = {
        "empty.py": "",
        "leak.py": LEAK.format(""),
        "crowded.py": LEAK.format("others = [[n] for n in range(1_000_000)]"),
        "short.md": short,
        "long.md": f"{short}\n\n```\n{log}```\n",
        "reply.md": "<!-- reprokit report format=1 -->\nReproduced.",
    }
    for count in (0, 10, 200):
        files[f"lines{count}/repro.py"] = FAILS.format("\n".join(f"x{n} = {n}" for n in range(count)))
        files[f"lines{count}/case.toml"] = SIGNATURE
    files["failing/case.toml"] = f'command = "python main.py"\n{SIGNATURE}'
    for count in (2, 200):
        issues = [issue(n, "A problem", short if n % 50 == 1 else "It fails.") for n in range(1, count + 1)]
        files[f"issues{count}.json"] = json.dumps(issues)
    for name, main in (("project", ""), ("failing", FAILS.format(""))):
        files |= {f"{name}/main.py": main} | {f"{name}/p{n % 40}/m{n}.py": f"x = {n}\n" for n in range(2000)}
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    store_trial("hours", 36_000)
    first = store_trial("minute", 60)
    for number in range(1000):
        shutil.copytree(first, f"many/20200101-000000-{number:06}-made")


def store_trial(runs: str, seconds: int) -> Path:
    """A slow leak, ten samples a second."""
    from reprokit.analysis.assess import assess
    from reprokit.cases.case import Case
    from reprokit.cases.model import CaseConfig
    from reprokit.runs.model import Trial
    from reprokit.runs.store import StoredRun
    from reprokit.units import GIB, MIB

    case, noise = Case("made", CaseConfig(), {"repro.py": b"pass\n"}), random.Random(0)
    stored = StoredRun.create(case, "run", ["reprokit", "run", "made"], Path(runs))
    trial = Trial(number=1, variant="reported", engine="docker", limit_bytes=2 * GIB, outcome="completed")
    with stored.under_way():
        stored.add_trial(trial, case)
        with (stored.trial_folder(trial) / "samples.jsonl").open("w") as file:
            for n in range(seconds * 10):
                least = 200 * MIB + 1000 * n
                sample = {"t": n / 10, "held": least + noise.randrange(MIB), "shared": 0, "peak": least + MIB}
                print(json.dumps(sample), file=file)
        trial.seconds, trial.peak_bytes = seconds, least + MIB
        assess(trial, stored.samples(trial), [])
    return reprokit.Run.ended(stored).folder


def main() -> None:
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        github, index = stack.enter_context(FakeGitHub()), stack.enter_context(Index())
        threading.Thread(target=github.serve_forever, daemon=True).start()
        os.environ.update(GITHUB_API_URL=github.api, GH_TOKEN=TOKEN)
        day = {"day": "2024-05-01"}
        publish(index, {f"1.{n}": (BROKEN if n < 3 else ALL_MENDED, day) for n in range(64)})
        timed(sys.executable, __file__, "--inputs")  # apart, or its memory would count as each command's
        processes = []
        for count in (1, 100):  # they end when their input closes
            words = ["sh", "-c", "exec 3<&0; " + "cat <&3 & " * (count - 1) + "cat"]
            processes.append(stack.enter_context(subprocess.Popen(words, stdin=subprocess.PIPE)).pid)
        chosen = [
            each for each in works(index.url, processes) if each.command in sys.argv[1:] or not sys.argv[1:]
        ]
        print(f"Load average at the start: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores\n")
        rows = [[each.command, each.input] for each in chosen]
        for way in (Work.through_cli, Work.through_api):
            for work, row in zip(chosen, rows, strict=True):
                shutil.rmtree("out", ignore_errors=True)
                row.append(way(work))
                print(*row, sep=" | ", file=sys.stderr)
    print("| Command | Input | CLI | Its CPU | Its memory | API |\n|---|---|--:|--:|--:|--:|")
    for command, *cells in rows:
        print(f"| `{command}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    write_inputs() if sys.argv[1:] == ["--inputs"] else main()
