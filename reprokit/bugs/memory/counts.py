"""Leaks of something other than memory: descriptors and threads, which are measured, and the rest."""

from reprokit.bugs import wording
from reprokit.bugs.conditions import Check
from reprokit.bugs.groups import Summary
from reprokit.runs.model import CountGrowth, Run, Trial
from reprokit.text import listed

FIELDS: dict[str, str] = {"descriptors": "descriptors", "threads": "thread_count"}
"""A trial's field for each that is measured."""


def of(trial: Trial, what: str) -> CountGrowth | None:
    return getattr(trial, FIELDS[what]) if what in FIELDS else None


def growing(trial: Trial) -> dict[str, CountGrowth]:
    return {what: count for what in FIELDS if (count := of(trial, what)) and count.verdict == "growing"}


def check(trial: Trial, what: str) -> Check:
    """One that a single call leaves open is a jump, so only a loop can clear the report."""
    verdict = count.verdict if (count := of(trial, what)) else "not measured"
    holds = True if verdict == "growing" else False if verdict == "bounded" and trial.steps else None
    return Check(holds, f"Expected a leak of {what}; their count was {verdict}.")


def clauses(trial: Trial) -> list[str]:
    return [f"{what} grow by {wording.count_rate(count)}" for what, count in growing(trial).items()]


def stopped(run: Run, trial: Trial) -> list[str]:
    """Clauses for those that grow in another trial of the run, as before a fix, and not in this one."""
    grew = [what for what in FIELDS if any(what in growing(each) for each in run.trials)]
    return [
        f"{what} stay bounded" for what in grew if (count := of(trial, what)) and count.verdict == "bounded"
    ]


def summary(trial: Trial, what: str) -> Summary:
    count, ending = of(trial, what), wording.ending(trial)
    if count is None:
        return Summary(ending, f"The report is about a leak of {what}, which reprokit does not measure.")
    if count.verdict == "growing":
        return Summary(f"{listed(clauses(trial))}, and {ending}", remarks=[count.verdict_reason or ""])
    why = count.verdict_reason or ""
    if count.verdict == "bounded" and not trial.steps:
        why = "It has no loop, so one that a single call leaves behind would not show."
    shape = "stay bounded" if count.verdict == "bounded" else "have no clear shape"
    return Summary(f"{what} {shape} (at most {count.peak_count or 0:,}), and {ending}", why)
