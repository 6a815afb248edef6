"""An input pipeline's buffers: their arithmetic, and whether the trouble goes away with one."""

from reprokit.analysis.plugin_notes import BufferNote, read_notes
from reprokit.analysis.steps import Notes, find_steps
from reprokit.bugs.memory.explaining.inquiry import Inquiry
from reprokit.frameworks import Buffers
from reprokit.runs.findings.explanation import Buffer
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples

_MOST_SUSPECTS = 2


def look(inquiry: Inquiry) -> Buffers | None:
    """Sets the explanation's buffers, where the case may make any. Returns what its framework knows of them."""
    known = next((each.buffers for each in inquiry.frameworks if each.buffers), None)
    if not known or not any(
        known.call.search(code) for name, code in inquiry.files.items() if name.endswith(".py")
    ):
        return None
    key = (inquiry.trial.step_counter or "").rpartition(".")[2]  # in whichever process

    def has_begun(samples: Samples, notes: Notes) -> bool:
        steps = find_steps(samples, notes, cut_short=True)
        return bool(steps and steps.loop.key == key and steps.count > 1)

    result = inquiry.look("buffers", {known.plugin: {}}, has_begun, share=0.3)
    inquiry.found.buffers = read_buffers(result.notes) if result else []
    is_unclear = not result or (result.trial.outcome in ("timeout", "untested") and not inquiry.found.buffers)
    inquiry.may_be_buffer |= is_unclear
    if result and is_unclear:
        inquiry.leave_out(result.trial)
    return known


def is_the_cause(inquiry: Inquiry) -> bool:
    """Whether a buffer cannot fit, or the trouble goes away with it. Only the last of its remedies can say no."""
    found, trial = inquiry.found, inquiry.trial
    if not (known := look(inquiry)):
        return False
    for buffer in [each for each in found.buffers if could_account(each, trial)][:_MOST_SUSPECTS]:
        works = None
        for result in map(
            inquiry.attempt, known.remedies(buffer.op, buffer.line, fitting_size(buffer, trial))
        ):
            if works := result and result.works:
                break
        if works or cannot_fit(buffer, trial):
            found.cause, found.parts, buffer.is_cause = "buffer", {}, True
            return True
        inquiry.may_be_buffer |= works is None
    return False


def read_buffers(notes: Notes) -> list[Buffer]:
    """The buffers that were noted, the largest first."""
    latest = {(note.op, note.line): note for note in read_notes(notes, "buffer", BufferNote)}
    return sorted(map(_buffer, latest.values()), key=lambda buffer: -(buffer.full_bytes or 0))


def _buffer(note: BufferNote) -> Buffer:
    is_tuned = note.op == "prefetch" and (note.asked or -1) < 0
    bounds = [bound for bound in (note.asked, note.length) if bound is not None and bound >= 0]
    elements = None if is_tuned else min(bounds, default=None)
    return Buffer(
        op=note.op,
        line=note.line,
        elements=elements,
        is_exact=note.length is not None and (note.op == "cache" or note.asked is not None),
        element_bytes=note.element_bytes,
        sampled=note.sampled,
        full_bytes=elements * note.element_bytes if elements and note.element_bytes else None,
        held_before_bytes=note.before,
    )


def could_account(buffer: Buffer, trial: Trial) -> bool:
    """Whether it is large enough to be most of what the trial came to hold, or of a size that is not known."""
    if buffer.full_bytes is None:
        return buffer.op == "cache" or (buffer.elements or 0) > 1
    return buffer.full_bytes >= ((trial.peak_bytes or 0) - buffer.held_before_bytes) / 2


def cannot_fit(buffer: Buffer, trial: Trial) -> bool:
    """Whether arithmetic alone settles it: a shuffle must fill before the first step, and this one cannot."""
    died_filling = trial.outcome == "oom" and not trial.steps
    room = trial.limit_bytes - buffer.held_before_bytes
    return died_filling and buffer.op == "shuffle" and buffer.is_exact and (buffer.full_bytes or 0) >= room


def fitting_size(buffer: Buffer, trial: Trial) -> int:
    """A power of two of elements that takes at most an eighth of what the trial came to hold."""
    most = (buffer.elements or 0) // 8
    if buffer.element_bytes:
        most = min(most, ((trial.peak_bytes or 0) - buffer.held_before_bytes) // 8 // buffer.element_bytes)
    return 1 << (max(most, 1).bit_length() - 1)
