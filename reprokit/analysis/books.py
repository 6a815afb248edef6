"""Checks a verdict of `bounded` against the whole trial: all of its processes, all of its time, and its work."""

from dataclasses import replace

import numpy as np

from reprokit.analysis.growth import HELD, Quantity, measure_growth, ruled_out, ruling_out
from reprokit.analysis.nesting import ENOUGH_PASSES
from reprokit.analysis.shape import Curve, keeps_jumping
from reprokit.analysis.thresholds import FAINT_UP_TO, SECONDS_OF_ENDING
from reprokit.analysis.timeline import Span, rise_of
from reprokit.analysis.weighing import Judgement
from reprokit.runs.model import Growth
from reprokit.runs.samples import Column, Samples
from reprokit.units import format_size

_IDLE_SHARE = 0.01
"""Of one core. An idle uvicorn, which wakes ten times a second, was measured at a fifth of this."""
_FEWEST_JUMPS = 3
"""Over several phases. Two are no pattern: training and evaluation each allocate once."""
_KERNEL_REST = Quantity("Kernel memory")


def balanced(found: Judgement, samples: Samples) -> Judgement:
    if found.growth.verdict == "growing":
        return _with_all_that_grow(found)
    if found.growth.verdict != "bounded":
        return found
    if is_idle(found, samples):
        reason = (
            "Nothing happened: the program only waited. Work, such as requests to a server, would settle it."
        )
        return replace(
            found, growth=_rise_while_working(found, samples) or _unsettled(found, reason), is_idle=True
        )
    for check in (_rise_while_working, _rise_under_a_quick_client, _rise_across_phases, _rise_in_the_kernel):
        if doubt := check(found, samples):
            return replace(found, growth=doubt)
    span = found.phase.span
    in_the_kernel = _kernel_rise(samples, span) / span.length
    return replace(found, growth=ruling_out(found.growth, max(_most_elsewhere(found), in_the_kernel)))


def _unsettled(found: Judgement, reason: str, rate: float | None = None) -> Growth:
    return Growth(peak_bytes=found.growth.peak_bytes, verdict_reason=reason, growth_bytes_per_second=rate)


def _with_all_that_grow(found: Judgement) -> Judgement:
    """A rate in time is that of all the children that grow at once."""
    span = found.phase.span
    if span.steps or not span.process:
        return found
    rate = sum(
        each.growth.growth_bytes_per_second or 0
        for each in found.phases
        if each.span.process and each.growth.verdict == "growing" and span.lies_in(each.span)
    )
    return replace(found, growth=found.growth.model_copy(update={"growth_bytes_per_second": rate}))


def _most_elsewhere(found: Judgement) -> float:
    """The largest leak that another loop, or another process meanwhile, could hide, in the deciding phase's unit."""
    span, most = found.phase.span, 0.0
    for each in found.phases:
        limit, steps = ruled_out(each.growth), each.span.steps
        if each.is_set_up and not each.has_risen and each.growth.growth_interval:
            limit = each.growth.growth_interval[1]  # a rise too faint to count may still be a leak
        if steps and steps.count >= ENOUGH_PASSES:
            most = max(most, limit * steps.count / span.length, limit if span.steps else 0)
        elif not steps and span.lies_in(each.span):
            most = max(most, limit * span.seconds / span.length)
    return most


def _working_loops(found: Judgement) -> list[Span]:
    loops = ((each.span, each.span.steps.loop) for each in found.phases if each.has_shape and each.span.steps)
    return [span for span, loop in loops if not loop.only_waits and not loop.has("polls")]


def is_idle(found: Judgement, samples: Samples) -> bool:
    """Whether no loop worked, and the processor was all but unused in the deciding phase's second half."""
    span = found.phase.span
    if _working_loops(found):
        return False
    # A lone thread that sleeps a set number of times waits for nothing. That is all that its script does.
    if span.steps and span.steps.loop.has("over_range") and not samples["threads"][span.start] > 1:
        return False
    middle, stop = (span.start + span.stop) // 2, span.last
    worked, lasted = (samples[name][stop] - samples[name][middle] for name in ("cpu", "t"))
    return bool(worked < _IDLE_SHARE * lasted)


