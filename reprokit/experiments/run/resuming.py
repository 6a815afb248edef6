"""Taking up a matrix where it was interrupted."""

import contextlib
import hashlib
import itertools
import shutil
from pathlib import Path

from reprokit import progress
from reprokit.cases.case import Case
from reprokit.errors import InputError
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun, reserved, run_folders
from reprokit.trials.plan import Plan

_RUNS_TO_LOOK_THROUGH = 50


def unfinished_run(case: Case, repeat_command: list[str]) -> StoredRun | None:
    """The last run of this very command and case, if it did not reach its end."""
    if reserved:  # a detached command has given out the id of its run
        return None
    for folder in itertools.islice(run_folders(), _RUNS_TO_LOOK_THROUGH):
        with contextlib.suppress(InputError):
            stored = StoredRun.open(folder)
            if (stored.run.case, stored.run.repeat_command) == (case.name, repeat_command):
                kept = stored.case().having_used(case.config.stand_ins.used)
                is_same = (kept.files, kept.config.to_table()) == (case.files, case.config.to_table())
                return stored if is_same and stored.run.status in ("interrupted", "failed") else None
    return None


def still_to_do(stored: StoredRun, plans: list[Plan]) -> list[Plan]:
    """The plans that have no finished trial. Trials that told nothing make way for another try."""
    run, left = stored.run, list(plans)
    for trial in run.measured:
        same = [plan for plan in left if (trial.label, trial.variant) == (plan.label, plan.variant.name)]
        if trial.outcome in ("interrupted", "untested") or not same or not _has_same_wheels(stored, trial):
            gone: Trial | None = trial
            while gone:
                run.trials.remove(gone)
                shutil.rmtree(stored.trial_folder(gone), ignore_errors=True)
                gone = run.numbered(gone.lengthened.of) if gone.lengthened else None
        else:
            left.remove(same[0])
    if len(left) < len(plans):
        progress.say(f"Resuming {run.id}: {len(plans) - len(left)} of {len(plans)} trials are done")
    return left


def _has_same_wheels(stored: StoredRun, trial: Trial) -> bool:
    """A user's wheel may have been rebuilt under the same name."""
    spec = stored.run.environments[trial.environment or ""].spec
    lock = stored.lock(trial.environment)
    locked = {package.digest for package in lock.of_kind("file")} if lock else set()
    wheels = map(Path, spec.wheels)
    return all(path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() in locked for path in wheels)
