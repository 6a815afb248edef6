"""Memory that keeps growing, runs out, or peaks too high."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from reprokit.bugs.base import Bug, CallsAt, Match, StopWhen, Written, all_of
from reprokit.bugs.conditions import ENDED_BY_US, Check
from reprokit.bugs.explaining import Explainer, Trials
from reprokit.bugs.fixes import Effect, breaks
from reprokit.bugs.growth import may_have_paused, so_far
from reprokit.bugs.memory import counts, details, fixes, releases, words
from reprokit.bugs.memory.caught import newly_caught
from reprokit.bugs.tolerance import ANY, BISECT, REPLAY, VERIFY, Tolerance
from reprokit.cases.model import Conditions
from reprokit.runs.model import CountGrowth, Growth, Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.text import from_clause, rounded
from reprokit.units import format_size

if TYPE_CHECKING:
    from reprokit.runs.samples import Samples

# The most telling first: held memory often grows along with either of the others.
_QUANTITIES = {"tensors": "the tensor count", "gpu": "GPU memory", "held": "it"}
_QUANTITIES |= {field: f"the count of {what}" for what, field in counts.FIELDS.items()}
_ABOUT_THE_END = ("outcome", "signal", "message", "min_peak", "max_peak", "not_released")
_SHARE_OF_STEPS = 0.5
"""A quiet trial goes this far, in case the growth starts late."""


@dataclass(frozen=True)
class _Rate:
    value: float
    low: float
    high: float
    unit: str
    is_count: bool = False

    def words(self, share: float = 1) -> str:
        amount = share * self.value
        return f"{rounded(amount)} more" if self.is_count else format_size(amount)


def _explainer(trials: Trials) -> Explainer:
    from reprokit.bugs.memory.explaining.explainer import MemoryExplainer  # it needs NumPy

    return MemoryExplainer(trials)


class Memory(Bug):
    kind = "memory"
    builds_up = is_about_resources = True
    explainer = _explainer
    details = staticmethod(details.details)
    behaviour = staticmethod(words.behaviour)
    briefly = staticmethod(words.briefly)
    summary = staticmethod(words.summary)
    table_row = staticmethod(words.table_row)
    why_unknown = staticmethod(words.why_unknown)
    unlike_the_report = staticmethod(words.unlike_the_report)
    beside_a_fix = staticmethod(fixes.behaviour)
    left_by_a_fix = staticmethod(fixes.what_is_left)
    plugins = staticmethod(releases.plugins)

    @classmethod
    def claims(cls, signature: Conditions | None, trial: Trial | None) -> bool:
        return True

    @classmethod
    def checks(cls, trial: Trial, wanted: Conditions, trials: Sequence[Trial]) -> Iterator[Check]:
        yield from super().checks(trial, wanted, trials)
        if wanted.leaks:
            yield counts.check(trial, wanted.leaks)
        if wanted.not_released:
            yield releases.check(trial)

    @classmethod
    def observe(cls, trial: Trial, signature: Conditions | None, written: Written) -> None:
        releases.observe(trial, written.notes)

    @classmethod
    def stop_at_first_sight(cls, signature: Conditions | None) -> StopWhen | None:
        """A quiet trial runs to its end: it may yet grow or crash."""
        blank = Trial(number=0, variant="", engine="", limit_bytes=0)

        def surely_grows(samples: "Samples", notes: list[dict[str, Any]]) -> bool:
            if not _is_settled(samples, notes):
                return False
            trial = so_far(blank, samples, notes)
            return (
                signature.leaks in counts.growing(trial)
                if signature and signature.leaks
                else trial.verdict == "growing"
            )

        return None if _needs_the_end(signature) else surely_grows

    @classmethod
    def blames_the_library(cls, run: Run) -> bool:
        """Only an explanation can tell, since a script's own line may be what keeps its objects."""
        found = run.explanation
        if not found or found.cause == "peak":
            return False
        # A library's own calls can grow its global state. The other mechanisms follow from how it is used.
        if found.mechanism not in (None, "graph-growth") and not found.library:
            return False
        return not (found.cause == "python-objects" and found.sites and found.sites[0].inside is None)

    @property
    def is_per_step(self) -> bool:
        return any(rate and rate.unit == "step" for rate in self._rates(self.reference))

    def describe(self) -> str:
        if self.signature:
            return super().describe()
        if not self._leaks:
            return f"running out of memory at {format_size(self.reference.limit_bytes)}"
        rate = next(self._rates(self.reference)) or _Rate(0, 0, 0, "second")
        least = f"at least {rate.words(BISECT.per_step[0])} a {rate.unit}"
        if rate.is_count:
            return f"{least} in {_QUANTITIES[self._leaks[0]]}"
        return f"growth of {least}, a fifth of the rate that it started from"

    def resembles(self, trial: Trial, tolerance: Tolerance) -> Match:
        if leaks := self._leaks if tolerance.strict else self._leaks[:1]:
            return all_of(*(self._grows_alike(trial, quantity, tolerance) for quantity in leaks))
        if not tolerance.strict:
            return self.ends_alike(trial, tolerance)
        (least, most), then, now = tolerance.peak, self.reference.peak_bytes or 0, trial.peak_bytes or 0
        is_near = tolerance.peak == ANY or least * then <= now <= most * then
        return Match(is_near, f"its peak is {format_size(now)}, and was {format_size(then)}")

    def meets_signature(self, trial: Trial) -> Match:
        """A signature does not say which memory grows, so another leak can meet it."""
        others = (name for name in self._leaks[:1] if name != "held")
        if trial.shows_bug and any(_growth(trial, name).verdict == "bounded" for name in others):
            return Match(None, "other memory grows")
        return super().meets_signature(trial)

    def ends_alike(self, trial: Trial, tolerance: Tolerance) -> Match:
        # A leak may or may not reach the limit. A script that newly raises is no reproduction to hand anyone.
        if self._may_end_otherwise and trial.outcome not in ("failed", "crashed", "capped"):
            return Match(True)
        return super().ends_alike(trial, tolerance)

    def had_its_chance(self, trial: Trial) -> bool:
        if newly_caught(trial, [self.reference]):
            return False
        if self._leaks and trial.outcome not in ("completed", "failed"):
            return self.went_as_far(trial, _SHARE_OF_STEPS)
        return super().had_its_chance(trial)

    def stop_when(self, tolerance: Tolerance) -> StopWhen | None:
        if not (self._may_end_otherwise if tolerance.strict else self._leaks):
            return None
        if tolerance.enough_steps is not None:
            return self._two_looks_agree(tolerance, tolerance.enough_steps) if self.is_per_step else None

        def is_decided(samples: "Samples", notes: list[dict[str, Any]]) -> bool:
            if not _is_settled(samples, notes):
                return False
            trial = so_far(self.reference, samples, notes)
            if tolerance == BISECT and self._could_hide_it(trial, self._leaks[0]):
                return False
            share = 1 if may_have_paused(trial, self.reference) else _SHARE_OF_STEPS
            return bool(self.resembles(trial, tolerance).same) or self.went_as_far(trial, share)

        return None if _needs_the_end(self.signature) else is_decided

    def compare(self, trial: Trial, tolerance: Tolerance) -> Match:
        match, then = super().compare(trial, tolerance), self.reference
        if tolerance != REPLAY or None in (then.shows_bug, trial.shows_bug) or then.verdict == trial.verdict:
            return match
        is_opposite = "inconclusive" not in (then.verdict, trial.verdict)
        difference = f"its verdict is {trial.verdict}, and was {then.verdict}"
        return all_of(match, Match(False if is_opposite else None, difference))

    def after_fix(self, stored: StoredRun, trial: Trial) -> Effect:
        before = self.reference
        # Memory that rose on the way to a new failure says nothing of a script that would have gone on.
        may_be_the_bug = trial.outcome in ("oom", "timeout", before.outcome) and self.seen_in(trial, VERIFY)
        if breaks(before, trial) and not may_be_the_bug:
            return Effect("fails-otherwise")
        if (caught := newly_caught(trial, [before])) and not self.seen_in(trial, VERIFY):
            return Effect("less-work", caught)
        if self._leaks and trial.outcome != "untested":
            return fixes.effect_on_a_leak(stored, self, trial)
        return super().after_fix(stored, trial)

    def origin(self, run: Run, calls_at: CallsAt) -> object:
        found = run.explanation
        if not found or not found.kept_by or found.kept_by.owner != "library":
            return None
        return found.cause, found.library, found.kept_by.path, [site.inside for site in found.sites[:1]]

    def _two_looks_agree(self, tolerance: Tolerance, enough_steps: int) -> StopWhen:
        """Ends a trial once two looks in a row find that it keeps the rate, or that it is far from it."""
        answers: list[bool | None] = []

        def is_decided(samples: "Samples", notes: list[dict[str, Any]]) -> bool:
            trial = so_far(self.reference, samples, notes)
            is_out = self._is_far(trial) and (trial.steps or 0) >= enough_steps
            answers.append(True if self.seen_in(trial, tolerance) else False if is_out else None)
            return answers[-2:] in ([True, True], [False, False])

        return is_decided

    def _is_far(self, trial: Trial) -> bool:
        return any(
            _growth(trial, name).verdict == "bounded"
            or (then and now and then.unit == now.unit and not now.low / 2 <= then.value <= 2 * now.high)
            for name, then, now in zip(
                self._leaks, self._rates(self.reference), self._rates(trial), strict=True
            )
        )

    def _grows_alike(self, trial: Trial, quantity: str, tolerance: Tolerance) -> Match:
        subject, known, growth = (
            _QUANTITIES[quantity],
            _growth(self.reference, quantity),
            _growth(trial, quantity),
        )
        whose = "its verdict" if quantity == "held" else f"the verdict on {subject}"
        other_verdict = f"{whose} is {growth.verdict}, and was growing"
        if tolerance == BISECT and self._could_hide_it(trial, quantity):
            return Match(None, "it is too short or too noisy to rule out a leak of that size")
        # Memory that is bounded for the length of a trial can still be known to creep.
        creep = max(growth.growth_interval[0], 0) if growth.growth_interval and not tolerance.strict else 0
        if growth.verdict == "bounded" and not (creep and known.growth_interval):
            return Match(False, other_verdict)
        # Steps of different loops do not compare. A strict caller holds to the loop, though its line may move.
        then = _rate(known, by_steps=tolerance.strict or trial.loop == self.reference.loop)
        by_steps = bool(then and then.unit == "step")
        least, most = shares = tolerance.per_step if by_steps else tolerance.per_second
        now = _rate(growth, by_steps, counted=bool(then and then.is_count))
        if growth.verdict == "growing" and shares == ANY:
            return Match(True)
        if not then or not now or (then.unit, then.is_count) != (now.unit, now.is_count):
            return Match(
                None, "no rate was measured both times" if growth.verdict == "growing" else other_verdict
            )
        if growth.verdict == "bounded" and (now.is_count or creep < least * then.value):
            return Match(False, other_verdict)
        if growth.verdict == "inconclusive":
            is_ruled_out = not tolerance.strict and now.high < least * then.value
            return Match(False if is_ruled_out else None, other_verdict)
        difference = f"{subject} grows by {now.words()} a {now.unit}, and grew by {then.words()}"
        if now.value > most * then.value and not tolerance.strict:
            return Match(None, difference)
        return Match(least * then.value <= now.value <= most * then.value, difference)

    def _could_hide_it(self, trial: Trial, quantity: str) -> bool:
        """Whether a bounded trial would have looked the same with the whole of the reference's leak."""
        rate, growth = _growth(self.reference, quantity).growth_bytes_per_step, _growth(trial, quantity)
        is_comparable = growth.verdict == "bounded" and trial.loop == self.reference.loop
        return bool(is_comparable and rate and (growth.rules_out_bytes_per_step or 0) > rate)

    @property
    def _leaks(self) -> list[str]:
        if self.signature and self.signature.not_released:
            return []  # what grows is what it then deletes
        wanted = counts.FIELDS.get(self.signature.leaks or "") if self.signature else None
        names = [wanted] if wanted else _QUANTITIES
        return [name for name in names if _growth(self.reference, name).verdict == "growing"]

    @property
    def _may_end_otherwise(self) -> bool:
        """Of a leak that ends in a crash both are kept, unless a signature says that the leak is the bug."""
        return bool(self._leaks) and (self.reference.outcome != "crashed" or bool(self.signature))

    def _rates(self, trial: Trial) -> Iterator[_Rate | None]:
        return (_rate(_growth(trial, name)) for name in self._leaks)


