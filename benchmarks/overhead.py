"""What measuring costs, beside a bare `docker run` of the same image: overhead.py [PAIRS].

Each script times its own loop. A shared machine's speed drifts by more than the cost, so the two ways take
turns many times, and the figure is the median over the pairs with its 95% bootstrap interval.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap
from timing import REPROKIT, heading, show, timed

from reprokit.engines.base import PREFIX
from reprokit.engines.choose import EngineChoice

LOOP = """
import time
{prepare}
start = time.perf_counter()
for step in range({steps}):
    {body}
print(time.perf_counter() - start)
"""
CASES = {
    "CPU-bound loop": (
        [],
        LOOP.format(prepare="", steps=12_000, body="total = sum(n * n for n in range(2000))"),
    ),
    "Loop of 15 million passes": (
        [],
        LOOP.format(prepare="total = 0", steps=15_000_000, body="total += step % 7"),
    ),
    "TensorFlow loop": (
        ["--tf", "2.8"],
        LOOP.format(
            prepare="import tensorflow as tf\nweights = tf.random.normal([256, 256])",
            steps=4000,
            body="scores = tf.nn.relu(weights @ weights)",
        ),
    ),
}


def main() -> None:
    pairs = int(sys.argv[1]) if sys.argv[1:] else 20
    heading()
    with tempfile.TemporaryDirectory() as folder:
        measured, bare = _compare(Path(folder), [], "", pairs)
        _show("Run of an empty script", measured - bare, bare, "{:+.2f} s", 0.4)
        for what, (flags, script) in CASES.items():
            measured, bare = _compare(Path(folder), flags, script, pairs)
            _show(what, measured / bare - 1, bare, "{:+.1%}", 0.03)


def _show(what: str, costs: np.ndarray, bare: np.ndarray, form: str, most: float) -> None:
    low, high = bootstrap([costs], np.median, method="percentile").confidence_interval
    figure = f"{form} ({form} to {form})".format(np.median(costs), low, high)
    met = True if high <= most else False if low > most else None
    show(what, figure, f"{np.median(bare):.2f} s", form.format(most), met)


def _compare(folder: Path, flags: list[str], script: str, pairs: int) -> np.ndarray:
    """Seconds with reprokit, and without. For an empty script, those of the whole command."""
    path = folder / "case.py"
    path.write_text(script)
    built = timed(*REPROKIT, "build", "--engine", "docker", "--json", *flags).stdout
    volume = json.loads(built[built.index("{") :])["location"]

    def measured() -> float:
        result = timed(
            *REPROKIT, "run", path, "--engine", "docker", *flags, REPROKIT_RUNS=str(folder / "runs")
        )
        return float(max(folder.glob("runs/*/trials/1/stdout.log")).read_text()) if script else result.seconds

    def bare() -> float:
        plain = ["--rm", "--network", "none", "--memory", "2g", "--volume", f"{path}:/case.py:ro"]
        mount = ["--volume", f"{volume}:{PREFIX}:ro"]
        result = timed(
            "docker", "run", *plain, *mount, EngineChoice().base, f"{PREFIX}/env/bin/python", "/case.py"
        )
        return float(result.stdout.splitlines()[-1]) if script else result.seconds

    return np.array([(measured(), bare()) if n % 2 else (bare(), measured())[::-1] for n in range(pairs)]).T


if __name__ == "__main__":
    main()
