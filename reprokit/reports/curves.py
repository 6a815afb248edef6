"""Choosing and reducing the curves that every kind of chart draws."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from reprokit.analysis.steps import find_steps
from reprokit.bugs.groups import Group
from reprokit.bugs.growth import has_several_phases, leading_quantities
from reprokit.reports.groups import Results
from reprokit.runs.model import Trial
from reprokit.runs.samples import Column
from reprokit.runs.store import StoredRun
from reprokit.units import GIB, KIB, MIB

Quantity = Literal["held", "gpu", "tensors", "descriptors", "threads"]

TITLES: dict[Quantity, str] = {"held": "Held memory", "gpu": "GPU memory", "tensors": "Tensors"}
TITLES |= {"descriptors": "Descriptors", "threads": "Threads"}
COLUMNS = {
    "held": "Held memory",
    "shared": "Shared memory",
    "cache": "Page cache",
    "gpu_framework": "GPU memory (the framework's)",
    "nvml": "GPU memory (the whole card)",
    "tensors": "Tensors",
    "tensor_bytes": "Tensor memory",
    "descriptors": "Descriptors",
    "threads": "Threads",
}
# A Mermaid chart has no legend, so each colour is one that an emoji square has too.
COLOURS = (
    ("\N{LARGE RED SQUARE}", "#dd2e44"),
    ("\N{LARGE BLUE SQUARE}", "#2f81f7"),
    ("\N{LARGE GREEN SQUARE}", "#3fa34d"),
    ("\N{LARGE ORANGE SQUARE}", "#f4900c"),
    ("\N{LARGE PURPLE SQUARE}", "#a371f7"),
    ("\N{LARGE BROWN SQUARE}", "#96572f"),
    ("\N{LARGE YELLOW SQUARE}", "#e3c000"),
)
LIMIT_COLOUR = ("\N{WHITE LARGE SQUARE}", "#a8b1ba")
NEAR_THE_LIMIT = 0.6

_FEWEST_STEPS = 20
_LARGEST_VALUE = 2.0**53  # The case can write any number into its own counters.


@dataclass(frozen=True)
class ChartCurve:
    """One quantity over one trial. `steps` is 0 where none were counted."""

    seconds: Column
    steps: Column
    values: Column

    def thinned(self, points: int) -> "ChartCurve":
        """About this many of its samples, among them the highest and the lowest of each stretch."""
        if len(self.values) <= points:
            return self
        keep = {0, len(self.values) - 1}
        for stretch in np.array_split(np.arange(len(self.values)), points // 2):
            keep |= {stretch[self.values[stretch].argmin()], stretch[self.values[stretch].argmax()]}
        index = sorted(keep)
        return ChartCurve(self.seconds[index], self.steps[index], self.values[index])


@dataclass(frozen=True)
class ChartLine:
    group: Group
    name: str
    square: str
    colour: str
    curve: ChartCurve
    is_main: bool


@dataclass(frozen=True)
class Chart:
    quantity: Quantity
    lines: list[ChartLine]
    limit: int | None
    """The memory limit, where a line comes near enough for it to matter."""

    @property
    def title(self) -> str:
        return TITLES[self.quantity]

    @property
    def top(self) -> float:
        return max(self.limit or 0, *(float(line.curve.values.max()) for line in self.lines))

    @property
    def by_steps(self) -> bool:
        """Steps compare across machines, so they are the axis unless they would squash a line or a phase."""
        steps = [float(line.curve.steps.max()) for line in self.lines]
        seconds = [float(line.curve.seconds.max()) for line in self.lines]
        if min(steps) < _FEWEST_STEPS or any(has_several_phases(line.group.typical) for line in self.lines):
            return False
        return min(steps) / max(steps) >= min(0.1, min(seconds) / (max(seconds) or 1))

    def x_axis(self) -> tuple[str, list[Column]]:
        """Its title, and where each line's samples stand on it."""
        if self.by_steps:
            return "steps", [line.curve.steps for line in self.lines]
        longest = max(line.curve.seconds.max() for line in self.lines)
        title, unit = (
            ("hours", 3600) if longest > 7200 else ("minutes", 60) if longest > 600 else ("seconds", 1)
        )
        return title, [line.curve.seconds / unit for line in self.lines]

    def y_axis(self) -> tuple[str, int]:
        """Its title, and what to divide the values by."""
        if self.quantity not in ("held", "gpu"):
            return self.title, 1
        name, unit = (
            ("GiB", GIB) if self.top >= 8 * GIB else ("MiB", MIB) if self.top >= MIB else ("KiB", KIB)
        )
        return f"{self.title} ({name})", unit


