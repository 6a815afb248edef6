"""A trial's samples, as columns.

On disk each sample is a line of JSON. The probe's own keys are `t` (seconds since the case started),
`held`, `shared` (the part of `held` that is shared memory), `cache` (page cache), `peak` (the highest
held memory so far, spikes between samples included) and, on a GPU, `nvml`. Every other key is a
counter that the agent published from inside the case; docs/architecture.md lists them.
"""

import json
import math
from array import array
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.float64]


class Samples:
    """Equally long columns by name. NaN stands where a sample lacks a key."""

    def __init__(self) -> None:
        self._columns: dict[str, array[float]] = {}
        self._count = 0

    @classmethod
    def of(cls, columns: Mapping[str, Column]) -> "Samples":
        samples = cls()
        samples._columns = {name: array("d", values) for name, values in columns.items()}
        samples._count = len(columns["t"])
        return samples

    @classmethod
    def read(cls, path: Path) -> "Samples":
        """The samples in a file, less any line that a kill cut short."""
        samples = cls()
        if path.exists():
            with path.open(encoding="utf-8", errors="replace") as lines:
                for line in lines:
                    try:
                        samples.append(json.loads(line))
                    except ValueError:
                        continue
        return samples

    def append(self, sample: Mapping[str, float]) -> None:
        for name in sample.keys() - self._columns.keys():
            self._columns[name] = array("d", [math.nan]) * self._count
        for name, column in self._columns.items():
            column.append(sample.get(name, math.nan))
        self._count += 1

    @property
    def names(self) -> list[str]:
        return sorted(self._columns)

    def __len__(self) -> int:
        return self._count

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def __getitem__(self, name: str) -> Column:
        """A copy of a column; all NaN for a quantity that was not measured."""
        return np.array(self._columns[name]) if name in self else np.full(self._count, np.nan)
