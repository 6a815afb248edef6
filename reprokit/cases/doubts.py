"""Why a real bug may not show in a case, or why what shows may be no bug."""

from collections.abc import Callable
from typing import Annotated, Literal, Self, get_args

from pydantic import PlainSerializer, WrapValidator

About = Literal["script", "release", "untried", "own-doing"]
"""What would settle it: another script, the reporter's own build, or a trial that shows the bug.

The last kind alone doubts a yes: the script may itself do what is looked for.
"""


class Doubt(str):
    """A doubt that something can settle. Any other is plain text."""

    about: About

    def __new__(cls, text: str, about: About = "script") -> Self:
        doubt = super().__new__(cls, text)
        doubt.about = about
        return doubt


def about(doubt: str) -> About | None:
    return doubt.about if isinstance(doubt, Doubt) else None


def _read(value: object, as_text: Callable[[object], str]) -> str:
    text = value if isinstance(value, Doubt) else as_text(value)
    kind = next((each for each in get_args(About) if text.startswith(f"[{each}] ")), None)
    return Doubt(text.partition(" ")[2], kind) if kind else text


def _written(doubt: str) -> str:
    return f"[{about(doubt)}] {doubt}" if about(doubt) else doubt


Stored = Annotated[str, WrapValidator(_read), PlainSerializer(_written)]
"""`case.toml` has it as text, such as "[script] the script never calls `f`"."""