def _rise_while_working(found: Judgement, samples: Samples) -> Growth | None:
    """Outside loops, memory also levels off when there is no more work, as after a server's last request."""
    times, cpu = samples["t"], samples["cpu"]
    loops = _working_loops(found)
    for span in (
        each.span for each in found.phases if each.has_risen and not (each.span.steps or each.is_set_up)
    ):
        if any(loop.lies_in(span) or span.lies_in(loop) for loop in loops):
            continue
        # Ending takes the processor too.
        last = max(int(np.searchsorted(times, times[span.stop] - SECONDS_OF_ENDING)), span.start)
        is_quiet = cpu[last] - cpu[span.start : last] < _IDLE_SHARE * (times[last] - times[span.start : last])
        stop = span.start + int(np.argmax(is_quiet)) if is_quiet.any() else last
        working = Span(span.start, stop, float(times[stop] - times[span.start]))
        growth = measure_growth(times, samples[f"{span.process}held"], working, HELD)
        if stop < last and growth.verdict != "bounded" and growth.growth_bytes_per_second:
            reason = (
                "Held memory rose for as long as the program worked, and was level only while it waited. "
                "Steady work, or a loop around the work, would settle it."
            )
            return _unsettled(found, reason, growth.growth_bytes_per_second)
    return None


def _rise_under_a_quick_client(found: Judgement, samples: Samples) -> Growth | None:
    """A server's leak looks like one jump if its client's loop is over within a few samples."""
    servers = [each for each in found.phases if each.has_risen and not (each.span.steps or each.is_set_up)]
    for client in (each.span for each in found.phases if not each.has_shape):
        if not client.steps or client.steps.count < ENOUGH_PASSES:
            continue
        for server in (each for each in servers if each.span.process != client.process):
            rise = rise_of(samples[f"{server.whose}held"], max(client.start - 1, 0), client.stop + 1)
            if client.lies_in(server.span) and rise > server.rise / 2:
                reason = (
                    f"Another process rose by {format_size(rise)} during {client.steps.label}, which was too fast "
                    "to be sampled. A second or more in that loop would settle it."
                )
                return _unsettled(found, reason)
    return None


def _rise_across_phases(found: Judgement, samples: Samples) -> Growth | None:
    """Each phase may be flat while the total climbs from one to the next, as when every call keeps a model."""
    counted = [each for each in found.phases if each.has_shape and not each.is_set_up]
    if len(counted) < _FEWEST_JUMPS:
        return None
    times, held = samples["t"], samples["held"]
    start, stop = min(each.span.start for each in counted), max(each.span.last for each in counted)
    rise, seconds = rise_of(held, start, stop), float(times[stop] - times[start])
    if rise < FAINT_UP_TO * HELD.resolution or any(
        2 * each.rise > rise for each in found.phases if each.span.steps
    ):
        return None
    is_steady = measure_growth(times, held, Span(start, stop, seconds), HELD).verdict == "growing"
    curve = Curve(times[start:stop], np.nan_to_num(held[start:stop]), HELD.resolution)
    if not is_steady and not keeps_jumping(curve, _FEWEST_JUMPS):
        return None
    reason = (
        f"No loop kept rising, but held memory rose from one to the next, by {format_size(rise)} in all. "
        "A loop around the repeated work would settle it."
    )
    return _unsettled(found, reason, rise / seconds)


def _all_of_the_kernel(samples: Samples) -> Column:
    """One leak can be split between the two columns, as when a process passes its usual few descriptors."""
    return samples["kernel_rest"] + np.nan_to_num(samples["kernel"])


def _kernel_rise(samples: Samples, span: Span) -> float:
    """Where the cgroup does not say what is pinned, unless files' data rose by as much."""
    if "kernel_rest" not in samples:
        return 0
    rise = rise_of(_all_of_the_kernel(samples), span.start, span.last_at_work)
    return rise if rise > max(rise_of(samples["cache"], span.start, span.last_at_work), 0) else 0


def _rise_in_the_kernel(found: Judgement, samples: Samples) -> Growth | None:
    """Kernel memory that came with no descriptor and no file's data may be pinned, or a cache of file names."""
    span = found.phase.span
    if (rise := _kernel_rise(samples, span)) < FAINT_UP_TO * HELD.resolution:
        return None
    if measure_growth(samples["t"], _all_of_the_kernel(samples), span, _KERNEL_REST).verdict != "growing":
        return None
    reason = (
        f"The kernel's memory for the case rose by {format_size(rise)}, which may be only its cache of file names. "
        "A machine with cgroup v2 and Linux 5.18 or later would settle it."
    )
    return _unsettled(found, reason, rise / span.seconds)
