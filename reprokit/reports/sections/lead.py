"""What an experiment adds to the top of a report."""

from dataclasses import dataclass, field

from reprokit.runs.model import Trial


@dataclass(frozen=True)
class Lead:
    """Whole sentences of plain text, in the order that a headline has them. `Backticks` mark code."""

    opening: str | None = None
    """Replaces the usual opening: reproduced or not, on what, how fast."""
    why: str | None = None
    since: str | None = None
    """Since when, and fixed in what."""
    workaround: str | None = None
    """Replaces the sentence about the case's own `fix` variants."""
    closing: str | None = None
    caveats: list[str] = field(default_factory=list)
    """What a reader must know to weigh the result. They stand under the headline, not in it."""
    trials: list[Trial] | None = None
    """The trials for the chart and the table, in place of the `measure` ones. The first that shows the
    bug also gives the environment block, the lock and the results that a replay compares with."""
