"""The environment in which a source archive is built into a wheel. Nothing here runs any of its code."""

import datetime
from collections.abc import Iterator, Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from reprokit import frameworks
from reprokit.cases.model import EnvironmentSpec
from reprokit.cases.requirements import overridden, package_name
from reprokit.environments import pypi, solver
from reprokit.environments.distributions import Distribution
from reprokit.environments.lock import Lock
from reprokit.environments.lock_cache import cached_lock, conda_lock
from reprokit.environments.python_packages import COMPILER, TIME_FOR_WHEELS, parse_requirement
from reprokit.environments.resolve import resolve
from reprokit.environments.target import PYTHONS, Target, conda_specs, minor, number, python_of
from reprokit.errors import ResolveError

_OLD = datetime.timedelta(days=365)
"""Source of this age may need the build tools of its own time."""
_IMPORTED_TO_BUILD = {"cffi", "cython", "numpy", "packaging", "pybind11"}
_COMPILING_TOOLS = {"cffi", "cython", "meson-python", "mypy", "pybind11", "scikit-build", "scikit-build-core"}
_FOR_FORTRAN = ["gfortran=12", "openblas", "pkg-config"]
"""Most Fortran code links to BLAS."""


def surroundings(spec: EnvironmentSpec, sources: dict[str, Distribution], platform: str) -> Lock:
    """The environment without its sources, but with what they say that they need.

    It decides the Python and the date, which a wheel must be built for before it can be resolved with.
    """
    names = {package_name(path, "python") for path in sources}
    rest = spec.with_wheels(lambda path: None if path in sources else path)
    pins = [parse_requirement(text) for text in rest.requirements if text not in rest.wheels]
    overrides = [solver.giving_way(parse_requirement(text), pins) for text in spec.overrides]
    needs = [
        str(solver.giving_way(need, pins) if package_name(path, "python") == spec.project else need)
        for path, source in sources.items()
        for need in overridden(
            (each for each in source.requires if "extra" not in str(each.marker)), overrides
        )
        if not need.url
    ]
    requirements = [text for text in rest.requirements + needs if package_name(text, "python") not in names]
    changes: dict[str, object] = {"requirements": requirements, "python": _python(spec.python, sources)}
    owners = (frameworks.owner(package_name(text, "python")) for text in requirements if "==" in text)
    has_lead = rest.frameworks or (spec.project and any(owner and owner.leads for owner in owners))
    if not (spec.as_of or spec.undated or has_lead):
        changes["as_of"] = max(_released(source) or datetime.date.today() for source in sources.values())
    return resolve(rest.model_copy(update=changes), "python", platform)


def builder_dates(source: Distribution, around: Lock) -> Iterator[datetime.date | None]:
    """The days to take build tools from, in turn: the newest as pip would, then those of the source's time."""
    yield None
    day, python_day = _released(source) or source.changed, PYTHONS.get(minor(number(python_of(around))))
    if around.as_of and day and python_day:
        day = max(day, python_day + TIME_FOR_WHEELS)
        if day < datetime.date.today() - _OLD:
            yield day


def builder(
    source: Distribution, further: Sequence[Requirement], around: Lock, as_of: datetime.date | None
) -> Lock:
    """An extension is built against the release that it will run with, where its build allows that one."""
    python, platform = python_of(around), around.platform
    needs = [*source.build_requires, *further]
    there = {package.name: package.version for package in around.of_kind("wheel")}
    needs += map(Requirement, sorted(source.setup_imports & {*there, *_IMPORTED_TO_BUILD}))
    for name in sorted({canonicalize_name(n.name) for n in needs} & there.keys() - {"setuptools", "wheel"}):
        applying = [
            need
            for need in needs
            if canonicalize_name(need.name) == name
            and (not need.marker or need.marker.evaluate(Target(python, platform).markers))
        ]
        if all(need.specifier.contains(there[name], True) for need in applying):
            needs.append(Requirement(f"{name}=={there[name]}"))
    compiles = source.has_native_code or any(canonicalize_name(n.name) in _COMPILING_TOOLS for n in needs)
    others = _FOR_FORTRAN * source.has_fortran + ["rust"] * source.has_rust

    def make() -> Lock:
        tools = [*COMPILER, "make", *others] if compiles or others else []
        interpreter = conda_lock([*conda_specs(minor(python)), *tools], platform)
        solution = solver.solve(needs, {}, Target(python_of(interpreter), platform), as_of)
        compiler = conda_lock(COMPILER, platform, "compiler").packages if solution.needs_compiler else ()
        return Lock(platform, as_of, (*interpreter.packages, *compiler, *solution.packages))

    words = ["builder", minor(python), *sorted(set(map(str, needs))), f"{as_of} {compiles}", *others]
    return cached_lock(words, platform, make, settled=bool(as_of))


def _python(wanted: str | None, sources: dict[str, Distribution]) -> str | None:
    if not (wanted and wanted[0].isdigit()):
        return ",".join(filter(None, [wanted, *(each.requires_python for each in sources.values())])) or None
    patches = [number(wanted) + end for end in ([""] if wanted != minor(wanted) else [".0", ".99"])]
    for path, source in sources.items():
        if not any(patch in SpecifierSet(source.requires_python) for patch in patches):
            raise ResolveError(
                f"{package_name(path, 'python')} needs Python {source.requires_python}, and this is {wanted}.",
                "Choose another --python.",
            )
    return wanted


def _released(source: Distribution) -> datetime.date | None:
    """The day of the release that the source says it is."""
    if not source.release:
        return None
    name, version = source.release
    return next((each.date for each in pypi.releases(name) if str(each.version) == version), None)
