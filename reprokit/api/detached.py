"""A call that goes on in a process of its own. Its run has a folder, and so an id, from the start."""

import contextlib
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from reprokit import paths, progress
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from reprokit.errors import InputError, ReprokitError
from reprokit.results import CheckError, Run
from reprokit.runs import store
from reprokit.runs.store import LOG, StoredRun
from reprokit.trials.recovery import recovered

_FAILURE = "failure.json"
_SECONDS_TO_START, _PAUSE = 10, 0.2


def start(function: Callable[..., object], args: Sequence[Any], options: Mapping[str, Any]) -> Run:
    """Returns once the case has loaded, so that bad input is still an error of this call."""
    if function.__name__ == "run_all":
        raise InputError("Only one case can be detached.", "Detach each by itself.")
    subject = str(args[0] if args else options.get("case") or options.get("source"))
    blank = Case(Path(subject).stem or "detached", CaseConfig(), {"repro.py": b""})
    stored = StoredRun.create(blank, function.__name__, [])
    reading, writing = os.pipe()  # the options may hold a password, so they are neither stored nor arguments
    with (stored.folder / LOG).open("wb") as log, open(writing, "wb") as pipe:
        process = subprocess.Popen(
            # With -P, no module of the current folder, which may be a stranger's case, is imported.
            [sys.executable, "-P", "-m", __name__, str(stored.folder), str(reading)],
            stdin=None if subject == "-" else subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[reading],
            start_new_session=True,
        )
        os.close(reading)
        stored.claim(process.pid)
        pickle.dump((function, args, options), pipe)
    threading.Thread(target=process.wait, daemon=True).start()
    end = time.monotonic() + _SECONDS_TO_START
    while stored.is_claimed and time.monotonic() < end and not _has_begun(stored.folder):
        time.sleep(_PAUSE)
    if not stored.is_claimed and not _has_begun(stored.folder):
        try:
            return wait(stored.folder, 0)
        except ReprokitError:
            (stored.folder / LOG).unlink()
            stored.discard()
            raise
    if (run := wait(stored.folder, 0)).status == "running":
        progress.say(f"It goes on as process {process.pid}. `reprokit wait {run.id}` gives the result.")
    return run


def wait(folder: Path, seconds: float) -> Run:
    """The run once it has ended, or as it stands after that time. Raises what a detached call did."""
    end = time.monotonic() + seconds
    while _is_under_way(folder) and time.monotonic() < end:
        time.sleep(_PAUSE)
    run = _as_it_stands(folder)
    if run.status == "running" or not (folder / _FAILURE).exists():
        return run
    failure = json.loads((folder / _FAILURE).read_bytes())
    if failure["failures"]:
        raise CheckError(failure["failures"], [run])
    kind = InputError if failure["exit_code"] == InputError.exit_code else ReprokitError
    raise kind(failure["message"], failure["advice"])


def _has_begun(folder: Path) -> bool:
    return bool(StoredRun.open(folder).run.repeat_command)


def _is_under_way(folder: Path) -> bool:
    """A command may add to a run after its trials, so a detached one is over only when its process is."""
    stored = StoredRun.open(folder)
    return stored.is_claimed if (folder / LOG).exists() else stored.run.status == "running"


def _as_it_stands(folder: Path) -> Run:
    is_under_way, stored = _is_under_way(folder), recovered(StoredRun.open(folder))
    if is_under_way:
        stored.run.status, stored.run.headline = "running", ""
    return Run.of(stored)


def _carry_out(folder: Path, pipe: int) -> None:
    with open(pipe, "rb") as file:
        function, args, options = pickle.load(file)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    store.reserved.append(folder)
    try:
        with progress.listening(progress.print_line):
            function(*args, **options)
    except ReprokitError as error:
        failure = {
            name: getattr(error, name, None) for name in ("message", "advice", "exit_code", "failures")
        }
        paths.write_atomically(folder / _FAILURE, json.dumps(failure))
        if (stored := StoredRun.open(folder)).run.status == "running":
            stored.run.status = "failed"
            stored.save()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        _carry_out(Path(sys.argv[1]), int(sys.argv[2]))
    os._exit(0)  # a normal exit would wait for downloads
