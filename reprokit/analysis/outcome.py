"""How a trial ended, from what the kernel, the supervisor and the engine each said."""

from dataclasses import dataclass

from reprokit.cases.model import Limits, Outcome
from reprokit.cases.signals import SIGNALS, signal_name
from reprokit.text import last_lines
from reprokit.units import MIB, format_duration, format_size

MOST_PROCESSES = 256
MOST_OUTPUT = 256 * MIB


@dataclass(frozen=True)
class Ending:
    """The supervisor's last event."""

    seconds: float
    ended_by: str | None = None
    """The limit for which the supervisor ended the case, if it did."""
    exit_code: int | None = None
    signal: int | None = None
    oom_kills: int = 0
    reached_limit: bool = True
    out_of_processes: bool = False
    major_faults: int = 0
    starved_seconds: float = 0
    problem: str | None = None
    """Why a server could not be driven."""


def classify(ending: Ending, limits: Limits, stderr: str) -> tuple[Outcome, str | None]:
    """The outcome and its reason. An OOM kill outranks the exit code, which a parent can hide."""
    limit = f"the {format_size(limits.memory)} limit"
    if ending.oom_kills and not ending.reached_limit:
        return "interrupted", f"The machine itself ran out of memory, and the kernel killed it below {limit}."
    if ending.oom_kills:
        if ending.signal == SIGNALS["SIGKILL"]:
            return "oom", f"The kernel killed it at {limit}."
        rest = f"the main process then {_how(ending)}" if not ending.ended_by else "reprokit ended the rest"
        return "oom", f"The kernel killed one of its processes at {limit}; {rest}."
    match ending.ended_by:
        case "thrashing":
            return "oom", (
                f"It thrashed at {limit}, with {ending.major_faults:,} major page faults in "
                f"{format_duration(ending.starved_seconds)} and no kill from the kernel, so reprokit ended it."
            )
        case "watchdog":
            return "oom", f"It passed {limit}, so the watchdog ended it."
        case "disk":
            return "capped", f"Its files reached the disk cap of {format_size(limits.disk)}."
        case "output":
            return "capped", f"It printed more than {format_size(MOST_OUTPUT)}."
    if ending.ended_by == "processes" or ending.out_of_processes:
        return "capped", "It reached the cap on processes and threads."
    if ending.ended_by == "driver":
        return "failed" if ending.problem else "completed", ending.problem
    if ending.ended_by == "timeout":
        return "timeout", f"It was still running after {format_duration(limits.timeout)}."
    if ending.ended_by == "hang":
        return (
            "timeout",
            f"It made no more progress, so reprokit ended it after {format_duration(ending.seconds)}.",
        )
    if ending.signal is not None:
        not_oom = (
            ", though not for lack of memory under its limit" if ending.signal == SIGNALS["SIGKILL"] else ""
        )
        return "crashed", f"It {_how(ending)}{not_oom}."
    if ending.exit_code:
        last = _last_error(stderr)
        return "failed", f"It {_how(ending)}{f': {last}' if last else '.'}"
    return "completed", None


def _how(ending: Ending) -> str:
    if ending.signal is None:
        return f"exited with code {ending.exit_code}"
    return f"was ended by {signal_name(ending.signal)}"


def _last_error(stderr: str) -> str:
    """The line that names the exception. Node and TensorFlow print more after it."""
    lines = last_lines(stderr, 40).splitlines()
    named = [line for line in lines if line.partition(":")[0].endswith(("Error", "Exception"))]
    outer = [line for line in named if line[0] != " "]
    # AutoGraph's "ValueError: in user code:" only introduces the real one, which is indented under it.
    chosen = named if outer and outer[-1].rstrip().endswith(":") else outer
    return (chosen or lines or [""])[-1].strip()[:200]
