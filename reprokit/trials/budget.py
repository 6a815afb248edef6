"""Fitting work into a budget of time and of memory.

The time is that of the enclosing `until` or `share`, so no function passes a deadline on. Work plans by `left`, and
is ended at the budget's end only inside `enforced` or `deadline.cut_off_at`.
"""

import contextlib
import math
import os
import time
from collections.abc import Iterator
from contextvars import ContextVar

import psutil

from reprokit import deadline
from reprokit.cases.case import Case
from reprokit.cases.config import validated
from reprokit.cases.model import Limits
from reprokit.deadline import OutOfTime, cut_off_at
from reprokit.trials.runner import Runner
from reprokit.units import MIB, format_duration

FAIR_SECONDS = 30
"""What a first trial needs: a framework's import, and then enough of the loop to judge."""
_SECONDS_TO_FIND = 5
"""An environment that is built already is found in this time."""
_SECONDS_TO_START = 1.0
_SECONDS_TO_WIND_UP = 2.5
# Page cache, the engine and everything else on the machine need the rest.
_SHARE_OF_MEMORY = 0.5

_end = ContextVar("end", default=math.inf)


@contextlib.contextmanager
def until(end: float) -> Iterator[None]:
    """Give the block the time up to a reading of `time.monotonic()`. An earlier end still holds."""
    token = _end.set(min(end, _end.get()))
    try:
        yield
    finally:
        _end.reset(token)


def share(part: float, least: float = 0) -> contextlib.AbstractContextManager[None]:
    """Give the block this part of the time left, or the `least` seconds if those are more."""
    return until(time.monotonic() + max(part * left(), least))


def enforced() -> contextlib.AbstractContextManager[None]:
    return cut_off_at(_end.get())


def left() -> float:
    return min(_end.get() - time.monotonic(), deadline.left(math.inf))


def require(seconds: float) -> None:
    if left() < seconds:
        raise OutOfTime


def within(case: Case, seconds: float) -> Case:
    """The case, with a timeout that ends its trial within these seconds and within the budget."""
    timeout = max(1.0, round(min(seconds, left()) - _SECONDS_TO_START, 0))
    return with_limits(case, timeout=min(case.config.limits.timeout, timeout))


def seconds_to_wind_up(budget: float) -> float:
    """What to set aside for one thing that must follow the work, such as clearing up. Load makes it slower."""
    waiting_for_a_core = max(1, psutil.getloadavg()[0] / (psutil.cpu_count() or 1))
    return min(_SECONDS_TO_WIND_UP * waiting_for_a_core, budget / 10)


def too_small(built_in: float) -> str:
    """What to say of a budget that covers the build and little more."""
    return (
        f"Getting the environment took {format_duration(built_in)}, which leaves too little of the budget. "
        f"`--budget {_minutes(built_in)}` would do for a first trial."
    )


def ended_in_the_build(after: float) -> str:
    return (
        "The budget ended before the environment was built. Its finished parts are kept, "
        f"so try again with `--budget {_minutes(2 * after)}`."
    )


def _minutes(to_build: float) -> str:
    return f"{math.ceil((to_build + 3 * FAIR_SECONDS) / 60)}m"


def prepare_within(runner: Runner) -> bool:
    """Whether the case's environment and data could be had in time. Warns at once if that took the budget."""
    began = time.monotonic()
    try:
        with cut_off_at(began + max(left(), _SECONDS_TO_FIND)):
            runner.prepare.data(runner.case, runner.prepare.environment(runner.case))
    except OutOfTime:
        runner.warn(ended_in_the_build(time.monotonic() - began))
        return False
    now = time.monotonic()
    if now - began > _SECONDS_TO_FIND and left() < FAIR_SECONDS:
        runner.warn(too_small(now - began))
    return True


def with_limits(case: Case, **limits: float | None) -> Case:
    return case.with_config(limits=case.config.limits.model_copy(update=limits))


def stated_ceiling(typed: str | None = None) -> int | None:
    """The most memory that the user lets reprokit give to a stranger's case on its own account."""
    text = typed or os.environ.get("REPROKIT_MAX_MEMORY")
    if not text:
        return None
    return validated(Limits, {"memory": text}, "--max-memory" if typed else "REPROKIT_MAX_MEMORY").memory


def memory_ceiling(stated: int | None, machine: int) -> int:
    """That ceiling or, lacking one, half of the machine."""
    return min(stated, machine) if stated else int(_SHARE_OF_MEMORY * machine) // (64 * MIB) * (64 * MIB)
