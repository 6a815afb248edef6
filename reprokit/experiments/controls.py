"""Trying a case on other releases than its own, and the one search for a release that gives the other answer."""

import contextlib
from collections.abc import Iterator

from packaging.version import InvalidVersion, Version

from reprokit import progress
from reprokit.axes.base import Axis, Point
from reprokit.axes.projects import PackageReleases, same_version
from reprokit.axes.releases import Releases
from reprokit.cases.case import Case
from reprokit.deadline import OutOfTime
from reprokit.experiments.bisect.starting import good_point, own_attempt
from reprokit.experiments.bisect.trials import Tester
from reprokit.runs.findings.triage import OtherRelease
from reprokit.runs.model import Trial
from reprokit.trials.runner import UNTESTABLE, Runner


def tester_beside(
    runner: Runner, project: PackageReleases, own: Trial | None = None, axis: Axis | None = None
) -> Tester:
    """It tests as a bisection would, which then uses its trials again. `own` is on the case's own release."""
    tester = Tester(runner, axis or Releases(project, None, runner.engine.facts.platform))
    if own:
        tester.take_as_reference(own_attempt(tester).trials if own.shows_bug else [own])
    return tester


def newest_of(axis: Axis) -> Point:
    releases = axis.points()
    return next((release for release in reversed(releases) if not release.yanked), releases[-1])


def try_release(tester: Tester, point: Point, found: OtherRelease) -> bool:
    """Fill in `found`, and say whether the time was enough. Raises `OutOfTime` if it was not even for one trial."""
    attempt, had_time = tester.test(point), False
    with contextlib.suppress(OutOfTime):
        if tester.bug:
            tester.ask(attempt, "gone")
        had_time = True
    answer, counted = tester.answer(attempt), tester.counted(attempt)
    is_gone = tester.bug and answer.shows_bug is False
    found.shows_bug, found.answers = answer.sure_answer if is_gone else answer.shows_bug, [*answer.seen]
    found.confidence = answer.confidence if is_gone else None
    found.trial = next((trial for trial, seen in counted if seen), counted[0][0]).number
    return had_time


def find_control(
    runner: Runner, project: PackageReleases, own: Trial, may_search: bool = False
) -> OtherRelease | None:
    """The last release tried: the one that the reporter calls good and, in a search, others until one differs."""
    found = None
    if runner.choice.interpreter or not (may_search or runner.case.config.reporter.good_release):
        return None
    with contextlib.suppress(OutOfTime, InvalidVersion, *UNTESTABLE):
        tester = tester_beside(runner, project, own)
        version = project.version_in(own.packages)
        for points in _likeliest(runner.case, tester.axis, own, version if may_search else None):
            for point in points:
                progress.say(f"\nTrying {project.title} {point.name}, as the control")
                try_release(tester, point, other := OtherRelease(version=point.name))
                found = other
                if other.shows_bug is (not own.shows_bug):
                    return other
                if other.shows_bug:  # so have the releases between
                    break
    return found


def trial_on_a_control(
    runner: Runner, project: PackageReleases | None, case: Case
) -> tuple[str, Trial | None]:
    """For a case that has no bug to look for yet: the good release or else the newest, and one trial on it."""
    own = runner.case
    if not project:
        return "", None
    try:
        runner.use(case)
        tester = tester_beside(runner, project)
        point = good_point(case, tester.axis) or newest_of(tester.axis)
        is_own = point == tester.axis.point_of(case, runner.prepare.environment(case).packages)
        return f"{project.title} {point.name}", None if is_own else tester.test(
            point, purpose="triage"
        ).trials[-1]
    finally:
        runner.use(own)


def _likeliest(case: Case, axis: Axis, own: Trial, around: str | None) -> Iterator[list[Point]]:
    """The good release. Then the newest, with nearer ones in case the script fails there. Then the series before."""
    good = good_point(case, axis) if own.shows_bug else None
    if good and good != axis.point_of(case, own.packages):
        yield [good]
    if around:
        series = Version(around).release[:2]
        others = [each for each in axis.points() if not each.yanked and not same_version(each.name, around)]
        later = [each for each in others if Version(each.name) > Version(around)]
        lasts = list({each.series: each for each in later if each.series != series}.values())
        yield list(dict.fromkeys([*later[-1:], *lasts[:1], *lasts[2:3]]))
        earlier = [each for each in others if each not in later]
        yield ([each for each in earlier if each.series != series] or earlier)[-1:]
