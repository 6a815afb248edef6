"""What `triage` did."""

from reprokit.runs.record import Record


class Triage(Record):
    pass
