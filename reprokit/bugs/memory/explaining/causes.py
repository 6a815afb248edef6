"""Which kind of memory grows, by the counters, and then by the trace that suits that kind."""

from reprokit.analysis.steps import Notes
from reprokit.bugs.memory.explaining import buffers, keepers, mechanisms, parts, remedies, tracing
from reprokit.bugs.memory.explaining.inquiry import Inquiry
from reprokit.bugs.memory.explaining.window import Window, find_window, subject
from reprokit.runs.samples import Samples
from reprokit.units import KIB

# A tensor that is not disposed of also keeps some JavaScript objects, but not this much.
_JS_BYTES_OF_A_TENSOR = 16 * KIB


def find_cause(inquiry: Inquiry) -> None:
    found, window = inquiry.found, inquiry.window
    if subject(inquiry.trial)[1] is inquiry.trial.gpu:
        found.cause = "gpu"
        if window and inquiry.is_python:
            mechanisms.put_to_the_test(inquiry, tracing.sightings(inquiry))
            _trace_python(inquiry, window)
    elif not (window and window.counter) and buffers.is_the_cause(inquiry):
        return
    elif window:
        found.parts = inquiry.baseline.parts
        (_find_in_python if inquiry.is_python else _find_in_node)(inquiry, window)


def _find_in_python(inquiry: Inquiry, window: Window) -> None:
    found, samples = inquiry.found, parts.with_malloc(window, inquiry.baseline.samples)
    lasts = parts.live_heap_lasts(window, samples)
    if parts.cause_of(found.parts) == "unknown" and samples is inquiry.baseline.samples:
        lasts = _split(inquiry, window)
    cause = parts.cause_of(found.parts)
    is_live = parts.share(parts.living(found.parts), "live", "other") >= 0.5
    if is_live and window.counter and buffers.is_the_cause(inquiry):
        return
    if cause != "shared-memory":
        mechanisms.put_to_the_test(inquiry, tracing.sightings(inquiry))
    if mechanisms.needs_no_trace(inquiry):
        return
    if is_live:
        _trace_python(inquiry, window)
    elif cause == "allocator" and not inquiry.proved:
        _look_between_freed_blocks(inquiry, window, lasts)
        return
    found.cause = parts.cause_of(parts.living(found.parts))
    is_native_too = found.leaks and parts.share(found.parts, "native-heap") >= parts.LEAST_LIVE_SHARE
    # A compiler's or a kernel library's symbols add nothing to a mechanism that was proved.
    needs_stacks = not inquiry.proved or inquiry.proved.mechanism == "graph-growth"
    if inquiry.may_be_buffer:  # to every counter, a buffer that is filling looks like a native leak
        found.cause = "unknown" if found.cause == "native-heap" else found.cause
    elif needs_stacks and (found.cause == "native-heap" or is_native_too):
        _trace_native(inquiry, window)
    if found.cause == "unknown" and sum(each.share for each in found.leaks) > 0.5:
        found.cause = found.leaks[0].cause


def _look_between_freed_blocks(inquiry: Inquiry, window: Window, live_heap_lasts: bool) -> None:
    """A few small objects that stay alive can keep malloc from using or returning far more."""
    found = inquiry.found
    found.cause = "allocator"
    has_time = inquiry.has_time_for_two("tracemalloc")
    trace = tracing.python(inquiry, window, keep_garbage=True) if has_time else None
    if trace and parts.piles_up_in_malloc(trace, window):
        keepers.take(found, trace, window, trace.kept_by)
        found.sites = parts.living_sites({}, trace, window)
        # They are a small share, so they are blamed only if the growth stops without them.
        mechanisms.of_a_keeper(inquiry, trace, needs_cure=True)
        if inquiry.proved:
            found.cause = (
                "tensors" if any(each.bytes > 0 for each in trace.tensor_lines) else "python-objects"
            )
    elif live_heap_lasts and parts.share(found.parts, "live") >= parts.LEAST_LIVE_SHARE:
        found.cause = "native-heap"
        if trace:
            keepers.take(found, trace, window)
        _trace_native(inquiry, window)


