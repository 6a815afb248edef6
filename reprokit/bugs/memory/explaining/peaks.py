"""When a trial's peak is taken apart by line, and what is concluded from that."""

import numpy as np

from reprokit.analysis.steps import Notes
from reprokit.bugs.memory.explaining.baseline import Baseline, as_written
from reprokit.bugs.memory.explaining.inquiry import Inquiry
from reprokit.bugs.memory.explaining.peak_notes import highest_noted, read_peak
from reprokit.runs.findings.explanation import Explanation
from reprokit.runs.findings.peak import Peak
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples
from reprokit.units import MIB

# Shares of the measured peak.
_GRAIN, LEAST_NAMED, _DECIDING, NEAR, _REACHED = 1 / 200, 0.1, 0.55, 0.8, 0.98
_NOTABLE_SHARE, _NOTABLE_BYTES = 1 / 3, 64 * MIB
_MOST_SLOWING, _SECONDS_TO_SPARE = 20, 20


def look(inquiry: Inquiry, is_trouble: bool) -> None:
    """Sets the peak where it has more to tell than the growth, and the cause where it is all there is."""
    found, baseline, stored = inquiry.found, inquiry.baseline, inquiry.trials.stored
    if not inquiry.is_python or found.cause in ("buffer", "allocator", "gpu"):
        return
    has_loop = bool(baseline.window and baseline.window.counter)
    written = Baseline.of(stored, trial := as_written(stored.run, baseline.trial))
    is_unexplained = is_trouble and found.cause == "unknown" and not baseline.steady
    if not is_unexplained and (not is_notable(trial, written.samples) or _is_the_end_of_the_growth(written)):
        return
    # A steady trial's extra trials are timed to the end of its loop, and the peak may come later.
    peak = found.peak = _take_apart(Inquiry(inquiry.trials, Baseline(trial, written.samples, None), found))
    if peak is None or baseline.steady or not _accounts_for(peak, trial):
        return
    has_ended = trial.outcome == "completed" and not trial.steps
    if found.cause == "unknown" and (is_trouble or has_ended):
        found.cause, found.parts = "peak", {}
    elif found.cause != "none" and not has_loop and _did_not_last(found, peak, trial):
        found.withdraw_cause()
        found.cause = "peak"


def is_notable(trial: Trial, samples: Samples) -> bool:
    """Whether the script took much memory, beyond what its imports did."""
    peak = trial.peak_bytes or 0
    if not len(samples):
        return False
    held, imports = np.nan_to_num(samples["held"]), np.fmax.accumulate(np.nan_to_num(samples["imports"]))
    rises = np.diff(held)[np.diff(imports) > 0]
    return bool(peak - held[0] - rises[rises > 0].sum() >= max(_NOTABLE_BYTES, _NOTABLE_SHARE * peak))


def _is_the_end_of_the_growth(baseline: Baseline) -> bool:
    """Whether a loop's growth is most of the peak, so that its cause says all."""
    trial = baseline.trial
    if not baseline.steady:
        return False
    grown = (baseline.quoted_rate or 0) * (trial.steps or 0)
    counts = np.nan_to_num(baseline.steady.positions(baseline.samples))
    in_loop = np.nan_to_num(baseline.samples["held"])[counts < counts.max()]
    is_highest = in_loop.max(initial=0) >= NEAR * (trial.peak_bytes or 0)
    return bool(is_highest or grown >= _DECIDING * (trial.peak_bytes or 0))


def _take_apart(inquiry: Inquiry) -> Peak | None:
    measured = inquiry.trial
    wanted, may_die = measured.peak_bytes or 0, measured.outcome == "oom"
    too_long = _SECONDS_TO_SPARE + _MOST_SLOWING * (measured.seconds or 0)

    def is_over(samples: Samples, notes: Notes) -> bool:
        is_reached = not may_die and highest_noted(notes) >= _REACHED * wanted
        return is_reached or bool(len(samples) and samples["t"][-1] > too_long)

    options = {"grain": max(int(_GRAIN * wanted), MIB), "may_die": may_die}
    result = inquiry.look("peak", {"peak": options}, is_over, share=1.0)
    if result is None:
        return None
    peak = read_peak(result, measured, inquiry.files)
    # What a trial that was cut short came to need not be part of the measured peak.
    if peak is None or (peak.bytes < NEAR * wanted and result.trial.outcome != "completed"):
        inquiry.leave_out(result.trial, "its trial did not come to the peak")
        return None
    return peak


def _accounts_for(peak: Peak, measured: Trial) -> bool:
    wanted = measured.peak_bytes or 0
    return peak.bytes >= NEAR * wanted and sum(each.bytes for each in peak.holders) >= _DECIDING * wanted


def _did_not_last(found: Explanation, peak: Peak, measured: Trial) -> bool:
    """With no loop, a trace covers one rise of several. That may be a temporary, or gone by the peak."""
    large = [each for each in peak.holders if each.bytes >= LEAST_NAMED * peak.bytes]
    if measured.outcome == "completed" and not found.kept_by and large and large[0].is_running:
        return True
    return bool(found.sites) and found.sites[0].line not in {None, *(line for h in large for line in h.lines)}
