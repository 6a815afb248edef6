"""The report's section on processes that were watched."""

from reprokit.bugs import wording
from reprokit.bugs.versions import on_what
from reprokit.reports.sections.lead import Lead
from reprokit.runs.findings.watch import Watch
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun
from reprokit.text import counted, listed
from reprokit.units import format_duration, format_size

_ANSWERS = {True: "Reproduced", False: "Not reproduced", None: "Could not tell"}


def lead(stored: StoredRun, found: Watch) -> Lead:
    run = stored.run
    if not run.trials or (trial := run.trials[0]).seconds is None:
        return Lead(opening="No result: nothing was measured.")
    counts = {"descriptor": trial.descriptors, "thread": trial.thread_count}
    growing = {what: count for what, count in counts.items() if count and count.verdict == "growing"}
    clauses = [f"{what}s grow by {wording.count_rate(count)}" for what, count in growing.items()]
    clauses.insert(0 if trial.verdict == "growing" else len(clauses), _memory(found, trial))
    where = f"in a running `{found.processes['main'].program}`{on_what(run, trial)}"
    others = [
        f"at most {counted(count.peak_count or 0, what)}"
        for what, count in counts.items()
        if count and what not in growing
    ]
    rest = [
        *_time_left(found, trial),
        ""
        if growing
        else trial.verdict_reason
        if trial.verdict == "inconclusive"
        else wording.rules_out(trial),
        f"It had {listed(others)}." if others else "",
        "A cache that is still filling looks the same." if trial.verdict == "growing" else "",
    ]
    first = f"{_ANSWERS[run.reproduced]} {where}, watched for {format_duration(trial.seconds)}: {listed(clauses)}."
    return Lead(opening=first, closing=" ".join(filter(None, rest)))


def context(stored: StoredRun, found: Watch) -> dict[str, str]:
    trials = stored.run.trials
    pins = (
        f"{name}{'@' if t.node else '=='}{version}" for t in trials for name, version in t.packages.items()
    )
    return {"pins": "\n".join(pins)}


def _memory(found: Watch, trial: Trial) -> str:
    peak = format_size(trial.peak_bytes or 0)
    if trial.verdict != "growing":
        return (
            f"held memory {'stays bounded' if trial.verdict == 'bounded' else 'has no verdict'} (peak {peak})"
        )
    most = found.growing if len(found.processes) > 1 else None
    whose = f", most of all in process {most.pid} (`{most.program}`)" if most else ""
    return f"held memory grows by {wording.rate(trial)} (peak {peak}){whose}"


def _time_left(found: Watch, trial: Trial) -> list[str]:
    limit = f"its limit of {format_size(trial.limit_bytes)}" if trial.limit_by else "the machine's memory"
    if found.ended_by == "exit":
        return [f"It was then killed at {limit}." if trial.outcome == "oom" else "The process then ended."]
    left = {
        limit: found.seconds_to_limit,
        f"its {found.descriptor_limit or 0:,} descriptors": found.seconds_to_descriptor_limit,
    }
    return [
        f"At this rate it uses up {what} in about {format_duration(seconds)}."
        for what, seconds in left.items()
        if seconds is not None
    ]
