"""Where a trial raised, crashed or hung. Every list of frames has the innermost first."""

from typing import Literal

from reprokit.runs.record import Record

Basis = Literal["quotation", "measurement", "criterion"]
BugKind = str
"""The name of a kind in `bugs/kinds.py`."""
HangKind = Literal["deadlock", "busy-loop", "slow-progress", "unknown"]
StandInKind = Literal["data", "weights", "images", "tables", "cpu", "models"]


class StandIn(Record):
    """Something that the script asked for, and got in place of the reporter's."""

    kind: StandInKind
    words: str


class Frame(Record):
    """A frame of Python, or of JavaScript."""

    file: str
    """Relative to the case, or to the folder that the library is installed in."""
    line: int | None = None
    function: str | None = None
    source: str | None = None
    """The text of that line."""
    in_case: bool = False

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class NativeFrame(Record):
    library: str
    """The file's name, with no folder."""
    function: str | None = None
    """Without its parameters. None where the library has no symbol for it."""

    @property
    def place(self) -> str:
        return f"{self.function or '??'} ({self.library})"


class Thread(Record):
    """One thread's stack, or that of several alike."""

    process: str = "main"
    """`main`, or `child 1` and so on by the order of their starts. One that is not Python is, say, `child sh`."""
    name: str | None = None
    count: int = 1
    """How many threads of the process had this very stack."""
    state: Literal["raised", "crashed", "running", "waiting"] | None = None
    waits_for: str | None = None
    """Such as "a lock" or "a child process"."""
    python: list[Frame] = []
    native: list[NativeFrame] = []


class Stack(Record):
    """The frames of every thread that matters, one thread after another. `Trial.threads` has them apart."""

    python: list[str] = []
    """Each as `FILE:LINE`."""
    native: list[str] = []
    """Each as `FUNCTION (LIBRARY)`."""


class Raised(Record):
    """An exception that nothing caught."""

    type: str
    """The class's own name, such as `InvalidArgumentError`."""
    module: str | None = None
    """None for a built-in one."""
    bases: list[str] = []
    """The names of its base classes, the nearest first."""
    message: str = ""
    frames: list[Frame] = []
    causes: list["Raised"] = []
    """What it was raised from or during, the nearest first. These have no causes of their own."""
    process: str = "main"
    thread: str | None = None
    """None for the main thread."""

    @property
    def own_frame(self) -> Frame | None:
        """The innermost that is in the case's own code."""
        return next((frame for frame in self.frames if frame.in_case), None)

    @property
    def is_at_an_import(self) -> bool:
        return bool(
            self.own_frame and (self.own_frame.source or "").lstrip().startswith(("import ", "from "))
        )

    def is_a(self, *names: str) -> bool:
        """Whether it is of one of these classes, or of one that is derived from them."""
        return not {self.type, *self.bases}.isdisjoint(names)


class Caught(Record):
    """A type of error that the case swallowed in one place, and that may have kept it from its work."""

    type: str
    line: str | None
    """`FILE:LINE` of the `except`, `suppress` or `catch`. None for the errors of futures."""
    times: int
    """At least so many, and fewer than twice as many."""
    ends_a_loop: bool = False
    """The clause stands around a loop, so one error can skip all of its work."""


class Crashed(Record):
    """What a crash is known by."""

    signal: int
    check: str | None = None
    """The message of the failed check or assertion, with no time, file or line before it."""
    frames: list[str] = []
    """The first native functions past the machinery of aborting. One with no symbol is its library's name."""
    line: Frame | None = None
    """The case's innermost Python frame."""
    is_stack_overflow: bool = False
    process: str = "main"
    """A child's crash counts even though the main process goes on."""


class Hung(Record):
    """What a trial was doing when it was ended. Only a deadlock and a busy loop are hangs."""

    kind: HangKind
    reason: str
    """The evidence, in a sentence."""
    seconds: float | None = None
    """How long it had shown no progress."""
    places: list[Frame] = []
    """What the hang is known by: for each thread that is stuck in the case's code, its innermost frame there.

    Of a busy loop, the line of its `while`.
    """
    calls: list[str] = []
    """The library functions that those frames had called, as `FILE:FUNCTION`."""
    states: list[str] = []
    """Of a busy loop, fingerprints of the values that decide its end."""

    @property
    def is_hang(self) -> bool:
        return self.kind in ("deadlock", "busy-loop")
