"""Where the original does not show the bug, so that a smaller script must not show it either."""

from collections.abc import Iterator

from reprokit import frameworks
from reprokit.axes.projects import PackageReleases
from reprokit.bugs.base import Bug
from reprokit.cases.model import EnvironmentSpec
from reprokit.experiments.controls import find_control
from reprokit.trials.plan import Change
from reprokit.trials.runner import Runner


def possible_controls(runner: Runner, bug: Bug) -> Iterator[Change]:
    """The releases that the run has seen to be good, the one that the reporter calls so, and the case's controls."""
    run, config = runner.run, runner.case.config
    seen: list[tuple[str, str, int | None]] = []
    if found := run.bisection:
        good = (each.good for each in (found.older, found.newer) if each and each.good)
        seen += [(found.package, each.release, each.trials[0]) for each in good]
    library, others = (config.reporter.good_release or "").partition("==")[0], []
    if run.triage:
        library, others = run.triage.library or "", [run.triage.control, run.triage.newest]
    elif library:
        others = [find_control(runner, PackageReleases.for_library(library, runner.case), bug.reference)]
    seen += [(library, each.version, each.trial) for each in others if each and each.shows_bug is False]
    for package, release, number in seen:
        if (trial := run.numbered(number)) and (record := run.environments.get(trial.environment or "")):
            yield _in(f"{frameworks.title(package)} {release}", record.spec)
    if not bug.builds_up:  # a leak is held to its rate, and loses the branches that a control takes
        variants = (each.name for each in config.variants[1:] if each.role == "control")
        yield from (Change(name, variant=name) for name in variants)


def _in(name: str, environment: EnvironmentSpec) -> Change:
    return Change(name, lambda case: case.with_config(environment=environment))
