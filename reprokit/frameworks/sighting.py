"""`MechanismSeen`: what a framework was seen to do at every step, as the probe's `mechanisms` plugin notes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from reprokit.frameworks.editing import Loop, Source

Mechanism = Literal[
    "autograd-graph",
    "recompilation",
    "graph-growth",
    "kernel-cache",
    "copy-on-write",
    "worker-cache",
    "caching-allocator",
    "fragmentation",
]


@dataclass(frozen=True)
class RanLine:
    """A line of the case, as it ran."""

    line: str
    graphs: dict[str, Literal["scalar", "tensor", "tuple"]]
    """Its function's variables that had an autograd graph."""


@dataclass(frozen=True)
class ArgumentChange:
    """How an argument differs from one call to the next."""

    kind: Literal["shape", "number", "value", "object"]
    examples: list[str]
    argument: str | None = None
    position: int | None = None


@dataclass(frozen=True)
class MechanismSeen:
    mechanism: Mechanism
    package: str | None = None
    """The framework whose evidence it is."""
    rate: float = 0
    """How many nodes, compilations, kernels or bytes it adds with each step or second."""
    counted: str | None = None
    """What `rate` counts, where the mechanism leaves that open."""
    needs_cure: bool = False
    """Harmless programs do this too, so only a cure that helps shows that it is why memory grows."""
    line: str | None = None
    holder: str | None = None
    """The path of the variable that keeps the growth, or that is copied."""
    owner: Literal["case", "library"] = "case"
    library: str | None = None
    statements: list[RanLine] = field(default_factory=list)
    """For a kept graph: the line that keeps it, then the line that called that one."""
    calls_backward: bool = True
    makes_models: bool = False
    function: str | None = None
    """The case's function that is compiled."""
    defined_at: str | None = None
    change: ArgumentChange | None = None
    bound: int | None = None
    """The most entries of a cache, or the length of what is copied."""
    is_plain: bool = False
    """What is copied is a list of only strings or only numbers."""


@dataclass(frozen=True)
class Observed:
    """A case, and what was seen in it. A cure is made from this."""

    seen: MechanismSeen
    files: Mapping[str, bytes]
    packages: Mapping[str, str]
    step_line: str | None

    def source(self, place: str | None = None) -> Source | None:
        """A fresh copy of the file with this place, by default the sighting's line."""
        return Source.at(self.files, place or self.seen.line)

    def loop(self) -> tuple[Source, Loop] | None:
        """The loop that makes the steps, or else the innermost around the sighting's line."""
        sources = filter(None, (self.source(self.step_line), self.source()))
        return next(((source, loop) for source in sources if (loop := source.loop())), None)
