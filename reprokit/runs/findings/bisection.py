"""What `bisect` found."""

from reprokit.runs.record import Record


class Bisection(Record):
    pass
