"""The order of an explanation: the first look, a longer trial, the cause, the peak and the remedies."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from reprokit import progress
from reprokit.analysis.plugin_notes import FirstLook, read_notes
from reprokit.bugs.conditions import judged_growth
from reprokit.bugs.explaining import Trials
from reprokit.bugs.growth import may_rest_on_the_peak
from reprokit.bugs.memory.explaining import buffers, first_look, mechanisms, peaks, remedies, tracing, wording
from reprokit.bugs.memory.explaining.baseline import Baseline
from reprokit.bugs.memory.explaining.causes import find_cause
from reprokit.bugs.memory.explaining.inquiry import Inquiry
from reprokit.bugs.memory.explaining.window import subject
from reprokit.bugs.wording import held_grows
from reprokit.frameworks.keeping import placed
from reprokit.runs.findings.explanation import Explanation, Keeper
from reprokit.runs.findings.triage import Triage
from reprokit.runs.model import Trial
from reprokit.units import MIB, format_size

_MOST_SAID = 12
_LEAST_OPEN_RISE = 16 * MIB
_BOUNDED = ("kernel-cache", "copy-on-write")
_TURNS_COLLECTOR_OFF = re.compile(rb"(?m)^[^#\n]*\b(?:disable\(\)|set_threshold\(0\b)")


class MemoryExplainer:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._case, self._stored = trials, trials.case, trials.stored
        self._said: list[str] = []
        self._is_the_bug = self._stored.run.bug == "memory"

    def plugins(self) -> Mapping[str, Any]:
        """A first look takes a little memory, so a peak is measured without."""
        if self._case.runtime != "python" or may_rest_on_the_peak(self._case.config.signature):
            return {}
        return {"first_look": {"serves": bool(self._case.config.server)}}

    def say(self, note: Mapping[str, Any]) -> None:
        for look in read_notes([note], "first-look", FirstLook):
            for kept in (placed(each, self._case.files) for each in look.keepers):
                if kept.path not in self._said and len(self._said) < _MOST_SAID:
                    self._said.append(kept.path)
                    at = f" at `{kept.line}`" if kept.line else ""
                    progress.say(f"Provisional: `{kept.path}` grows{at}, lately by {format_size(kept.bytes)}")

    def settle(self, found: Explanation) -> None:
        named = {each.path for each in (found.kept_by, *(leak.kept_by for leak in found.leaks)) if each}
        for path in self._said:
            if path not in named or found.cause == "allocator":
                progress.say(f"Withdrawn: `{path}` was not shown to be a leak")
            elif not found.provisional:
                progress.say(f"Confirmed: `{path}`")

    def find_own_doing(self, trial: Trial, found: Triage, may_run: bool) -> None:
        """The script may keep the memory in a variable, or turn the collector off."""
        if self._case.runtime != "python" or not (self._is_the_bug and held_grows(trial)) or trial.unreleased:
            return
        samples = self._stored.samples(trial)
        was_off = any((samples[name] > 0).any() for name in samples.names if name.endswith("collector_off"))
        found.collector_off = was_off and any(map(_TURNS_COLLECTOR_OFF.search, self._case.files.values()))
        if may_run and (inquiry := self._begin(trial, Explanation())).window:
            progress.say("Looking for what keeps the memory")
            if (trace := tracing.python(inquiry, inquiry.window, keep_garbage=True)) and trace.kept_by:
                found.kept_by = Keeper(path=trace.kept_by.path, owner=trace.kept_by.owner)

    def is_notable(self, trial: Trial) -> bool:
        """Whether a script needs too much is a maintainer's to say, and what holds its memory helps with that."""
        is_fair = (
            self._is_the_bug and self._case.runtime == "python" and trial.outcome in ("completed", "oom")
        )
        return is_fair and peaks.is_notable(trial, self._stored.samples(trial))

    def why_not(self, trial: Trial) -> str | None:
        if (signature := self._case.config.signature) and (signature.leaks or signature.not_released):
            return "the bug is not about memory that grows"
        has_died = trial.outcome in ("crashed", "failed") and trial.verdict != "growing"
        return "the bug is not about memory" if has_died or not self._is_the_bug else None

    def conclude(self, trial: Trial, found: Explanation) -> None:
        """Growth that a longer trial saw end is still explained, where a mechanism accounts for its end too."""
        inquiry = self._begin(trial, found)
        longer = trial if first_look.rules_out_a_cache(inquiry) else self._trials.longer(trial)
        written = longer.lengthened and self._stored.run.numbered(longer.lengthened.of)
        if written and _has_risen(written) and longer.verdict != "growing":
            inquiry = self._begin(written, found, is_steady=True)
            if _names_a_bounded_mechanism(inquiry, longer):
                return
        _conclude(self._begin(longer, found) if longer.lengthened else inquiry)

    def _begin(self, trial: Trial, found: Explanation, is_steady: bool = False) -> Inquiry:
        """Earlier findings go, since they were about another trial. `is_steady` has cures judged by growth a step."""
        baseline = Baseline.of(self._stored, trial)
        if is_steady and baseline.window and baseline.window.counter:
            baseline = replace(baseline, window=replace(baseline.window, is_steady=True))
        found.withdraw_cause()
        found.trial, found.growth_bytes, found.workarounds = trial.number, baseline.quoted_rate, []
        found.unit = baseline.window.unit if baseline.window else "step"
        return Inquiry(self._trials, baseline, found)


def _has_risen(trial: Trial) -> bool:
    """A cache that is nearly full slows the rise, which leaves the verdict open."""
    is_open = trial.verdict == "inconclusive" and trial.rise_bytes >= _LEAST_OPEN_RISE
    return trial.verdict == "growing" or is_open


def _names_a_bounded_mechanism(inquiry: Inquiry, longer: Trial) -> bool:
    """Concludes only if the growth is of a kind that ends by itself, as it did in the longer trial."""
    mechanisms.put_to_the_test(
        inquiry, [each for each in tracing.sightings(inquiry) if each.mechanism in _BOUNDED]
    )
    if mechanisms.settle(inquiry):
        remedies.recommend(inquiry.found, [])
        wording.describe(inquiry, longer)
    return bool(inquiry.found.mechanism)


def _conclude(inquiry: Inquiry) -> None:
    found, trial, signature = inquiry.found, inquiry.trial, inquiry.trials.case.config.signature
    is_measured = signature and (signature.min_peak or signature.min_growth_per_step or signature.control)
    if subject(trial)[1].verdict == "growing" or trial.outcome == "oom" or (is_measured and trial.shows_bug):
        if look := first_look.confirmed(inquiry):
            first_look.find_the_makers(inquiry, look)
        elif not found.provisional:
            find_cause(inquiry)
        if not (mechanisms.settle(inquiry) or look):
            peaks.look(inquiry, is_trouble=True)
        wording.describe(inquiry)
        remedies.try_all(inquiry)
    else:
        is_ruled_out = trial.shows_bug is False and trial.outcome == "completed"
        if (is_ruled_out or judged_growth(trial).verdict == "bounded") and not _ended_early(inquiry):
            found.cause = "none"
            buffers.look(inquiry)
        peaks.look(inquiry, is_trouble=False)
    wording.describe(inquiry)


def _ended_early(inquiry: Inquiry) -> bool:
    """Whether something other than the case's own bug ended the script before its last line."""
    trial = inquiry.trial
    if inquiry.trials.case.config.signature and trial.shows_bug:
        return False
    if trial.outcome == "crashed":
        return not (inquiry.baseline.samples["ended"] > 0).any()
    return trial.outcome in ("failed", "capped") or (trial.outcome != "completed" and trial.shows_bug is None)
