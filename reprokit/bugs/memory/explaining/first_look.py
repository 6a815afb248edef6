"""The cause as the measured trial itself saw it, which stands once its cure has worked."""

from dataclasses import replace

from reprokit.analysis.plugin_notes import FirstLook, PythonTrace, read_notes
from reprokit.bugs.memory.explaining import keepers, parts, remedies, tracing, wording
from reprokit.bugs.memory.explaining.baseline import as_written
from reprokit.bugs.memory.explaining.inquiry import Inquiry
from reprokit.frameworks.keeping import only_grows, placed

# A first look that saw less of the live growth leaves room for another cause.
_LEAST_LOOKED = 0.75
# Of the growth, with the freed memory around it. Less than this is for `fragmentation` to explain.
_LEAST_OF_ALL = 0.05
_FEWEST_TRACED = 24


def _as_a_trace(inquiry: Inquiry) -> PythonTrace | None:
    """The first look at the window's loop, if it accounts for the growth."""
    window, stored = inquiry.baseline.steady, inquiry.trials.stored
    if not window or window.column != "held" or window.sums_children:
        return None
    key, split = window.plugin_options["counter"], inquiry.baseline.parts
    notes = stored.notes(as_written(stored.run, inquiry.trial))
    look = next((each for each in read_notes(notes, "first-look", FirstLook) if key in each.passes), None)
    if not (look and look.keepers and split):
        return None
    size, span = sum(each.bytes for each in look.keepers), look.passes[key]
    share, live = size / span / sum(split.values()), 1 - parts.share(split, "freed")
    is_most = share >= _LEAST_LOOKED * live or sum(each.share for each in look.keepers) >= _LEAST_LOOKED
    if not (is_most and _LEAST_OF_ALL <= share <= keepers.MOST_SEEN):
        return None
    kept = [replace(placed(each, inquiry.files), share=each.bytes / size) for each in look.keepers]
    tensors = min(look.tensor_bytes, size)
    figures = {"python_bytes": size - tensors, "tensor_bytes": tensors, "own_bytes": size}
    return PythonTrace(span=span, census_span=span, types=look.types, keepers=kept, **figures)


def rules_out_a_cache(inquiry: Inquiry) -> bool:
    """A list that only grows is no cache, if a bound on it stops the growth."""
    look = _as_a_trace(inquiry)
    is_plain = look and all(only_grows(each, inquiry.files, inquiry.trial.step_line) for each in look.keepers)
    return bool(is_plain and confirmed(inquiry))


def confirmed(inquiry: Inquiry) -> PythonTrace | None:
    """Takes the first look for the cause, and tries its cure. With no time to confirm it, it stays provisional."""
    found, window, look = inquiry.found, inquiry.window, _as_a_trace(inquiry)
    found.withdraw_cause()
    if not look or not window:
        return None
    found.cause, found.parts, found.provisional = look.cause, inquiry.baseline.parts, True
    keepers.add_kept(inquiry, look, window, is_held=True)
    wording.describe(inquiry)
    cure = keepers.cure(inquiry)
    if cure and not remedies.leaves_much(cure, found.growth_bytes):
        found.provisional = False
        return look
    if any(map(remedies.ran_in_vain, found.workarounds)) or inquiry.has_time_for_two("tracemalloc"):
        found.withdraw_cause()
        inquiry.held = []
    return None


def find_the_makers(inquiry: Inquiry, look: PythonTrace) -> None:
    """The first look knows the line that stores. A few steps tell the lines that allocate Python's objects."""
    window, rate = inquiry.window, look.growth / look.span
    if window and look.cause == "python-objects":
        start, span = window.start / 4, max(look.span / 2, _FEWEST_TRACED)
        trace = tracing.lines(inquiry, replace(window, start=start, stop=start + span))
        made = parts.weighty(trace.sites("python"), rate) if trace else []
        if 2 * sum(site.growth_bytes for site in made) > rate:
            inquiry.found.sites = made
