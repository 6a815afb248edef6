"""conda-forge's build of a framework's core, for the old releases whose own core was deleted from the index."""

import contextlib
import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from reprokit import frameworks
from reprokit.environments import conda, metadata, pypi
from reprokit.environments.companions import core_for
from reprokit.environments.lock import Package
from reprokit.environments.target import minor
from reprokit.errors import ResolveError
from reprokit.frameworks import Framework


@dataclass(frozen=True)
class Core:
    package: Package
    python: str
    libraries: list[str]
    """Conda specs for what it links to."""
    requirements: list[Requirement]
    """The Python packages that it needs. They come from the index, by date."""
    release: Requirement
    """Of its framework."""


def core_from_conda(
    requirements: Sequence[Requirement], python: str | None, as_of: datetime.date | None, platform: str
) -> Core | None:
    """None where the index has the core, or where conda-forge has none for that release either."""
    asked = {str(canonicalize_name(each.name)): each.specifier for each in requirements}
    for framework in frameworks.FRAMEWORKS:
        name, kept_from = framework.core or "", Version(framework.core_kept_from)
        if framework.name not in asked or not _has_lost_cores(framework):
            continue
        allowed = [each for each in pypi.releases(framework.name) if each.version in asked[framework.name]]
        timely = [each for each in allowed if as_of and each.date and each.date <= as_of] or allowed
        if not timely or timely[-1].version >= kept_from:
            continue
        release, kept = timely[-1], [each.version for each in pypi.releases(name)]
        if any(asked[name].filter(kept)) if asked.get(name) else core_for(framework, release):
            continue
        # Its extras name the oldest core that it accepts, and the one that it came with.
        named = (each for each in metadata.requirements(release.files[0]) if each.name == name)
        own = [Version(pin.version.partition("+")[0]) for each in named for pin in each.specifier]
        fits = asked.get(name) or SpecifierSet(f">={min(own, default=release.version)},<={release.version}")
        best = max(own, default=release.version)
        builds = [each for each in conda.builds(name, platform) if "cuda" not in each[0].detail]
        builds = [each for each in builds if each[0].version in fits]
        builds.sort(
            key=lambda each: (Version(each[0].version) == best, Version(each[0].version)), reverse=True
        )
        cores = [_core(framework, release.version, package, needs) for package, needs in builds]
        fitting = [
            each for each in cores if not (python or " ")[0].isdigit() or each.python == minor(python or "")
        ]
        if cores and not fitting:
            raise ResolveError(
                f"The index has no {name} for {framework.title} {release.version}, "
                f"and conda-forge has none for Python {python}.",
                f"Use Python {cores[0].python}.",
            )
        return next(iter(fitting), None)
    return None


def releases_with_a_core(framework: Framework, platform: str) -> dict[str, set[str]]:
    """The numbers of the deleted cores that conda-forge has, each with its Pythons."""
    found: dict[str, set[str]] = {}
    for package, needs in conda.builds(framework.core or "", platform) if _has_lost_cores(framework) else ():
        if (version := Version(package.version)) < Version(framework.core_kept_from):
            found.setdefault(package.version, set()).add(_core(framework, version, package, needs).python)
    return found


def _has_lost_cores(framework: Framework) -> bool:
    kept = pypi.releases(framework.core) if framework.core else []
    return bool(kept) and kept[-1].version >= Version(framework.core_kept_from)


def _core(framework: Framework, release: Version, package: Package, needs: list[str]) -> Core:
    specs = {name: rest for name, _, rest in (need.partition(" ") for need in needs)}
    python = minor(specs.pop("python").removeprefix(">=").partition(",")[0])
    requirements = []
    for there, here in framework.core_needs.items():
        if there in specs:
            bounds, wanted = specs.pop(there).replace("a0", ""), Requirement(here)
            with contextlib.suppress(InvalidRequirement):
                wanted = Requirement(here + bounds)
            requirements.append(wanted)
    # Old packages give an exact version with no operator, which the solver refuses.
    exact = {name for name, rest in specs.items() if rest[:1].isdigit() and "*" not in rest.split()[0]}
    libraries = [f"{name} {'==' * (name in exact)}{rest}".strip() for name, rest in specs.items()]
    return Core(package, python, libraries, requirements, Requirement(f"{framework.name}=={release}"))
