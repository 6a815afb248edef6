"""How far, how fast and how faithfully `minimize` shrinks a 100-line training script with one leaking line.

    python benchmarks/minimize.py [OPTION...]

The options go to `reprokit minimize`. It fails if the result has over 12 lines, blank ones included, took over
5 minutes, or grows at a rate that is more than 25% from the original's.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from reprokit.runs.model import Run
from reprokit.units import format_size

SCRIPT = Path(__file__).with_name("minimize_training.py")
MOST_LINES, MOST_SECONDS, MOST_DRIFT = 12, 300, 0.25


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        reprokit, case = [sys.executable, "-m", "reprokit"], [str(SCRIPT), "--with", "numpy", *sys.argv[1:]]
        subprocess.run([*reprokit, "build", *case], check=True, stdout=subprocess.DEVNULL)
        done = subprocess.run(
            [*reprokit, "minimize", *case, "--out", f"{folder}/small", "--json"],
            env=os.environ | {"REPROKIT_RUNS": folder},
            stdout=subprocess.PIPE,
            check=True,
        )
        print(Path(folder, "small", SCRIPT.name).read_text())
    run = Run.model_validate_json(done.stdout)
    found = run.minimization
    original, result = run.trials[found.original - 1], run.trials[found.result - 1]
    before, after = original.growth_bytes_per_step, result.growth_bytes_per_step
    print(f"lines       {found.lines_before} to {found.lines_after} ({found.status})")
    print(f"growth      {format_size(before)} to {format_size(after)} a step ({after / before - 1:+.1%})")
    print(f"candidates  {found.candidates} run, {found.rejected_unrun} rejected with no trial")
    print(
        f"time        {found.seconds:.0f} s, {found.seconds / original.seconds:.0f} times the original's trial"
    )
    is_faithful = found.confirmed and abs(after / before - 1) <= MOST_DRIFT
    return 0 if is_faithful and found.lines_after <= MOST_LINES and found.seconds <= MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
