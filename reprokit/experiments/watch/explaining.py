"""When `watch --explain` attaches, and what it concludes from the trace."""

import psutil

from reprokit import progress
from reprokit.engines.base import host_platform
from reprokit.errors import InputError
from reprokit.experiments.explain import tools
from reprokit.experiments.watch import attaching
from reprokit.experiments.watch.environment import environment_of
from reprokit.experiments.watch.target import WatchedProcesses
from reprokit.runs.findings.explanation import Explanation, Site
from reprokit.runs.model import Run
from reprokit.text import listed
from reprokit.units import format_size

_SHARE_TO_TRACE, _MOST_SECONDS = 0.3, 30
_LEAST_SHARE = 0.1
"""Of the measured growth. A line with less may only have been in the middle of its work."""


class Explaining:
    def __init__(self, target: WatchedProcesses, seconds: float) -> None:
        """All that can be refused is, before the watch begins."""
        attaching.require_gdb()
        self.seconds = min(_SHARE_TO_TRACE * seconds, _MOST_SECONDS)
        self._target, self._python = target, environment_of(target.pids()).python
        if not self._python:
            raise InputError("--explain needs a Python process, and this is none.", "Leave out --explain.")
        progress.say(
            "--explain runs code in the process, if its memory grows: gdb pauses it to load memray, "
            "which slows it while it traces."
        )
        self._memray = tools.memray(self._python, host_platform())

    def explain(self, run: Run) -> None:
        assert run.watch
        trial, growing = run.trials[0], run.watch.growing
        if not growing:
            return
        found = run.explanation = Explanation(trial=trial.number, unit="second")
        try:
            if run.watch.ended_by != "time":
                raise attaching.NotTraced("the watch ended before it")
            if growing.pid not in self._target.pids():
                raise psutil.NoSuchProcess(growing.pid)
            process = psutil.Process(growing.pid)
            if environment_of([growing.pid]).python != self._python:
                raise attaching.NotTraced(f"the process that grows is not Python {self._python}")
            progress.say(f"Attaching memray to process {growing.pid}")
            trace = attaching.trace(process, self._memray, self.seconds)
        except (attaching.NotTraced, psutil.Error) as error:
            why = "the process has ended" if isinstance(error, psutil.Error) else error
            found.reason = f"Nothing was traced: {why}."
            return
        least = _LEAST_SHARE * (trial.growth_bytes_per_second or 0) / len(run.watch.processes)
        found.sites = [each for each in trace.sites("any") if each.growth_bytes >= least]
        named = [each for each in found.sites if each.line or each.inside]
        found.line = named[0].line if named else None
        found.reason = (
            f"What stayed alive while memray traced it was allocated at {listed([*map(_words, named[:3])])}."
            if named
            else "While memray traced it, no line of Python allocated that much and kept it."
        )


def _words(site: Site) -> str:
    return f"`{site.line or site.inside}` ({format_size(site.growth_bytes)} a second)"
