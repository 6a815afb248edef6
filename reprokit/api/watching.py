"""Processes that are running already."""

from typing import Unpack

from reprokit.api.calls import use_case
from reprokit.api.flags import Flags
from reprokit.options import WatchOptions
from reprokit.results import Run
from reprokit.units import parse_duration


@use_case
def watch(pid: int | None = None, **options: Unpack[WatchOptions]) -> Run:
    """Measure a running process with its children, or a container, until `for_` is up, it ends, or Ctrl-C."""
    from reprokit.experiments import watch as experiment
    from reprokit.experiments.watch.target import find_target

    flags = Flags(options)
    seconds = None if (text := flags.one("for_")) is None else parse_duration(text)
    target = find_target(pid, flags.one("container"))
    command = [word for word in flags.command("watch", str(pid or "")) if word]
    return Run.ended(experiment.watch(target, seconds, "explain" in flags, command))
