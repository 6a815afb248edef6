"""Where the bug does not show: the other environments that the report leaves open, the cheapest first.

Each way of looking gives the cases that show the bug, with a note for the reply. `quiet` is the runner's case's trial.
"""

import contextlib
from collections.abc import Iterator

from reprokit import progress
from reprokit.axes.fallbacks import Fallback
from reprokit.axes.projects import PackageReleases
from reprokit.bugs.kinds import baseline_of
from reprokit.cases.case import Case
from reprokit.cases.requirements import package_name
from reprokit.deadline import OutOfTime
from reprokit.environments.target import minor
from reprokit.experiments.triage import listed
from reprokit.experiments.triage.development import at_their_commit, releases_after
from reprokit.experiments.triage.loosening import for_another_release
from reprokit.experiments.triage.work import Work
from reprokit.runs.model import Trial
from reprokit.text import listed as in_words
from reprokit.trials import budget
from reprokit.trials.runner import UNTESTABLE

_MOST_OTHER_RELEASES = 2
_SHARE_OF_TIME = 3 / 4
_OF_THE_SCRIPT = ("NameError", "SyntaxError", "FileNotFoundError")
"""No package defines a name that the script lacks, or gives it a file."""


def in_another_environment(work: Work, quiet: Trial) -> Case | None:
    project, has_ended = work.library, quiet.outcome in ("completed", "failed") or quiet.shows_bug is False
    if not (project and has_ended and work.request.has_criterion) or baseline_of(work.runner.case):
        return None
    for way in (_named_releases, _later_releases, _listed_packages, _commit):
        with contextlib.suppress(*UNTESTABLE, OutOfTime), budget.share(_SHARE_OF_TIME), budget.enforced():
            for case, note in way(work, project, quiet):
                work.found.notes.append(note)
                return case
    return None


def _named_releases(work: Work, project: PackageReleases, quiet: Trial) -> Iterator[tuple[Case, str]]:
    """The report's words may not say which of its releases is the bad one."""
    report, flags = work.request.report, work.request.overrides
    if flags.versions or flags.requirements or quiet.outcome != "completed":
        return
    note = "The report names several releases. The first did not show the bug, so this ran another."
    for release in report.other_releases[:_MOST_OTHER_RELEASES]:
        wanted = f"{release}.*" if release.count(".") == 1 and not project.leads else release
        if case := _showing(work, project.pinned(work.runner.case, wanted), release):
            yield (
                case.with_reporter(good_release=f"{report.library}=={project.version_in(quiet.packages)}"),
                note,
            )


def _later_releases(work: Work, project: PackageReleases, quiet: Trial) -> Iterator[tuple[Case, str]]:
    case, request, own = work.runner.case, work.request, project.version_in(quiet.packages)
    if not request.report.development or not own or case.runtime != "python":
        return
    if case.config.environment.sources or project.leads or request.chooses(project.name, case):
        return
    note = (
        f"The report is on a development build. The release before it, {own}, did not show the bug, "
        "so this ran on the one after it."
    )
    for release in releases_after(project.name, own, request.report.stated.get(project.name)):
        if later := _showing(work, project.moved(case, release), release):
            yield later, note


def _showing(work: Work, moved: Case, release: str) -> Case | None:
    """The first form of a case on another release that can be built, if it shows the bug."""
    for case, _ in for_another_release(Fallback(moved), work.request):
        with contextlib.suppress(*UNTESTABLE):
            work.runner.prepare.environment(case)
            return case if work.try_out(case, "bisect", release).shows_bug else None
    return None


def _commit(work: Work, project: PackageReleases, quiet: Trial) -> Iterator[tuple[Case, str]]:
    """With `--source` it was tried first."""
    for case, note in [] if work.request.source else at_their_commit(work.runner.case, work.request):
        if work.try_out(case, "bisect", "the reporter's commit").shows_bug:
            yield case, note


def _listed_packages(work: Work, project: PackageReleases, quiet: Trial) -> Iterator[tuple[Case, str]]:
    """A "no" needs this to have been tried, since the reporter had these packages."""
    runner = work.runner
    if runner.case.runtime != "python" or (quiet.error and quiet.error.type in _OF_THE_SCRIPT):
        return
    case = runner.case.with_environment(
        python=runner.case.config.environment.python or minor(quiet.python or "")
    )

    def shows(packages: list[str]) -> bool | None:
        label = f"with {_names(packages)}" if len(packages) < 3 else f"with {len(packages)} listed packages"
        return work.try_out(listed.with_packages(case, packages), "bisect", label).shows_bug

    usable = listed.usable(work, case)
    needed, is_seen = [text for text in usable if usable[text]], None
    try:
        if needed:
            progress.say(f"Trying with what the reporter also lists: {_names(needed)}")
            is_seen = shows(needed)
    finally:
        untried = [text for text in usable if is_seen is None or text not in needed]
        if untried and quiet.shows_bug is False and not is_seen:
            work.doubt(f"the reporter also has {_names(untried)}, and this ran without")
    if not is_seen:
        return
    with contextlib.suppress(OutOfTime):
        while (half := len(needed) // 2) and (
            fewer := next(filter(shows, (needed[:half], needed[half:])), None)
        ):
            needed = fewer
    which = _names(needed) if len(needed) == 1 else f"some of {_names(needed)}"
    note = f"It needs {which}, which the reporter lists and the script does not import."
    yield listed.with_packages(case, needed), note


def _names(requirements: list[str]) -> str:
    return in_words([package_name(text, "python") for text in requirements])
