"""The evidence of a crash or a hang, for the reply. `parts/stack.md.j2` shows it, given as `stack`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from reprokit.analysis.crashes import own_frames
from reprokit.cases.signals import signal_name
from reprokit.runs.evidence import Crashed, Frame, Hung, NativeFrame, Thread
from reprokit.runs.model import Trial
from reprokit.text import listed

_SIGNAL_WORDS = {
    "SIGSEGV": "a segmentation fault",
    "SIGABRT": "an abort",
    "SIGFPE": "an arithmetic fault",
    "SIGBUS": "a bus error",
    "SIGILL": "an illegal instruction",
}
_NATIVE_FRAMES, _CASE_FRAMES, _THREADS, _PLACES = 5, 3, 4, 3


@dataclass(frozen=True)
class StackEvidence:
    sentence: str
    """What happened, to follow "Reproduced:" or "Could not tell:". It starts in lower case, and has no full stop."""
    reason: str | None
    """Why that is believed, in a sentence."""
    shown: str
    """The few frames that matter."""
    in_full: str
    """Every thread, to be folded. Empty if it has no more than `shown`."""


def evidence_of(trial: Trial) -> StackEvidence | None:
    if trial.crash:
        return _of_a_crash(trial, trial.crash)
    return _of_a_hang(trial, trial.hang) if trial.hang else None


def _of_a_crash(trial: Trial, crash: Crashed) -> StackEvidence:
    name = signal_name(crash.signal)
    what = "a stack overflow" if crash.is_stack_overflow else _SIGNAL_WORDS.get(name)
    sentence = "it crashes" if crash.process == "main" else "a child process crashes"
    sentence += f" with {what} ({name})" if what else f" with {name}"
    sentence += f" at `{crash.line.place}`" if crash.line else ""
    threads = [thread for thread in trial.threads if not thread.waits_for and thread.state != "running"]
    lines = [crash.check, ""] if crash.check else []
    for thread in threads[:2]:
        native = (own_frames(thread.native) or thread.native)[:40]
        lines += [_heading(thread)] if len(threads) > 1 or thread.process != "main" else []
        lines += _native_lines(native)[:_NATIVE_FRAMES] + _python_lines(_telling(thread.python))
    reason = None if trial.threads else "Its stack could not be taken."
    return _evidence(sentence, reason, lines, trial.threads)


def _of_a_hang(trial: Trial, hang: Hung) -> StackEvidence:
    """Also of a trial that was only slow, for which the sentence claims no hang."""
    sentence = {
        "deadlock": "it deadlocks",
        "busy-loop": "it is stuck in a busy loop",
        "slow-progress": "it had not ended, but was still making progress",
        "unknown": "it had not ended, and was not shown to be stuck",
    }[hang.kind]
    if hang.is_hang and hang.places:
        sentence += f" at {listed([f'`{frame.place}`' for frame in hang.places[:_PLACES]])}"
    # A pool's own threads say little beside those that run the case's code.
    matter = [each for each in trial.threads if each.python or each.state != "waiting" or each.name]
    matter.sort(key=lambda each: not (each.state == "running" or any(f.in_case for f in each.python)))
    lines = []
    for thread in matter[:_THREADS]:
        is_native = not thread.python or (thread.state == "running" and hang.kind == "unknown")
        native = _native_lines(own_frames(thread.native))[:3] if is_native else []
        lines += [_heading(thread), *native, *_python_lines(_telling(thread.python))]
    if more := sum(thread.count for thread in matter[_THREADS:]):
        lines.append(f"and {more} more")
    return _evidence(sentence, hang.reason, lines, trial.threads)


def _evidence(
    sentence: str, reason: str | None, lines: list[str], threads: Sequence[Thread]
) -> StackEvidence:
    blocks = [
        [_heading(each), *_python_lines(each.python), *_native_lines(each.native)[:24]]
        for each in threads[:12]
    ]
    has_more = sum(map(len, blocks)) > len(lines) + 1
    in_full = "\n\n".join("\n".join(block) for block in blocks) if has_more else ""
    return StackEvidence(sentence, reason, "\n".join(lines).strip("\n"), in_full)


def _heading(thread: Thread) -> str:
    process = "Main process" if thread.process == "main" else thread.process.replace("child", "Child", 1)
    name = f"{thread.count} threads" if thread.count > 1 else thread.name or "a thread"
    doing = f"waiting for {thread.waits_for}" if thread.waits_for else thread.state or "meanwhile"
    return f"{process}, {name}: {doing}"


def _telling(frames: Sequence[Frame]) -> list[Frame]:
    """The innermost frame, the library's function that the case called, and the case's own frames."""
    own = [depth for depth, frame in enumerate(frames) if frame.in_case]
    wanted = {0, max(own[0] - 1, 0), *own[:_CASE_FRAMES]} if own else {0, 1, 2}
    return [frame for depth, frame in enumerate(frames) if depth in wanted]


def _python_lines(frames: Sequence[Frame]) -> list[str]:
    return _counted(
        f"{frame.place} in {frame.function}" + (f": {frame.source}" if frame.source else "")
        for frame in frames
    )


def _native_lines(frames: Sequence[NativeFrame]) -> list[str]:
    return _counted(frame.place for frame in frames)


def _counted(lines: Iterable[str]) -> list[str]:
    runs = ((line, len(list(same))) for line, same in groupby(lines))
    return [f"  {line[:160]}" + (f"  [{count} frames]" if count > 1 else "") for line, count in runs]
