"""A cause and its evidence, in a sentence or two. `Backticks` mark code."""

from collections import Counter

from reprokit import frameworks
from reprokit.bugs.conditions import judged_growth
from reprokit.bugs.memory.explaining.inquiry import Inquiry
from reprokit.bugs.memory.explaining.parts import main_part, share
from reprokit.bugs.memory.explaining.sentences import peak_sentence, sentence_of
from reprokit.runs.findings.explanation import Buffer, Explanation, Leak
from reprokit.runs.model import Trial
from reprokit.units import format_size

_NOTABLY_FREED = 0.45
_WHAT = {
    "python-objects": "Python objects that stay alive",
    "native-heap": "native memory that is never freed",
    "shared-memory": "shared memory that is never released",
    "kernel": "kernel memory behind pipes, sockets or threads that are never closed",
    "tensors": "tensors that stay alive",
    "js-heap": "JavaScript objects that stay alive",
}


def describe(inquiry: Inquiry, longer: Trial | None = None) -> None:
    """Sets the reason and saves the run, so that a kill leaves what is known. The growth ended in `longer`."""
    found, trial, seen = inquiry.found, inquiry.trial, inquiry.named
    if seen:
        said = [sentence_of(seen, found.unit, bool(inquiry.proved)) + _pinned(found) + _counts(found, trial)]
    else:
        said = [_cause(found, trial)]
    if found.peak and (measured := inquiry.trials.stored.run.numbered(found.peak.measured_trial)):
        said.append(peak_sentence(found.peak, measured))
        said += ["That peak is with the steps as written."] * (measured.number != trial.number)
    if longer:
        ending = "levelled off" if longer.verdict == "bounded" else "did not go on evenly"
        said.append(f"In a longer trial the growth {ending}.")
    found.reason = " ".join(filter(None, said))
    inquiry.trials.stored.save()


def _cause(found: Explanation, trial: Trial) -> str:
    if found.cause == "none":
        return _none(found, trial)
    if found.cause == "peak":
        return ""  # its holders are the whole reason
    if found.cause == "unknown":
        return f"The cause is unknown: {_unknown(found, trial)}"
    if found.cause == "allocator":
        return f"The cause is the allocator: {_allocator(found)}"
    if found.cause == "buffer":
        return _buffer(next(buffer for buffer in found.buffers if buffer.is_cause), trial)
    if found.cause == "gpu":
        return f"What grows is GPU memory.{_keeper(found, 'it')}{_counts(found, trial)}"
    likely = "likely " if found.provisional else ""
    doubt = " This is provisional: there was no time to confirm it." if found.provisional else ""
    if len(found.leaks) > 1:
        return f"What stays alive has {len(found.leaks)} {likely}sources: {'; '.join(map(_leak, found.leaks))}.{doubt}"
    what, main = _WHAT[found.cause], main_part(found.parts)
    amount = f" ({share(found.parts, main):.0%} of the growth)" if main and main == found.cause else ""
    what += " in a child process" if trial.process not in (None, "main") else ""
    evidence = _keeper(found, "them") + _pinned(found) + _counts(found, trial)
    return f"The {likely}cause is {what}{amount}{_where(found)}.{evidence}{doubt}"


def _leak(leak: Leak) -> str:
    what, verb = _WHAT[leak.cause], "allocated"
    if leak.kept_by:
        whose = "the script's own" if leak.kept_by.owner == "case" else "a library's"
        what, verb = f"in {whose} `{leak.kept_by.path}`", "stored"
    return f"{leak.share:.0%} is {what}" + (f", {verb} at `{leak.line}`" if leak.line else "")


def _pinned(found: Explanation) -> str:
    freed = min(share(found.parts, "freed"), 0.99)
    if freed < _NOTABLY_FREED or found.cause == "allocator":
        return ""
    return f" {freed:.0%} of the growth is freed memory that glibc's malloc keeps around what is still alive."


def _arithmetic(buffer: Buffer) -> str | None:
    """Such as `2,000 elements of 768 KiB, 1.46 GiB in all`."""
    about = "about " if buffer.sampled else ""
    if buffer.elements is None or buffer.full_bytes is None or buffer.element_bytes is None:
        return f"elements of {about}{format_size(buffer.element_bytes)}" if buffer.element_bytes else None
    return (
        f"{'' if buffer.is_exact else 'up to '}{buffer.elements:,} elements of "
        f"{about}{format_size(buffer.element_bytes)}, {format_size(buffer.full_bytes)} in all"
    )


