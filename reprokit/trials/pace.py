"""A rough reading of a trial that is still running. No result rests on it, so it must only be cheap."""

import re
from collections import deque
from collections.abc import Mapping

from reprokit.cases.model import Limits
from reprokit.units import format_duration, format_size

_COUNTER = re.compile(r"(?:child\d+\.)?(?:(?:loop_\d+|mark)(?:_[0-9a-f]{8})?|fit|evaluate|predict|route_\d+)")
_WINDOW_SECONDS = 5


class Pace:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._recent: deque[Mapping[str, float]] = deque(maxlen=_WINDOW_SECONDS + 1)
        self._text = ""
        self._next_reading = 0.0

    def after(self, sample: Mapping[str, float]) -> str:
        """The steps, memory, rate and time left, as of the last second."""
        if sample["t"] >= self._next_reading:
            self._next_reading = sample["t"] + 1
            self._recent.append(sample)
            self._text = ", ".join(self._read(self._recent[0], sample))
        return self._text

    def _read(self, then: Mapping[str, float], now: Mapping[str, float]) -> list[str]:
        """The steps are those of the busiest loop, which the verdict need not be about."""
        passes = {key: now[key] - then[key] for key in then if key in now and _COUNTER.fullmatch(key)}
        busiest = max(passes, key=passes.__getitem__, default=None)
        seconds, growth = now["t"] - then["t"], now["held"] - then["held"]
        parts = [format_size(now["held"])]
        if busiest and passes[busiest] > 0:
            rate = growth / passes[busiest]
            parts = [f"step {now[busiest]:,.0f}", *parts, f"{'+' * (rate > 0)}{format_size(rate)} a step"]
        left = max(0, self._limits.timeout - now["t"])
        if growth > 0 and seconds >= _WINDOW_SECONDS:
            until_full = max(0, self._limits.memory - now["held"]) * seconds / growth
            if until_full < left:
                return [*parts, f"full in {format_duration(until_full)}"]
        return [*parts, f"at most {format_duration(left)} left"]
