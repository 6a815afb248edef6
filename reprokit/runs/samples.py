"""A trial's samples, as columns.

On disk each sample is a line of JSON. The probe's own keys are `t` (seconds since the case started),
`held`, `shared` and `kernel` (parts of `held`), `kernel_rest` (kernel memory that may be caches), `cache`
(page cache), `peak` (the highest held memory so far, spikes between samples included), `cpu` (seconds of
processor time so far), `threads` and, on a GPU, `nvml`. docs/architecture.md lists those of single processes.
"""

import json
import math
from array import array
from collections.abc import Mapping, Sequence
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
                while batch := lines.readlines(1 << 20):
                    samples.extend(_parse(batch))
        return samples

    def first(self, count: int) -> "Samples":
        """The trial as it stood after so many samples."""
        return Samples.of({name: self[name][:count] for name in self._columns})

    def append(self, sample: Mapping[str, float]) -> None:
        self.extend([sample])

    def extend(self, samples: Sequence[Mapping[str, float]]) -> None:
        for name in set[str]().union(*samples) - self._columns.keys():
            self._columns[name] = array("d", [math.nan]) * self._count
        for name, column in self._columns.items():
            column.extend([sample.get(name, math.nan) for sample in samples])
        self._count += len(samples)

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


def _parse(lines: list[str]) -> list[dict[str, float]]:
    """Many lines in one call, which is several times faster; one by one only where some are damaged."""
    try:
        return [sample for sample in json.loads(f"[{','.join(lines)}]") if isinstance(sample, dict)]
    except ValueError:
        return [sample for line in lines for sample in _parse([line])] if len(lines) > 1 else []
