"""Who does an inbox's jobs: this machine, several at once where that changes no answer, or a Dask cluster."""

import contextlib
import functools
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from pathlib import Path

from reprokit import deadline, progress
from reprokit.engines.base import BUILD_MEMORY
from reprokit.errors import InputError
from reprokit.experiments.inbox.folder import discard_run
from reprokit.experiments.inbox.jobs import IssueJob, Outcome, Settings, run_in
from reprokit.runs.store import read_files, write_files
from reprokit.text import counted
from reprokit.trials.background import SHARE_OF_MEMORY

Done = Generator[tuple[IssueJob, Outcome], None, None]
Workers = Callable[[list[IssueJob]], Done]


def here(jobs: list[IssueJob]) -> Done:
    """Most of a first stage is spent on getting environments, so those that can share the machine come first."""
    settings = jobs[0].settings
    # With no engine every issue would fail, so that is the command's error.
    facts = settings.choice.open().facts
    memory = max(BUILD_MEMORY, settings.blank_case().config.limits.memory)
    # One more than the cores, since a job often waits for a download or for another's build.
    at_once = min(facts.cores + 1, int(SHARE_OF_MEMORY * facts.memory_bytes / memory))
    # Such a run is kept apart until it is accepted, so that a resumed inbox takes none that the load spoilt.
    sharing = [replace(job, runs=job.runs.with_name("shared")) for job in jobs if job.may_share_machine]
    alone = {job.name: job for job in jobs}
    if min(at_once, len(sharing)) > 1:
        for job, outcome in deadline.as_they_end(functools.partial(_beside_others, memory), sharing, at_once):
            if outcome.error or _lacked_room(job):
                discard_run(job.runs)
            else:
                job.runs.rename(alone[job.name].runs)
                yield alone.pop(job.name), outcome
    for job in alone.values():
        progress.say(f"\n{job.name}: {job.report.title}")
        yield job, job.do()


def _beside_others(memory: int, job: IssueJob) -> Outcome:
    settings = replace(job.settings, max_memory=min(memory, job.settings.max_memory or memory))
    discard_run(job.runs)
    with progress.prefixed(f"{job.name}: "):
        progress.say(job.report.title)
        return replace(job, settings=settings).do()


def _lacked_room(job: IssueJob) -> bool:
    """Whether it ran out of time or memory, of which it would have more on its own."""
    stored = run_in(job.runs)
    assert stored and stored.run.triage
    has_met_a_limit = any(trial.outcome in ("timeout", "oom") for trial in stored.run.trials)
    return has_met_a_limit or any(stage.unfinished == "out-of-time" for stage in stored.run.triage.stages)


@contextlib.contextmanager
def of_cluster(address: str, settings: Settings) -> Iterator[Workers]:
    """An issue's run travels to a worker with its job, and comes back."""
    from reprokit.experiments.run.cluster import connected, spread

    def do(jobs: list[IssueJob]) -> Done:
        works = [(job, functools.partial(_on_worker, job, read_files(job.runs))) for job in jobs]
        progress.say(f"Sent {counted(len(jobs), 'issue')} to the cluster")
        for job, result in spread(client, works):
            outcome, files = result or (Outcome(error="Every worker that took this issue was lost."), {})
            write_files(job.runs, files)
            yield job, outcome

    if settings.blank_case().config.environment.wheels:
        raise InputError(
            "An inbox cannot send a local wheel to a cluster.",
            "Leave out --scheduler, or serve the wheel from an index and give --index.",
        )
    with connected(address) as client:
        yield do


def _on_worker(job: IssueJob, files: dict[str, bytes], folder: Path) -> tuple[Outcome, dict[str, bytes]]:
    """A triage may take half of the machine's memory, so a worker's machine does one at a time."""
    from reprokit.experiments.run.cluster import own_turn

    job.settings.choice.open()
    write_files(folder, files)
    with own_turn(1):
        return replace(job, runs=folder).do(), read_files(folder)
