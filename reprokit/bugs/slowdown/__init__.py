"""Taking longer than another release or variant. `experiments.ask.measuring` runs the pairs of trials."""

import math
import re
import statistics
from collections.abc import Iterator, Sequence
from itertools import pairwise

from reprokit.bugs import stand_ins
from reprokit.bugs.base import Bug, Match, Written
from reprokit.bugs.conditions import Check
from reprokit.bugs.evidence import Evidence
from reprokit.bugs.fixes import Effect
from reprokit.bugs.groups import Groups
from reprokit.bugs.slowdown import times
from reprokit.bugs.tolerance import Tolerance
from reprokit.bugs.wording import MIN_SLOWDOWN
from reprokit.cases.model import Conditions
from reprokit.runs.findings import slowdown
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.text import sentence

_TOO_BRIEF = 0.02
"""Below this many seconds, one switch of the scheduler would change the ratio."""
_TIMES = re.compile(r"reprokit-timing (\d{1,9}\.\d+) (\d{1,9}\.\d+) (\d{1,9}\.\d+)")
_BEYOND_NOISE = 5
"""A trial that the timeout ends gives one pair and no interval, so it must pass the least slowdown by this factor."""
_STUDENTS_T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26)
"""Two-sided, at 95%, from one degree of freedom on."""
_SLOW, _FAST = 0.6, 0.4
"""Shares of the reference's slowdown, on a logarithmic scale. A pair between the two says nothing."""


