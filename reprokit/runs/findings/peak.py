"""What held the memory when it was highest."""

from reprokit.runs.record import Record


class Holder(Record):
    """Memory that was first written while a line of the case ran, and that was still held at the peak."""

    lines: list[str]
    """`FILE:LINE`. There are several where lines took turns too quickly to be told apart."""
    code: str | None = None
    """The text of the line, if there is only one."""
    bytes: int
    is_running: bool = False
    """The line had not ended: these are its temporaries and its result, or what it had when it was killed."""


class Peak(Record):
    trial: int
    """The trial in which it was taken apart."""
    measured_trial: int
    """The trial that it stands for, which is as long as the case is written."""
    bytes: int
    """The peak of `trial`."""
    line: str | None = None
    """The line that reached it."""
    in_child: bool = False
    """The lines are those of a child process, which held more than any other."""
    holders: list[Holder] = []
    """The largest first."""
    other_bytes: int = 0
    """The interpreter's own, and that of lines too small to list."""
    outside_bytes: int = 0
    """Shared memory, and that of other processes."""
