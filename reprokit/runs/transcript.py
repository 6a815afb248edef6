"""What a trial's script did, by line, and what that shows of a bug."""

import re
from typing import Literal

from reprokit.runs.evidence import Frame, Raised
from reprokit.runs.findings.unknown import WhyUnknown
from reprokit.runs.record import Record

Origin = Literal["library", "check", "script", "other"]
"""The report's library; the script's own test of a result of it; the script alone; some other code."""
Habit = Literal[
    "patches",
    "crashes",
    "sets-alarm",
    "hides-errors",
    "hides-warnings",
    "hides-output",
    "writes-unseen",
    "runs-text",
]


def is_of(frame: Frame, modules: list[str] | None) -> bool:
    """Whether it is a frame of the library that has these modules."""
    return not frame.in_case and (modules is None or re.split(r"[/.]", frame.file)[0] in modules)


class Statement(Record):
    """A statement of the script. Of a compound one, all but `last_line` and `acts` is about its first line."""

    line: int
    last_line: int
    reached: bool | None = None
    """None where that was not watched."""
    uses_library: bool = False
    """It names the library, or something that came from it."""
    acts: bool = False
    """It makes the library do something."""
    calls: list[str] = []
    """The last names of what it calls in the library, outermost first."""
    needs: list[int] = []
    """The statements that it depends on."""
    is_optional: bool = False
    """A script whose library behaves may leave it out, as it does a handler."""


class ScriptEvent(Record):
    kind: Literal["output", "value", "warning", "exception"]
    lines: list[int] = []
    """The script's statements on the stack, innermost first. Empty for native code's output and a library's thread."""
    text: str = ""
    error: Raised | None = None
    fate: Literal["caught", "future", "fatal"] | None = None
    origin: Origin = "other"
    is_relayed: bool = False
    """The script's own call wrote it, such as a `print`."""
    literals: str = ""
    """What the script itself put in, which may only have come back."""

    @property
    def printed(self) -> str:
        return self.text if self.kind == "output" else ""


class Transcript(Record):
    script: str
    library: str
    """Its name, for a sentence."""
    modules: list[str] | None = None
    """Those through which a script calls the library. None where it is Python itself."""
    statements: list[Statement] = []
    events: list[ScriptEvent] = []
    has_ended: bool = False
    """The process was not ended before the script was, so all that it reached is known."""
    is_cut: bool = False
    """Output was left out, though not where it had the words of the signature."""
    passed: bool = False
    """The statement at the signature's line ended with no exception, at least once."""
    raised: bool = False
    holds: list[str] = []
    """What `holds` gave: `true`, `false`, `nan` if it cannot be true, or the type of an exception."""
    holds_tests_library: bool = False
    holds_needs: list[int] = []
    habits: list[Habit] = []
    """What the script does that could forge or hide a bug."""
    is_about_marks: bool = False
    """The case's title speaks of spacing or punctuation, so those count in its output."""
    guard_seconds: float | None = None
    """The shortest time after which the script gives up waiting."""

    def at(self, line: int | None) -> Statement | None:
        """The innermost statement that has this line."""
        return next(
            (each for each in self.statements[::-1] if each.line <= (line or 0) <= each.last_line), None
        )

    def events_at(self, line: int | None) -> list[ScriptEvent]:
        """All, for no line. One with no place counts where that statement set the library to work."""
        statement = self.at(line)
        if not statement:
            return [] if line else self.events
        inside = range(statement.line, statement.last_line + 1)
        own = [each for each in self.events if any(number in inside for number in each.lines)]
        may_be_its = not own and statement.acts and statement.reached is not False
        return [each for each in self.events if not each.lines] if may_be_its else own


class Sighting(Record):
    """What a transcript shows of the signature that its trial ran with."""

    shows: bool | None
    why: WhyUnknown | None = None
    """Beside a no: what could have hidden the bug. It counts only if the case has also shown the bug."""
    is_criterion: bool = False
    """The yes rests on a test that the script makes, or on any error at a line, and on no quoted result."""
    line: int | None = None
    """The statement at which it showed."""
    error: Raised | None = None
    """The reported exception, or else another one at its place."""
    did: str | None = None
    """What the script did, as a clause, where it printed and raised nothing that says so."""
    behaved: list[int] = []
    """The statements that ran without the bug. A trial that showed it can say which of them matters."""
