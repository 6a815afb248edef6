"""Some stages of one issue's triage, as a piece of work that this machine or a worker can do."""

import contextlib
import errno
import functools
import re
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from reprokit.axes.projects import PackageReleases
from reprokit.bugs.kinds import baseline_of, kind_named
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from reprokit.cases.overrides import Overrides
from reprokit.engines.choose import EngineChoice
from reprokit.environments import npm, pypi
from reprokit.errors import DiskError, ReprokitError
from reprokit.experiments.triage.drafts import answer
from reprokit.experiments.triage.request import TriageRequest
from reprokit.importing.imported import ImportedReport
from reprokit.importing.model.chat import Model, RefusedError
from reprokit.runs.findings.triage import StageName
from reprokit.runs.store import StoredRun
from reprokit.text import printable, sentence
from reprokit.trackers.github import RateLimitError

QUICK: tuple[StageName, ...] = ("reproduce", "newest")
_FEELS_THE_LOAD = re.compile(
    r"timeout|sleep|\btime\.|(?:import|from) time\b|thread|asyncio|multiprocessing|concurrent|psutil", re.I
)


@dataclass(frozen=True)
class Settings:
    """Triage's options, which hold for every issue."""

    choice: EngineChoice
    overrides: Overrides
    budget: float
    """For each issue."""
    package: str | None
    max_memory: int | None
    stages: tuple[StageName, ...]
    flags: list[str]
    """As `reprokit triage` takes them."""
    model: Model | None = None
    inbox: uuid.UUID = field(default_factory=uuid.uuid4)
    """It tells a worker that lives for long when another inbox has begun."""

    def blank_case(self) -> Case:
        """Options that no case could take are refused here, once for all issues."""
        return self.overrides.apply(Case("options", CaseConfig(), {"repro.py": b""}))

    def request(self, report: ImportedReport, stages: tuple[StageName, ...], seconds: float) -> TriageRequest:
        deadline = time.monotonic() + seconds
        return TriageRequest(
            report, self.overrides, deadline, self.budget, self.package, self.max_memory, stages
        )


@dataclass
class Outcome:
    seconds: float = 0
    error: str | None = None


@dataclass(frozen=True)
class IssueJob:
    name: str
    report: ImportedReport
    settings: Settings
    stages: tuple[StageName, ...]
    seconds: float
    """What is left of the issue's budget."""
    source: str
    """What `reprokit triage` would be given."""
    runs: Path
    """The folder of the issue's one run. With none in it, the triage begins."""

    @property
    def may_share_machine(self) -> bool:
        """Whether it begins a triage that shows the same beside others. A curve, a time or a race may not.

        A model's draft may be of any kind, and a GPU has no limit that keeps cases apart.
        """
        settings, kind = self.settings, kind_named(self.report.bug)
        if settings.model or not settings.choice.sandboxed or self.runs.exists() or {*self.stages} - {*QUICK}:
            return False
        with contained():
            request = settings.request(self.report, self.stages, self.seconds)
            case = request.case()
            has_gpu = case.config.environment.gpu or request.lacks_gpu(case)
            is_timed = kind.is_about_resources or kind.may_be_a_race or baseline_of(case)
            return not (has_gpu or is_timed or _FEELS_THE_LOAD.search(case.source))
        return False

    def do(self) -> Outcome:
        began, settings = time.monotonic(), self.settings
        with contained() as outcome:
            request = settings.request(self.report, self.stages, self.seconds)
            if request.is_runnable and (name := settings.package or self.report.library):
                forget_releases(PackageReleases.named(name, request.case()), settings.inbox)
            command = ["reprokit", "triage", self.source, *settings.flags]
            found = answer(
                request, settings.model, settings.choice, command, self.runs, run_in(self.runs)
            ).run.triage
            if found and found.model and "reproduce" in self.stages:
                began += found.model.seconds
                if found.model.result == "refused":
                    raise RefusedError(f"The server refuses to ask the model {found.model.name}.")
        outcome.seconds = max(0, time.monotonic() - began)
        return outcome


@functools.cache
def forget_releases(project: PackageReleases, inbox: uuid.UUID) -> None:
    """Once in each inbox and process, so that "the newest release" is not that of an earlier look."""
    (npm if project.runtime == "node" else pypi).forget(project.name)


def run_in(runs: Path) -> StoredRun | None:
    found = max(runs.glob("[0-9]*/run.json"), default=None)
    return StoredRun.open(found.parent) if found else None


@contextlib.contextmanager
def contained() -> Iterator[Outcome]:
    """Keep one issue's failure from the others. Only what every issue would meet passes."""
    outcome = Outcome()
    try:
        yield outcome
    except (DiskError, RateLimitError, RefusedError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        is_ours = isinstance(error, ReprokitError)
        said = str(error) if is_ours else f"reprokit met an error of its own, {type(error).__name__}: {error}"
        outcome.error = sentence(printable(said).partition("\n")[0][:300].rstrip(":"))
