"""`reprokit bisect`: the point of an axis that brought a bug, and the one that fixed it."""

from reprokit import frameworks
from reprokit.axes.projects import Project, Span
from reprokit.axes.releases import Releases
from reprokit.experiments.bisect.bisector import bisect_along
from reprokit.experiments.bisect.starting import require_installing, starting_case, usual_package
from reprokit.runs.findings.bisection import Bisection
from reprokit.trials.lab import Lab

__all__ = ["bisect", "bisect_along", "starting_case", "usual_package"]


def bisect(
    lab: Lab,
    package: str = frameworks.DEFAULT.name,
    range: str | None = None,
    variant: str | None = None,
    deadline: float | None = None,
) -> Bisection:
    """`bisect_along` the releases of a package."""
    require_installing(bool(lab.choice.interpreter))
    span = Span.parse(range) if range else None
    axis = Releases(Project.named(package, lab.case), span, lab.engine.facts.platform)
    return bisect_along(lab, axis, variant, deadline)
