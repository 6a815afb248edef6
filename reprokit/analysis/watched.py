"""Which of the watched processes grows, and how long they have left."""

from reprokit.analysis.growth import HELD, measure_growth
from reprokit.analysis.timeline import Span, rise_of
from reprokit.runs.findings.watch import Watch
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples
from reprokit.units import format_size


def add_outlook(found: Watch, trial: Trial, samples: Samples) -> None:
    if trial.verdict == "growing" and trial.outcome != "oom" and _is_of_a_passing_child(trial, samples):
        trial.verdict = "inconclusive"
        trial.verdict_reason = (
            f"A short-lived child process grew by {format_size(trial.rise_bytes)}, but the total did not keep "
            "rising. Children that live longer would settle it."
        )
    goes_on = found.ended_by != "exit"
    if trial.verdict == "growing" and (rate := trial.growth_bytes_per_second):
        rises = {
            name: rise_of(samples[f"{name.replace(' ', '')}.held"], 0, len(samples) - 3)
            for name in found.processes
        }
        most = max(rises, key=rises.__getitem__)
        # Where workers come and go, the one that grows may have no columns of its own.
        found.growing = found.processes[most] if rises[most] > trial.rise_bytes / (2 * len(rises)) else None
        room = found.room_bytes - (samples["held"][-1] - samples["held"][0])
        found.seconds_to_limit = max(float(room), 0) / rate if goes_on else None
    count, limit = trial.descriptors, found.descriptor_limit
    is_alone = goes_on and len(found.processes) == 1  # the limit is for each process
    if is_alone and limit and count and count.verdict == "growing" and count.growth_count_per_second:
        left = max(limit - (count.peak_count or 0), 0)
        found.seconds_to_descriptor_limit = left / count.growth_count_per_second


def _is_of_a_passing_child(trial: Trial, samples: Samples) -> bool:
    """Whether the rise lasted for under half of the watch, and the total did not keep rising."""
    phase, times = next(each for each in trial.phases if each.decides), samples["t"]
    if 2 * phase.seconds > times[-1] - times[0]:
        return False
    whole = Span(0, len(samples) - 1, float(times[-1] - times[0]))
    return measure_growth(times, samples["held"], whole, HELD).verdict != "growing"
