"""`reprokit bisect`: the point of an axis that brought a bug, and the one that fixed it."""

from reprokit.axes.base import Axis
from reprokit.axes.commits import Commits
from reprokit.axes.projects import PackageReleases, VersionRange
from reprokit.axes.releases import Releases
from reprokit.experiments.bisect.commits import CommitBisector
from reprokit.experiments.bisect.releases import ReleaseBisector
from reprokit.experiments.bisect.trials import Tester
from reprokit.runs.findings.bisection import Bisection
from reprokit.trials.runner import Runner


def bisect(runner: Runner, package: str, range: str | None = None, variant: str | None = None) -> Bisection:
    """`bisect_along` the releases of a package."""
    span = VersionRange.parse(range) if range else None
    return bisect_along(
        runner,
        Releases(PackageReleases.named(package, runner.case), span, runner.engine.facts.platform),
        variant,
    )


def bisect_along(runner: Runner, axis: Axis, variant: str | None = None) -> Bisection:
    """Search an axis, and keep `runner.run.bisection` up to date while doing so."""
    bisector = CommitBisector if isinstance(axis, Commits) else ReleaseBisector
    return bisector(Tester(runner, axis, variant)).run()
