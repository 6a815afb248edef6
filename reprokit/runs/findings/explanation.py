"""What `explain` found."""

from reprokit.runs.record import Record


class Explanation(Record):
    pass
