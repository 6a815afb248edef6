"""A signature, and what any trial did, in plain text."""

import re
from typing import NamedTuple

from reprokit.cases.model import Conditions
from reprokit.cases.signals import signal_name
from reprokit.runs.evidence import Raised
from reprokit.runs.model import CountGrowth, Growth, Lengthening, Run, Trial
from reprokit.text import counted, listed, rounded
from reprokit.units import format_duration, format_size

OUTCOME_WORDS = {
    "oom": "out of memory",
    "timeout": "timed out",
    "stopped": "stopped early",
    "untested": "could not test",
}
_ENDINGS = {
    "completed": "a normal end",
    "oom": "running out of memory",
    "crashed": "a crash",
    "failed": "an error",
    "timeout": "a timeout",
}


MIN_SLOWDOWN = 1.2
"""Releases differ by less than this for reasons that nobody would report."""


def in_brief(quoted: str, length: int = 100) -> str:
    """The start of a quotation, as code within a sentence."""
    line = " ".join(quoted.replace("`", "'").split())
    return f"`{line if len(line) <= length else line[:length].rstrip() + '...'}`"


def conditions(wanted: Conditions | None) -> str:
    """A signature in words."""
    if wanted is None:
        return "memory that keeps growing, running out of memory, or a crash"
    implied = {"crashed": wanted.signal or wanted.check, "failed": wanted.error}
    parts = [
        listed([_ENDINGS.get(name, name) for name in wanted.outcome or [] if not implied.get(name)], "or")
    ]
    parts.append(f"the verdict {wanted.verdict}" if wanted.verdict else "")
    for bound, growth, peak, ratio in (
        ("at least", wanted.min_growth_per_step, wanted.min_peak, wanted.min_ratio),
        ("at most", wanted.max_growth_per_step, wanted.max_peak, wanted.max_ratio),
    ):
        if growth is not None:
            parts.append(f"growth of {bound} {format_size(growth)} a step")
        if peak is not None:
            parts.append(f"a peak of {bound} {format_size(peak)}")
        if ratio is not None:
            parts.append(f"{bound} {ratio:g} times the {wanted.ratio_of} of `{wanted.control}`")
    parts.append(f"a leak of {wanted.leaks}" if wanted.leaks else "")
    parts.append("memory that stays after it is deleted" if wanted.not_released else "")
    parts.append(f"a crash with {signal_name(wanted.signal)}" if wanted.signal else "")
    parts.append(f'the message "{wanted.message}"' if wanted.message else "")
    for what, quoted in (
        ("the error", wanted.error),
        ("the failed check", wanted.check),
        ("the warning", wanted.warning),
        ("the output", wanted.output),
        ("other output than", None if wanted.output else wanted.expected_output),
    ):
        parts.append(f"{what} {in_brief(quoted)}" if quoted else "")
    parts.append("a hang" if wanted.hangs else "")
    if wanted.raises:
        parts.append(f"a missing {'error' if wanted.raises is True else in_brief(wanted.raises)}")
    parts.append(f"a false {in_brief(wanted.holds)}" if wanted.holds else "")
    if wanted.slower_than or wanted.min_slowdown:
        than = f" as `{wanted.slower_than}`" if wanted.slower_than else ""
        parts.append(f"taking at least {wanted.min_slowdown or MIN_SLOWDOWN:g} times as long{than}")
    said = listed([part for part in parts if part])
    return f"{said or 'an error'} at line {wanted.line}" if wanted.line else said or conditions(None)


def held_grows(trial: Trial) -> bool:
    """Whether held memory itself grows. Where only tensors do, the trial has their verdict and rate."""
    tensors, rates = (
        trial.tensors,
        {"verdict", "growth_bytes_per_step", "growth_interval", "growth_bytes_per_second"},
    )
    borrowed = tensors and all(getattr(tensors, name) == getattr(trial, name) for name in rates)
    return trial.verdict == "growing" and not borrowed


def step_word(growth: Growth) -> str:
    return "request" if isinstance(growth, Trial) and growth.step_kind == "request" else "step"


class Rate(NamedTuple):
    amount: str
    unit: str

    def __str__(self) -> str:
        return f"{self.amount} a {self.unit}"


def rate_of(growth: Growth) -> Rate | None:
    """Growth per step, or per second where no steps were seen. A bounded trial has only the most that it could be."""
    if most := ruled_out(growth):
        return Rate(f"under {most.amount}", most.unit)
    return _rate(growth, growth.growth_bytes_per_step, growth.growth_bytes_per_second)


def rate(growth: Growth) -> str | None:
    return str(found) if (found := rate_of(growth)) else None


def ruled_out(growth: Growth) -> Rate | None:
    """The largest leak that a bounded trial could hide."""
    return _rate(growth, growth.rules_out_bytes_per_step, growth.rules_out_bytes_per_second)


def _rate(growth: Growth, per_step: float | None, per_second: float | None) -> Rate | None:
    if per_step is not None:
        return Rate(format_size(per_step), step_word(growth))
    return None if per_second is None else Rate(format_size(per_second), "second")


def rules_out(trial: Trial) -> str | None:
    """As a sentence. GPU memory has a limit of its own."""
    if not (most := ruled_out(trial)):
        return None
    on_gpu = f", and of more than {gpu} on the GPU" if trial.gpu and (gpu := ruled_out(trial.gpu)) else ""
    extent = f"{step_word(trial)}s that" if trial.steps else "time that it"
    return f"For the {extent} ran, that rules out a leak of more than {most}{on_gpu}."


