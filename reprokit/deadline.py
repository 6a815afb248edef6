"""A hard deadline that works in any thread. A deadline is a reading of `time.monotonic()`.

Python cannot interrupt a thread, so whatever can wait for long does its waiting through this module.
"""

import contextlib
import functools
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

_SECONDS_TO_NOTICE = 0.2
"""How long a wait may go on once its work has been cancelled."""
_THREAD_NAME = "reprokit-background"

_deadline = ContextVar("deadline", default=math.inf)
_part_of: ContextVar[tuple["Background[Any]", ...]] = ContextVar("part_of", default=())


class OutOfTime(BaseException):
    """The budget is spent. Like Ctrl-C, it passes the handlers of ordinary errors and is cleaned up after."""


@contextlib.contextmanager
def cut_off_at(deadline: float) -> Iterator[None]:
    """End the block's trials, builds, downloads and waits with `OutOfTime`. An earlier deadline still holds."""
    token = _deadline.set(min(deadline, _deadline.get()))
    try:
        check()
        yield
    finally:
        _deadline.reset(token)


def left(at_most: float = threading.TIMEOUT_MAX) -> float:
    """The seconds until the deadline, for use as a timeout."""
    return max(0.001, min(at_most, _deadline.get() - time.monotonic()))


def check() -> None:
    if any(work.is_cancelled for work in _part_of.get()):
        raise KeyboardInterrupt from None
    if time.monotonic() >= _deadline.get():
        raise OutOfTime from None


def sleep(seconds: float) -> None:
    time.sleep(left(seconds))
    check()


@contextlib.contextmanager
def stopping(stop: Callable[[], object], after: float = threading.TIMEOUT_MAX) -> Iterator[None]:
    """Call `stop` at the deadline or after these seconds, to wake the block from what it waits for."""
    timer = threading.Timer(left(after), stop)
    timer.daemon = True
    timer.start()
    for work in _part_of.get():
        work.stops.append(stop)
    try:
        check()
        yield
    except Exception:
        check()  # being stopped is why it failed
        raise
    finally:
        timer.cancel()
        for work in _part_of.get():
            work.stops.remove(stop)
    check()


class Background(Generic[T]):
    """Work in a thread of its own, with its caller's listener and deadline."""

    def __init__(self, work: Callable[[], T]) -> None:
        self.is_cancelled = False
        self.stops: list[Callable[[], object]] = []
        self.future: Future[T] = Future()
        run = copy_context().run
        threading.Thread(target=run, args=[self._run, work], name=_THREAD_NAME, daemon=True).start()

    def _run(self, work: Callable[[], T]) -> None:
        _part_of.set((*_part_of.get(), self))
        try:
            self.future.set_result(work())
        except BaseException as error:
            self.future.set_exception(error)

    def cancel(self) -> None:
        """End it as Ctrl-C would."""
        self.is_cancelled = True
        for stop in list(self.stops):
            stop()

    def join(self, until: float = math.inf) -> None:
        """Wait for its end, whatever that is. At `until` or the caller's deadline it is left behind."""
        wait([self.future], min(left(), until - time.monotonic()))

    def result(self) -> T:
        while not wait([self.future], left(_SECONDS_TO_NOTICE)).done:
            check()
        return self.future.result()


def cancel_all(works: Collection[Background[Any]]) -> None:
    """Give them up, and wait until they have cleared up."""
    for work in works:
        work.cancel()
    for work in works:
        work.join()


def as_they_end(
    work: Callable[[Item], T], items: Iterable[Item], at_once: int
) -> Generator[tuple[Item, T], None, None]:
    """Each item with its result, from work on so many at once. A failure, or closing this, cancels the rest."""
    waiting = deque(items)
    running: dict[Background[T], Item] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                item = waiting.popleft()
                running[Background(functools.partial(work, item))] = item
            wait([each.future for each in running], return_when=FIRST_COMPLETED)
            for ended in [each for each in running if each.future.done()]:
                yield running.pop(ended), ended.result()
    finally:
        cancel_all(running)


def call(work: Callable[[], T]) -> T:
    """Do work that cannot be stopped in a thread of its own, and leave it behind at the deadline."""
    check()
    return Background(work).result()


def is_work_left_behind() -> bool:
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())


@contextlib.contextmanager
def file_lock(path: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
    while not lock.is_locked:
        check()
        with contextlib.suppress(Timeout):
            lock.acquire(timeout=left(_SECONDS_TO_NOTICE))
    try:
        yield
    finally:
        lock.release()
