"""Phrases about one trial, in plain text."""

from reprokit.bugs.wording import OUTCOME_WORDS
from reprokit.cases.signals import signal_name
from reprokit.runs.model import Growth, TensorGrowth, Trial
from reprokit.text import counted, listed, rounded
from reprokit.units import format_duration, format_size

_NEARLY_ALL = 0.8


def held_grows(trial: Trial) -> bool:
    """Whether held memory itself grows. Where only tensors do, the trial has their verdict and rate."""
    tensors = trial.tensors
    borrowed = (
        tensors is not None
        and tensors.verdict == "growing"
        and tensors.verdict_reason == trial.verdict_reason
        and tensors.growth_bytes_per_step == trial.growth_bytes_per_step
    )
    return trial.verdict == "growing" and not borrowed


def rate(growth: Growth) -> str | None:
    """Growth per step, or per second where no steps were seen. A bounded trial has only the most that it could be."""
    if most := ruled_out(growth):
        return f"under {most}"
    if growth.growth_bytes_per_step is not None:
        return f"{format_size(growth.growth_bytes_per_step)} a step"
    if growth.growth_bytes_per_second is not None:
        return f"{format_size(growth.growth_bytes_per_second)} a second"
    return None


def ruled_out(growth: Growth) -> str | None:
    """The largest leak that a bounded trial could hide."""
    for most, unit in (
        (growth.rules_out_bytes_per_step, "step"),
        (growth.rules_out_bytes_per_second, "second"),
    ):
        if most is not None:
            return f"{format_size(most)} a {unit}"
    return None


def rules_out(trial: Trial) -> str | None:
    """As a sentence. GPU memory has a limit of its own."""
    if not (most := ruled_out(trial)):
        return None
    on_gpu = f", and of more than {gpu} on the GPU" if trial.gpu and (gpu := ruled_out(trial.gpu)) else ""
    extent = "steps that" if trial.steps else "time that it"
    return f"For the {extent} ran, that rules out a leak of more than {most}{on_gpu}."


def verdict(trial: Trial) -> str:
    """That of held memory, and of the other quantities where they grow."""
    if trial.verdict == "growing" and not held_grows(trial):
        return "growing (tensors)"
    if trial.gpu and trial.gpu.verdict == "growing":
        return f"{trial.verdict}; GPU growing by {rate(trial.gpu)}"
    return trial.verdict


def tensor_rate(tensors: TensorGrowth) -> str | None:
    count = tensors.growth_count_per_step
    return None if count is None else f"{rounded(count, 3)} a step"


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
    return counted(trial.steps, "step") + (f" ({time})" if time else "")


def behaviour(trial: Trial) -> str:
    """What a trial did, as a clause: the shape of its memory, then how it ended."""
    shapes = _rising(trial)
    if trial.verdict == "bounded" and trial.outcome != "oom":
        peak = f" (peak {format_size(trial.peak_bytes)})" if trial.peak_bytes else ""
        shapes = [f"{listed(shapes)} while " * bool(shapes) + f"held memory stays bounded{peak}"]
    return ", and ".join(filter(None, [listed(shapes), ending(trial)]))


def high_peak(trial: Trial) -> str:
    """As `behaviour`, for a trial whose peak is the bug."""
    peak, first = trial.peak_bytes or 0, trial.first_step_peak_bytes
    is_climb = first and first < 0.75 * peak
    start = f"climbs from {format_size(first)} in the first step to" if first and is_climb else "reaches"
    return f"held memory {start} a peak of {format_size(peak)}, and {ending(trial)}"


def _rising(trial: Trial) -> list[str]:
    rising = []
    if trial.tensors and trial.tensors.verdict == "growing":
        rising.append(("the tensor count", tensor_rate(trial.tensors)))
    if trial.gpu and trial.gpu.verdict == "growing":
        rising.append(("GPU memory", rate(trial.gpu)))
    if held_grows(trial):
        rising.append(("held memory", rate(trial)))
    told = [f"{name} grows by {speed}" if speed else f"{name} keeps growing" for name, speed in rising]
    if held_grows(trial) and (size := trial.given_back_bytes):
        share = "is" if size > _NEARLY_ALL * trial.rise_bytes else f"{format_size(size)} of that is"
        told[-1] += f", but {share} given back before the end"
    return told


def ending(trial: Trial) -> str:
    far = extent(trial)
    after = f" after {far}" if far else ""
    if trial.outcome == "oom":
        when = " before its first step" if trial.steps == 0 else after
        return f"the script runs out of memory at the {format_size(trial.limit_bytes)} limit{when}"
    if trial.outcome == "crashed":
        how = f" with {signal_name(trial.signal)}" if trial.signal else ""
        return f"the script crashes{how}{after}"
    if trial.outcome == "failed":
        how = "" if trial.exit_code is None else f" with exit code {trial.exit_code}"
        return f"the script fails{how}{after}"
    if trial.outcome == "completed":
        return f"the script completes{' ' if trial.steps else ' in '}{far}" if far else "the script completes"
    return {
        "timeout": f"the trial reached its timeout{after}",
        "stopped": f"the trial was stopped early{after}",
        "capped": f"the trial was ended at a cap on disk, processes or output{after}",
        "interrupted": f"the trial was interrupted{after}",
        "untested": "its environment could not be had",
    }[trial.outcome]
