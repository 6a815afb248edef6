"""What `minimize` found."""

from reprokit.runs.record import Record


class Minimization(Record):
    pass