def charts(stored: StoredRun, results: Results) -> list[Chart]:
    """The quantity that grows comes first. Descriptors and threads get a chart only where they are the subject."""
    first = leading_quantities(results.config.signature, results.subject)
    lines: dict[Quantity, list[ChartLine]] = {
        each: [] for each in TITLES if each in ("held", "gpu", "tensors", *first)
    }
    main_first = sorted(_charted(results), key=lambda group: group is not results.main)
    for group, (square, colour) in zip(main_first, COLOURS, strict=False):
        curves, name = read_curves(stored, group.typical), line_name(results, group)
        for quantity, drawn in lines.items():
            if found := curves.get(column_of(quantity, group.typical)):
                drawn.append(ChartLine(group, name, square, colour, found, group is results.main))
    made = [
        Chart(name, drawn, _limit(drawn) if name == "held" else None)
        for name, drawn in lines.items()
        if drawn
    ]
    return sorted(made, key=lambda chart: chart.quantity not in first)


def column_of(quantity: Quantity, trial: Trial) -> str:
    """The samples' column for a quantity. For a GPU it is the one that the verdict rests on."""
    if quantity != "gpu":
        return quantity
    return "gpu_framework" if trial.gpu and trial.gpu.source == "framework" else "nvml"


def read_curves(stored: StoredRun, trial: Trial) -> dict[str, ChartCurve]:
    """A trial's curves, by column. One with fewer than two samples is left out."""
    return _curves(stored, trial.model_dump_json())


# A very long trial takes seconds to read, and the chart, the page and the PNG each ask for it.
@lru_cache(maxsize=1)
def _curves(stored: StoredRun, trial_json: str) -> dict[str, ChartCurve]:
    trial = Trial.model_validate_json(trial_json)
    samples = stored.samples(trial)
    if len(samples) < 2:
        return {}
    loop = find_steps(samples, stored.notes(trial), cut_short=trial.outcome not in ("completed", "failed"))
    seconds = samples["t"]
    steps = np.nan_to_num(loop.column) if loop else np.zeros(len(samples))
    end, curves = _end_of_life(samples["held"]), {}
    for column in filter(samples.__contains__, COLUMNS):
        values = samples[column]
        if column == "held":
            # A new peak above the sample beside it is a spike that came and went between two samples.
            peak = np.fmax.accumulate(samples["peak"])
            peak[end:] = peak[-1]
            values = np.where(np.diff(peak, prepend=0) > 0, np.fmax(values, peak), values)
        known = np.isfinite(seconds) & (values >= 0) & (values < _LARGEST_VALUE)
        known[end + 1 :] = False
        if known.sum() >= 2:
            curves[column] = ChartCurve(seconds[known], steps[known], values[known])
    return curves


def _end_of_life(held: Column) -> int:
    """The last sample before the fall with which the case's processes end."""
    holds_on = np.flatnonzero((np.diff(held) >= 0) & (held[1:] >= MIB))
    return int(holds_on[-1]) + 1 if len(holds_on) else len(held) - 1


def line_name(results: Results, group: Group) -> str:
    if not group.label:
        return group.variant.name
    several = len({other.variant.name for other in results.groups}) > 1
    return f"{group.label}, {group.variant.name}" if several else group.label


def _charted(results: Results) -> list[Group]:
    """As many groups as there are colours. A matrix that has more gives up its other variants first."""
    groups = [group for group in results.groups if group.typical.outcome != "untested"]
    if len(groups) > len(COLOURS) and len(results.cells) > 1:
        groups = [group for group in groups if group in results.cells]
    if len(groups) <= len(COLOURS):
        return groups
    others = [group for group in groups if group is not results.main]
    spread = [others[round(place)] for place in np.linspace(0, len(others) - 1, len(COLOURS) - 1)]
    return [group for group in groups if group is results.main or group in spread]


def _limit(lines: list[ChartLine]) -> int | None:
    limits = {line.group.typical.limit_bytes for line in lines}
    near = any(line.curve.values.max() > NEAR_THE_LIMIT * min(limits) for line in lines)
    return limits.pop() if len(limits) == 1 and near else None
