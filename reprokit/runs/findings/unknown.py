"""Why a run or a trial could not tell. The codes are public: docs/commands.md lists each."""

from typing import Literal

from reprokit.runs.record import Record

UnknownCode = Literal[
    "unfinished",
    "out-of-time",
    "not-for-running",
    "no-script",
    "no-criterion",
    "no-environment",
    "needs-gpu",
    "needs-download",
    "stand-in",
    "limit-too-small",
    "other-failure",
    "not-reached",
    "library-not-called",
    "own-doing",
    "other-place",
    "other-error",
    "other-functions",
    "other-output",
    "needs-line",
    "guarded",
    "hidden",
    "not-ruled-out",
    "not-measured",
    "flaky",
    "inconclusive",
]


class WhyUnknown(Record):
    code: UnknownCode
    message: str
    """In whole sentences."""
