"""Releases that are tried beside the reporter's: the newest, and the one that they hold up as good."""

import contextlib

from reprokit import progress
from reprokit.axes.base import Axis, Point
from reprokit.axes.commits import Head
from reprokit.axes.history import Range
from reprokit.axes.libraries import Library
from reprokit.axes.projects import Project
from reprokit.axes.releases import Releases
from reprokit.deadline import OutOfTime
from reprokit.experiments.bisect.starting import good_point, own_attempt
from reprokit.experiments.bisect.trials import Tester
from reprokit.runs.findings.triage import OtherRelease
from reprokit.runs.model import Trial
from reprokit.trials.lab import Lab


def tester_beside(lab: Lab, project: Project, own: Trial | None = None, axis: Axis | None = None) -> Tester:
    """It tests as a bisection would, which then uses its trials again. `own` is on the reporter's release."""
    tester = Tester(lab, axis or Releases(project, None, lab.engine.facts.platform))
    if own:
        tester.take_as_reference(own_attempt(tester).trials if own.shows_bug else [own])
    return tester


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


def try_the_good_release(lab: Lab, project: Project, bad: Trial) -> OtherRelease | None:
    if not lab.case.config.reporter.good_release:
        return None
    tester = tester_beside(lab, project, bad)
    point = good_point(lab.case, tester.axis)
    if point is None or point == tester.axis.point_of(lab.case, bad.packages):
        return None
    progress.say(f"\nTrying {project.title} {point.name}, as the control")
    try_release(tester, point, found := OtherRelease(version=point.name))
    return found


def try_the_head(lab: Lab, project: Project, own: Trial, source: Library) -> OtherRelease | None:
    if not (head := source.repository.find("HEAD")):
        return None
    progress.say(f"\nTrying {project.title} at {head.name}, the head of its repository")
    axis = Head(source.repository, Range([head], head), source.inner, lab.case, project.name)
    try_release(tester_beside(lab, project, own, axis), head, found := OtherRelease(version=head.name))
    return found
