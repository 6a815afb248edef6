"""What a Dask worker does with one task: run its trials on the worker's own engine, and pack up the run."""

import contextlib
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from distributed import Status, get_worker
from filelock import FileLock, Timeout

from reprokit import __version__, paths
from reprokit.cases.case import Case
from reprokit.engines.choose import EngineChoice
from reprokit.engines.platforms import open_for
from reprokit.errors import EngineError, ReprokitError
from reprokit.experiments.ask.measuring import measure_once
from reprokit.experiments.run.measure import side_by_side
from reprokit.runs.store import StoredRun, read_files
from reprokit.trials.lab import Lab
from reprokit.trials.plan import Plan


@dataclass(frozen=True)
class WorkerTask:
    """Trials of one environment that belong on one machine."""

    choice: EngineChoice
    plans: list[Plan]
    wheels: dict[str, bytes]
    """The user's own wheels, by their paths on the caller's machine."""
    version: str


def run_task(task: WorkerTask) -> dict[str, bytes]:
    """The files of a stored run that holds the task's trials."""
    with on_this_worker(task.version), tempfile.TemporaryDirectory(prefix="reprokit-") as temporary:
        files = read_files(_run(task, Path(temporary)))
    return {name: content for name, content in files.items() if not name.startswith(("case/", "files/"))}


@contextlib.contextmanager
def on_this_worker(version: str) -> Iterator[None]:
    """Refuses a caller with another version of reprokit, and names the worker in the block's errors."""
    try:
        if version != __version__:
            raise EngineError(
                f"It has reprokit {__version__}, and the caller has {version}.",
                "Install the same reprokit on every worker.",
            )
        yield
    except ReprokitError as error:
        raise EngineError(f"On the worker {socket.gethostname()}: {error.message}", error.advice) from None


def _run(task: WorkerTask, temporary: Path) -> Path:
    case = _with_wheels_here(task, temporary)
    stored = StoredRun.create(case, "run", [], temporary)
    lab = Lab(task.choice, open_for(task.choice, [case]), case, stored)
    with (
        contextlib.closing(lab.prepare),
        until_cancelled(lab.abandoned),
        own_turn(side_by_side(case, lab.engine.facts), lab.abandoned),
    ):
        lab.engine.sweep()  # the turn may have come from a worker that was killed, whose trial still runs
        for plan in task.plans:
            if not lab.abandoned.is_set():
                measure_once(lab, replace(plan, case=case))
    stored.save()
    return stored.folder


def _with_wheels_here(task: WorkerTask, temporary: Path) -> Case:
    moved = {}
    for index, (name, content) in enumerate(task.wheels.items()):
        path = temporary / f"wheel-{index}" / Path(name).name
        path.parent.mkdir()
        path.write_bytes(content)
        moved[name] = str(path)
    case = task.plans[0].case
    spec = case.config.environment
    for framework, wanted in spec.frameworks.items():
        spec = spec.wanting(framework, moved.get(wanted, wanted))
    requirements = [moved.get(text, text) for text in spec.requirements]
    return case.with_config(environment=spec.model_copy(update={"requirements": requirements}))


@contextlib.contextmanager
def own_turn(places: int, abandoned: threading.Event) -> Iterator[None]:
    """Wait for room on this machine, which other threads and workers may share. A killed one frees its place."""
    locks = [FileLock(paths.cache("turns") / str(place)) for place in range(places)]
    with contextlib.ExitStack() as stack:
        while not abandoned.is_set() and not any(_take(lock, stack) for lock in locks):
            time.sleep(0.2)
        yield


def _take(lock: FileLock, stack: contextlib.ExitStack) -> bool:
    try:
        stack.enter_context(lock.acquire(blocking=False))
    except Timeout:
        return False
    return True


@contextlib.contextmanager
def until_cancelled(abandoned: threading.Event) -> Iterator[None]:
    """Dask cannot stop a running task, so watch for the caller giving up on it, or the worker closing."""
    worker, done = get_worker(), threading.Event()
    state = worker.state.tasks[worker.get_current_task()]

    def watch() -> None:
        while not done.wait(0.5):
            if state.state == "cancelled" or worker.status in (Status.closing, Status.closed):
                abandoned.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
