"""Jobs on a Dask cluster. An issue's run travels to a worker with its job, and comes back."""

import tempfile
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from reprokit import __version__, deadline, progress
from reprokit.experiments.inbox.jobs import Job, Outcome
from reprokit.experiments.run.cluster import results
from reprokit.runs.store import read_files, write_files
from reprokit.text import counted

if TYPE_CHECKING:
    from distributed import Client

Files = dict[str, bytes]


def do_on(client: "Client", jobs: Iterable[Job]) -> Iterator[tuple[Job, Outcome]]:
    pending = {
        client.submit(_do, job, read_files(job.runs), __version__, pure=False, priority=-place): job
        for place, job in enumerate(jobs)
    }
    progress.say(f"Sent {counted(len(pending), 'issue')} to the cluster")
    for job, result in results(client, pending):
        outcome, files = result or (Outcome(error="Every worker that took this issue was lost."), {})
        write_files(job.runs, files)
        yield job, outcome


def _do(job: Job, files: Files, version: str) -> tuple[Outcome, Files]:
    """On a worker. A triage may take half of the machine's memory, so a machine does one at a time."""
    from reprokit.experiments.run.cluster_worker import on_this_worker, own_turn, until_cancelled

    with on_this_worker(version):
        job.settings.choice.open()
    abandoned = threading.Event()
    with tempfile.TemporaryDirectory(prefix="reprokit-") as folder:
        here = replace(job, runs=Path(folder))
        write_files(here.runs, files)
        with until_cancelled(abandoned), own_turn(1, abandoned):
            work = deadline.Background(here.do)
            threading.Thread(target=_cancel_on, args=(abandoned, work), daemon=True).start()
            try:
                outcome = work.result()
            except deadline.OutOfTime:
                return Outcome(error="Its worker gave it up."), {}
            finally:
                abandoned.set()
        return outcome, read_files(here.runs)


def _cancel_on(abandoned: threading.Event, work: "deadline.Background[Outcome]") -> None:
    abandoned.wait()
    work.cancel()
