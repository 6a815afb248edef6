"""The window of a measured trial over which other trials are compared with it.

Rates here are plain differences of medians, unlike the verdict's. That makes the rates of parts add up to the
rate of the whole, and needs no particular shape.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reprokit.analysis.steps import Notes, find_steps, script_end
from reprokit.analysis.timeline import LATE_IMPORTS, children_of
from reprokit.runs.findings.explanation import Unit
from reprokit.runs.model import Growth, Trial
from reprokit.runs.samples import Column, Samples

_FEWEST_STEPS = 8
_FEWEST_SAMPLES = 4
_SHORTEST_SECONDS, _LONGEST_SECONDS = 3, 40
# Shares of the loop to leave out. The first is warm-up; the others leave out a cache that fills first.
_STARTS = (0.1, 0.45, 0.67)
_CHILDREN = "children"
# The supervisor measures these for the whole case only.
_OF_THE_WHOLE_CASE = ("t", "shared", "kernel", "nvml")


@dataclass(frozen=True)
class Window:
    counter: str | None
    """The column that counts the steps of the deciding phase. With none, the window is in seconds."""
    start: float
    stop: float
    column: str = "held"
    """The quantity that is to be explained."""
    is_steady: bool = True
    """False where memory is high but not steadily growing, so that the whole rise from `start` counts."""
    process: str = ""
    """Whose memory it is: a prefix of columns such as `child1.`, `children` for their sum, or empty for all."""
    follows_other_phases: bool = False

    @property
    def sums_children(self) -> bool:
        return self.process == _CHILDREN

    @property
    def is_in_children(self) -> bool:
        return self.process.startswith("child")

    @property
    def plugin_options(self) -> dict[str, Any]:
        """What tells a plugin in which processes to act, and by whose steps."""
        return {
            "counter": self.counter and self.counter.rpartition(".")[2],
            "in_children": self.is_in_children,
            "follows_main": bool(self.counter) and self.sums_children,
        }

    def prefixes(self, samples: Samples) -> list[str]:
        """What the columns of its processes start with."""
        if not self.sums_children:
            return [self.process if self.is_in_children else ""]
        return children_of(samples)

    def values(self, samples: Samples, column: str) -> Column:
        """A column, for the window's processes."""
        if column in _OF_THE_WHOLE_CASE:
            return samples[column]
        if column == "held" and not self.is_in_children:
            return samples[self.process + column]
        each = np.array([samples[prefix + column] for prefix in self.prefixes(samples)]).reshape(
            -1, len(samples)
        )
        return np.where(np.isnan(each).all(axis=0), np.nan, np.nansum(each, axis=0))

    def most(self, samples: Samples, column: str) -> float:
        """The highest value of a counter in any one of its processes."""
        columns = (np.nan_to_num(samples[prefix + column]) for prefix in self.prefixes(samples))
        return float(max((each.max(initial=0) for each in columns), default=0))

    @property
    def unit(self) -> Unit:
        return "step" if self.counter else "second"

    @property
    def span(self) -> float:
        return self.stop - self.start

    def positions(self, samples: Samples) -> Column:
        return np.fmax.accumulate(samples[self.counter or "t"])

    def reached(self, samples: Samples) -> float:
        """How far a trial has come."""
        return float(np.nan_to_num(self.positions(samples)[-1])) if len(samples) else 0.0

    def covered(self, samples: Samples) -> float:
        """The share of the window that a trial has passed."""
        return (self.reached(samples) - self.start) / self.span

    def rate(self, samples: Samples, column: str | None = None) -> float | None:
        """The growth of a column over as much of the window as a trial covers."""
        x, y = self.points(samples, column or self.column)
        if len(x) < _FEWEST_SAMPLES or x[-1] == x[0]:
            return None
        sixth = (x[-1] - x[0]) / 6
        early, late = x <= x[0] + sixth if self.is_steady else np.arange(len(x)) == 0, x >= x[-1] - sixth
        return float((np.median(y[late]) - np.median(y[early])) / (np.median(x[late]) - np.median(x[early])))

    def first(self, samples: Samples, column: str) -> float:
        """The value of a column where the window begins."""
        values = self.points(samples, column)[1]
        return float(values[0]) if len(values) else 0.0

    def level(self, samples: Samples) -> float:
        """The usual value in the last part of the window."""
        x, y = self.points(samples, self.column)
        return float(np.median(y[x >= x[-1] - (x[-1] - x[0]) / 6])) if len(x) else 0.0

    def lasting_rise(self, samples: Samples) -> float:
        """How far the floor of the latest part lies above the usual level of the earliest."""
        x, y = self.points(samples, self.column)
        if len(x) < _FEWEST_SAMPLES or x[-1] == x[0]:
            return 0.0
        sixth = (x[-1] - x[0]) / 6
        return float(y[x >= x[-1] - sixth].min() - np.median(y[x <= x[0] + sixth]))

    def seconds_a_step(self, samples: Samples) -> float | None:
        """The median over eight blocks, so that a pause or a slow death at the limit does not count."""
        x, times = self.points(samples, "t")
        x, firsts = np.unique(x, return_index=True)
        if not self.counter or len(x) < _FEWEST_SAMPLES:
            return None
        edges = np.unique(np.linspace(1, len(x) - 1, 9).astype(int))
        return float(np.median(np.diff(times[firsts][edges]) / np.diff(x[edges])))

    def seconds_to_stop(self, samples: Samples) -> float:
        """When a trial came to the end of the window."""
        times = self.points(samples, "t")[1]
        return float(times[-1]) if len(times) else 0.0

    def points(self, samples: Samples, column: str) -> tuple[Column, Column]:
        if not len(samples):
            return np.empty(0), np.empty(0)
        x, y = self.positions(samples), self.values(samples, column)
        # A loop's last count stands for all that followed it, too.
        kept = (x >= self.start) & (x < min(self.stop, x[-1])) & (samples["t"] < script_end(samples))
        kept &= np.isfinite(y)
        return x[kept], y[kept]


