"""What has changed since an earlier inbox, and which stages that calls for again."""

import datetime
import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from reprokit import __version__, progress
from reprokit.axes.projects import Project, same_version
from reprokit.axes.releases import Releases
from reprokit.cases.config import dump_config
from reprokit.cases.model import Case, CaseConfig
from reprokit.errors import InputError, NetworkError
from reprokit.experiments.inbox.jobs import Settings, forget_releases
from reprokit.experiments.triage.stages import newest_of, reopen, stages_out_of_time
from reprokit.importing.report import ImportedReport
from reprokit.runs.findings.triage import StageName
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun

_PATIENCE = datetime.timedelta(days=3)
"""After this, an environment that could not be had is tried again. An index may only have been down."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()


def wheels_in(settings: Settings) -> list[Path]:
    """The user's own wheels. Options that no case could take are refused here, once for all issues."""
    case = settings.overrides.apply(Case("options", CaseConfig(), {"repro.py": b""}))
    return [*map(Path, case.config.environment.wheels)]


def fingerprint_of_options(settings: Settings) -> str:
    """Of those that can change an answer. A wheel may have been rebuilt under the same name."""
    try:
        wheels = [hashlib.sha256(path.read_bytes()).hexdigest() for path in wheels_in(settings)]
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}.", "Check the wheel's path."
        ) from None
    choice = settings.choice
    sources = [choice.interpreter, choice.base_image, [*map(str, getattr(choice, "indexes", ()))]]
    sources += [choice.platform] if choice.platform else []
    return digest(
        __version__, asdict(settings.overrides), settings.package, settings.max_memory, sources, wheels
    )


def fingerprint(report: ImportedReport, of_options: str) -> str:
    """It is of what was imported, so a comment that adds nothing to the case changes nothing."""
    case = report.case
    return digest(
        of_options, report.to_json(None), case and (dump_config(case.config), sorted(case.files.items()))
    )


def must_begin_again(stored: StoredRun, budget: float) -> bool:
    """Whether its first stage was interrupted, or might give an answer now that it did not give then."""
    run, found = stored.run, stored.run.triage
    if not found or not found.stages:
        return True
    is_done, trial = found.stages[0].status == "done", run.numbered(found.trial)
    if not is_done and run.status != "finished":
        return True
    lacked_time = not is_done or bool(trial and trial.outcome == "timeout" and run.reproduced is None)
    return (found.runnable and lacked_time and budget > found.budget_seconds) or _is_due(stored, trial)


def _is_due(stored: StoredRun, trial: Trial | None) -> bool:
    if trial is None or trial.outcome != "untested":
        return False
    tried = datetime.datetime.fromtimestamp((stored.trial_folder(trial) / "trial.json").stat().st_mtime)
    return datetime.datetime.now() - tried > _PATIENCE


class Renewal:
    """Reopens the later stages of stored triages. It asks the index once for each library."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._newest: dict[tuple[Project, str], str | None] = {}

    def apply(self, stored: StoredRun) -> None:
        run, found, settings = stored.run, stored.run.triage, self._settings
        assert found
        names: list[StageName] = [stage.name for stage in found.stages if stage.status == "failed"]
        if settings.budget > found.budget_seconds:
            names += stages_out_of_time(found)
        if found.newest and "newest" in settings.stages:
            is_outdated = not same_version(
                self._newest_for(stored) or found.newest.version, found.newest.version
            )
            if is_outdated or _is_due(stored, run.numbered(found.newest.trial)):
                # A bisection speaks of the newest release too. The next one uses its trials again.
                names += ["newest", "bisect"]
                found.newest = run.bisection = None
        if names:
            reopen(found, names)
            found.budget_seconds = settings.budget
            stored.save()

    def _newest_for(self, stored: StoredRun) -> str | None:
        found = stored.run.triage
        assert found
        lock = stored.lock(next(iter(stored.run.environments), None))
        if not (lock and found.library):
            return None
        key = project, platform = Project(found.library, stored.case().runtime), lock.platform
        if key not in self._newest:
            self._newest[key] = None
            forget_releases(project, self._settings.inbox)
            try:
                self._newest[key] = newest_of(Releases(project, None, platform)).name
            except (InputError, NetworkError) as error:
                progress.warn(f"Could not look for a new release of {project.title}. {error.message}")
        return self._newest[key]
