"""The hidden comment at the end of a report: its results, and hashes of what it shows.

It holds no code. The hashes notice an edit, but anyone can recompute them: they are not a signature.
"""

import datetime
import hashlib
import re
from typing import Literal

from reprokit.cases.model import Outcome, Verdict
from reprokit.runs.evidence import Crashed, Hung, Raised
from reprokit.runs.findings.output import Printed
from reprokit.runs.findings.slowdown import Timing
from reprokit.runs.model import Trial
from reprokit.runs.record import Record

REPORT_FORMAT = 1
MARKER = "<!-- reprokit report"
FIRST_LINE = f"{MARKER} format={REPORT_FORMAT} -->"
MANIFEST_START = "<!-- reprokit data "

State = Literal["whole", "redacted", "cut"]


class Part(Record):
    """A file of the case, or the lock, as the report was written."""

    state: State = "whole"
    digest: str | None = None
    """Of the text shown. None where nothing of it is shown."""


class RecordedGrowth(Record):
    """Of GPU memory, or of tensors."""

    verdict: Verdict = "inconclusive"
    growth_bytes_per_step: float | None = None
    growth_count_per_step: float | None = None


class RecordedResult(Record):
    """What a variant did in the report's environment. Of repeats, the typical trial."""

    variant: str
    outcome: Outcome
    verdict: Verdict
    shows_bug: bool | None = None
    growth_bytes_per_step: float | None = None
    growth_bytes_per_second: float | None = None
    peak_bytes: int | None = None
    signal: int | None = None
    gpu: RecordedGrowth | None = None
    tensors: RecordedGrowth | None = None
    error: Raised | None = None
    crash: Crashed | None = None
    hang: Hung | None = None
    printed: Printed | None = None
    timing: Timing | None = None
    was_lengthened: bool = False
    trials: int = 1
    hits: int = 0
    """How many of the trials showed the bug."""

    def as_trial(self) -> Trial:
        """The trial, as far as it was recorded."""
        return Trial.model_validate({"number": 0, "engine": "", "limit_bytes": 0, **self.model_dump()})


class Manifest(Record):
    case: str
    is_project: bool = False
    """Then it shows none of the files."""
    files: dict[str, Part] = {}
    lock: Part | None = None
    """None where the environment had no lock."""
    as_of: datetime.date | None = None
    engine: str | None = None
    python: str | None = None
    node: str | None = None
    packages: dict[str, str] = {}
    reproduced: bool | None = None
    results: list[RecordedResult] = []

    def comment(self) -> str:
        # Inside JSON these occur only in strings, where they could end the comment or mention someone.
        data = re.sub(r"[<>@]|-(?=-)", _escaped, self.model_dump_json(exclude_defaults=True))
        return f"{MANIFEST_START}{data} -->"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]


def _escaped(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"
