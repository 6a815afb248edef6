"""How a replay compares with its report."""

from reprokit.runs.record import Record


class Replay(Record):
    pass
