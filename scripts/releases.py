"""Build each TensorFlow minor release, run a tf.data pipeline in it, and print the table for the docs.

    scripts/releases.py [SERIES...]

An environment that this had to build is removed again, with its large downloads.
"""

import os
import sys
import tempfile

from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig, EnvironmentSpec
from reprokit.engines.cache.downloads import Downloads
from reprokit.engines.choose import EngineChoice
from reprokit.environments import network
from reprokit.frameworks.tensorflow import TENSORFLOW
from reprokit.trials.plan import Plan
from reprokit.trials.runner import open_runner

PIPELINE = b"""
import tensorflow as tf

if tf.__version__.startswith("1."):
    tf.enable_eager_execution()
dataset = tf.data.Dataset.range(1000).shuffle(100).map(lambda n: n * 2).batch(10).prefetch(1)
assert sum(int(tf.reduce_sum(batch)) for batch in dataset) == 999000
"""


def row(series: str) -> tuple[bool, str]:
    case = Case("releases", CaseConfig(environment=EnvironmentSpec(tf=series)), {"repro.py": PIPELINE})
    with open_runner(EngineChoice(), case, "run", []) as runner:
        kept = {built.id for built in runner.engine.shelf.built()}
        trial = runner.trial_or_untested(Plan(case, case.config.variants[0]))
    lock = runner.stored.lock(trial.environment)
    if not lock or not trial.environment:
        return False, f"| {series} | | | | {trial.reason} |"
    if trial.environment not in kept:
        runner.engine.shelf.remove(trial.environment)
        large = [package for package in lock.packages if TENSORFLOW.owns(package.name)]
        Downloads().remove(*(network.stored_path(package.digest).name for package in large))
    works = trial.outcome == "completed"
    cells = [TENSORFLOW.version_in(trial.packages), trial.python, lock.as_of, trial.packages["numpy"]]
    return works, f"| {' | '.join(map(str, cells))} | {'runs' if works else trial.reason} |"


def main() -> int:
    failures = 0
    print("| TensorFlow | Python | Packages as of | NumPy | tf.data pipeline |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as runs:
        os.environ["REPROKIT_RUNS"] = runs
        for series in sys.argv[1:] or TENSORFLOW.series:
            works, text = row(series)
            failures += not works
            print(text, flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
