"""How long trials took, for a report of a slowdown."""

from reprokit.runs.record import Record


class Timing(Record):
    """One trial's time."""

    seconds: float
    """Without the imports, unless the script does nothing else."""
    import_seconds: float | None = None
    """None where they could not be timed apart."""
    is_baseline: bool = False
    timeit_seconds: float | None = None
    """How long the script's own `timeit` measured. `seconds` is then that of one pass of what it timed."""
    is_cut_off: bool = False
    """The timeout ended it, so `seconds` and `ratio` are lower bounds, and both count the imports."""
    ratio: float | None = None
    """Its time over that of the baseline's trial that followed it."""
    interval: tuple[float, float] | None = None
    """The 95% interval of that ratio, over all the pairs of its variant and environment."""


class TimeComparison(Record):
    """The first variant in the first environment, beside what it is said to be slower than."""

    baseline: str
    ratio: float | None = None
    """The geometric mean over the pairs."""
    interval: tuple[float, float] | None = None
    pairs: int = 0
    seconds: float | None = None
    baseline_seconds: float | None = None
    """Both are medians."""
    baseline_trial: int | None = None
