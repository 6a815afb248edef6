"""Where the bug does not show: the other environments that the report leaves open, the cheapest first."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from reprokit import progress
from reprokit.axes.fallbacks import Fallback, Wish, fallbacks
from reprokit.axes.projects import Project, at_its_own_date
from reprokit.bugs.kinds import baseline_of
from reprokit.bugs.signature import judge
from reprokit.cases.case import Case
from reprokit.cases.requirements import package_name
from reprokit.deadline import OutOfTime
from reprokit.environments.target import minor
from reprokit.experiments.triage import listed
from reprokit.experiments.triage.development import at_their_commit, releases_after
from reprokit.experiments.triage.loosening import is_chosen, is_kept, library_of
from reprokit.experiments.triage.mending import with_doubts
from reprokit.experiments.triage.request import Request
from reprokit.runs.findings.triage import Triage
from reprokit.runs.model import Trial
from reprokit.text import listed as in_words
from reprokit.trials import budget
from reprokit.trials.lab import UNTESTABLE, Lab
from reprokit.trials.plan import Plan

_MOST_OTHER_RELEASES = 2
_SHARE_OF_TIME = 3 / 4


class OtherEnvironments:
    """Each way of looking gives the cases that show the bug, each with a note for the reply."""

    def __init__(self, lab: Lab, request: Request, found: Triage, plan_for: Callable[[Case], Plan]) -> None:
        self._lab, self._request, self._found, self._plan_for = lab, request, found, plan_for

    def with_the_bug(self, quiet: Trial) -> Case | None:
        """`quiet` is the trial of the lab's case."""
        lab, request = self._lab, self._request
        project = library_of(lab.case, request)
        has_ended = quiet.outcome in ("completed", "failed") or quiet.shows_bug is False
        if quiet.shows_bug or not (project and has_ended and request.has_criterion):
            return None
        if lab.choice.interpreter or baseline_of(lab.case):
            return None
        for way in (self._named_releases, self._later_releases, self._listed_packages, self._commit):
            with contextlib.suppress(*UNTESTABLE, OutOfTime), budget.share(_SHARE_OF_TIME), budget.enforced():
                for case, note in way(project, quiet):
                    self._found.notes.append(note)
                    return case
        return None

    def _shows(self, case: Case, label: str) -> bool | None:
        plan = replace(self._plan_for(case), purpose="bisect", label=label)
        return self._lab.trial_or_untested(plan).shows_bug

    def _named_releases(self, project: Project, quiet: Trial) -> Iterator[tuple[Case, str]]:
        """The report's words may not say which of its releases is the bad one."""
        report, flags = self._request.report, self._request.overrides
        if flags.versions or flags.requirements or quiet.outcome != "completed":
            return
        for release in report.other_releases[:_MOST_OTHER_RELEASES]:
            wanted = f"{release}.*" if release.count(".") == 1 and not project.leads else release
            case = self._obtainable(project.pinned(self._lab.case, wanted))
            if case and self._shows(case, release):
                good = f"{report.library}=={project.version_in(quiet.packages)}"
                yield (
                    case.with_config(reporter=case.config.reporter.model_copy(update={"good_release": good})),
                    "The report names several releases. The first did not show the bug, so this ran another.",
                )

    def _later_releases(self, project: Project, quiet: Trial) -> Iterator[tuple[Case, str]]:
        case, request, own = self._lab.case, self._request, project.version_in(quiet.packages)
        if not request.report.development or not own or case.runtime != "python":
            return
        if case.config.environment.sources or project.leads or is_chosen(project.name, case, request):
            return
        for release in releases_after(project.name, own, request.report.stated.get(project.name)):
            later = self._obtainable(project.moved(case, release))
            if later and self._shows(later, release):
                yield (
                    later,
                    (
                        f"The report is on a development build. The release before it, {own}, did not show the bug, "
                        "so this ran on the one after it."
                    ),
                )

    def _commit(self, project: Project, quiet: Trial) -> Iterator[tuple[Case, str]]:
        """With `--source` it was tried first."""
        for case, note in [] if self._request.source else at_their_commit(self._lab.case, self._request):
            if self._shows(case, "the reporter's commit"):
                yield case, note

    def _listed_packages(self, project: Project, quiet: Trial) -> Iterator[tuple[Case, str]]:
        """A "no" needs this to have been tried, since the reporter had these packages."""
        lab = self._lab
        if lab.case.runtime != "python" or _stopped_in_the_script(quiet):
            return
        case = lab.case.with_environment(
            python=lab.case.config.environment.python or minor(quiet.python or "")
        )

        def shows(packages: list[str]) -> bool | None:
            label = (
                f"with {_names(packages)}" if len(packages) < 3 else f"with {len(packages)} listed packages"
            )
            return self._shows(listed.with_packages(case, packages), label)

        usable = listed.usable(lab, case, self._request)
        needed, is_seen = [text for text in usable if usable[text]], None
        try:
            if needed:
                progress.say(f"Trying with what the reporter also lists: {_names(needed)}")
                is_seen = shows(needed)
        finally:
            untried = [text for text in usable if is_seen is None or text not in needed]
            if untried and quiet.shows_bug is False and not is_seen:
                self._found.doubts.append(f"the reporter also has {_names(untried)}, and this ran without")
                lab.use(with_doubts(lab.case, self._found.doubts))
                judge(lab.run, lab.case.config, lab.stored.settings())
        if not is_seen:
            return
        with contextlib.suppress(OutOfTime):
            while half := len(needed) // 2:
                if not (fewer := next(filter(shows, (needed[:half], needed[half:])), None)):
                    break
                needed = fewer
        which = _names(needed) if len(needed) == 1 else f"some of {_names(needed)}"
        yield (
            listed.with_packages(case, needed),
            f"It needs {which}, which the reporter lists and the script does not import.",
        )

    def _obtainable(self, case: Case) -> Case | None:
        """Another release may not fit the reporter's date, Python or other packages."""
        start, request = Fallback(at_its_own_date(case)), self._request
        may_drop: list[Wish] = ["pins"] if request.overrides.python else ["python", "pins"]
        for each, _ in [start, *fallbacks(start, may_drop, is_kept(case, request))]:
            with contextlib.suppress(*UNTESTABLE):
                self._lab.prepare.environment(each)
                return each
        return None


def _stopped_in_the_script(trial: Trial) -> bool:
    """No package defines a name that the script lacks, or gives it a file."""
    return bool(trial.error and trial.error.type in ("NameError", "SyntaxError", "FileNotFoundError"))


def _names(requirements: list[str]) -> str:
    return in_words([package_name(text, "python") for text in requirements])