def _find_in_node(inquiry: Inquiry, window: Window) -> None:
    found, tensors = inquiry.found, inquiry.trial.tensors
    if tensors and tensors.verdict == "growing":
        js_bytes = found.parts.get("js-heap", 0) / max(tensors.growth_count_per_step or 0, 1e-9)
        is_js = parts.main_part(found.parts) == "js-heap" and js_bytes > _JS_BYTES_OF_A_TENSOR
        found.cause = "js-heap" if is_js and window.counter else "tensors"
        if found.cause == "tensors" and parts.share(found.parts, "tensors") < 0.8:
            found.parts = {}  # held memory is not what shows this leak
    else:
        if parts.cause_of(found.parts) == "unknown":
            _split(inquiry, window)
        found.cause = parts.cause_of(found.parts)
    is_tensors = found.cause == "tensors"
    if (is_tensors or found.cause == "js-heap") and (trace := tracing.in_node(inquiry, window, is_tensors)):
        found.sites = trace.sites("tensors" if is_tensors else "js")
        keepers.add_in_node(found, inquiry.files, trace.keeper)


def _split(inquiry: Inquiry, window: Window) -> bool:
    """Sets the parts from a trial with more counters. Returns whether malloc's live bytes rose for good in it."""
    measured, inquiry.found.parts = inquiry.baseline.rate, {}

    def has_enough(samples: Samples, _: Notes) -> bool:
        covered = window.covered(samples) if window.counter else 0
        has_risen = (
            window.is_steady and covered >= 0.5 and window.lasting_rise(samples) > measured * window.span / 3
        )
        return covered >= 1 or has_risen

    if not (result := inquiry.look("split", {"heap": {}}, has_enough)):
        return False
    # Seconds do not carry over from one trial to another as steps do.
    own = window if window.counter else find_window(*result)
    rate = own.rate(result.samples) if own and own.unit == window.unit else None
    if not (own and rate and rate >= measured / 5):
        inquiry.leave_out(result.trial, "memory did not grow again in its trial")
        return False
    inquiry.found.parts = inquiry.baseline.as_measured(parts.split(own, result.samples))
    return parts.live_heap_lasts(own, result.samples)


def _trace_python(inquiry: Inquiry, window: Window) -> None:
    found = inquiry.found
    # What piles up may only be waiting for the collector. With time for one trial, the trace must count that too.
    collects = inquiry.has_time_for_two() and not inquiry.proved
    trace = tracing.python(inquiry, window, keep_garbage=not collects)
    is_alive = trace and parts.is_mostly_traced(found.parts, trace, window)
    if collects and not is_alive and _keeps_garbage(inquiry):
        trace = tracing.python(inquiry, window, keep_garbage=True) or trace
    if trace and not parts.saw_the_growth(found.parts, trace, window):
        found.skipped.append("`tracemalloc`: memory did not grow while it was traced.")
    elif trace:
        keepers.add_kept(inquiry, trace, window, is_held=parts.is_mostly_traced(found.parts, trace, window))
        if inquiry.held and trace.in_loader_worker:
            mechanisms.of_a_keeper(inquiry, trace, needs_cure=False)


def _trace_native(inquiry: Inquiry, window: Window) -> None:
    if trace := tracing.native(inquiry, window, not inquiry.held and _keeps_garbage(inquiry)):
        keepers.add_native(inquiry.found, trace.sites("native"))


def _keeps_garbage(inquiry: Inquiry) -> bool:
    """A trace may collect only once that was seen not to help. With time for one trial, the trace comes first."""
    collecting = inquiry.has_time_for_two() and not inquiry.proved and inquiry.attempt(remedies.GC_COLLECT)
    return not collecting or collecting.works is not False
