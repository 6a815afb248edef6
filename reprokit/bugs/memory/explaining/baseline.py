"""What a remedy did, beside the measured trial.

Where memory grows with the steps, a remedy works if it goes as far and grows at most a quarter as fast.
Otherwise it works if the trial gets to its end, or settles, without the bug and well below the measured peak.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from reprokit.analysis.assess import is_settled
from reprokit.analysis.steps import Notes
from reprokit.bugs.memory.caught import newly_caught
from reprokit.bugs.memory.explaining.parts import Parts, split, with_malloc
from reprokit.bugs.memory.explaining.window import Window, find_window, growth_of, subject
from reprokit.runs.findings.explanation import Workaround
from reprokit.runs.model import Run, Trial
from reprokit.runs.samples import Samples
from reprokit.runs.store import StoredRun
from reprokit.text import from_clause

_MOST_GROWTH = 1 / 4
_HOPELESS_RISE = 1 / 3
_MOST_PEAK = 3 / 4
_NOT_JUDGED = ("untested", "interrupted", "capped")


def as_written(run: Run, trial: Trial) -> Trial:
    """The trial that this one makes longer, or else itself."""
    shorter = trial.lengthened and run.numbered(trial.lengthened.of)
    return as_written(run, shorter) if shorter else trial


@dataclass(frozen=True)
class Baseline:
    """The measured trial that is explained."""

    trial: Trial
    samples: Samples
    window: Window | None

    @classmethod
    def of(cls, stored: StoredRun, trial: Trial) -> "Baseline":
        samples = stored.samples(trial)
        return cls(trial, samples, find_window(trial, samples, stored.notes(trial)))

    @property
    def steady(self) -> Window | None:
        """The window, where remedies can be judged by growth a step."""
        return self.window if self.window and self.window.is_steady else None

    @cached_property
    def rate(self) -> float:
        return (self.window and self.window.rate(self.samples)) or 0.0

    @cached_property
    def parts(self) -> Parts:
        """By the counters that every trial has."""
        window = self.window
        return self.as_measured(split(window, with_malloc(window, self.samples))) if window else {}

    @property
    def quoted_rate(self) -> float | None:
        return self._quoted_rate(self.trial, self.samples)

    def _quoted_rate(self, trial: Trial, samples: Samples) -> float | None:
        """A trial has one rate, that of its verdict. The window's stands in only where it has none."""
        if not self.steady:
            return None
        rate = growth_of(trial, self.steady.column).growth_bytes_per_step
        return self.steady.rate(samples) if rate is None else rate

    def as_measured(self, parts: Parts) -> Parts:
        """The parts of the rate that is quoted for the trial. That rate may leave out the gaps around a leak."""
        rate = self.quoted_rate if self.steady and self.steady.column == "held" else None
        if not rate or rate < 0:
            return parts
        if "freed" in parts:
            parts = parts | {"freed": min(parts["freed"], rate - sum(parts.values()) + parts["freed"])}
        parts = {part: each for part, each in parts.items() if each > 0}
        return {part: each * rate / sum(parts.values()) for part, each in parts.items()}

    @property
    def seconds(self) -> float:
        """How long a trial takes to go as far as it has to."""
        return self.steady.seconds_to_stop(self.samples) if self.steady else self.trial.seconds or 0.0

    def is_decided(self, samples: Samples, notes: Notes) -> bool:
        """Whether a remedy's trial can be stopped."""
        if self.is_hopeless(samples):
            return True
        if self.steady:
            # A remedy for running out of memory has to get clearly past that point.
            return self.steady.covered(samples) >= (1.25 if self.trial.outcome == "oom" else 1)
        outlived = self.trial.outcome == "oom" and samples["t"][-1] > 2 * (self.trial.seconds or 0)
        return bool(outlived and is_settled(samples, notes))

    def judge(self, workaround: Workaround, trial: Trial, samples: Samples) -> None:
        """Fills in a workaround from its trial."""
        workaround.trial, workaround.peak_bytes = trial.number, trial.peak_bytes
        workaround.steps, workaround.time_ratio = trial.steps, self._time_ratio(trial, samples)
        workaround.growth_bytes = self._quoted_rate(trial, samples)
        if trial.outcome in _NOT_JUDGED or trial.disturbed:
            workaround.note = trial.reason
        elif trial.outcome in ("failed", "crashed") and trial.outcome != self.trial.outcome:
            workaround.works, workaround.note = False, f"The script {trial.outcome} with it."
            workaround.breaks_script = True
        elif trial.outcome == "oom" or self.is_hopeless(samples):
            workaround.works = False
        elif caught := newly_caught(trial, [self.trial]):
            workaround.works, workaround.note = None, from_clause(f"with it, {caught}")
        else:
            window = self.steady
            workaround.works = self._by_growth(window, trial, samples) if window else self._by_peak(trial)
            if window and workaround.works and (workaround.growth_bytes or 0) > _MOST_GROWTH * self.rate:
                workaround.growth_bytes = window.rate(samples)  # the verdict is now about another loop
            if workaround.works is None:
                workaround.note = "Its trial did not get far enough to tell."
            elif window and workaround.growth_bytes is None:
                workaround.note = "The loop became too fast to sample, so it was judged by its peak."

    def is_hopeless(self, samples: Samples, notes: Notes = ()) -> bool:
        """Whether it has kept so much already that it would fail even if it grew no more."""
        if self.steady:
            return self.steady.lasting_rise(samples) > _HOPELESS_RISE * self.rate * self.steady.span
        has_peak = len(samples) and self.trial.outcome != "oom" and subject(self.trial)[0] == "held"
        return bool(has_peak and samples["peak"][-1] > _MOST_PEAK * (self.trial.peak_bytes or 0))

    def _by_growth(self, window: Window, trial: Trial, samples: Samples) -> bool | None:
        if window.covered(samples) < 0.95:
            return None
        if any(each.recycled_workers for each in trial.routes):  # whose ends pull the total down
            return {"bounded": True, "growing": False}.get(trial.verdict)
        rate = window.rate(samples)
        if rate is None:
            return self._saves_the_growth(window, trial, samples) or None
        # To take all the memory at the start, and so not grow, is no cure.
        # A slight rise is less than the differences between allocators, or between two starts.
        level = window.level(self.samples)
        is_lower = window.level(samples) < level or self.rate * window.span < level / 2
        return rate <= _MOST_GROWTH * self.rate and is_lower

    def _saves_the_growth(self, window: Window, trial: Trial, samples: Samples) -> bool:
        """A remedy may make the loop too fast to sample, as when nothing is compiled any more. Its peak still tells."""
        if window.column != "held" or not window.counter or trial.peak_bytes is None:
            return False
        steps = min(window.reached(samples), window.reached(self.samples))
        held = replace(window, start=0.8 * steps, stop=steps, process="").level(self.samples)
        return held - trial.peak_bytes >= (1 - _MOST_GROWTH) * self.rate * steps

    def _by_peak(self, trial: Trial) -> bool | None:
        if trial.shows_bug:
            return False
        went_as_far = (trial.steps or 0) >= (self.trial.steps or 0) and (trial.seconds or 0) >= self.seconds
        return True if trial.outcome == "completed" or (trial.verdict == "bounded" and went_as_far) else None

    def _time_ratio(self, trial: Trial, samples: Samples) -> float | None:
        if self.window and self.window.counter:
            both = replace(self.window, stop=min(self.window.stop, self.window.reached(samples)))
            own, measured = both.seconds_a_step(samples), both.seconds_a_step(self.samples)
        elif trial.outcome == self.trial.outcome == "completed":
            own, measured = trial.seconds, self.trial.seconds
        else:
            return None
        return own / measured if own and measured else None
