"""Progress and warnings, on stderr."""

import sys

from reprokit.text import printable

_CLEAR_LINE = "\r\x1b[K"


def say(message: str) -> None:
    """A line of progress."""
    start = _CLEAR_LINE if sys.stderr.isatty() else ""
    print(f"{start}{printable(message)}", file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def status(message: str) -> None:
    """A passing line that the next one overwrites. Only a terminal shows it."""
    if sys.stderr.isatty():
        print(f"{_CLEAR_LINE}{printable(message)[:78]}", end="", file=sys.stderr, flush=True)
