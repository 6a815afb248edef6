"""Where a bisection starts: the case in its own environment."""

from reprokit import frameworks
from reprokit.axes.base import Axis, Point
from reprokit.axes.projects import PackageReleases, VersionRange, unpinned
from reprokit.cases.case import Case
from reprokit.errors import InputError
from reprokit.experiments.bisect.search import Answers
from reprokit.experiments.bisect.series import OLDER, Guide
from reprokit.experiments.bisect.trials import Attempt, Tester
from reprokit.runs.model import Trial
from reprokit.trials.background import may_share_machine


def usual_package(case: Case) -> str:
    """What is bisected when no package is named: the first framework that the case uses."""
    used = (
        each
        for each in frameworks.of_runtime("python")
        if PackageReleases.named(each.name, case).asked_for(case)
    )
    return next(used, frameworks.DEFAULT).name


def require_used(case: Case, package: str) -> None:
    """The default package is no answer for a case that does not use it."""
    if package == frameworks.DEFAULT.name and PackageReleases.named(package, case).asked_for(case) is None:
        raise InputError(
            f"The case does not use {frameworks.DEFAULT.title}.",
            "Name the package to bisect with --package, or give the case's own history with --commits GOOD..BAD.",
        )


def starting_case(case: Case, package: str, range: str | None) -> Case:
    """The case with the package in it: at the newest release of the range, where nothing calls for another."""
    project = PackageReleases.named(package, case)
    asked = project.asked_for(case)
    require_used(case, package)
    releases = project.releases(VersionRange.parse(range) if range else None)
    if range and asked in (None, "latest") and not _has_a_date(case, project):
        usable = [release for release in releases if not release.yanked] or releases
        return project.pinned(case, usable[-1].name)
    return case if asked else project.pinned(case, "latest")


def _has_a_date(case: Case, project: PackageReleases) -> bool:
    """Whether the case decides the release without naming it, as an old framework decides its NumPy."""
    spec = case.config.environment
    if project.leads or project.runtime == "node":  # these bring their own date
        return bool(spec.as_of)
    has_pins = any(text != unpinned(text, "python") for text in spec.requirements)
    has_framework = any(wanted != "latest" for wanted in spec.frameworks.values())
    return bool(spec.as_of) or has_pins or has_framework


def good_point(case: Case, axis: Axis) -> Point | None:
    """The release that the reporter found good. Of a series, its last."""
    name, _, version = (case.config.reporter.good_release or "").partition("==")
    if not name or PackageReleases.for_library(name, case).name != axis.name:
        return None
    fitting = (each for each in reversed(axis.points()) if f"{each.name}.".startswith(f"{version}."))
    return next(fitting, None)


def build_ahead_of_search(tester: Tester, start: Trial) -> None:
    """Begin the first older point that a search from this trial will test, whatever the newer side shows."""
    runner, axis = tester.runner, tester.axis
    points, own = axis.points(), axis.point_of(runner.case, start.packages)
    if own in points:
        answers = Answers({points.index(own): True}, lambda _: None, lambda _: None)
        search = Guide(points, answers, looks_nearby=not axis.is_chosen).searches[OLDER]
        if (place := search.next()) is not None:
            builds = runner.background
            prepare = builds.build if may_share_machine(start, runner.case.config) else builds.fetch
            prepare(tester.case_at(points[place]))


def own_attempt(tester: Tester) -> Attempt:
    """The case in its own environment, from the runner's trials where it has some."""
    runner = tester.runner
    measured = [trial for trial in runner.run.measured if trial.variant == tester.variant.name]
    measured = [trial for trial in measured if trial.outcome not in ("interrupted", "untested")]
    trials = [trial for trial in measured if trial.environment == measured[0].environment]
    if trials:
        packages, lock = trials[0].packages, runner.stored.lock(trials[0].environment)
    else:
        runner.prepare.require_room(runner.case.config.limits)
        if tester.variant.services:
            runner.background.build_services(runner.case)
        environment = runner.prepare.environment(runner.case)
        runner.prepare.data(runner.case, environment)
        packages, lock = environment.packages, None
    attempt = tester.attempt(tester.axis.point_of(runner.case, packages), lock)
    if not trials:
        return tester.try_out(attempt, "measure")
    as_written = [runner.run.numbered(trial.lengthened.of) for trial in trials if trial.lengthened]
    tester.resume(attempt, [*trials, *filter(None, as_written), *tester.earlier_trials(attempt)])
    return attempt
