"""What measuring costs, beside a bare `docker run` of the same image. Each script times its own loop."""

import json
import tempfile
from pathlib import Path

from timing import REPROKIT, heading, medians, show, timed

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
        LOOP.format(prepare="", steps=25_000, body="total = sum(n * n for n in range(2000))"),
    ),
    "Loop of 30 million passes": (
        [],
        LOOP.format(prepare="total = 0", steps=30_000_000, body="total += step % 7"),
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
    heading()
    with tempfile.TemporaryDirectory() as folder:
        measured, bare = _compare(Path(folder), [], "", inside=False)
        extra = measured - bare
        show(
            "Run of an empty script", f"{measured:.2f} s, {extra:+.2f} s", f"{bare:.2f} s", "+1 s", extra <= 1
        )
        for what, (flags, script) in CASES.items():
            measured, bare = _compare(Path(folder), flags, script, inside=True)
            slower = measured / bare - 1
            show(what, f"{measured:.2f} s, {slower:+.1%}", f"{bare:.2f} s", "+3%", slower <= 0.03)


def _compare(folder: Path, flags: list[str], script: str, inside: bool) -> list[float]:
    path = folder / "case.py"
    path.write_text(script)
    built = timed(*REPROKIT, "build", "--engine", "docker", "--json", *flags).stdout
    image = json.loads(built[built.index("{") :])["location"]

    def measured() -> float:
        result = timed(
            *REPROKIT, "run", path, "--engine", "docker", *flags, REPROKIT_RUNS=str(folder / "runs")
        )
        return float(max(folder.glob("runs/*/trials/1/stdout.log")).read_text()) if inside else result.seconds

    def bare() -> float:
        plain = ["--rm", "--network", "none", "--memory", "2g", "--volume", f"{path}:/case.py:ro"]
        result = timed("docker", "run", *plain, image, "python", "/case.py")
        return float(result.stdout.splitlines()[-1]) if inside else result.seconds

    return medians(5, measured, bare)


if __name__ == "__main__":
    main()
