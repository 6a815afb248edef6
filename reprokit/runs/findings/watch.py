"""What `watch` knows of the processes that it measured. The figures are in the run's one trial."""

from typing import Literal

from reprokit.runs.record import Record


class WatchedProcess(Record):
    pid: int
    program: str
    """With its script or module, but no argument: those may hold secrets."""


class Watch(Record):
    processes: dict[str, WatchedProcess]
    """By the names that a trial gives them: `main`, `child 1` and so on."""
    ended_by: Literal["time", "user", "exit"] | None = None
    """None where reprokit was killed."""
    room_bytes: int
    """How much more they could have taken at the start, before the limit."""
    descriptor_limit: int | None = None
    growing: WatchedProcess | None = None
    """The one whose memory rose most."""
    seconds_to_limit: float | None = None
    """From the last sample, at the rate that was measured."""
    seconds_to_descriptor_limit: float | None = None
