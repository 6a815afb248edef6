"""Trials on a Dask cluster. Dask schedules them, and runs a lost worker's again; this brings them home."""

import concurrent.futures
import contextlib
import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from reprokit import __version__, progress
from reprokit.engines.choose import EngineChoice
from reprokit.errors import EngineError, InputError, NetworkError, ReprokitError
from reprokit.experiments.run.measure import put_in_order
from reprokit.experiments.run.resuming import still_to_do
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun, write_files
from reprokit.trials.plan import Plan

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_LOOKS = 5
_AGAIN = "Run the same command again: it keeps what came back."


@dataclass(frozen=True)
class Batch:
    """One case's run, and all the trials that it should have."""

    stored: StoredRun
    plans: list[Plan]


@contextlib.contextmanager
def connected(address: str) -> Iterator["Client"]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask, which is not installed.",
            "Install reprokit with its `cluster` extra, on every machine.",
        ) from None
    # Dask logs tracebacks for failures that are reported here, some of them after the client has closed.
    for name in ("distributed", "distributed.client", "distributed.utils"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)  # type: ignore[no-untyped-call]
    except (ValueError, TypeError) as error:
        raise InputError(
            f"'{address}' is not a scheduler's address: {error}.", "Write it as tcp://HOST:8786."
        ) from None
    except OSError:
        raise NetworkError(
            f"No Dask scheduler answers at {address}.",
            "Start one with `dask scheduler`, or check the address.",
        ) from None
    with client:
        yield client


def measure_on(client: "Client", choice: EngineChoice, batches: list[Batch]) -> None:
    """Run the batches' trials on the cluster. However this ends, each run is left fit to report or resume."""
    try:
        _gather(client, choice, batches)
    except BaseException as error:
        for batch in batches:
            if batch.stored.run.status == "running":
                batch.stored.run.status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
        raise
    finally:
        for batch in batches:
            if batch.stored.run.trials:
                put_in_order(batch.stored, batch.plans)
            else:
                batch.stored.discard()


def _gather(client: "Client", choice: EngineChoice, batches: list[Batch]) -> None:
    from reprokit.experiments.run.cluster_worker import WorkerTask, run_task

    pending: dict[Any, tuple[Batch, list[Plan]]] = {}
    for batch in batches:
        batch.stored.claim()
        for plans in group_for_workers(still_to_do(batch.stored, batch.plans)):
            task = WorkerTask(choice, plans, _wheels(plans[0]), __version__)
            pending[client.submit(run_task, task, pure=False)] = batch, plans
    progress.say(f"Sent {sum(len(plans) for _, plans in pending.values())} trials to the cluster")
    for (batch, plans), files in results(client, pending):
        if files is None:
            _give_up(batch.stored, plans, choice)
        else:
            _bring_home(batch.stored, plans, files)
        put_in_order(batch.stored, batch.plans)
    for batch in batches:
        batch.stored.run.status = "finished"


def group_for_workers(plans: list[Plan]) -> list[list[Plan]]:
    """One trial each. Where a ratio compares variants, a round of them stays together on one machine."""
    groups: list[list[Plan]] = []
    for _, of_cell in itertools.groupby(plans, lambda plan: plan.label):
        group: list[Plan] = []
        for plan in of_cell:
            config = plan.case.config
            conditions = (config.signature, *(variant.expect for variant in config.variants))
            compares = any(each and each.control for each in conditions)
            if not group or not compares or plan.variant in (other.variant for other in group):
                groups.append(group := [])
            group.append(plan)
    return groups


def results(client: "Client", pending: dict[Any, T]) -> Iterator[tuple[T, Any]]:
    """What each future stands for, and its result as it ends. That is None if all its workers were lost."""
    from distributed import KilledWorker

    for future in _as_they_end(client, list(pending)):
        try:
            result = future.result()
        except KilledWorker:
            result = None
        except (concurrent.futures.CancelledError, OSError) as error:
            raise NetworkError(f"The cluster dropped some work: {error}", _AGAIN) from None
        except ReprokitError:
            raise
        except Exception as error:
            raise EngineError(
                f"The cluster could not do its work: {type(error).__name__}: {error}",
                "Install the same reprokit, with its `cluster` extra, for the scheduler and every worker.",
            ) from None
        future.release()
        yield pending.pop(future), result


def _as_they_end(client: "Client", futures: list[Any]) -> Iterator[Any]:
    from distributed import wait

    had_workers = True
    while futures:
        with contextlib.suppress(TimeoutError, concurrent.futures.CancelledError):
            wait(futures, _SECONDS_BETWEEN_LOOKS, "FIRST_COMPLETED")  # type: ignore[no-untyped-call]
        ended = [future for future in futures if future.done()]
        futures = [future for future in futures if future not in ended]
        yield from ended
        if not ended:
            try:
                has_workers = bool(client.nthreads())  # type: ignore[no-untyped-call]
            except (OSError, AttributeError, RuntimeError):
                raise NetworkError("The scheduler went away.", _AGAIN) from None
            if had_workers and not has_workers:
                progress.warn("The cluster has no workers. Waiting for one.")
            had_workers = has_workers


def _wheels(plan: Plan) -> dict[str, bytes]:
    names = plan.case.config.environment.wheels
    return {name: Path(name).read_bytes() for name in names if Path(name).is_file()}


def _bring_home(stored: StoredRun, plans: list[Plan], files: dict[str, bytes]) -> None:
    """Add a worker's trials, with their samples, logs and locks, to the caller's run."""
    run, theirs = stored.run, Run.model_validate_json(files["run.json"])
    run.warnings += [warning for warning in theirs.warnings if warning not in run.warnings]
    for identity, record in theirs.environments.items():
        run.environments[identity] = record.model_copy(update={"spec": plans[0].case.config.environment})
    write_files(stored.folder / "locks", _under("locks/", files))
    numbered = {trial.number: trial for trial in theirs.trials}
    for trial in theirs.trials:
        own = _under(f"trials/{trial.number}/", files)
        stored.add_trial(trial, plans[0].case)
        if trial.lengthened and trial.lengthened.of:
            trial.lengthened.of = numbered[trial.lengthened.of].number
        del own["trial.json"]  # it has the worker's numbers
        write_files(stored.trial_folder(trial), own)
        stored.end_trial(trial)
        where = f" on {trial.machine.name}" if trial.machine else ""
        name = ", ".join(filter(None, [run.case, trial.label, trial.variant]))
        progress.say(f"{name}: {trial.outcome}{where}")


def _give_up(stored: StoredRun, plans: list[Plan], choice: EngineChoice) -> None:
    for plan in plans:
        trial = Trial(
            number=0,
            variant=plan.variant.name,
            label=plan.label,
            engine=choice.name or "auto",
            limit_bytes=plan.case.config.limits.memory,
            outcome="untested",
            reason="Every worker that took this trial was lost, so Dask gave up on it.",
        )
        stored.add_trial(trial, plan.case)
        stored.end_trial(trial)


def _under(folder: str, files: dict[str, bytes]) -> dict[str, bytes]:
    return {name.removeprefix(folder): files[name] for name in files if name.startswith(folder)}
