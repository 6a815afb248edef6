"""Long trials and many runs, at a usual size and ten times it. The samples are made up; no engine is needed."""

import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from timing import REPROKIT, heading, medians, show, timed

from reprokit.analysis.assess import assess
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun
from reprokit.units import GIB, MIB

SPIKE = 1500


def main() -> None:
    heading()
    with tempfile.TemporaryDirectory() as folder:
        for hours in (1, 10):
            runs = Path(folder, f"{hours}h")
            timed(
                sys.executable, __file__, runs, hours * 3600
            )  # apart, or its memory would count as the report's
            samples = next(runs.glob("*/trials/1/samples.jsonl"))
            parse = timed(
                sys.executable, "-c", "import json, sys; list(map(json.loads, open(sys.argv[1])))", samples
            )
            result = timed(*REPROKIT, "report", REPROKIT_RUNS=str(runs))
            spike = f",{SPIKE}," in result.stdout
            figure = f"{result.seconds:.1f} s, {result.peak_bytes / 1e6:.0f} MB, spike {'kept' if spike else 'lost'}"
            met = result.seconds < 5 and result.peak_bytes < 300e6 and spike
            show(
                f"Report of a {hours}-hour trial",
                figure,
                f"{parse.seconds:.1f} s to parse it",
                "5 s, 300 MB",
                met,
            )

        runs = Path(folder, "many")
        first = store_trial(runs, 60).folder
        for count in (100, 1000):
            for number in range(len(list(runs.iterdir())), count):
                shutil.copytree(first, runs / f"20200101-000000-{number:06}-scale")
            for words in (["report"], ["list", "runs"]):
                _against_python(f"`{' '.join(words)}` with {count:,} runs", words, runs, 1)
        _against_python("`--help`", ["--help"], runs, 0.3)


def _against_python(what: str, words: list[str], runs: Path, most: float) -> None:
    seconds, start = medians(
        5,
        lambda: timed(*REPROKIT, *words, REPROKIT_RUNS=str(runs)).seconds,
        lambda: timed(sys.executable, "-c", "import typer").seconds,
    )
    show(what, f"{seconds:.2f} s", f"{start:.2f} s to import typer", f"{most} s", seconds < most)


def store_trial(runs: Path, seconds: int) -> StoredRun:
    """A slow leak with one spike between samples, ten samples a second."""
    stored = StoredRun.create(Case("scale", CaseConfig(), {"repro.py": b"pass\n"}), "run", ["reprokit"], runs)
    trial = Trial(number=1, variant="reported", engine="docker", limit_bytes=2 * GIB, outcome="completed")
    trial.seconds, trial.peak_bytes, noise = seconds, SPIKE * MIB, random.Random(0)
    stored.trial_folder(trial).mkdir(parents=True)
    with (stored.trial_folder(trial) / "samples.jsonl").open("w") as file:
        for n in range(seconds * 10):
            held = 200 * MIB + 1000 * n + noise.randrange(MIB)
            peak = SPIKE * MIB if n > seconds * 4 else 201 * MIB + 1000 * n
            print(json.dumps({"t": n / 10, "held": held, "shared": 0, "cache": MIB, "peak": peak}), file=file)
    assess(trial, stored.samples(trial), [])
    stored.run.trials, stored.run.status = [trial], "finished"
    stored.save()
    return stored


if __name__ == "__main__":
    if sys.argv[1:]:
        store_trial(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        main()