def subject(trial: Trial) -> tuple[str, Growth]:
    """The column of the quantity that is the trouble, and its growth."""
    if trial.tensors and trial.tensors.verdict == "growing":
        return "tensor_bytes", trial.tensors
    if trial.gpu and trial.gpu.verdict == "growing":
        return "gpu_framework" if trial.gpu.source == "framework" else "nvml", trial.gpu
    return "held", trial


def growth_of(trial: Trial, column: str) -> Growth:
    """A trial's growth in the quantity of one of the columns that `subject` gives."""
    return {"held": trial, "tensor_bytes": trial.tensors}.get(column, trial.gpu) or trial


def find_window(trial: Trial, samples: Samples, notes: Notes) -> Window | None:
    """The window in which a trial's memory rose, or None if it did not."""
    if len(samples) < _FEWEST_SAMPLES:
        return None
    column, growth = subject(trial)
    steps = find_steps(samples, notes, cut_short=trial.outcome not in ("completed", "failed"))
    if steps and steps.count >= _FEWEST_STEPS:
        is_steady, process = growth.verdict == "growing", _whose(trial, column, steps.loop.process)
        # The count of an earlier phase stands for all the time between the two.
        start = steps.first + 1 if steps.first else 0
        window = Window(steps.key, start, steps.first + steps.count, column, is_steady, process)
        window = _between_recyclings(window, samples)
    else:
        window = _in_seconds(trial, samples, column)
    if trial.outcome == "oom":  # what comes after is only pressed against the limit
        held = np.nan_to_num(samples["held"])
        pressed = np.nan_to_num(window.positions(samples)[np.argmax(held >= 0.98 * held.max())])
        window = replace(window, stop=max(float(pressed), window.start + window.span / 4))
    if window.span <= 0:
        return None
    if window.is_steady:
        window = _steady_part(window, samples, growth)
        # A remedy for running out of memory has to get past the step at which that happened.
        window = window if trial.outcome == "oom" else _shortened(window, samples, trial)
    return window if (window.rate(samples) or 0) > 0 else None


def _between_recyclings(window: Window, samples: Samples) -> Window:
    """The earliest long stretch of a route in which no worker ended, and took its growth along."""
    ends = window.positions(samples)[1:][np.diff(samples[f"{window.counter}.recycled"]) > 0]
    if not len(ends):
        return window
    edges = np.array([window.start, *ends, window.stop])
    place = int(np.argmax(np.diff(edges) >= np.diff(edges).max() / 2))
    start, stop = edges[place : place + 2]
    return replace(window, start=float(start), stop=float(stop - (stop - start) / 10))


def _whose(trial: Trial, column: str, counting: str) -> str:
    """The window's `process`. `counting` is the prefix of the process whose loop makes the steps."""
    if counting or column != "held":
        return counting
    if trial.process not in (None, "main"):
        return _CHILDREN
    workers_grow = any(each.process != "main" and each.verdict == "growing" for each in trial.phases)
    return "main." if workers_grow else ""


def _in_seconds(trial: Trial, samples: Samples, column: str) -> Window:
    """From the end of the imports to the end of the script, or the phase outside any loop that grows."""
    imports, times = np.fmax.accumulate(samples["imports"]), samples["t"]
    start = float(times[np.argmax(~(imports < imports[-1] - LATE_IMPORTS))])
    window = Window(None, start, script_end(samples), column, False, _whose(trial, column, ""))
    phase = next((each for each in trial.phases if each.decides), None)
    if column != "held" or phase is None or phase.verdict != "growing":
        return window
    return replace(
        window,
        start=max(start, phase.start_seconds),
        stop=min(window.stop, phase.start_seconds + phase.seconds),
        follows_other_phases=phase is not trial.phases[0],
    )


def _steady_part(whole: Window, samples: Samples, growth: Growth) -> Window:
    """The longest ending whose rate is that of the verdict."""
    wanted = growth.growth_bytes_per_step or 0
    endings = [replace(whole, start=whole.start + max(1, round(share * whole.span))) for share in _STARTS]
    return min(endings, key=lambda ending: max(abs((ending.rate(samples) or 0) - wanted), wanted / 4))


def _shortened(window: Window, samples: Samples, trial: Trial) -> Window:
    """A long trial's first part, where that grows like the whole."""
    seconds = window.span * (window.seconds_a_step(samples) or 0)
    # A longer trial has shown that the growth lasts, so the others need go no further than the case does.
    as_written = seconds / trial.lengthened.factor if trial.lengthened else seconds
    longest = min(_LONGEST_SECONDS, max(as_written, _SHORTEST_SECONDS))
    if seconds <= longest:
        return window
    span = max(round(window.span * longest / seconds), 3 * _FEWEST_STEPS)
    part = replace(window, stop=min(window.stop, window.start + span))
    whole_rate = window.rate(samples) or 0
    return part if abs((part.rate(samples) or 0) - whole_rate) <= whole_rate / 4 else window
