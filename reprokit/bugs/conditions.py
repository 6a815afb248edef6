"""The conditions of a signature or an expectation, each tried on one trial."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from reprokit.cases.model import Conditions
from reprokit.runs.model import Growth, Trial
from reprokit.units import format_size

NOT_RUN = ("untested", "interrupted")
ENDED_BY_US = ("stopped", "timeout", "capped")


@dataclass(frozen=True)
class Check:
    """One condition, tried on one trial."""

    holds: bool | None
    detail: str
    """What was expected and what was found."""


@dataclass(frozen=True)
class _Estimate:
    value: float
    low: float
    high: float


def all_hold(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return False if False in found else None if None in found else True


def check_conditions(trial: Trial, conditions: Conditions, trials: Sequence[Trial] = ()) -> Iterator[Check]:
    """Each of the conditions that is given, tried on a trial."""
    cut_off = trial.outcome in ENDED_BY_US
    if conditions.outcome:
        yield _check_outcome(trial, conditions)
    if conditions.verdict:
        verdict = judged_growth(trial).verdict
        holds = True if verdict == conditions.verdict else None if verdict == "inconclusive" else False
        yield Check(holds, f"Expected the verdict {conditions.verdict}; it was {verdict}.")
    if conditions.signal is not None:
        holds = None if cut_off else trial.signal == conditions.signal
        found = (
            f"it was {trial.signal}" if trial.signal and not cut_off else f"the outcome was {trial.outcome}"
        )
        yield Check(holds, f"Expected signal {conditions.signal}; {found}.")
    if conditions.message is not None:
        holds = True if conditions.message in trial.messages else None if cut_off else False
        yield Check(holds, f"Expected the message '{conditions.message}'; it was not in the output.")

    rate, peak = _rate(trial), _peak(trial)
    for estimate, what, least, most in (
        (rate, "growth a step", conditions.min_growth_per_step, conditions.max_growth_per_step),
        (peak, "a peak", conditions.min_peak, conditions.max_peak),
    ):
        found = f"it was {_describe(estimate)}" if estimate else "it was not measured"
        if least is not None:
            yield Check(
                _at_least(estimate, least), f"Expected {what} of {format_size(least)} or more; {found}."
            )
        if most is not None:
            yield Check(_at_most(estimate, most), f"Expected {what} of {format_size(most)} or less; {found}.")
    if conditions.control:
        yield from _check_ratio(trial, conditions, trials)


def _check_outcome(trial: Trial, conditions: Conditions) -> Check:
    wanted = conditions.outcome or []
    holds: bool | None = trial.outcome in wanted
    # How it would have ended is unknown if we ended it. A timeout does refute `completed`.
    if not holds and trial.outcome in ENDED_BY_US and (trial.outcome == "stopped" or wanted != ["completed"]):
        holds = False if wanted == ["oom"] and trial.verdict == "bounded" else None
    return Check(holds, f"Expected the outcome {' or '.join(wanted)}; it was {trial.outcome}.")


def _controls(trial: Trial, conditions: Conditions, trials: Sequence[Trial]) -> list[Trial]:
    if trial.variant == conditions.control:
        return [trial]
    outdone = {other.lengthened.of for other in trials if other.lengthened and not other.is_set_aside}
    controls = [
        other
        for other in trials
        if (other.variant, other.environment, other.purpose)
        == (conditions.control, trial.environment, trial.purpose)
        and other.outcome not in (*NOT_RUN, "failed")
        and not (other.is_set_aside or other.number in outdone)
    ]
    # Trials with the same label differ in nothing but their variant.
    return [other for other in controls if other.label == trial.label] or controls


def without_control(trial: Trial, conditions: Conditions, trials: Sequence[Trial]) -> Conditions:
    """With the ratio that a trial met turned into a bound, for a script that has no control left in it."""
    if not conditions.control:
        return conditions
    measure = _peak if conditions.ratio_of == "peak" else _rate
    control = _median([*map(measure, _controls(trial, conditions, trials))])
    least = (conditions.min_ratio or 0) * (control.value if control else 0)
    alone = conditions.updated(control=None, min_ratio=None, max_ratio=None, ratio_of="growth")
    if conditions.ratio_of == "peak":
        return alone.updated(min_peak=max(conditions.min_peak or 0, int(least)))
    if rate := judged_growth(trial).growth_bytes_per_step:
        return alone.updated(
            min_growth_per_step=int(max(conditions.min_growth_per_step or 0, least, rate / 2))
        )
    return alone.updated(verdict="growing")


def _check_ratio(trial: Trial, conditions: Conditions, trials: Sequence[Trial]) -> Iterator[Check]:
    controls = _controls(trial, conditions, trials)
    by_steps = all(_rate(each) for each in (trial, *controls))
    measure = _peak if conditions.ratio_of == "peak" else _rate if by_steps else _rate_by_time
    own, control = measure(trial), _median([measure(other) for other in controls])

    ratio = None
    found = f"'{conditions.control}' was not measured" if own else "it was not measured"
    if own and control:
        ratio = (
            _Estimate(1, 1, 1)
            if trial.variant == conditions.control
            else _ratio(trial, own, control, conditions)
        )
        found = f"it was {_describe(own)} against {_describe(control)}"
    expected = f"times the {conditions.ratio_of} of '{conditions.control}'; {found}."
    if conditions.min_ratio is not None:
        yield Check(
            _at_least(ratio, conditions.min_ratio), f"Expected at least {conditions.min_ratio:g} {expected}"
        )
    if conditions.max_ratio is not None:
        yield Check(
            _at_most(ratio, conditions.max_ratio), f"Expected at most {conditions.max_ratio:g} {expected}"
        )


def _ratio(trial: Trial, own: _Estimate, control: _Estimate, conditions: Conditions) -> _Estimate:
    # Two flat curves have rates of about nothing, and the ratio of those is noise.
    if conditions.ratio_of == "growth" and judged_growth(trial).verdict == "bounded":
        return _Estimate(0, 0, 0)

    def divide(above: float, below: float) -> float:
        return 0 if above <= 0 else above / below if below > 0 else math.inf

    return _Estimate(
        divide(own.value, control.value), divide(own.low, control.high), divide(own.high, control.low)
    )


def judged_growth(trial: Trial) -> Growth:
    """The quantity that conditions on growth are about: the most worrying one, and of equals held memory."""
    order = ("growing", "inconclusive", "bounded")
    measured = [growth for growth in (trial, trial.gpu, trial.tensors) if growth]
    return min(measured, key=lambda growth: order.index(growth.verdict))


def _rate(trial: Trial) -> _Estimate | None:
    growth = judged_growth(trial)
    if growth.growth_bytes_per_step is None:
        return None
    rate = growth.growth_bytes_per_step
    low, high = growth.growth_interval or (rate, rate)
    if growth.verdict == "bounded":
        return _Estimate(rate, min(low, 0), max(rate, growth.rules_out_bytes_per_step or 0))
    return _Estimate(rate, low, high)


def _rate_by_time(trial: Trial) -> _Estimate | None:
    growth = judged_growth(trial)
    rate = growth.growth_bytes_per_second
    if rate is None or growth.verdict == "inconclusive":
        return None
    return _Estimate(rate, rate if growth.verdict == "growing" else min(rate, 0), rate)


def _peak(trial: Trial) -> _Estimate | None:
    if trial.peak_bytes is None:
        return None
    # A trial that was cut off while it rose would have gone higher.
    is_open = trial.outcome == "oom" or (trial.outcome in ENDED_BY_US and trial.verdict != "bounded")
    return _Estimate(trial.peak_bytes, trial.peak_bytes, math.inf if is_open else trial.peak_bytes)


def _median(estimates: Sequence[_Estimate | None]) -> _Estimate | None:
    known = [(each.value, each.low, each.high) for each in estimates if each]
    return _Estimate(*(statistics.median(part) for part in zip(*known, strict=True))) if known else None


def _at_least(estimate: _Estimate | None, bound: float) -> bool | None:
    if estimate is None:
        return None
    return True if estimate.low >= bound else False if estimate.high < bound else None


def _at_most(estimate: _Estimate | None, bound: float) -> bool | None:
    if estimate is None:
        return None
    return True if estimate.high <= bound else False if estimate.low > bound else None


def _describe(estimate: _Estimate) -> str:
    if estimate.high == math.inf:
        return f"at least {format_size(estimate.value)}"
    value, low, high = (format_size(part) for part in (estimate.value, estimate.low, estimate.high))
    return value if low == high else f"{value} ({low} to {high})"


def ended_for_another_reason(trial: Trial, conditions: Conditions) -> bool:
    if trial.outcome != "crashed":
        return trial.outcome in ("failed", "capped")
    if conditions.signal is not None or "crashed" in (conditions.outcome or []):
        return False
    # Some libraries abort at exit. A loop that ran long enough for a verdict still answers for its memory.
    verdict = judged_growth(trial).verdict
    if conditions.message is not None or verdict == "inconclusive":
        return True
    return verdict == "growing" and bool(conditions.outcome or conditions.min_peak)