def verdict(trial: Trial) -> str:
    """That of held memory, and of the other quantities where they grow."""
    if trial.verdict == "growing" and not held_grows(trial):
        return "growing (tensors)"
    if trial.gpu and trial.gpu.verdict == "growing":
        return f"{trial.verdict}; GPU growing by {rate(trial.gpu)}"
    for what, count in (("descriptors", trial.descriptors), ("threads", trial.thread_count)):
        if count and count.verdict == "growing":
            return f"{trial.verdict}; {what} growing by {count_rate(count)}"
    return trial.verdict


def count_rate(count: CountGrowth) -> str | None:
    step = f"request to `{count.route}`" if count.route else "step"
    rates = ((count.growth_count_per_step, step), (count.growth_count_per_second, "second"))
    return next((f"{rounded(rate, 3)} a {unit}" for rate, unit in rates if rate is not None), None)


def outcome(trial: Trial) -> str:
    """How a trial ended, in a word or three."""
    if trial.outcome == "crashed" and trial.signal:
        return f"crashed ({signal_name(trial.signal)})"
    if trial.outcome == "failed" and trial.exit_code is not None:
        return f"failed (exit code {trial.exit_code})"
    return OUTCOME_WORDS.get(trial.outcome, trial.outcome)


def extent(trial: Trial) -> str | None:
    """How far a trial got: `3,480 steps (21 s)`."""
    time = None if trial.seconds is None else format_duration(trial.seconds)
    if not trial.steps:
        return time
    return counted(trial.steps, step_word(trial)) + (f" ({time})" if time else "")


def ending(trial: Trial) -> str:
    far, it = extent(trial), "the server" if trial.is_server else "the script"
    after = f" after {far}" if far else ""
    if trial.is_server and trial.outcome == "failed" and trial.exit_code is None:
        return f"the trial failed ({failure(trial)})"
    if trial.is_server and trial.outcome == "completed":
        requests = sum(each.requests for each in trial.routes)
        got = f"got {counted(requests, 'request')} in" if trial.routes else "ran under its client for"
        return (
            f"{it} {got} {format_duration(trial.seconds or 0)}"
            if trial.exit_code is None
            else f"{it} exits{after}"
        )
    if trial.outcome == "oom":
        when = " before its first step" if trial.steps == 0 else after
        return f"{it} runs out of memory at the {format_size(trial.limit_bytes)} limit{when}"
    if trial.outcome == "crashed":
        how = f" with {signal_name(trial.signal)}" if trial.signal else ""
        return f"{it} crashes{how}{after}"
    if trial.outcome == "failed":
        how = "" if trial.exit_code is None else f" with exit code {trial.exit_code}"
        return f"{it} fails{how}{after}"
    if trial.outcome == "completed":
        return f"the script completes{' ' if trial.steps else ' in '}{far}" if far else "the script completes"
    return {
        "timeout": f"the trial reached its timeout{after}",
        "stopped": f"the trial was stopped early{after}",
        "capped": f"the trial was ended at a cap on disk, processes or output{after}",
        "interrupted": f"the trial was interrupted{after}",
        "untested": "its environment could not be had",
    }[trial.outcome]


def error_text(error: Raised) -> str:
    return f"{error.type}: {error.message}" if error.message else error.type


def error_in_brief(error: Raised, length: int) -> str:
    return in_brief(error_text(error).splitlines()[0], length)


def why_unseen(trial: Trial) -> str | None:
    """Why its transcript gave no answer, in whole sentences."""
    return (
        trial.sighting.why.message
        if trial.shows_bug is None and trial.sighting and trial.sighting.why
        else None
    )


def raised_at(error: Raised) -> str:
    return f" at `{error.own_frame.place}`" if error.own_frame else ""


def failure(trial: Trial) -> str:
    """Why a trial failed or could not be run, in one line."""
    first, *log = (trial.reason or outcome(trial)).strip().splitlines()
    errors = [line for line in log if re.search(r"error\b.*:", line, re.IGNORECASE)]
    return " ".join(" ".join([first, *(errors[:1] or log[-1:])]).split()).rstrip(".")[:200]


def lengthening(run: Run, trial: Trial) -> list[str]:
    """Declares that a trial is not the case as written, or that a longer one was tried in vain."""
    if trial.lengthened:
        return ["The trial was lengthened."]
    tried = (each.lengthened for each in run.trials if each.lengthened and each.lengthened.of == trial.number)
    return [
        f"A longer trial was tried and set aside, because {how.set_aside}." for how in tried if how.set_aside
    ]


def how_lengthened(how: Lengthening) -> str:
    return f"This trial was lengthened: {_how(how)}."


def _how(how: Lengthening) -> str:
    if not how.loop and not how.pause_seconds:
        return f"it was given {format_duration(how.timeout)}"
    more = f"{how.label} made {how.factor} times as many passes"
    if (how.loop or "").startswith("route_"):
        more = f"{how.label} was sent up to {how.factor} times as often"
    if how.loop == "fit":
        more = f"training ran {how.factor} times as many epochs"
    slowed = f"each step was slowed to {1000 * how.pause_seconds:g} ms so that it could be sampled"
    return ", and ".join(filter(None, [more * bool(how.loop), slowed * bool(how.pause_seconds)]))
