"""The loops that the agent counted, read from a trial's samples and notes.

The agent publishes a counter for each: `loop_LINE` or `comprehension_LINE`, `mark` for a marked point, and `fit`,
`evaluate`, `predict` and `optimizer` for a framework's. A server has `route_N`, from the supervisor.
A hash of the file follows for any but the entry script, and a
child process's columns start with `child1.` and so on. All of this comes from inside the case, so none is trusted.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from reprokit.runs.model import StepKind
from reprokit.runs.samples import Column, Samples

Notes = Sequence[Mapping[str, object]]

BATCHES = {
    "fit": "a training batch",
    "evaluate": "a batch of evaluate",
    "predict": "a batch of predict",
    "optimizer": "an optimizer step",
}
_LARGEST_COUNT = 2.0**53
_COLUMN = re.compile(
    r"(?P<process>child[1-9][0-9]?\.|)"
    r"(?P<key>(?:(?:loop|comprehension)_(?P<line>[1-9][0-9]{0,6})|mark)(?P<module>_[0-9a-f]{8})?"
    r"|fit|evaluate|predict|optimizer|route_[1-9][0-9]?)"
)
_FILE = re.compile(r"[^`\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,200}")


@dataclass(frozen=True, eq=False)
class Loop:
    """One counter of one process, over all the times that its loop was entered."""

    process: str
    """What its columns start with: nothing for the main process."""
    key: str
    counts: Column
    """The passes made by each sample; NaN before it began."""
    entries: Column
    firsts: Column
    """Its passes when it was last entered, for as long as its entries are few."""
    faults: Column
    """The pages that its thread touched for the first time while it ran."""
    order: int
    """Its place among the loops by when each was first entered."""
    facts: Mapping[str, object]
    """What the agent read from its text; see `loop_facts` there."""
    file: str | None
    line: int | None
    in_module: bool
    rises_between_runs: bool
    """By the agent's readings at its first few entries and exits, memory rises around it and not in it."""

    @property
    def kind(self) -> StepKind:
        if self.key.startswith("route_"):
            return "request"
        return "test" if self.tests else cast(StepKind, self.key.partition("_")[0])

    @property
    def tests(self) -> int:
        """How many tests each pass runs, if these are the probe's repeats of them."""
        return whole_number(self.facts.get("tests")) or 0

    @property
    def place(self) -> str | None:
        return f"{self.file}:{self.line}" if self.file and self.line else None

    @property
    def label(self) -> str:
        """What one step is, such as "the loop on line 12"."""
        if self.kind in BATCHES:
            return BATCHES[self.kind]
        if self.kind == "request":
            return f"a request to `{route_name(self.facts)}`"
        if self.tests:
            return "one run of the test" if self.tests == 1 else f"one run of the {self.tests} tests"
        if not self.line:
            return "the marked point"
        return f"the {self.kind} on line {self.line}" + (
            f" of `{self.file}`" if self.in_module and self.file else ""
        )

    @property
    def lane(self) -> int:
        """Its thread or asyncio task; 0 is the main thread."""
        return whole_number(self.facts.get("lane")) or 0

    @property
    def is_marked(self) -> bool:
        return self.kind == "mark" or self.has("marked")

    @property
    def only_waits(self) -> bool:
        return self.facts.get("waits") == "only"

    def has(self, fact: str) -> bool:
        return self.facts.get(fact) is True


