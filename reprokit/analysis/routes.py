"""The phases of a server's trial: each route's turn, or its client's. A request is a step.

All the server's processes count as one, unless workers are recycled. Then each is judged over its own life.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reprokit.analysis.books import balanced
from reprokit.analysis.growth import HELD, measure_growth, ruled_out, ruling_out, with_its_limit
from reprokit.analysis.held import given_back, judge_held
from reprokit.analysis.loops import Notes, Steps, count_column, counted_loops, route_name
from reprokit.analysis.nesting import Nest
from reprokit.analysis.set_up import JudgedPhase
from reprokit.analysis.thresholds import FAINT_UP_TO
from reprokit.analysis.timeline import LATE_IMPORTS, Span, children_of, rise_of
from reprokit.analysis.weighing import Judgement
from reprokit.runs.findings.routes import Route
from reprokit.runs.model import Growth
from reprokit.runs.samples import Column, Samples
from reprokit.units import MIB, format_size

_MOST_ERRORS = 0.1
"""Of a route's requests. With more it clears nothing."""
_SHARE_AT_REST = 1 / 2
"""Of a route's rise a second. If memory gains that much with no requests, the route may not be why."""
_SHARE_OF_LIVES = {"growing": 1 / 2, "bounded": 2 / 3}
_GARBAGE, _MOST_GARBAGE = 128, 4 * MIB
"""Bytes a request, and in all. A sound aiohttp server gained 50 a request until its first full collection."""
_LEAST_CLIMB, _SECONDS_OF_A_JUMP = 8 * MIB, 0.5
_IDLE_WORK = 0.02
"""Of the server's work under a client. So much may pass while the client starts, and again while it ends."""
_OF_A_PROCESS = ("held", "reserved", "address_space")
_OF_AN_AGENT = ("in_use", "allocated", "mapped", "free", "blocks", "malloc_reads", "js_heap", "js_heap_size")
_FAILURES = {0: "no answer", 1: "an answer that did not end"}
_PRESSED = 0.98


def is_served(notes: Notes) -> bool:
    return any(note.get("kind") == "server" for note in notes)


