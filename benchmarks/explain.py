"""How soon `explain` shows a leak's line, beside memray: explain.py [--trainer SCRIPT] [--torch REQUIREMENT|WHEEL].

Both run in one environment of the local engine, which is built first. memray's time is `memray run`, then its
report of leaks. `--trainer` names a script that trains the model below with Transformers, and leaks.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from timing import REPROKIT, heading, show, timed

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
JOB = """\
import numpy as np

random, history = np.random.default_rng(0), []
weights = random.normal(size=(600, 600)) / 25
for step in range(2000):
    batch = random.normal(size=(256, 600))
    for _ in range(2):
        batch = np.tanh(batch @ weights)
    history.append(batch[:16].copy())
print(len(history))
"""


def explain(script: Path, flags: list[str]) -> tuple[float, float]:
    """The times until the line that is confirmed in the end is first shown, and until the end."""
    began = time.perf_counter()
    words = [*REPROKIT, "explain", script.name, "--json", *flags]
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(words, stdout=output, stderr=subprocess.PIPE, text=True) as process:
            shown = [(time.perf_counter() - began, line) for line in process.stderr or []]
        whole = time.perf_counter() - began
        output.seek(0)
        found = json.load(output)["explanation"]
    if not found["line"] or found["provisional"]:
        raise SystemExit(f"No line was confirmed. {found['reason']}")
    first = next((seconds for seconds, line in shown if f"`{found['line']}`" in line), whole)
    return first, whole


def memray(script: Path, flags: list[str], prepare: str = "") -> float:
    built = subprocess.run(
        [*REPROKIT, "build", script.name, "--json", *flags], capture_output=True, check=True
    )
    python = Path(json.loads(built.stdout)["location"], "env", "bin", "python")
    timed(python, "-c", prepare)
    run = timed(python, "-m", "memray", "run", "-f", "-o", "leaks.bin", script.name, OMP_NUM_THREADS="1")
    report = timed(python, "-m", "memray", "table", "--leaks", "-f", "leaks.bin")
    return run.seconds + report.seconds


def show_ratio(what: str, ours: float, baseline: float, most: float) -> None:
    show(
        what,
        f"{ours / baseline:.2f}x: {ours:.1f} s",
        f"memray: {baseline:.1f} s",
        f"{most}x",
        ours <= most * baseline,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trainer", type=lambda path: Path(path).resolve())
    parser.add_argument("--torch", default="torch", help="a requirement, or the file of a wheel")
    arguments = parser.parse_args()
    packages = (
        [arguments.torch, "transformers", "accelerate", "lightning", "torchmetrics"]
        if arguments.trainer
        else []
    )
    flags = ["--engine", "local", "--python", "3.11", "--env", "OMP_NUM_THREADS=1"]
    flags += [word for name in [*packages, "numpy", "memray"] for word in ("--with", name)]
    os.environ["PYTHONDONTWRITEBYTECODE"] = (
        "1"  # memray runs in the cache's environment, which must not change
    )
    heading()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        job = Path("job.py")
        job.write_text(JOB)
        baseline = memray(job, flags)
        first, whole = explain(job, flags)
        show_ratio("The line in a CPU-bound job, when first shown", first, baseline, 0.5)
        show_ratio("The whole explanation of that job", whole, baseline, 2)
        if arguments.trainer:
            script = Path(shutil.copy(arguments.trainer, "."))
            fetch = f"import transformers; transformers.pipeline('feature-extraction', {MODEL!r})"
            baseline = memray(script, flags, fetch)
            first, _ = explain(script, [*flags, "--memory", "3g", "--fetch-model", MODEL])
            show_ratio("The line in a `Trainer` callback, when first shown", first, baseline, 0.5)


if __name__ == "__main__":
    main()
