"""A run that reprokit did not live to finish, or whose own file is damaged, from what its trials left."""

import contextlib

from reprokit.errors import InputError
from reprokit.runs.store import StoredRun


def recovered(stored: StoredRun) -> StoredRun:
    """The run with its unfinished trials assessed. Nothing is written: it may still be under way."""
    for trial in stored.run.trials:
        if trial.outcome == "interrupted" and trial.seconds is None and len(samples := stored.samples(trial)):
            from reprokit.analysis.assess import assess
            from reprokit.analysis.watched import add_outlook

            trial.seconds = float(samples["t"][-1])
            trial.peak_bytes = int(samples["peak"][-1]) or None
            assess(trial, samples, stored.notes(trial))
            if stored.run.watch:
                add_outlook(stored.run.watch, trial, samples)
    if stored.is_salvaged:
        _judge_again(stored)
    return stored


def _judge_again(stored: StoredRun) -> None:
    """A trial of format 1 was stored with its judgement."""
    from reprokit.bugs.signature import judge

    run = stored.run
    if settings := stored.settings():
        with contextlib.suppress(InputError):
            judge(run, config := stored.case().config, settings)
            for trial in run.trials:  # what a triage knew against a "no" is lost
                trial.shows_bug = (trial.shows_bug or None) if config.reporter.imported else trial.shows_bug
    # What the first trial showed is the run's answer only where no repeat could have outvoted it.
    firsts = [
        each for each in run.trials if each.variant == run.trials[0].variant and each.purpose == "measure"
    ]
    run.reproduced = firsts[0].shows_bug if len(firsts) == 1 else None
