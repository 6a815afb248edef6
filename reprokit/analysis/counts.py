"""Descriptors and threads, each of all the case's processes together."""

from reprokit.analysis.books import is_idle
from reprokit.analysis.growth import Quantity
from reprokit.analysis.loops import route_name
from reprokit.analysis.phases import Phases
from reprokit.analysis.weighing import Judgement
from reprokit.runs.model import CountGrowth, Trial
from reprokit.text import rounded

COUNTS = {
    column: Quantity(f"The count of {column}", resolution=1, format=lambda count: rounded(count, 3))
    for column in ("descriptors", "threads")
}
_NONE_LEFT = ("Too many open files", "can't start new thread")


def counted(phases: Phases, column: str) -> CountGrowth | None:
    if column not in phases.samples:
        return None
    found = phases.of(column, COUNTS[column])
    growth, steps = found.growth, found.steps
    if growth.verdict == "bounded" and (is_idle(found, phases.samples) or (steps and steps.loop.only_waits)):
        reason = "It was level only while the case waited. A loop around the suspect call would settle it."
        return CountGrowth(peak_count=growth.peak_bytes, verdict_reason=reason)
    is_kept = steps and steps.loop.kind == "comprehension" and steps.loop.has("assigned")
    if growth.verdict == "growing" and steps and is_kept:
        reason = (
            f"It rose during {steps.label}, whose results the script keeps. A plain loop would settle it."
        )
        return CountGrowth(peak_count=growth.peak_bytes, verdict_reason=reason)
    return CountGrowth(
        verdict=growth.verdict,
        verdict_reason=growth.verdict_reason,
        peak_count=growth.peak_bytes,
        growth_count_per_step=growth.growth_bytes_per_step,
        growth_count_per_second=growth.growth_bytes_per_second,
        route=route_name(steps.loop.facts) if steps else None,
    )


def rising(phases: Phases) -> list[Judgement]:
    """Those that grow, or rose in a way that a longer trial may settle."""
    found = (phases.of(column, each) for column, each in COUNTS.items() if column in phases.samples)
    return [
        each for each in found if each.growth.verdict != "bounded" and each.phase.has_risen and each.steps
    ]


def ran_out(trial: Trial) -> bool:
    """Whether it ended for want of a descriptor or a thread, as a leak of them does."""
    return bool(trial.error and any(words in trial.error.message for words in _NONE_LEFT)) or (
        trial.outcome == "capped" and bool(trial.thread_count and trial.thread_count.verdict != "bounded")
    )
