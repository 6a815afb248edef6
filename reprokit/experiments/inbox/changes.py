"""What has changed since an earlier inbox, and which stages that calls for again.

A new release of reprokit is no change. So nothing is compared with what an earlier release made of an issue or
an option: only with the issue's text, the flags and the wheels themselves.
"""

import datetime
import functools
import hashlib
import json
import re
import uuid
from pathlib import Path
from typing import Any

from reprokit import progress
from reprokit.axes.projects import PackageReleases, same_version
from reprokit.axes.releases import Releases
from reprokit.errors import InputError, NetworkError
from reprokit.experiments.controls import newest_of
from reprokit.experiments.inbox.jobs import Settings, forget_releases
from reprokit.importing.imported import ImportedReport
from reprokit.importing.importer import import_thread
from reprokit.importing.model.prompt import text_of
from reprokit.importing.report.sources import parse_thread
from reprokit.runs.findings.triage import StageName
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun

_PATIENCE = datetime.timedelta(days=3)
"""After this, an environment that could not be had is tried again. An index may only have been down."""
_CHANGE_NO_ANSWER = ("--budget", "--stages", "--engine", "--no-sandbox", "--api-url", "--model-timeout")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()


def wheel_digests(settings: Settings) -> list[str]:
    """A wheel may have been rebuilt under the same name."""
    wheels = settings.blank_case().config.environment.wheels
    try:
        return [hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in wheels]
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}.", "Check the wheel's path."
        ) from None


def imported(issue: dict[str, Any]) -> ImportedReport:
    return import_thread(parse_thread(json.dumps(issue), "issue.json"))


def reads_as(issue: dict[str, Any], report: ImportedReport, stored: StoredRun | None) -> bool:
    """Whether an earlier text of an issue gives this report. A comment that adds nothing to the case does.

    Where a model found no bug, any new word may help it.
    """
    try:
        earlier = imported(issue)
    except InputError:
        return False
    is_open = stored and stored.run.triage and stored.run.triage.model and not stored.run.reproduced
    if is_open and earlier.thread and report.thread and text_of(earlier.thread) != text_of(report.thread):
        return False
    return (earlier.to_json(None), earlier.case) == (report.to_json(None), report.case)


def had_other_options(stored: StoredRun, settings: Settings, wheels: list[str], noted: list[str]) -> bool:
    """`wheels` are the digests of the user's wheels now, and `noted` those that the issue's notes have."""
    if _deciding(stored.run.repeat_command[3:]) != _deciding(settings.flags):
        return True
    locks = filter(None, map(stored.lock, stored.run.environments)) if wheels and not noted else ()
    return not {*wheels} <= {*noted, *(each.digest for lock in locks for each in lock.of_kind("file"))}


def _deciding(flags: list[str]) -> list[list[str]]:
    """The flags that can change an answer, each with its value, in one order."""
    found = (each.split("\0") for each in re.split("\0(?=--)", "\0".join(flags)) if each)
    return sorted((each for each in found if each[0] not in _CHANGE_NO_ANSWER), key=lambda each: each[0])


def must_begin_again(stored: StoredRun, budget: float) -> bool:
    """Whether its first stage was interrupted, or might give an answer now that it did not give then."""
    run, found = stored.run, stored.run.triage
    if not found or not found.stages:
        return True
    if found.model and found.model.result == "unfinished":
        return False
    is_done, trial = found.can_go_on, run.numbered(found.trial)
    if not is_done and run.status != "finished":
        return True
    lacked_time = not is_done or bool(trial and trial.outcome == "timeout" and run.reproduced is None)
    return (found.runnable and lacked_time and budget > found.budget_seconds) or _is_due(stored, trial)


def reopen_the_model(stored: StoredRun, budget: float) -> None:
    """A model that could not be asked is asked again, from the exchange at which it stopped."""
    run, found = stored.run, stored.run.triage
    if not found or not (reading := found.model):
        return
    if reading.result in ("no-answer", "refused") or (
        reading.result == "out-of-time" and budget > found.budget_seconds
    ):
        run.warnings = [each for each in run.warnings if each not in reading.notes]
        run.status, reading.result = "interrupted", "unfinished"
        stored.save()


def _is_due(stored: StoredRun, trial: Trial | None) -> bool:
    if trial is None or trial.outcome != "untested":
        return False
    tried = datetime.datetime.fromtimestamp((stored.trial_folder(trial) / "trial.json").stat().st_mtime)
    return datetime.datetime.now() - tried > _PATIENCE


def renew(stored: StoredRun, settings: Settings) -> None:
    """Reopen the later stages that failed, lacked time or are outdated."""
    run, found = stored.run, stored.run.triage
    assert found
    names: list[StageName] = [stage.name for stage in found.stages if stage.status == "failed"]
    if settings.budget > found.budget_seconds:
        names += [stage.name for stage in found.stages if stage.unfinished == "out-of-time"]
    if found.newest and "newest" in settings.stages:
        lock = stored.lock(next(iter(run.environments), None))
        newest = (
            lock
            and found.library
            and _newest(PackageReleases(found.library, stored.case().runtime), lock.platform, settings.inbox)
        )
        is_outdated = not same_version(newest or found.newest.version, found.newest.version)
        if is_outdated or _is_due(stored, run.numbered(found.newest.trial)):
            # A bisection speaks of the newest release too. The next one uses its trials again.
            names += ["newest", "bisect"]
            found.newest = run.bisection = None
    if names:
        found.reopen(names)
        found.budget_seconds = settings.budget
        stored.save()


@functools.cache
def _newest(project: PackageReleases, platform: str, inbox: uuid.UUID) -> str | None:
    """The index is asked once in each inbox."""
    forget_releases(project, inbox)
    try:
        return newest_of(Releases(project, None, platform)).name
    except (InputError, NetworkError) as error:
        progress.warn(f"Could not look for a new release of {project.title}. {error.message}")
        return None
