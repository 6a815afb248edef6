"""Where a bisection starts: the case in its own environment."""

from reprokit.cases.model import Case
from reprokit.errors import InputError
from reprokit.experiments.bisect.trials import Attempt, Tester
from reprokit.experiments.catalogue import TENSORFLOW, Project, Release, Span, same_version


def starting_case(case: Case, package: str, range: str | None) -> Case:
    """The case, with the newest release of the range where it names none of its own."""
    project = Project.named(package, case)
    asked = project.asked_for(case)
    if asked is None and package == TENSORFLOW:
        raise InputError("The case does not use TensorFlow.", "Name the package to bisect with --package.")
    releases = project.releases(Span.parse(range) if range else None)
    if asked is None or (asked == "latest" and range and not case.config.environment.as_of):
        usable = [release for release in releases if not release.yanked] or releases
        return project.pinned(case, usable[-1].version if range else "latest")
    return case


def own_attempt(tester: Tester) -> Attempt:
    """The case in its own environment, from the lab's trials where it has some."""
    lab, project = tester.lab, tester.project
    measured = [trial for trial in lab.run.measured if trial.variant == tester.variant.name]
    measured = [trial for trial in measured if trial.outcome not in ("interrupted", "untested")]
    trials = [trial for trial in measured if trial.environment == measured[0].environment]
    if trials:
        packages, lock = trials[0].packages, lab.stored.lock(trials[0].environment)
    else:
        lab.bench.require_room(lab.case.config.limits)
        environment = lab.bench.environment(lab.case)
        lab.bench.data(lab.case, environment)
        packages, lock = environment.packages, None
    version = project.version_in(packages)
    if version is None:
        raise InputError(
            f"The case's environment has no {project.title}.",
            "Name one of its packages with --package, or add this one with --with.",
        )
    everything = project.releases(None, lab.engine.facts.platform)
    release = next((each for each in everything if same_version(each.version, version)), Release(version))
    attempt = Attempt(release, lab.case, lock=lock, trials=trials)
    if not trials:
        return tester.try_out(attempt, "measure")
    tester.attempts.append(attempt)
    return attempt
