"""For `python -m pytest`: repeats the chosen tests, so that one run of them is a step.

The first run is an ordinary one, in which the loops that the test calls are counted. The repeats come in rounds.
After each round the garbage is collected and the process rests, so that a sample sees what the tests left behind.
pytest is the case's own, and may be an old one.

Options: `repeats`, false for the first run alone; `seconds` and `memory`, the trial's limits. Or only `list`, to
print the tests' ids and run none.
"""

import gc
import json
import os
import sys
import time
import warnings
from types import ModuleType
from typing import Any, Dict, Iterator, List, Optional

from .. import uncaught
from ..board import Board
from ..memory import own_bytes
from ..patching import HOOK
from ._pytest_capture import Capture
from ._pytest_leftovers import Leftovers

_NAME = "_reprokit_pytest"
# pytest would compile the tests itself, with no loop counted, and would take over the agent's signal handlers.
_FLAGS = [
    "--assert=plain",
    "-p",
    "no:faulthandler",
    "--capture=sys",
    "--runxfail",
    "--tb=short",
    "--color=no",
]

_ROUNDS = 32
# A round goes by processor time, so that a busy machine makes as many runs. A test that waits goes by the clock.
_SECONDS_A_ROUND, _LONGEST_ROUND = 0.06, 0.3
# A slow test makes fewer rounds once this much time has gone.
_FEWEST_ROUNDS, _ENOUGH_SECONDS = 13, 15
# A rise of this size, in the later rounds, needs more of them for a verdict.
_FAINT_FROM, _FAINT_TO, _LONGER_IF_FAINT = 32 << 10, 1 << 20, 4
_SHARE_OF_A_LIMIT = 0.7
_NOTHING_RAN = 5

# The tests need a clock that they cannot replace.
_now, _worked, _sleep = time.monotonic, time.process_time, time.sleep
_BEGAN = _now()


def start(board: Board, options: Dict[str, Any]) -> None:
    if board.is_main:
        hooks, plugin = _Repeater(board, options), ModuleType(_NAME)
        vars(plugin).update({name: getattr(hooks, name) for name in dir(hooks) if name.startswith("pytest_")})
        sys.modules[_NAME] = plugin
        sys.argv[1:1] = ["-p", _NAME, *_FLAGS]


def _wrapper(function: Any) -> Any:
    """`pytest.hookimpl(hookwrapper=True)`, which cannot be used yet: the case may have no pytest."""
    function.pytest_impl = {"hookwrapper": True}
    return function


