"""What counting costs a loop in a module, in CPU time beside plain Python: counting.py [PAIRS].

The two of a pair share one core at the same time, so a drift in the machine's speed meets both alike.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap
from timing import heading, show

import reprokit.probe

LAUNCHER = Path(reprokit.probe.__file__).parent / "agent" / "launch.py"
MOST = 0.03
# A pass does one addition, or as many as take a microsecond on this machine.
LOOPS = {
    "`for` over a range": "for n in range(PASSES):\n        total = WORK",
    "`for` over a list": "for n in ITEMS:\n        total = WORK",
    "`while`": "n = 0\n    while n < PASSES:\n        total = WORK\n        n += 1",
    "Comprehension": "total = [WORK > 0 for n in range(PASSES)]",
    "Short loop inside another": "for n in range(PASSES):\n        for m in (0, 1):\n            total = HALF",
}
MODULE = "PASSES = {}\nITEMS = [1000] * PASSES\ndef work(k=1000):\n    {}\n"
SCRIPT = "import time, lib\nstart = time.process_time()\nlib.work()\nprint(time.process_time() - start)"


def pair(folder: Path) -> list[float]:
    """CPU seconds when counted, and when not."""
    with tempfile.TemporaryFile() as board, open(os.devnull, "w") as notes:
        channels = {"REPROKIT_BOARD_FD": board.fileno(), "REPROKIT_NOTES_FD": notes.fileno()}
        sides = [
            subprocess.Popen(
                [sys.executable, *launcher, "script.py"],
                cwd=folder,
                env=os.environ | {name: str(number) for name, number in channels.items()},
                pass_fds=list(channels.values()),
                stdout=subprocess.PIPE,
                text=True,
            )
            for launcher in ([LAUNCHER], [])
        ]
        return [float(side.communicate()[0]) for side in sides]


def write(folder: Path, loop: str, additions: int, passes: int) -> None:
    half = "k" + " + k" * max(additions // 2, 1)
    loop = loop.replace("WORK", "k" + " + k" * additions).replace("HALF", half)
    (folder / "lib.py").write_text(MODULE.format(passes, loop))
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)


def additions_in_a_microsecond(folder: Path, loop: str) -> int:
    additions = 50
    for _ in range(2):
        write(folder, loop, additions, 100_000)
        additions = round(additions * 0.1 / pair(folder)[1])
    return additions


def main() -> None:
    pairs = int(sys.argv[1]) if sys.argv[1:] else 20
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    heading()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "script.py").write_text(SCRIPT)
        for what, loop in LOOPS.items():
            for additions, passes in ((additions_in_a_microsecond(folder, loop), 300_000), (1, 2_000_000)):
                write(folder, loop, additions, passes)
                counted, plain = np.array([pair(folder) for _ in range(pairs)]).T
                costs = counted / plain - 1
                low, high = bootstrap([costs], np.median, method="percentile").confidence_interval
                met = True if high <= MOST else False if low > MOST else None
                figure = f"{np.median(costs):+.1%} ({low:+.1%} to {high:+.1%})"
                baseline = f"{np.median(plain) / passes * 1e9:.0f} ns a pass"
                if additions > 1:
                    show(what, figure, baseline, f"{MOST:+.0%}", met)
                else:
                    print(f"| {what}, tightest | {figure} | {baseline} | |", flush=True)


if __name__ == "__main__":
    main()
