"""Notes what stayed alive over a window of the trial, where it was allocated, and what keeps it.

Options: those of `Stages`; `keep_garbage`, to count what only the collector would free; `rate`, the growth a step
that was measured, if it is steady; `memray`, a folder of `extra` to import memray from, for native stacks in place
of tracemalloc; `only_lines`, to leave out what keeps it.
Tracing begins only with the window, since it makes imports several times slower. With no counter,
it lasts until memory has grown by half of `rise`.
"""

import gc
import os
import sys
import tracemalloc
from collections import Counter
from typing import Any, Dict, Generator, Iterable, Iterator, List, Optional, Tuple

from ..board import Board
from ..memory import own_bytes
from ._census import tensorflow_counts, tensors, types_alive
from ._keeper import find_keepers, follow, walk_now, weigh_everything
from ._native import NativeTrace
from ._roots import watch_atexit
from ._script import AGENT, EXTRA, place_of
from ._stages import Stages
from ._workers import loader_worker

_FRAMES = 40
_MOST = 8
_FEWEST_STEPS = 5
_SECONDS_TO_WARM_UP, _SECONDS_TO_TRACE = 1.0, 5.0
_MOST_TRACING_BYTES = 32 << 20

Places = Dict[Tuple[Optional[str], Optional[str]], int]


class _Tracer(Stages):
    def _stages(self) -> Iterator[None]:
        if self._options.get("memray"):
            return self._trace_native()
        return self._note_lines() if self._options.get("only_lines") else self._trace_python()

    def _begin(self) -> None:
        if self._has_begun:
            tracemalloc.stop()
        super()._begin()

    def _is_too_large(self) -> bool:
        return tracemalloc.get_tracemalloc_memory() > _MOST_TRACING_BYTES

    def _watch(self) -> Iterator[None]:
        """For as long as the trace is to last."""
        if self._options["counter"]:
            yield from self._wait(self._span / 2, _SECONDS_TO_TRACE, _FEWEST_STEPS)
            return
        enough = _untraced_bytes() + self._options["rise"] / 2
        while not self._has_ended and _untraced_bytes() < enough and not self._is_too_large():
            yield

    def _collect(self) -> None:
        if not self._options.get("keep_garbage"):
            gc.collect()

    def _trace_lines(self) -> Generator[None, None, Dict[str, Any]]:
        tracemalloc.start(_FRAMES)
        # What each step replaces, such as the current batch, is new to tracemalloc but is not growth.
        if self._options["counter"]:
            yield from self._wait(self._span / 16, _SECONDS_TO_WARM_UP, 2)
        self._collect()
        first_tensors = _tensor_places()
        first, began, own = _object_places(tracemalloc.take_snapshot()), self._position(), _untraced_bytes()
        yield from self._watch()
        self._collect()
        ended, own, snapshot = self._position(), _untraced_bytes() - own, tracemalloc.take_snapshot()
        last_tensors = _tensor_places()
        tracemalloc.stop()
        last = _object_places(snapshot)
        return {
            "span": ended - began,
            "own_bytes": own,
            "python_bytes": sum(last.values()) - sum(first.values()),
            "lines": _largest_growth(first, last),
            "tensor_lines": _largest_growth(first_tensors, last_tensors),
        }

    def _note_lines(self) -> Iterator[None]:
        traced = yield from self._trace_lines()
        self._board.note("lines", **traced)

    def _trace_python(self) -> Iterator[None]:
        yield from self._wait_for_work()
        self._collect()
        # With no counter the script goes on meanwhile, so the position is taken as each census begins.
        counted_from, data, types, counts = (
            self._position(),
            _tensor_bytes(),
            types_alive(),
            tensorflow_counts(),
        )
        weights, weighed_at = weigh_everything(self._options["counter"]), self._position()
        traced = yield from self._trace_lines()
        span, since = max(traced["span"], 1e-9), max(self._position() - weighed_at, 1e-9)
        tensor_bytes = _tensor_bytes() - data
        # tracemalloc takes the whole of an older list for new when the list is moved, so its rate can be too high.
        rate = traced["python_bytes"] / span + tensor_bytes / since
        least, most = sorted((rate * since, (self._options.get("rate") or rate) * since))
        kept = find_keepers(weights, walk_now(self._options["counter"]), least, most)
        del weights  # or the census would count its numbers as the script's
        counted_to, data = self._position(), _tensor_bytes() - data
        types, counts = types_alive() - types, tensorflow_counts() - counts
        keepers = yield from follow(kept, self._a_while())
        self._board.note(
            "python-trace",
            census_span=counted_to - counted_from,
            types=dict(types.most_common(_MOST)),
            tensorflow=counts,
            tensor_bytes=data,
            keepers=[dict(each, bytes=each["bytes"] * span / since) for each in keepers],
            in_loader_worker=bool(loader_worker()),
            **traced,
        )

    def _trace_native(self) -> Iterator[None]:
        trace = NativeTrace(os.path.join(EXTRA, self._options["memray"]))
        self._collect()
        trace.begin()
        began = self._position()
        yield from self._watch()
        self._collect()
        span = self._position() - began
        self._board.note("native-trace", span=span, lines=trace.end(_MOST))


def _tensor_bytes() -> int:
    return sum(size for _, size in tensors())


def _untraced_bytes() -> int:
    return own_bytes() - tracemalloc.get_tracemalloc_memory()


def _places(allocations: Iterable[Tuple[Optional[tracemalloc.Traceback], int]]) -> Places:
    places: Places = Counter()
    for traceback, size in allocations:
        frames = [(each.filename, each.lineno) for each in traceback or ()]
        if sys.version_info >= (3, 7):  # which turned the order around
            frames.reverse()
        if frames and not frames[0][0].startswith((AGENT, tracemalloc.__file__)):
            places[place_of(frames)] += size
    return places


def _object_places(snapshot: tracemalloc.Snapshot) -> Places:
    return _places((each.traceback, each.size) for each in snapshot.statistics("traceback"))


def _tensor_places() -> Places:
    """tracemalloc does not see tensors' data, but knows where their objects were made."""
    return _places((tracemalloc.get_object_traceback(tensor), size) for tensor, size in tensors())


def _largest_growth(first: Places, last: Places) -> List[Dict[str, Any]]:
    grown = Counter(last)
    grown.subtract(first)
    return [
        {"line": line, "inside": inside, "bytes": size} for (line, inside), size in grown.most_common(_MOST)
    ]


def start(board: Board, options: Dict[str, Any]) -> None:
    if not options.get("memray"):
        watch_atexit()
    _Tracer(board, options).install()
