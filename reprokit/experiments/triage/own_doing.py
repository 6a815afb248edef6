"""Whether the script itself is why memory grows: it keeps it in a variable, or it turns the collector off."""

import contextlib
import re

import numpy as np

from reprokit import progress
from reprokit.bugs.wording import held_grows
from reprokit.deadline import OutOfTime
from reprokit.experiments.explain.baseline import Baseline
from reprokit.experiments.explain.tracing import Tracer
from reprokit.experiments.explain.trials import ExtraTrials
from reprokit.experiments.explain.window import find_window
from reprokit.runs.findings.explanation import Explanation, Keeper
from reprokit.runs.findings.triage import Triage
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.lab import Lab

_TURNS_IT_OFF = re.compile(rb"(?m)^[^#\n]*\b(?:disable\(\)|set_threshold\(0\b)")


def find_own_doing(lab: Lab, trial: Trial, found: Triage, will_explain: bool) -> None:
    """The keeper takes a traced trial, unless `explain` is about to run one."""
    if lab.case.runtime != "python" or not (trial.shows_bug and held_grows(trial)) or trial.unreleased:
        return
    samples = lab.stored.samples(trial)
    was_off = any(np.nanmax(samples[name]) > 0 for name in samples.names if name.endswith("collector_off"))
    found.collector_off = was_off and any(map(_TURNS_IT_OFF.search, lab.case.files.values()))
    if will_explain or not (window := find_window(trial, samples, lab.stored.notes(trial))):
        return
    progress.say("Looking for what keeps the memory")
    baseline = Baseline(trial, samples, window)
    with contextlib.suppress(OutOfTime), budget.share(1 / 4):
        tracer = Tracer(lab, baseline, ExtraTrials(lab, baseline, Explanation()))
        if (trace := tracer.python(window, keep_garbage=True)) and trace.kept_by:
            found.kept_by = Keeper(path=trace.kept_by.path, owner=trace.kept_by.owner)
