"""Which of several tests leak."""

from reprokit.runs.record import Record


class MeasuredTest(Record):
    test: str
    """Its pytest id, which is also the label of its trials."""
    leaks: bool | None = None
    """None if it failed, crashed, was skipped or was not reached, or if its verdict is inconclusive."""
    skipped: bool = False