class Routes:
    def __init__(self, samples: Samples, notes: Notes, oom: bool) -> None:
        self._samples, self._oom, times = samples, oom, samples["t"]
        self._focus = next(note.get("focus") for note in notes if note.get("kind") == "server")
        self._names = {str(note.get("key")): name for note in notes if (name := route_name(note))}
        turns = (Steps.of(loop, times) for loop in counted_loops(samples, notes) if loop.key in self._names)
        self._turns = {each.key: _span_of(each) for each in sorted(turns, key=lambda each: each.start)}
        if "load" in samples:
            self._turns["load"] = _under_load(samples)
        self.spans = list(self._turns.values()) or [Span(len(samples) - 1, len(samples) - 1, 0.0)]

    @functools.cached_property
    def _phases(self) -> dict[str, JudgedPhase]:
        return {key: self._judged(key, span) for key, span in self._turns.items()}

    @property
    def records(self) -> list[Route]:
        found = []
        for key, name in self._names.items():
            growth = (
                self._phases[key].growth if key in self._phases else Growth(verdict_reason=_unreached(name))
            )
            status = int(self._last(f"{key}.status"))
            found.append(
                Route(
                    route=name,
                    counter=key,
                    requests=int(self._last(key)),
                    errors=int(self._last(f"{key}.errors")),
                    error_status=None if status in _FAILURES else status,
                    recycled_workers=int(self._last(f"{key}.recycled")),
                    verdict=growth.verdict,
                    verdict_reason=with_its_limit(growth, HELD).verdict_reason,
                    growth_bytes_per_request=growth.growth_bytes_per_step,
                    rules_out_bytes_per_request=growth.rules_out_bytes_per_step,
                )
            )
        return found

    @functools.cached_property
    def held(self) -> Judgement:
        samples, by_key = self._samples, self._phases
        phases = [*by_key.values(), *filter(None, map(self._rest_that_grows, by_key))]
        unserved = JudgedPhase(self.spans[0], Growth(verdict_reason=_unreached(None)), 0, False, "main.")

        def rank(phase: JudgedPhase) -> tuple[float, ...]:
            growth = phase.growth
            rate = growth.growth_bytes_per_step or 0 if growth.verdict == "growing" else phase.rise
            worst = ("bounded", "inconclusive", "growing").index(growth.verdict)
            return worst, phase is by_key.get(str(self._focus)), rate

        chosen = max(phases, key=rank, default=unserved)
        growth = chosen.growth.model_copy()
        missing = [name for key, name in self._names.items() if key not in by_key]
        if growth.verdict == "bounded" and missing:
            growth = Growth(verdict_reason=_unreached(missing[0]))
        elif growth.verdict == "growing":
            growth.given_back_bytes = given_back(self._as_one(chosen.span), chosen.span, "main.", chosen.rise)
        growth.peak_bytes = int(np.nan_to_num(samples["held"]).max())
        key = next((key for key, each in by_key.items() if each is chosen), "")
        # More requests would only bring more errors, or more workers.
        is_final = not key or bool(self._why_it_failed(key) or self._last(f"{key}.recycled"))
        found = Judgement(growth, chosen, phases or [chosen], is_idle=is_final)
        if growth.verdict == "bounded" and chosen.span.steps:
            found = replace(found, growth=ruling_out(growth, max(ruled_out(each.growth) for each in phases)))
        elif growth.verdict == "bounded":
            found = balanced(found, samples)
        return replace(found, growth=with_its_limit(found.growth, HELD))

    def _last(self, column: str) -> float:
        values = self._samples[column]
        return float(np.nan_to_num(values[-1], posinf=0, neginf=0))

    def _judged(self, key: str, span: Span) -> JudgedPhase:
        samples = self._samples
        held = np.nan_to_num(samples["held"])
        is_last = self._oom and span is self.spans[-1]
        if is_last:  # what follows is only pressed against the limit
            held[max(int(np.argmax(held >= _PRESSED * held.max())), span.start + 1) :] = np.nan
        rise = rise_of(held, span.start, span.stop)
        if self._last(f"{key}.recycled") and not is_last:
            growth, rise = self._over_lives(span)
        else:
            growth = judge_held(self._as_one(span), held, span, "main.", is_last)
        if growth.verdict != "growing" and (why := self._why_it_failed(key)):
            growth = Growth(verdict_reason=why)
        elif growth.verdict == "growing" and (at_rest := self._rise_at_rest(key, growth)):
            growth = Growth(
                verdict_reason=f"Memory also rose with no requests, by {format_size(at_rest)} a second, so "
                f"`{self._names[key]}` may not be why."
            )
        elif growth.verdict == "growing" and span.steps and (growth.growth_bytes_per_step or 0) < _GARBAGE:
            growth = _unless_garbage(growth, rise)
        elif growth.verdict == "bounded" and key == "load" and _climbed(samples, span, rise):
            growth = Growth(
                verdict_reason=f"Memory climbed by {format_size(rise)} and then stayed level. A cache may have filled, "
                "or the client may have gone on to other requests. `--request` for each route would settle it."
            )
        own = rise_of(samples["main.held"], span.start, span.stop)
        whose = "main." if not children_of(samples) or own >= rise / 2 > 0 else ""
        return JudgedPhase(span, growth, rise, rise > FAINT_UP_TO * HELD.resolution, whose)

    def _why_it_failed(self, key: str) -> str | None:
        errors, requests, status = (int(self._last(key + part)) for part in (".errors", "", ".status"))
        if errors <= _MOST_ERRORS * requests:
            return None
        if key not in self._names:
            return "The client failed, so its work may not have been done."
        return (
            f"{errors:,} of the {requests:,} requests to `{self._names[key]}` got "
            f"{_FAILURES.get(status, f'an error, such as status {status}')}, so its work may not have been done."
        )

    def _rest_after(self, key: str) -> Span | None:
        return (
            _while(self._samples, self._samples[f"{key}.rest"] > 0)
            if f"{key}.rest" in self._samples
            else None
        )

    def _rise_at_rest(self, key: str, growth: Growth) -> float | None:
        """A second, where that could account for the route's growth."""
        if not (rest := self._rest_after(key)) or not rest.seconds:
            return None
        rate = rise_of(self._samples["held"], rest.start, rest.stop) / rest.seconds
        return rate if rate > _SHARE_AT_REST * (growth.growth_bytes_per_second or 0) else None

    def _rest_that_grows(self, key: str) -> JudgedPhase | None:
        if not (rest := self._rest_after(key)):
            return None
        held = self._samples["held"]
        growth = measure_growth(self._samples["t"], held, rest, HELD)
        phase = JudgedPhase(rest, growth, rise_of(held, rest.start, rest.stop), True, self._phases[key].whose)
        return phase if growth.verdict == "growing" else None

    def _as_one(self, span: Span, processes: Sequence[str] = ()) -> Samples:
        """The sum of these processes, as the main one's. By default, of those that outlast the span."""
        samples = self._samples
        processes = processes or [
            each
            for each in ["main.", *children_of(samples)]
            if not np.isnan(samples[f"{each}held"][span.start : span.stop]).any()
        ]
        sums: dict[str, Column] = {name: samples[name] for name in ("t", "held", "shared", "kernel")}
        for name in _OF_A_PROCESS:
            sums[f"main.{name}"] = sum((samples[each + name] for each in processes), np.zeros(len(samples)))
        for name in _OF_AN_AGENT:
            columns = (each.removeprefix("main.") + name for each in processes)
            if found := [samples[column] for column in columns if column in samples]:
                sums[name] = np.sum(found, axis=0)
        return Samples.of(sums)

    def _over_lives(self, span: Span) -> tuple[Growth, float]:
        """The growth of all workers together, by what most of them did, and the largest rise."""
        samples = self._samples
        lives: list[JudgedPhase] = []
        lasting: list[JudgedPhase] = []
        for process in ["main.", *children_of(samples)]:
            held = samples[f"{process}held"]
            if life := _life(samples, process, span):
                growth = judge_held(self._as_one(life, [process]), held, life, "main.", oom=False)
                found = JudgedPhase(life, growth, rise_of(held, life.start, life.stop - 1), False, process)
                outlasts = not np.isnan(held[[span.start, span.stop]]).any()
                (lasting if outlasts else lives).append(found)
        rise, length = max((each.rise for each in lives + lasting), default=0), _length_of(lives)
        for verdict, share in _SHARE_OF_LIVES.items():
            alike = [each for each in lives if each.growth.verdict == verdict]
            steady = [each for each in lasting if each.growth.verdict == verdict]
            is_most = _length_of(alike) > share * length
            if (is_most or steady) if verdict == "growing" else (is_most and steady == lasting):
                weight = length / _length_of(alike) / span.length if is_most else 0
                weighted = [(each.growth, weight * each.span.length) for each in alike if is_most]
                return _added(weighted + [(each.growth, 1) for each in steady]), rise
        reason = (
            "Workers were replaced before their memory had a shape. Letting them live longer would settle it."
        )
        return Growth(verdict_reason=reason), rise


