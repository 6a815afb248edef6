"""When a trial's peak is taken apart by line, and what is concluded from that."""

import numpy as np

from reprokit.analysis.steps import Notes
from reprokit.experiments.explain.baseline import Baseline
from reprokit.experiments.explain.peak_notes import highest_noted, read_peak
from reprokit.experiments.explain.trials import ExtraTrials, as_written
from reprokit.experiments.explain.window import find_window
from reprokit.runs.findings.explanation import Explanation
from reprokit.runs.findings.peak import Peak
from reprokit.runs.model import Run, Trial
from reprokit.runs.samples import Samples
from reprokit.text import listed
from reprokit.trials.lab import Lab
from reprokit.units import MIB, format_size

# Shares of the measured peak.
_GRAIN, _LEAST_NAMED, _DECIDING, _NEAR, _REACHED = 1 / 200, 0.1, 0.55, 0.8, 0.98
_NOTABLE_SHARE, _NOTABLE_BYTES = 1 / 3, 64 * MIB
_MOST_NAMED = 3
_MOST_SLOWING, _SECONDS_TO_SPARE = 20, 20


def look(lab: Lab, baseline: Baseline, found: Explanation, is_trouble: bool) -> None:
    """Sets `found.peak` where the peak has more to tell than the growth, and the cause where it is all there is."""
    if lab.case.runtime != "python" or found.cause in ("buffer", "allocator", "gpu"):
        return
    has_loop = bool(baseline.window and baseline.window.counter)
    trial = as_written(lab, baseline.trial)
    samples = lab.stored.samples(trial)
    written = Baseline(trial, samples, find_window(trial, samples, lab.stored.notes(trial)))
    is_unexplained = is_trouble and found.cause == "unknown" and not baseline.steady
    if not is_unexplained and (not is_notable(trial, samples) or _is_the_end_of_the_growth(written)):
        return
    # A steady trial's extra trials are timed to the end of its loop, and the peak may come later.
    extra = ExtraTrials(lab, Baseline(trial, samples, None), found)
    peak = found.peak = _take_apart(lab, extra, trial)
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
    is_highest = in_loop.max(initial=0) >= _NEAR * (trial.peak_bytes or 0)
    return bool(is_highest or grown >= _DECIDING * (trial.peak_bytes or 0))


def _take_apart(lab: Lab, extra: ExtraTrials, measured: Trial) -> Peak | None:
    wanted, may_die = measured.peak_bytes or 0, measured.outcome == "oom"
    too_long = _SECONDS_TO_SPARE + _MOST_SLOWING * (measured.seconds or 0)

    def is_over(samples: Samples, notes: Notes) -> bool:
        is_reached = not may_die and highest_noted(notes) >= _REACHED * wanted
        return is_reached or bool(len(samples) and samples["t"][-1] > too_long)

    options = {"grain": max(int(_GRAIN * wanted), MIB), "may_die": may_die}
    result = extra.look("peak", {"peak": options}, is_over, share=1.0)
    if result is None:
        return None
    peak = read_peak(result, measured, lab.case.files)
    # What a trial that was cut short came to need not be part of the measured peak.
    if peak is None or (peak.bytes < _NEAR * wanted and result.trial.outcome != "completed"):
        extra.leave_out("peak", result.trial, "its trial did not come to the peak")
        return None
    return peak


def _accounts_for(peak: Peak, measured: Trial) -> bool:
    wanted = measured.peak_bytes or 0
    return peak.bytes >= _NEAR * wanted and sum(each.bytes for each in peak.holders) >= _DECIDING * wanted


def _did_not_last(found: Explanation, peak: Peak, measured: Trial) -> bool:
    """With no loop, a trace covers one rise of several. That may be a temporary, or gone by the peak."""
    large = [each for each in peak.holders if each.bytes >= _LEAST_NAMED * peak.bytes]
    if measured.outcome == "completed" and not found.kept_by and large and large[0].is_running:
        return True
    return bool(found.sites) and found.sites[0].line not in {None, *(line for h in large for line in h.lines)}


def sentence(found: Explanation, run: Run) -> str:
    measured = run.numbered(found.peak.measured_trial) if found.peak else None
    if not found.peak or not measured:
        return ""
    words = _in_words(found.peak, measured)
    return (
        words
        if measured.number == found.trial
        else f"With the steps as written, {words[0].lower()}{words[1:]}"
    )


def _in_words(peak: Peak, measured: Trial) -> str:
    """A sentence or two. `Backticks` mark code."""
    named = [each for each in peak.holders if each.bytes >= _LEAST_NAMED * peak.bytes][:_MOST_NAMED]
    shares = [
        f"{format_size(each.bytes)} {'was being taken by' if each.is_running else 'came from'} "
        + listed([f"`{line}`" for line in each.lines])
        for each in named
    ]
    if shares and peak.in_child:
        shares[0] = f"in one child process {shares[0]}"
    if peak.outside_bytes:
        shares.append(f"{format_size(peak.outside_bytes)} was shared memory or in other processes")
    whole = f"At the peak of {format_size(peak.bytes)}"
    if peak.bytes < _NEAR * (measured.peak_bytes or 0):
        whole = (
            f"In a trial where malloc gave freed memory back at once, the peak was only {format_size(peak.bytes)}."
            " At that peak"
        )
    elif measured.outcome == "oom" and peak.bytes >= _NEAR * measured.limit_bytes:
        whole = f"When memory ran out, at the limit of {format_size(measured.limit_bytes)}"
    return f"{whole}, {'; '.join(shares) or 'no one line held a tenth of the memory'}."
