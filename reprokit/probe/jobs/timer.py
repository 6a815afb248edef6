"""Runs a script as Python would, and at its end writes how long it took, with its imports apart.

Only the loading of a module is wrapped, so the script's own work runs at full speed. Where the script uses
`timeit`, what that measures counts instead.
"""

import ast
import atexit
import importlib
import os
import runpy
import sys
import threading
import timeit
from time import perf_counter
from typing import Any, Dict


class ImportClock:
    def __init__(self) -> None:
        self.seconds = 0.0
        self._is_loading = False
        self._thread = threading.get_ident()
        machinery = vars(importlib)["_bootstrap"]
        self._load, machinery._find_and_load = machinery._find_and_load, self._timed

    def _timed(self, *args: Any) -> Any:
        if self._is_loading or threading.get_ident() != self._thread:
            return self._load(*args)
        self._is_loading, began = True, perf_counter()
        try:
            return self._load(*args)
        finally:
            self._is_loading, self.seconds = False, self.seconds + perf_counter() - began


class TimeitClock:
    def __init__(self) -> None:
        self.seconds = 0.0
        self.quickest_pass: Dict[timeit.Timer, float] = {}
        measure = timeit.Timer.timeit

        def recorded(timer: timeit.Timer, number: int = 1_000_000) -> float:
            seconds = measure(timer, number)
            one_pass = seconds / max(number, 1)
            self.seconds += seconds
            self.quickest_pass[timer] = min(one_pass, self.quickest_pass.get(timer, one_pass))
            return seconds

        timeit.Timer.timeit = recorded  # type: ignore[method-assign,assignment]


def time_script(script: str) -> None:
    with open(script, "rb") as file:
        only_imports = all(
            isinstance(node, (ast.Import, ast.ImportFrom)) for node in ast.parse(file.read()).body
        )
    sys.path[0] = os.path.dirname(os.path.abspath(script))
    clock, own, process, began = ImportClock(), TimeitClock(), os.getpid(), perf_counter()

    def write() -> None:
        seconds = perf_counter() - began - (0 if only_imports else clock.seconds)
        seconds = sum(own.quickest_pass.values()) or seconds
        if os.getpid() == process:
            os.write(2, b"\nreprokit-timing %.12f %.6f %.9f\n" % (seconds, clock.seconds, own.seconds))

    atexit.register(write)
    runpy.run_path(script, run_name="__main__")


def start_stand_ins(job: str) -> None:
    """They are a part of the agent, and the only one that a timed script gets."""
    package = sys.modules["_reprokit_agent"] = type(sys)("_reprokit_agent")
    package.__path__ = [os.path.join(os.path.dirname(job), "probe", "agent")]
    boards = importlib.import_module("_reprokit_agent.board")
    notes = boards.Channel(int(os.environ.pop("REPROKIT_NOTES_FD")))
    importlib.import_module("_reprokit_agent.patching").watch_imports()
    importlib.import_module("_reprokit_agent.stand_ins").start(
        boards.Board(boards.Channel(-1), notes, True), job
    )


if __name__ == "__main__":
    if "REPROKIT_STAND_INS" in os.environ:
        start_stand_ins(os.environ.pop("REPROKIT_STAND_INS"))
    time_script(os.environ.pop("REPROKIT_TIMED_SCRIPT"))