class _Repeater:
    def __init__(self, board: Board, options: Dict[str, Any]) -> None:
        self._board, self._options = board, options
        self._counters = getattr(..., HOOK)
        self._counters.count_loops(False)
        self._leftovers: Optional[Leftovers] = None
        self._capture: Optional[Capture] = None
        self._runs = self._passed = 0
        self._has_failed = False
        self._skip = ""
        self._unreadable: List[str] = []
        self._skipped_files: List[str] = []

    def pytest_addoption(self, parser: Any) -> None:
        for name in ("faulthandler_timeout", "faulthandler_exit_on_timeout"):
            parser.addini(name, "Of a plugin that is turned off.")

    @_wrapper
    def pytest_load_initial_conftests(self, early_config: Any, args: List[str]) -> Iterator[None]:
        """Workers would run the tests elsewhere, and coverage keeps memory of its own."""
        known = early_config.known_args_namespace
        if hasattr(known, "numprocesses"):
            args += ["-n", "0"]
        if hasattr(known, "no_cov"):
            known.no_cov, known.cov_source = True, []
            args.append("--no-cov")
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._unreadable.append(report.nodeid)
        elif report.skipped:
            self._skipped_files.append(report.nodeid)
            self._skip = _reason(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._has_failed = self._has_failed or report.failed
        self._passed += report.passed and report.when == "call"
        if report.skipped:
            self._skip = _reason(report)
        if self._capture:
            self._capture.forget_subtests()

    def pytest_exception_interact(self, call: Any) -> None:
        if "list" in self._options or not call.excinfo:
            return
        error = call.excinfo.value
        if call.when == "collect":
            error = error.__cause__ or error.__context__ or error
        self._board.note("uncaught", chain=uncaught.describe(error), is_main=True)
        self._board.note("test-failed", in_call=call.when == "call" and not self._runs)
        later = f" (on run {self._runs + 1} of the test, which had passed until then)" if self._runs else ""
        _say(": ".join([type(error).__name__, *str(error).strip()[:100].splitlines()[:1]]) + later)

    @_wrapper
    def pytest_runtest_call(self) -> Iterator[None]:
        if self._runs:
            yield
            return
        self._counters.count_loops(True)
        yield
        if any(counter.entries for counter in self._counters.values()):
            self._rest()
        self._counters.count_loops(False)

    def pytest_runtest_teardown(self, item: Any) -> None:
        if self._leftovers:
            self._leftovers.watch(item)

    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Optional[bool]:
        """A repeat is not reported, and its warnings are not kept."""
        if self._capture:
            self._capture.begin(item)
        if not self._runs:
            return None
        with warnings.catch_warnings():
            reports = sys.modules["_pytest.runner"].runtestprotocol(item, log=False, nextitem=nextitem)
        for report in reports:
            if report.failed:
                item.ihook.pytest_runtest_logreport(report=report)
            elif report.skipped:
                self._skip = _reason(report)
            else:
                self._passed += report.when == "call"
        return True

    def pytest_runtestloop(self, session: Any) -> bool:
        if "list" not in self._options and not self._unreadable:
            self._leftovers, self._capture = Leftovers(session), Capture(session.config)
            if self._run_once(session.items) and self._options["repeats"]:
                self._repeat(session.items)
        return True

    def pytest_sessionfinish(self, session: Any) -> None:
        if "list" in self._options:
            ids = [*(item.nodeid for item in session.items), *self._unreadable, *self._skipped_files]
            root, parts = str(session.config.rootdir), (each.partition("::") for each in ids)
            found = [os.path.relpath(os.path.join(root, path)) + "".join(rest) for path, *rest in parts]
            print("\n" + json.dumps({"tests": found}), flush=True)
        elif self._skip and not (self._passed or self._has_failed or self._unreadable):
            self._board.note("test-skipped")
            _say(f"The test was skipped: {self._skip}")
            session.exitstatus = _NOTHING_RAN

    def _run_once(self, items: List[Any]) -> bool:
        assert self._leftovers
        self._passed = 0
        # What is set up for the class, the module and the session stays, as it does between two tests.
        after_the_last = items[0] if len(items) > 1 else items and items[0].parent
        for item, following in zip(items, [*items[1:], after_the_last]):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._has_failed:
                return False
            self._leftovers.clear(item)
        self._runs += 1
        return bool(self._passed)

    def _repeat(self, items: List[Any]) -> None:
        path, line, _ = items[0].reportinfo()
        file = os.path.relpath(str(path), self._counters.root)
        key = "loop_%d_00000000" % ((line or 0) + 1)
        counter = self._counters.add(key, file=file, tests=len(items), over_range=True)
        lengthening = self._counters.lengthening
        factor = lengthening.times(1) if lengthening.loop == key else 1
        gc.collect()
        counter.begin()
        self._rest()
        began, held = _now(), [own_bytes()]
        while not self._has_enough(held, _now() - began, factor):
            worked, waited = _worked() + _SECONDS_A_ROUND, _now() + _LONGEST_ROUND
            while _worked() < worked and _now() < waited:
                if not self._run_once(items):
                    return
                counter.tick()
            gc.collect()
            held.append(own_bytes())
            self._rest()

    def _has_enough(self, held: List[int], seconds: float, factor: int) -> bool:
        """`held` has the memory before the first round and after each."""
        rounds, limits = len(held) - 1, self._options
        if rounds and _now() - _BEGAN + seconds / rounds > _SHARE_OF_A_LIMIT * limits["seconds"]:
            return True
        if rounds < _FEWEST_ROUNDS:
            return False
        if _FAINT_FROM < held[-1] - held[rounds // 2] < _FAINT_TO:
            factor *= _LONGER_IF_FAINT
        is_full = held[-1] > _SHARE_OF_A_LIMIT * limits["memory"]
        return is_full or rounds >= factor * _ROUNDS or seconds > factor * _ENOUGH_SECONDS

    def _rest(self) -> None:
        """For two of the supervisor's samples, which it takes less often as the trial goes on."""
        self._board.publish()
        _sleep(2.2 * min(0.1, max(0.02, (_now() - _BEGAN) / 150)))


def _reason(report: Any) -> str:
    reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else ""
    return " ".join(str(reason).replace("Skipped: ", "", 1).split())[:150] or "no reason was given"


def _say(line: str) -> None:
    """The last line on stderr becomes the trial's reason."""
    os.write(2, line.encode("utf-8", "replace") + b"\n")
