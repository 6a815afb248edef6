"""What `explain` found."""

from typing import Literal

from reprokit.frameworks.sighting import Mechanism
from reprokit.runs.evidence import BugKind
from reprokit.runs.findings.peak import Peak
from reprokit.runs.record import Record

Cause = Literal[
    "python-objects",
    "native-heap",
    "allocator",
    "buffer",
    "shared-memory",
    "kernel",
    "tensors",
    "js-heap",
    "gpu",
    "peak",
    "none",
    "unknown",
]
Part = Literal[
    "python-objects",
    "native-heap",
    "live",  # Python objects or native heap, where the two were not told apart
    "freed",
    "shared-memory",
    "kernel",
    "tensors",
    "js-heap",
    "child-processes",
    "other",
]
Unit = Literal["step", "second"]


class Site(Record):
    """A place whose allocations stayed alive."""

    line: str | None = None
    """`FILE:LINE` of the innermost code of the case."""
    inside: str | None = None
    """`FILE:LINE` of the library code that it had called."""
    function: str | None = None
    """The native or JavaScript function that allocated."""
    kind: Literal["python", "native", "any", "tensors", "js"]
    growth_bytes: float
    growth_count: float | None = None


class Buffer(Record):
    """A buffer of a tf.data pipeline."""

    op: Literal["shuffle", "cache", "prefetch"]
    line: str
    elements: int | None = None
    """What it holds when it is full."""
    is_exact: bool = True
    """False where the data set's length is unknown, so that `elements` is only the most that was allowed."""
    element_bytes: int | None = None
    sampled: bool = False
    """`element_bytes` is the mean of the first few elements, since their shapes do not fix it."""
    full_bytes: int | None = None
    held_before_bytes: int = 0
    """What the process held when the pipeline was defined."""
    is_cause: bool = False


class Keeper(Record):
    """What keeps the growing objects alive."""

    path: str
    """The chain of references to them, such as `Trainer.meter.history`."""
    owner: Literal["case", "library"]
    """Whose code defines the last variable or attribute of that chain."""


class Leak(Record):
    """A part of the growth that has a variable or a line of its own."""

    cause: Cause
    line: str | None = None
    """`FILE:LINE` of the case's code that adds to the keeper, or else that allocates."""
    kept_by: Keeper | None = None
    growth_bytes: float
    share: float = 1


class Workaround(Record):
    """A remedy that was tried, and what it did."""

    name: str
    works: bool | None = None
    """None where that could not be told; `note` says why."""
    how: str
    """What to do, as a phrase. `Backticks` mark code."""
    trial: int | None = None
    growth_bytes: float | None = None
    peak_bytes: int | None = None
    steps: int | None = None
    time_ratio: float | None = None
    """The time of a step, as a multiple of the measured trial's."""
    note: str | None = None
    diff: str | None = None
    """The change that it made to the case's code, as a unified diff."""
    is_relief: bool = False
    """It only gives back the freed memory around what still grows, so it is never recommended."""
    breaks_script: bool = False
    """The script fails with it, whatever it does to the growth."""


class Explanation(Record):
    """Every rate is for each `unit`."""

    bug: BugKind = "memory"
    """For any other kind there is no cause, and the workarounds are the switches that were tried."""
    cause: Cause = "unknown"
    mechanism: Mechanism | None = None
    """What the program does to make that memory grow."""
    line: str | None = None
    """`FILE:LINE` of the case's code that does it, or else that of the largest leak."""
    provisional: bool = False
    """Only the measured trial has shown the cause, since there was no time to confirm it."""
    reason: str = "It was stopped before it came to a cause."
    """The cause and its evidence, in a sentence or two."""
    trial: int | None = None
    """The measured trial that is explained."""
    unit: Unit = "step"
    growth_bytes: float | None = None
    """That trial's growth, where the workarounds are judged by growth and not by their peak."""
    parts: dict[Part, float] = {}
    """The growth of each kind of memory."""
    leaks: list[Leak] = []
    sites: list[Site] = []
    kept_by: Keeper | None = None
    library: str | None = None
    """The package that `kept_by` belongs to, where its owner is a library."""
    types: dict[str, float] = {}
    """The growth in the number of objects of each type."""
    tensorflow: dict[str, float] = {}
    """The growth in TensorFlow's own counts."""
    buffers: list[Buffer] = []
    peak: Peak | None = None
    workarounds: list[Workaround] = []
    recommended: str | None = None
    """The name of a workaround that was seen to work."""
    skipped: list[str] = []
    """What was not tried, and why."""
    out_of_time: bool = False
    """Whether something was left out for lack of time."""

    def withdraw_cause(self) -> None:
        self.cause, self.provisional, self.parts, self.types = "unknown", False, {}, {}
        self.kept_by, self.library, self.line, self.sites, self.leaks = None, None, None, [], []
