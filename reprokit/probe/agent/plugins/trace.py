"""Notes what stayed alive over a stretch of the script, and where it was allocated.

Options: `counter`, the key of the main loop's counter, or None to go by seconds; `start` and `stop`, the
bounds of the stretch; `keep_garbage`, to count what only the collector would free; `memray`, a folder of
`extra` to import memray from, for native stacks in place of tracemalloc. Tracing begins only at `start`,
since it makes imports several times slower.
"""

import gc
import os
import sys
import tracemalloc
from collections import Counter
from time import monotonic
from typing import Any, Dict, Iterator, Optional, Tuple

from ..board import Board
from ._census import Census
from ._native import NativeTrace
from ._script import AGENT, EXTRA, case_file, keep_calling, own_bytes, position, short_name

_FRAMES = 40
_MOST = 8
_FEWEST_STEPS = 5
_SECONDS_TO_WARM_UP, _SECONDS_TO_TRACE = 1.0, 5.0
_MOST_TRACING_BYTES = 32 << 20

Places = Dict[Tuple[Optional[str], Optional[str]], int]


class _Tracer:
    """Each trace is a generator, which goes on a little at each publish."""

    def __init__(self, board: Board, options: Dict[str, Any]) -> None:
        self._board, self._options = board, options
        self._span = options["stop"] - options["start"]
        self._stages: Any = self._trace_native() if options.get("memray") else self._trace_python()
        self._has_ended = False

    def advance(self) -> Dict[str, float]:
        if not self._stages.gi_running and self._position() >= self._options["start"]:
            next(self._stages, None)
        return {}

    def finish(self) -> None:
        self._has_ended = True
        self.advance()

    def _position(self) -> float:
        return position(self._options["counter"])

    def _wait(self, length: float, seconds: float, fewest: int) -> Iterator[None]:
        """Until the script has moved on by `length`, or by less where tracing makes that slow or large."""
        began, until = self._position(), monotonic() + seconds
        while not self._has_ended and self._position() < began + length:
            is_costly = monotonic() > until or tracemalloc.get_tracemalloc_memory() > _MOST_TRACING_BYTES
            if is_costly and (not self._options["counter"] or self._position() >= began + fewest):
                return
            yield

    def _collect(self) -> None:
        if not self._options.get("keep_garbage"):
            gc.collect()

    def _trace_python(self) -> Iterator[None]:
        self._collect()
        before, counted_from = Census(), self._position()
        tracemalloc.start(_FRAMES)
        # What each step replaces, such as the current batch, is new to tracemalloc but is not growth.
        yield from self._wait(self._span / 16, _SECONDS_TO_WARM_UP, 2)
        self._collect()
        first, began, own = _places(tracemalloc.take_snapshot()), self._position(), _untraced_bytes()
        yield from self._wait(self._span / 2, _SECONDS_TO_TRACE, _FEWEST_STEPS)
        self._collect()
        ended, own, snapshot = self._position(), _untraced_bytes() - own, tracemalloc.take_snapshot()
        tracemalloc.stop()
        grown = Counter(_places(snapshot))
        grown.subtract(first)
        lines = [
            {"line": line, "inside": inside, "bytes": size}
            for (line, inside), size in grown.most_common(_MOST)
        ]
        python_bytes = sum(grown.values())
        del snapshot, first, grown
        after = Census()
        self._board.note(
            "python-trace",
            span=ended - began,
            python_bytes=python_bytes,
            own_bytes=own,
            lines=lines,
            census_span=ended - counted_from,
            types=dict((Counter(after.types) - Counter(before.types)).most_common(_MOST)),
            tensorflow=dict(Counter(after.tensorflow) - Counter(before.tensorflow)),
            tensor_bytes=after.tensor_bytes - before.tensor_bytes,
        )

    def _trace_native(self) -> Iterator[None]:
        trace = NativeTrace(os.path.join(EXTRA, self._options["memray"]))
        self._collect()
        trace.begin()
        began = self._position()
        yield from self._wait(self._span / 2, _SECONDS_TO_TRACE, _FEWEST_STEPS)
        self._collect()
        span = self._position() - began
        self._board.note("native-trace", span=span, lines=trace.end(_MOST))


def _untraced_bytes() -> int:
    return own_bytes() - tracemalloc.get_tracemalloc_memory()


def _places(snapshot: tracemalloc.Snapshot) -> Places:
    """Living bytes by the innermost line of the case, and the innermost line of all."""
    places: Places = Counter()
    for statistic in snapshot.statistics("traceback"):
        frames = list(statistic.traceback)
        if sys.version_info >= (3, 7):  # which turned the order around
            frames.reverse()
        if frames[0].filename.startswith(AGENT) or frames[0].filename == tracemalloc.__file__:
            continue
        own = next((f"{case_file(f.filename)}:{f.lineno}" for f in frames if case_file(f.filename)), None)
        inside = f"{short_name(frames[0].filename)}:{frames[0].lineno}"
        places[own, None if inside == own else inside] += statistic.size
    return places


def start(board: Board, options: Dict[str, Any]) -> None:
    tracer = _Tracer(board, options)
    board.readers.append(tracer.advance)
    board.at_end.append(tracer.finish)
    if options["counter"] is None:
        keep_calling(board, board.publish)
