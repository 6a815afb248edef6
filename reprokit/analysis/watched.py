"""Which of the watched processes grows, and how long they have left."""

from reprokit.analysis.timeline import rise_of
from reprokit.runs.findings.watch import Watch
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples


def add_outlook(found: Watch, trial: Trial, samples: Samples) -> None:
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
    # The limit is for each process, so the total reaches it no later than any of them.
    if goes_on and limit and count and count.verdict == "growing" and count.growth_count_per_second:
        found.seconds_to_descriptor_limit = (
            max(limit - (count.peak_count or 0), 0) / count.growth_count_per_second
        )
