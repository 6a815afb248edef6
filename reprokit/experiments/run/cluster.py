"""Work on a Dask cluster. Dask schedules it, and runs a lost worker's again."""

import concurrent.futures
import contextlib
import itertools
import logging
import socket
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from reprokit import __version__, deadline, paths, progress
from reprokit.errors import EngineError, InputError, NetworkError, ReprokitError

try:
    from distributed import Client, KilledWorker, Reschedule, Status, get_worker, wait
except ImportError:
    raise InputError(
        "--scheduler needs Dask, which is not installed.",
        "Install reprokit with its `cluster` extra, on every machine.",
    ) from None

Key = TypeVar("Key")
T = TypeVar("T")
Files = dict[str, bytes]

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_LOOKS = 5
_AGAIN = "Run the same command again: it keeps what came back."


@contextlib.contextmanager
def connected(address: str) -> Iterator[Client]:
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


def spread(
    client: Client, works: Sequence[tuple[Key, Callable[[Path], T]]]
) -> Iterator[tuple[Key, T | None]]:
    """Each key with its work's result, as that ends. The result is None if all its workers were lost.

    The work is given a temporary folder.
    """
    pending = {
        client.submit(_on_worker, work, __version__, pure=False, priority=-place): key
        for place, (key, work) in enumerate(works)
    }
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


def _as_they_end(client: Client, futures: list[Any]) -> Iterator[Any]:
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


def _on_worker(work: Callable[[Path], T], version: str) -> T:
    """Dask cannot stop a running task, so this watches for the caller giving up on it, or the worker closing."""
    worker, where = get_worker(), f"On the worker {socket.gethostname()}"
    if version != __version__:
        raise EngineError(
            f"{where}: It has reprokit {__version__}, and the caller has {version}.",
            "Install the same reprokit on every worker.",
        )
    task = worker.state.tasks[worker.get_current_task()]
    with tempfile.TemporaryDirectory(prefix="reprokit-") as folder:
        running = deadline.Background(lambda: work(Path(folder)))
        while not concurrent.futures.wait([running.future], 0.5).done:
            if task.state == "cancelled" or worker.status in (Status.closing, Status.closed):
                deadline.cancel_all([running])
                raise Reschedule
        try:
            return running.result()
        except ReprokitError as error:
            raise EngineError(f"{where}: {error.message}", error.advice) from None


@contextlib.contextmanager
def own_turn(places: int) -> Iterator[None]:
    """Wait for room on this machine, which other threads and workers may share. A killed one frees its place."""
    for lock in itertools.cycle(FileLock(paths.cache("turns") / str(place)) for place in range(places)):
        deadline.check()
        with contextlib.suppress(Timeout):
            turn = lock.acquire(timeout=0.1)
            break
    with turn:
        yield
