"""Looking for a release on which a case gives the other answer than on the reporter's."""

import contextlib
from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from reprokit import progress
from reprokit.axes.base import Point
from reprokit.axes.projects import Project, same_version
from reprokit.deadline import OutOfTime
from reprokit.engines.choose import EngineChoice
from reprokit.experiments.triage.other_releases import tester_beside, try_release
from reprokit.experiments.triage.request import Request
from reprokit.experiments.triage.stages import project_of, reopened
from reprokit.runs.findings.triage import OtherRelease
from reprokit.runs.store import StoredRun
from reprokit.trials import budget
from reprokit.trials.lab import UNTESTABLE

_SHARE_OF_TIME = 1 / 2


def differs_on_another_release(stored: StoredRun, request: Request, choice: EngineChoice) -> bool:
    """One without the bug becomes the triage's control, and one with it is named in a note."""
    run, found = stored.run, stored.run.triage
    assert found
    if found.control and found.control.shows_bug is False:
        return True
    project, trial = project_of(request, stored.case()), run.numbered(found.trial)
    if choice.interpreter or not project or not trial or not (own := project.version_in(trial.packages)):
        return False
    with (
        reopened(stored, request, choice) as lab,
        contextlib.suppress(OutOfTime, InvalidVersion, *UNTESTABLE),
        budget.until(request.deadline),
        budget.share(_SHARE_OF_TIME),
        budget.enforced(),
    ):
        tester = tester_beside(lab, project, trial)
        for points in likeliest(tester.axis.points(), own):
            for point in points:
                progress.say(f"\nTrying {project.title} {point.name}, for a release that behaves otherwise")
                try_release(tester, point, other := OtherRelease(version=point.name))
                if other.shows_bug is (not run.reproduced):
                    _keep(stored, project, other)
                    return True
                if other.shows_bug and run.reproduced:  # so have the releases between
                    break
    return False


def likeliest(releases: Sequence[Point], own: str) -> tuple[list[Point], list[Point]]:
    """The newest, then nearer ones in case the script does not run there. And the series before."""
    others = [each for each in releases if not each.yanked and not same_version(each.name, own)]
    later = [each for each in others if Version(each.name) > Version(own)]
    lasts = list({each.series: each for each in later if each.series != Version(own).release[:2]}.values())
    earlier = [each for each in others if each not in later]
    before = [each for each in earlier if each.series != Version(own).release[:2]]
    return list(dict.fromkeys([*later[-1:], *lasts[:1], *lasts[2:3]])), (before or earlier)[-1:]


def _keep(stored: StoredRun, project: Project, other: OtherRelease) -> None:
    found = stored.run.triage
    assert found
    if other.shows_bug:
        found.notes.append(f"The same script shows the bug on {project.title} {other.version}.")
    else:
        found.control = other
