"""What counting costs a loop in a module, in CPU time beside plain Python.

A counted function and a plain copy take turns in one process, so a drift in the machine's speed meets both alike.
"""

import json
import os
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
# A pass does one addition, or calls a function that takes a microsecond on this machine.
LOOPS = {
    "`for` over a range": "for n in range(PASSES):\n        total = WORK",
    "`for` over a list": "for n in ITEMS:\n        total = WORK",
    "`while`": "n = 0\n    while n < PASSES:\n        total = WORK\n        n += 1",
    "Comprehension": "total = [WORK > 0 for n in range(PASSES)]",
    "Short loop inside another": "for n in range(PASSES):\n        for m in (0,):\n            total = WORK",
}
MODULE = "PASSES = {}\nITEMS = [1000] * PASSES\nZEROS = [0] * {}\ndef work(k=0):\n    {}\n"
SCRIPT = """
import sys, time, timeit, lib
plain = {}
exec(open("lib.py").read(), plain)
def seconds(work): return timeit.timeit(work, timer=time.process_time, number=1)
print([[seconds(lib.work), seconds(plain["work"])] for _ in range(int(sys.argv[1]))])
"""
PAIRS = 30
"""Fewer than the entries after which the agent stops counting a loop."""


def nanoseconds(loop: str, zeros: int, passes: int, pairs: int) -> np.ndarray:
    """A pass's CPU time in each pair: a row for the counted loop, and one for the plain."""
    loop = loop.replace("WORK", "sum(ZEROS)" if zeros else "k + k")
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile() as board,
        open(os.devnull, "w") as notes,
    ):
        Path(folder, "lib.py").write_text(MODULE.format(passes, zeros, loop))
        Path(folder, "script.py").write_text(SCRIPT)
        channels = {"REPROKIT_BOARD_FD": board.fileno(), "REPROKIT_NOTES_FD": notes.fileno()}
        printed = subprocess.check_output(
            [sys.executable, LAUNCHER, "script.py", str(pairs)],
            cwd=folder,
            env=os.environ | {name: str(number) for name, number in channels.items()},
            pass_fds=list(channels.values()),
        )
    return np.array(json.loads(printed)).T / passes * 1e9


def main() -> None:
    heading()
    for what, loop in LOOPS.items():
        zeros = 300
        for _ in range(2):
            zeros = round(zeros * 1000 / np.median(nanoseconds(loop, zeros, 10_000, 12)[1]))
        counted, plain = nanoseconds(loop, zeros, 100_000, PAIRS)
        costs = counted / plain - 1
        low, high = bootstrap([costs], np.median, method="percentile").confidence_interval
        met = True if high <= MOST else False if low > MOST else None
        figure = f"{np.median(costs):+.1%} ({low:+.1%} to {high:+.1%})"
        show(what, figure, f"{np.median(plain):.0f} ns a pass", f"{MOST:+.0%}", met)
        counted, plain = np.median(nanoseconds(loop, 0, 1_000_000, PAIRS), axis=1)
        print(
            f"| The same with one addition | {counted - plain:+.0f} ns | {plain:.0f} ns a pass | |",
            flush=True,
        )


if __name__ == "__main__":
    main()
