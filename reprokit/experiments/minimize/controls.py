"""Where the original does not show the bug, so that a smaller script must not show it either."""

from collections.abc import Iterator

from reprokit import frameworks
from reprokit.axes.projects import Project, at_its_own_date
from reprokit.bugs.base import Bug
from reprokit.cases.case import Case
from reprokit.trials.lab import Lab
from reprokit.trials.plan import Change


def possible_controls(lab: Lab, bug: Bug) -> Iterator[Change]:
    """The releases that the run has seen to be good, the one that the reporter calls so, and the case's controls."""
    run, config = lab.run, lab.case.config
    seen: list[tuple[str, str, int | None]] = []
    if found := run.bisection:
        good = (each.good for each in (found.older, found.newer) if each and each.good)
        seen += [(found.package, each.release, each.trials[0]) for each in good]
    if triage := run.triage:
        others = filter(None, [triage.control, triage.newest])
        seen += [
            (triage.library or "", each.version, each.trial) for each in others if each.shows_bug is False
        ]
    for package, release, number in seen:
        if (trial := run.numbered(number)) and (record := run.environments.get(trial.environment or "")):
            yield _in(f"{frameworks.title(package)} {release}", lab.case.with_config(environment=record.spec))
    name, _, version = (config.reporter.good_release or "").partition("==")
    if name and not run.triage and not lab.choice.interpreter:
        project = Project.for_library(name, lab.case)
        wanted = f"{version}.*" if version.count(".") == 1 and not project.leads else version
        yield _in(f"{project.title} {version}", project.pinned(at_its_own_date(lab.case), wanted))
    if not bug.has_curves:  # a leak is held to its rate, and loses the branches that a control takes
        variants = (each.name for each in config.variants[1:] if each.role == "control")
        yield from (Change(name, variant=name) for name in variants)


def _in(name: str, other: Case) -> Change:
    return Change(name, lambda case: case.with_config(environment=other.config.environment))