@dataclass(frozen=True, eq=False)
class Steps:
    """A loop's passes from one sample to another."""

    loop: Loop
    column: Column
    """The passes made by each sample since `first`; NaN before the start, and constant after the end."""
    first: int
    """The counter's value at the start."""
    start: int
    stop: int
    """The places of the first sample, and of the first with the last count."""
    began: float
    ended: float

    @classmethod
    def of(cls, loop: Loop, times: Column, start: int = 0, stop: int | None = None) -> "Steps":
        """Those of the loop's passes that fall between two samples."""
        counts = loop.counts
        stop = len(counts) - 1 if stop is None else stop
        first = int(np.nan_to_num(counts[start - 1])) if start else 0
        # Where the loop is entered anew at either end, the agent has the exact count.
        first, last = (
            _count_at_entry(loop, start, first),
            _count_at_entry(loop, stop + 1, np.nan_to_num(counts[stop])),
        )
        column = np.minimum(counts, max(first, last)) - first
        start = min(stop, max(start, int(np.argmax(column > 0 if first else column >= 0))))
        column[:start] = np.nan
        column[start:] = np.nan_to_num(column[start:]).clip(0)
        stop = int(np.argmax(column == column[-1]))
        return cls(loop, column, first, start, stop, float(times[start]), float(times[stop]))

    @property
    def key(self) -> str:
        """The column of the samples."""
        return self.loop.process + self.loop.key

    @property
    def label(self) -> str:
        return self.loop.label

    @property
    def count(self) -> int:
        return int(self.column[-1])

    @property
    def seconds(self) -> float:
        return self.ended - self.began

    @property
    def entries(self) -> float:
        """How often the loop was entered. Infinite where that was not counted."""
        entries = self.loop.entries
        if np.isnan(entries[self.stop]):
            return np.inf
        return (
            float(
                entries[max(self.start, self.stop - 1)]
                - (np.nan_to_num(entries[self.start - 1]) if self.start else 0)
            )
            or 1
        )

    def shared(self, other: "Steps") -> int:
        """The samples that both cover."""
        return max(0, min(self.stop, other.stop) - max(self.start, other.start) + 1)


def _count_at_entry(loop: Loop, place: int, otherwise: float) -> int:
    is_new = 0 < place < len(loop.firsts) and loop.firsts[place] > np.nan_to_num(loop.firsts[place - 1])
    return int(loop.firsts[place] if is_new else otherwise)


def counted_loops(samples: Samples, notes: Notes) -> list[Loop]:
    facts: dict[str, Mapping[str, object]] = {}
    for note in notes:
        if note.get("kind") == "loop":
            facts.setdefault(str(note.get("key")), note)
    order = {key: place for place, key in enumerate(facts)}
    abandoned, rising_between = (
        {str(note.get("key")) for note in notes if note.get("kind") == kind}
        for kind in ("inner-loop", "rises-between-runs")
    )
    loops = []
    for name in samples.names:
        found = _COLUMN.fullmatch(name)
        if not found or found["key"] in abandoned or np.isnan((counts := count_column(samples, name))[-1]):
            continue
        fact = facts.get(found["key"], {})
        file = fact.get("file")
        loops.append(
            Loop(
                process=found["process"],
                key=found["key"],
                counts=counts,
                entries=count_column(samples, f"{name}.entries"),
                firsts=count_column(samples, f"{name}.first"),
                faults=count_column(samples, f"{name}.faults"),
                order=order.get(found["key"], 0),
                facts=fact,
                file=file if isinstance(file, str) and _FILE.fullmatch(file) else None,
                line=int(found["line"]) if found["line"] else whole_number(fact.get("line")),
                in_module=bool(found["module"]),
                rises_between_runs=found["key"] in rising_between,
            )
        )
    return loops


def route_name(note: Mapping[str, object]) -> str | None:
    """`POST /login`, if this is the note of a route."""
    found = _FILE.match(name) if isinstance(name := note.get("route"), str) else None
    return found[0] if found and note.get("kind") == "loop" else None


def count_column(samples: Samples, name: str) -> Column:
    """A counter that only rises. It keeps its value once it has left the board."""
    counts = samples[name]
    counts[~((counts >= 0) & (counts < _LARGEST_COUNT))] = np.nan
    return np.asarray(np.fmax.accumulate(np.floor(counts)))


def script_end(samples: Samples, process: str = "") -> float:
    """The time of the first sample after the script's code ended, or else of the last sample."""
    times = samples["t"]
    ended = np.flatnonzero(samples[f"{process}ended"] > 0)
    return float(times[ended[0] if len(ended) else -1])


def whole_number(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < _LARGEST_COUNT else None