def _unless_garbage(growth: Growth, rise: float) -> Growth:
    reason = (
        f"Held memory rose by only {format_size(rise)}, which may be garbage that waits for the collector. "
        "A longer run would settle it."
    )
    doubt = {"verdict": "inconclusive", "verdict_reason": reason}
    return growth.model_copy(update=doubt) if rise < _MOST_GARBAGE else growth


def _climbed(samples: Samples, span: Span, rise: float) -> bool:
    """Whether the rise was large, and took too long to be a jump."""
    held, times = (samples[name][span.start : span.stop + 1] for name in ("held", "t"))
    begun, done = (times[np.argmax(held >= held[0] + share * rise)] for share in (0.1, 0.9))
    return bool(rise > _LEAST_CLIMB and done - begun > _SECONDS_OF_A_JUMP)


def _unreached(name: str | None) -> str:
    return f"The trial ended before `{name}` had its turn." if name else "The server was never put to work."


def _span_of(steps: Steps) -> Span:
    return Span(steps.start, steps.stop, steps.seconds, Nest(steps, steps, steps.start, steps.stop))


def _while(samples: Samples, holds: np.ndarray[tuple[int, ...], np.dtype[np.bool]]) -> Span:
    places = np.flatnonzero(holds) if holds.any() else [len(samples) - 1]
    start, stop = int(places[0]), int(places[-1])
    return Span(start, stop, float(samples["t"][stop] - samples["t"][start]))


def _under_load(samples: Samples) -> Span:
    cpu = np.where(samples["load"] > 0, samples["cpu"], np.nan)
    first, last = np.fmin.reduce(cpu), np.fmax.reduce(cpu)
    slack = _IDLE_WORK * (last - first)
    return _while(samples, (cpu >= first + slack) & (cpu <= last - slack))


def _life(samples: Samples, process: str, span: Span) -> Span | None:
    """The part of the span in which a process had started up and had not begun to end."""
    agent, places = process.removeprefix("main."), np.arange(len(samples))
    imports = np.nan_to_num(count_column(samples, f"{agent}imports"))
    serves = ~np.isnan(samples[f"{process}held"]) & ~(samples[f"{agent}ended"] > 0)
    serves &= (places >= span.start) & (places <= span.stop)
    life = _while(samples, serves & (imports >= imports[serves].max(initial=0) - LATE_IMPORTS))
    if span.steps:
        life = _span_of(Steps.of(span.steps.loop, samples["t"], life.start, life.stop))
    return life if life.stop > life.start else None


def _length_of(phases: Sequence[JudgedPhase]) -> float:
    return sum(each.span.length for each in phases)


def _added(weighted: Sequence[tuple[Growth, float]]) -> Growth:
    """The weighted sum of the rates and the limits, with the verdict that they share."""
    sums: dict[str, object] = {}
    for name in Growth.model_fields:
        values = [getattr(growth, name) for growth, _ in weighted]
        if name.startswith(("growth_", "rules_out_")) and None not in values:
            total = np.average(values, 0, [weight for _, weight in weighted]) * sum(w for _, w in weighted)
            sums[name] = tuple(total.tolist()) if np.ndim(total) else float(total)
    typical = max(weighted, key=lambda each: each[1])[0]
    reason = f"Workers were replaced, so each was judged by itself. {typical.verdict_reason}"
    return Growth.model_validate(sums | {"verdict": typical.verdict, "verdict_reason": reason})
