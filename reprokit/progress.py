"""Progress, as events for the listener of the current context."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace

from reprokit.text import printable
from reprokit.units import format_size


@dataclass(frozen=True)
class Event:
    text: str
    """What happened, in a line for people."""

    def __str__(self) -> str:
        return self.text


class Message(Event):
    """A line of progress."""


class Warned(Event):
    """Something that the user should know when reading the result."""


class Status(Event):
    """A passing state, which the next event outdates."""


@dataclass(frozen=True)
class Advanced(Status):
    """How far a download, a build or an inbox has come. Events with one key are about the same work."""

    key: int
    title: str
    done: int
    total: int | None
    amount: str
    """`done` and `total` in words, such as "3 of 41 packages"."""


@dataclass(frozen=True)
class Rows(Status):
    """The stages of a triage, or the latest issues of an inbox: a name and a state for each."""

    key: int
    rows: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Over(Status):
    """The work with this key has ended, well or not."""

    key: int


@dataclass(frozen=True)
class TrialEvent(Event):
    number: int
    variant: str
    label: str | None


class TrialStarted(TrialEvent):
    """The environment is ready, and the trial is about to run."""


@dataclass(frozen=True)
class TrialSampled(TrialEvent):
    seconds: float
    held_bytes: int
    limit_bytes: int
    title: str = ""
    figures: str = ""
    """`text` is the title and then these."""


@dataclass(frozen=True)
class TrialEnded(TrialEvent):
    outcome: str
    verdict: str | None
    seconds: float | None
    growth_bytes_per_step: float | None


Listener = Callable[[Event], object]

_keys = itertools.count(1)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextlib.contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Give the listener the events of this block, and of its `threads.Pool`s. None keeps the current one."""
    token = _listener.set(_listener.get() if listener is None else listener)
    try:
        yield
    finally:
        _listener.reset(token)


def prefixed(prefix: str) -> contextlib.AbstractContextManager[None]:
    """Mark the lines of this block, to tell them from those of work that runs beside it."""
    listener = _listener.get() or (lambda _: None)

    def marked(event: Event) -> Event:
        if isinstance(event, TrialSampled):
            event = replace(event, title=prefix + event.title)
        is_a_line = isinstance(event, Message | TrialEvent)
        return replace(event, text=prefix + event.text.lstrip("\n")) if is_a_line else event

    return listening(lambda event: listener(marked(event)))


def without_messages() -> contextlib.AbstractContextManager[None]:
    """For a block that its caller has announced. Warnings and bars still pass."""
    listener = _listener.get() or (lambda _: None)
    return listening(lambda event: type(event) is Message or listener(event))


def print_line(event: Event) -> None:
    """A listener for a log, which has no use for passing states."""
    if not isinstance(event, Status | TrialSampled):
        print(printable(event.text), flush=True)


def send(event: Event) -> None:
    if (listener := _listener.get()) is not None:
        listener(event)


def say(text: str) -> None:
    send(Message(text))


def warn(text: str) -> None:
    send(Warned(text))


def sampled(
    names: tuple[int, str, str | None], seconds: float, held: float, limit: int, title: str, figures: str
) -> None:
    send(TrialSampled(f"{title}: {figures}", *names, seconds, int(held), limit, title, figures))


@contextlib.contextmanager
def bar(title: str, total: int | None, unit: str) -> Iterator[Callable[[int], None]]:
    """Give a function to call with how much is done. `unit` is `bytes`, or a plural such as `packages`."""
    key = next(_keys)
    written, after = (format_size, "") if unit == "bytes" else ("{:,}".format, f" {unit}")

    def advance(done: int) -> None:
        amount = written(done) + (f" of {written(total)}" if total else "") + after
        send(Advanced(f"{title}: {amount}", key, title, done, total, amount))

    advance(0)
    try:
        yield advance
    finally:
        send(Over(f"{title}: ended", key))


@contextlib.contextmanager
def rows(title: str) -> Iterator[Callable[[Iterable[tuple[str, str]]], None]]:
    """Give a function to call with all the rows, whenever one changes."""
    key = next(_keys)

    def show(named: Iterable[tuple[str, str]]) -> None:
        shown = tuple(named)
        send(Rows(f"{title}: " + "; ".join(map(" ".join, shown)), key, shown))

    try:
        yield show
    finally:
        send(Over(f"{title}: ended", key))