def why_it_may_yet_grow(trial: Trial, trials: Sequence[Trial]) -> str | None:
    """Why a trial that was cut short clears nothing. It does if it went as far as one that showed the bug."""
    if trial.purpose != "measure" or trial.shows_bug is not False:
        return None
    shown = [each for each in trials if each.shows_bug]
    error = trial.error if trial.outcome != "failed" else None
    if error and not any(each.error and each.error.type == error.type for each in shown):
        return f"A thread or a child process died of `{error.type}`, so its work may not have been done."
    if caught := newly_caught(trial, shown):
        return from_clause(f"{caught}, so its work may not have been done")
    if trial.outcome not in ENDED_BY_US or any(Memory(None, each).went_as_far(trial, 1) for each in shown):
        return None
    return "The script had not ended, so the bug may come later."


def _is_settled(samples: "Samples", notes: list[dict[str, Any]]) -> bool:
    from reprokit.analysis.assess import is_settled  # a report needs this module, and no NumPy

    return is_settled(samples, notes)


def _needs_the_end(signature: Conditions | None) -> bool:
    """Whether the signature asks something that a trial stopped early cannot answer."""
    if signature is None:
        return False
    by_peak = signature.control and signature.ratio_of == "peak"
    return bool(by_peak) or any(getattr(signature, name) not in (None, False) for name in _ABOUT_THE_END)


def _growth(trial: Trial, quantity: str) -> Growth:
    return trial if quantity == "held" else getattr(trial, quantity) or Growth()


def _rate(growth: Growth, by_steps: bool = True, counted: bool = True) -> _Rate | None:
    """The best rate that was measured: of tensors a step, of bytes a step, or of bytes a second."""
    count = growth.growth_count_per_step if isinstance(growth, CountGrowth) else None
    if by_steps and counted and count is not None:
        return _Rate(count, count, count, "step", is_count=True)
    if by_steps and (rate := growth.growth_bytes_per_step) is not None:
        return _Rate(rate, *(growth.growth_interval or (rate, rate)), "step")
    rate = growth.growth_bytes_per_second
    return None if rate is None else _Rate(rate, rate, rate, "second")
