"""Times and their ratios, in words and as a table."""

import math
import statistics

from reprokit import frameworks
from reprokit.bugs.evidence import Evidence
from reprokit.bugs.versions import environment
from reprokit.runs.findings.slowdown import Timing
from reprokit.runs.model import Run, Trial


def in_words(timing: Timing, baseline: str) -> str:
    name, _, version = baseline.partition("==")
    title = "Python" if name == "python" else frameworks.title(name)
    against = f"on {title} {version}" if version else f"the variant `{baseline}`"
    if timing.is_cut_off:
        ratio = (
            f", which is already {_times(timing.ratio)} times as long as {against}" if timing.ratio else ""
        )
        return f"the script has not ended after {_seconds(timing.seconds)}{ratio}"
    if timing.interval:
        low, high = timing.interval
        return (
            f"the script takes {_times(math.sqrt(low * high))} times as long as {against} "
            f"(95% interval {_times(low, high)} to {_times(high, high)})"
        )
    if timing.ratio:
        return f"the script takes about {_times(timing.ratio)} times as long as {against}"
    return f"the script takes {_seconds(timing.seconds)}"


def _times(ratio: float, beside: float = 0) -> str:
    size = min(max(ratio, beside), 10 * ratio)
    return f"{ratio:.{2 if size < 2 else 1 if size < 20 else 0}f}"


def _seconds(time: float) -> str:
    if time < 0.0009995:
        return f"{1e6 * time:.3g} \u00b5s"
    return f"{1000 * time:.3g} ms" if time < 0.9995 else f"{time:.{2 if time < 10 else 1}f} s"


def table(run: Run) -> Evidence:
    found = run.slowdown
    own = next((trial for trial in run.trials if trial.timing and not trial.timing.is_baseline), None)
    other = run.numbered(found.baseline_trial) if found else None
    if not (found and found.seconds and found.baseline_seconds and own and other):
        return Evidence()
    rows = [
        (_name(run, trial, "==" in found.baseline), _seconds(time), _imports(run, trial))
        for trial, time in ((own, found.seconds), (other, found.baseline_seconds))
    ]
    return Evidence(
        times=rows, pairs=found.pairs, is_by_timeit=bool(own.timing and own.timing.timeit_seconds)
    )


def _name(run: Run, trial: Trial, is_release: bool) -> str:
    return environment(run, trial) if is_release else f"`{trial.variant}`"


def _imports(run: Run, like: Trial) -> str | None:
    alike = (
        each for each in run.trials if (each.variant, each.environment) == (like.variant, like.environment)
    )
    times = [each.timing.import_seconds for each in alike if each.timing and each.timing.import_seconds]
    return _seconds(statistics.median(times)) if times else None
