"""Whether the script itself is why memory grows: it keeps it in a variable, or it turns the collector off."""

import contextlib
import re

import numpy as np

from reprokit import progress
from reprokit.bugs.wording import held_grows
from reprokit.deadline import OutOfTime
from reprokit.experiments.explain import explainer_of
from reprokit.runs.findings.triage import Triage
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.runner import Runner

_TURNS_IT_OFF = re.compile(rb"(?m)^[^#\n]*\b(?:disable\(\)|set_threshold\(0\b)")


def find_own_doing(runner: Runner, trial: Trial, found: Triage, will_explain: bool) -> None:
    """The keeper takes a traced trial, unless `explain` is about to run one."""
    if runner.case.runtime != "python" or not (trial.shows_bug and held_grows(trial)) or trial.unreleased:
        return
    samples = runner.stored.samples(trial)
    was_off = any(np.nanmax(samples[name]) > 0 for name in samples.names if name.endswith("collector_off"))
    found.collector_off = was_off and any(map(_TURNS_IT_OFF.search, runner.case.files.values()))
    if not will_explain and (explainer := explainer_of(runner, trial)):
        progress.say("Looking for what keeps the memory")
        with contextlib.suppress(OutOfTime), budget.share(1 / 4):
            found.kept_by = explainer.keeper(trial)