def _buffer(buffer: Buffer, trial: Trial) -> str:
    holds = _arithmetic(buffer) or "its elements"
    too_large = (
        trial.outcome == "oom" and (buffer.full_bytes or 0) + buffer.held_before_bytes >= trial.limit_bytes
    )
    fit = f", which does not fit in {format_size(trial.limit_bytes)}" if too_large else ""
    return f"The cause is a buffer, not a leak: the `{buffer.op}` at `{buffer.line}` keeps {holds}{fit}."


def _none(found: Explanation, trial: Trial) -> str:
    text = "Memory is not the trouble" if trial.outcome in ("crashed", "failed") else "Nothing piles up"
    if trial.outcome == "completed" and judged_growth(trial).verdict != "bounded":
        text = "The bug did not show"
    elif trial.lengthened and trial.verdict == "bounded" and trial.outcome in ("completed", "timeout"):
        text += " in a longer trial"
    large = [buffer for buffer in found.buffers if (buffer.full_bytes or 0) > (trial.peak_bytes or 0) / 10]
    if not large:
        return f"{text}, so there is no cause to name."
    return (
        f"{text}. The `{large[0].op}` at `{large[0].line}` keeps {_arithmetic(large[0])}, and then no more."
    )


def _allocator(found: Explanation) -> str:
    if main_part(found.parts) != "freed":
        return (
            "the same work does not grow when malloc is replaced or tuned, so the memory was freed but kept."
        )
    line = next((site.line for site in found.sites if site.line), None)
    also = f" Objects from `{line}` pile up too, but were not shown to cause it." if line else ""
    freed = share(found.parts, "freed")
    return f"{freed:.0%} of the growth is memory that was freed, but that glibc's malloc keeps.{also}"


def _unknown(found: Explanation, trial: Trial) -> str:
    if not found.parts:
        if found.skipped:
            return "the growth could not be split into kinds of memory."
        if trial.outcome == "oom":
            return "memory ran out too suddenly to be taken apart. A higher limit may show more."
        if trial.outcome in ("failed", "crashed", "capped") and trial.verdict != "growing":
            return f"the script ended early, perhaps before its memory would have grown. {trial.reason or ''}".strip()
        if trial.outcome in ("stopped", "timeout") and trial.verdict == "bounded":
            return "nothing had piled up when the trial was ended."
        return "no lasting growth was seen that could be taken apart. A longer run may show more."
    main = main_part(found.parts)
    amount = f"{share(found.parts, main):.0%} of the growth" if main else ""
    if main == "child-processes":
        return f"{amount} is in child processes, and none of them could be singled out to be traced."
    if main == "live":
        return f"{amount} is memory that is still in use, but whether by Python or by native code was not measured."
    if main == "native-heap":
        kinds = (each.buffers.title for each in frameworks.installed(trial.packages) if each.buffers)
        kind = next(kinds, "pipeline")
        return f"{amount} is native memory that is still in use, but a {kind} buffer was not ruled out."
    if main == "other":
        return f"{amount} is in memory that none of reprokit's counters accounts for."
    return "no one kind of memory has most of the growth."


def _where(found: Explanation) -> str:
    kind = {"native-heap": "native", "js-heap": "js", "python-objects": "python"}.get(found.cause, "tensors")
    sites = [site for site in found.sites if site.kind == kind]
    by_line: Counter[str] = Counter()
    for site in sites:
        by_line[site.line or ""] += round(site.growth_bytes)
    line = max(filter(None, by_line), key=lambda each: by_line[each], default=None)
    # The lines must account for the growth, or they are only what happened to be allocated last.
    growth = max([by_line.total(), *(rate for part, rate in found.parts.items() if part == found.cause)])
    stored = next((each.line for each in found.leaks if each.kept_by), None)
    places = [f"stored at `{stored}`"] if stored else []
    if line and line != stored and by_line[line] > growth / 2:
        places.insert(0, f"allocated mostly {'in the function at' if kind == 'js' else 'at'} `{line}`")
    return f", {' and '.join(places)}" if places else ""


def _keeper(found: Explanation, what: str) -> str:
    if found.kept_by is None:
        return ""
    if found.kept_by.owner == "case":
        return f" The script's own `{found.kept_by.path}` keeps {what}."
    library = f"The library `{found.library}`" if found.library else "A library"
    return f" {library} keeps {what}, in `{found.kept_by.path}`."


def _counts(found: Explanation, trial: Trial) -> str:
    """The growth in the framework's own counts."""
    if not found.tensorflow:
        return ""
    framework = frameworks.leading(trial.packages)
    (name, rate), *others = found.tensorflow.items()
    counts = f"{name} grow by {rate:,.3g}" + "".join(
        f" and its {name} by {rate:,.3g}" for name, rate in others
    )
    return f" With each {found.unit}, {framework.title if framework else 'the framework'}'s {counts}."
