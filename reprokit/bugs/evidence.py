"""What stands under the answer in a reply that has no curves: a traceback, a stack, outputs or times."""

from dataclasses import dataclass, field

from reprokit.bugs import stacks
from reprokit.bugs.messages import without_frames
from reprokit.bugs.wording import error_text
from reprokit.cases.model import Conditions
from reprokit.runs.evidence import Frame, Raised
from reprokit.runs.model import Trial

_MESSAGE_LINES, _QUOTED_LINES, _OUTPUT_LINES, _WIDTH = 3, 2, 10, 240


@dataclass(frozen=True)
class Evidence:
    text: str = ""
    """A traceback or outputs, for one code block."""
    stack: stacks.StackEvidence | None = None
    times: list[tuple[str, str, str | None]] = field(default_factory=list)
    """What was timed, its median time, and that of its imports."""
    pairs: int = 0
    is_by_timeit: bool = False


def of_failure(trial: Trial, signature: Conditions) -> Evidence:
    """The stack of its crash or hang, or else its error."""
    if stack := stacks.evidence_of(trial):
        return Evidence(beside(None if trial.shows_bug else signature.check, None, None), stack)
    return of_error(trial, signature, trial.error)


def of_error(trial: Trial, signature: Conditions, error: Raised | None) -> Evidence:
    """What it raised or printed, beside the reported error if that is another."""
    printed = trial.printed.text if trial.printed and trial.printed.has_other_error else ""
    ours = _traceback(error) if error else cut(printed, _MESSAGE_LINES)
    is_another = ours and signature.error and not trial.shows_bug
    return Evidence(beside(cut(signature.error or "", _QUOTED_LINES), None, ours) if is_another else ours)


def beside(reported: str | None, expected: str | None, ours: str | None) -> str:
    parts = {"Reported": cut(reported or ""), "Expected": cut(expected or ""), "Here": ours or ""}
    parts = {label: text for label, text in parts.items() if text}
    if not any("\n" in text for text in parts.values()):
        return "\n".join(f"{label + ':':<10}{text}" for label, text in parts.items())
    return "\n".join(f"--- {label}\n{text}" for label, text in parts.items())


def _traceback(error: Raised) -> str:
    """The script's own line and the frame that raised. The end of the log has the frames between."""
    own = error.own_frame
    lines = [_frame(own), *([f"    {own.source}"] if own.source else [])] if own else []
    if error.frames and error.frames[0] is not own:
        lines += [*(["  ..."] if own and error.frames.index(own) > 1 else []), _frame(error.frames[0])]
    message = cut(without_frames(error_text(error)), _MESSAGE_LINES)
    return "\n".join([*(line[:_WIDTH] for line in lines), message])


def _frame(frame: Frame) -> str:
    return f'  File "{frame.file}", line {frame.line}' + (f", in {frame.function}" if frame.function else "")


def cut(text: str, most: int = _OUTPUT_LINES) -> str:
    """The first lines and the last, since a wrapped error ends with its cause."""
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    if len(lines) > most:
        lines = [*lines[: most - 1], f"... {lines[-1].strip()}"]
    return "\n".join(line if len(line) <= _WIDTH else f"{line[:_WIDTH]}..." for line in lines)