class Slowdown(Bug):
    kind = "slowdown"

    @classmethod
    def claims(cls, signature: Conditions | None, trial: Trial | None) -> bool:
        return bool(signature and (signature.slower_than or signature.min_slowdown))

    @classmethod
    def observe(cls, trial: Trial, signature: Conditions | None, written: Written) -> None:
        assert signature
        if trial.outcome not in ("completed", "timeout") or not signature.slower_than:
            return
        is_baseline = signature.slower_than in (trial.variant, trial.label)
        if trial.outcome == "timeout":
            if trial.seconds and not is_baseline:
                trial.timing = slowdown.Timing(seconds=trial.seconds, is_cut_off=True)
        elif written_times := _TIMES.findall(written.stderr):
            seconds, imports, own = map(float, written_times[-1])
            trial.timing = slowdown.Timing(
                seconds=seconds, import_seconds=imports, timeit_seconds=own or None, is_baseline=is_baseline
            )
        elif trial.node and trial.seconds:
            trial.timing = slowdown.Timing(seconds=trial.seconds, is_baseline=is_baseline)

    @classmethod
    def conclude(cls, run: Run, signature: Conditions | None) -> None:
        if not signature or not signature.slower_than:
            return
        groups: dict[object, list[tuple[slowdown.Timing, slowdown.Timing]]] = {}
        found = run.slowdown = slowdown.TimeComparison(baseline=signature.slower_than)
        for trial, after in pairwise(sorted(run.trials, key=lambda trial: trial.number)):
            if signature.slower_than in (after.variant, after.label):
                found.baseline_trial = after.number if after.timing or not groups else found.baseline_trial
            own, base = trial.timing, after.timing
            if not (own and base and base.is_baseline and not own.is_baseline):
                continue
            if own.is_cut_off:
                own.ratio = own.seconds / (after.seconds or base.seconds)
            else:
                key = trial.variant, trial.environment, trial.purpose, trial.label
                groups.setdefault(key, []).append((own, base))
        for number, pairs in enumerate(groups.values()):
            seconds = [statistics.median(each.seconds for each in side) for side in zip(*pairs, strict=True)]
            logs = [math.log(max(own.seconds, 1e-12) / max(base.seconds, 1e-12)) for own, base in pairs]
            is_long_enough = max(map(statistics.median, _spans(pairs))) >= _TOO_BRIEF
            interval = _interval(logs) if is_long_enough else None
            for (own, _), log in zip(pairs, logs, strict=True):
                own.ratio, own.interval = math.exp(log) if is_long_enough else None, interval
            if number == 0:
                found.ratio = math.exp(statistics.fmean(logs)) if is_long_enough else None
                found.interval, found.pairs = interval, len(pairs)
                found.seconds, found.baseline_seconds = seconds

    @classmethod
    def checks(cls, trial: Trial, wanted: Conditions, trials: Sequence[Trial]) -> Iterator[Check]:
        yield from super().checks(trial, wanted, trials)
        least, timing = wanted.min_slowdown or MIN_SLOWDOWN, trial.timing
        expected = f"Expected it to take at least {least:g} times as long"
        if timing and timing.is_baseline:
            yield Check(False, f"{expected}; it is what the others are timed against.")
        elif timing and timing.is_cut_off and (timing.ratio or 0) >= _BEYOND_NOISE * least:
            yield Check(True, f"{expected}; it had not ended after {timing.ratio:.0f} times as long.")
        elif timing and timing.interval:
            low, high = timing.interval
            holds = True if low >= least else False if high < least else None
            yield Check(holds, f"{expected}; it took {low:.2f} to {high:.2f} times as long.")
        else:
            yield Check(None, f"{expected}; that was not measured.")

    def compare(self, trial: Trial, tolerance: Tolerance) -> Match:
        """One pair is enough for a search, which repeats the trials that its answer rests on."""
        then, now = self.reference.timing, trial.timing
        if tolerance.may_be_cut_off or not (then and then.ratio and self.reference.shows_bug):
            return super().compare(trial, tolerance)
        if not now or not now.ratio:
            return Match(None, "it was not timed")
        ratio = math.sqrt(math.prod(then.interval)) if then.interval else then.ratio
        share = math.log(now.ratio) / math.log(ratio)
        same = True if share >= _SLOW else False if share <= _FAST and not now.is_cut_off else None
        # A cut that takes the work out of the faster variant would only raise the ratio.
        if tolerance.strict and self.signature and "==" not in (self.signature.slower_than or ""):
            same = same and now.ratio <= 2 * ratio
        return Match(same, f"it takes {now.ratio:.2f} times as long")

    def describe(self) -> str:
        assert self.signature
        return f"keeping most of the slowdown against `{self.signature.slower_than}`"

    @classmethod
    def why_no_proof(cls, trial: Trial, is_imported: bool) -> str | None:
        return stand_ins.MAY_CAUSE_IT if "cpu" in stand_ins.made_up(trial) else None

    @classmethod
    def behaviour(cls, run: Run, trial: Trial) -> str:
        if trial.timing and run.slowdown:
            return times.in_words(trial.timing, run.slowdown.baseline)
        return super().behaviour(run, trial)

    @classmethod
    def remark(cls, results: Groups, trial: Trial) -> str:
        run, signature, timing = results.run, results.config.signature, trial.timing
        if not signature or trial.shows_bug or trial.outcome not in ("completed", "timeout"):
            return super().remark(results, trial)
        if not run.slowdown:
            return "Nothing names a release or a variant to time it against."
        other = run.numbered(run.slowdown.baseline_trial)
        if other and not other.timing:
            why = other.reason if other.outcome == "untested" else f"There {cls.behaviour(run, other)}"
            return f"It could not be timed against `{run.slowdown.baseline}`. {sentence(why or '')}"
        if timing and timing.is_cut_off:
            return "That is too close to tell from one pair. A longer `--timeout` would settle it."
        if timing and (timing.timeit_seconds or timing.seconds) < _TOO_BRIEF and not timing.ratio:
            return "That is too short to compare. A loop around the slow call would settle it."
        least = signature.min_slowdown or MIN_SLOWDOWN
        if timing and timing.interval and timing.interval[1] >= least:
            return f"The times vary too much to tell whether that is at least {least:g} times."
        return super().remark(results, trial)

    @classmethod
    def evidence(cls, stored: StoredRun, trial: Trial, signature: Conditions) -> Evidence:
        return times.table(stored.run) if trial.timing else super().evidence(stored, trial, signature)

    def after_fix(self, stored: StoredRun, trial: Trial) -> Effect:
        if not trial.timing:
            return super().after_fix(stored, trial)
        return Effect("unclear" if trial.shows_bug is None else "remains" if trial.shows_bug else "gone")


def _spans(pairs: list[tuple[slowdown.Timing, slowdown.Timing]]) -> list[list[float]]:
    """For each side, how long the clock ran."""
    return [[each.timeit_seconds or each.seconds for each in side] for side in zip(*pairs, strict=True)]


def _interval(logs: list[float]) -> tuple[float, float] | None:
    if len(logs) < 3:
        return None
    margin = _STUDENTS_T[min(len(logs) - 1, len(_STUDENTS_T)) - 1] * statistics.stdev(logs) / len(logs) ** 0.5
    return math.exp(statistics.fmean(logs) - margin), math.exp(statistics.fmean(logs) + margin)
