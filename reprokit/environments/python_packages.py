"""Resolving a Python case: its date, its Python and its packages."""

import datetime
import shutil
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from reprokit import frameworks, progress
from reprokit.cases.model import EnvironmentSpec
from reprokit.environments import network, pypi, solver
from reprokit.environments.companions import companions
from reprokit.environments.cuda import cuda_named
from reprokit.environments.deleted_cores import core_from_conda
from reprokit.environments.distributions import linked_libraries
from reprokit.environments.framework_release import choose_release
from reprokit.environments.lock import Lock, Package
from reprokit.environments.lock_cache import conda_lock
from reprokit.environments.target import PYTHONS, Target, conda_specs, minor, python_of, pythons_with_wheels
from reprokit.errors import InputError, ResolveError
from reprokit.frameworks import Framework
from reprokit.frameworks.series import Series

DEFAULT_PYTHON = "3.12"
COMPILER = ["gcc=12", "gxx=12", "libxcrypt"]
TIME_FOR_WHEELS = datetime.timedelta(days=180)


@dataclass(frozen=True)
class _Lead:
    """The pinned framework that decides the date, the Python and the CUDA."""

    framework: Framework
    package: str
    release: pypi.PypiRelease
    series: Series | None


def resolve_python(spec: EnvironmentSpec, platform: str, s3: bool) -> Lock:
    own = dict(map(_own_wheel, spec.wheels))
    requirements = [Requirement(package.name) for package in own.values()]
    requirements += [parse_requirement(text) for text in spec.requirements if not text.endswith(".whl")]
    pins = {package.name: _as_release(package) for package in own.values()}
    for framework, wanted in spec.frameworks.items():
        if not wanted.endswith(".whl") and not framework.package_in(pins):
            package, release = choose_release(framework, wanted, platform, spec.gpu, spec.as_of)
            pins[package] = release
            requirements.append(Requirement(f"{package}=={release.version}"))
    has_own_core = any(each.core in pins for each in frameworks.FRAMEWORKS)
    core = (
        None if spec.gpu or has_own_core else core_from_conda(requirements, spec.python, spec.as_of, platform)
    )
    provided = {core.package.name} if core else set()
    if core:
        requirements = [each for each in requirements if each.name not in provided] + [core.release]
    for requirement in requirements:
        name = canonicalize_name(requirement.name)
        # Whether one with a marker applies depends on the Python that the others are about to choose.
        if name not in pins and not requirement.marker and (pin := _capped_release(requirement)):
            pins[name] = pin

    lead = _lead_among(
        pins, [*(package.name for package in own.values()), *(each.name for each in spec.frameworks)]
    )
    as_of = None if spec.undated else spec.as_of or _fitting_date(pins, lead)
    besides, cores = (core.requirements, {}) if core else companions(requirements, pins, spec.gpu)
    requirements += besides
    python = _choose_python(core.python if core else spec.python, pins | cores, lead, as_of, platform)
    fixed = lead.framework.companions(str(lead.release.version), s3) if lead else {}
    requirements += [Requirement(f"{name}=={fixed[name]}") for name in fixed if name not in pins]
    libraries = core.libraries if core else []
    if spec.gpu and (cuda_version := spec.cuda or (lead and lead.series and lead.series.cuda)):
        cuda = cuda_named(cuda_version)
        libraries = cuda.conda
        if cuda.compiler:
            requirements.append(Requirement(cuda.compiler))
        if not cuda.conda:
            extra = lead and lead.framework.cuda_extra and f"{lead.package}[{lead.framework.cuda_extra}]"
            requirements += map(Requirement, [extra] if extra else cuda.wheels)

    linked = {
        name
        for path, each in own.items()
        if not frameworks.owner(each.name)
        for name in linked_libraries(path)
    }
    interpreter = _interpreter(python, [*libraries, *sorted(linked)], platform)
    target = Target(python_of(interpreter), platform)
    constraints = [*map(parse_requirement, spec.constraints)]
    solution = solver.solve(
        requirements,
        own,
        target,
        as_of,
        as_venv=True,
        gpu=spec.gpu,
        constraints=constraints,
        overrides=[*map(parse_requirement, spec.overrides)],
        project=spec.project,
        provided=provided,
    )
    if solution.undated:
        progress.warn(
            f"Their index gives no dates, so these may be from after {as_of}: {', '.join(solution.undated)}."
        )
    if spec.as_of and solution.late:
        progress.warn(f"Nothing from {as_of} or before fits, so these are later: {', '.join(solution.late)}.")
    compiler = conda_lock(COMPILER, platform, "compiler").packages if solution.needs_compiler else ()
    return Lock(
        platform,
        as_of,
        (*interpreter.packages, *([core.package] if core else []), *compiler, *solution.packages),
    )


def _lead_among(pins: dict[str, pypi.PypiRelease], named: list[str]) -> _Lead | None:
    """A framework that has a key of its own leads only if `named` by that key or by a wheel."""
    for name, release in pins.items():
        framework = frameworks.owner(name)
        if framework and framework.leads and (not framework.key or framework.package_in(named)):
            return _Lead(framework, name, release, framework.series_of(str(release.version)))
    return None


def parse_requirement(text: str) -> Requirement:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise InputError(f"'{text}' is not a requirement.", "Write it as scipy or scipy==1.7.0.") from None
    if requirement.url:
        raise InputError(
            f"'{text}' cannot be locked: it is a URL.", "Build a wheel from it and pass the file."
        )
    return requirement


def _own_wheel(text: str) -> tuple[Path, Package]:
    """A user's wheel, copied to the download cache so that the lock finds it by hash."""
    path = Path(text)
    try:
        name, version, _, _ = parse_wheel_filename(path.name)
        path.open("rb").close()
    except (OSError, InvalidWheelFilename) as error:
        raise InputError(
            f"The wheel {text} cannot be used: {error}.",
            "Give its path, under the name that its build gave it.",
        ) from None
    digest = network.store(path, path.name, shutil.copyfile).parent.name
    return path, Package("file", name, str(version), digest, path.name)


def _as_release(wheel: Package) -> pypi.PypiRelease:
    """A user's wheel, dated like the release of the same number where the index has one."""
    _, version, _, tags = parse_wheel_filename(wheel.detail)
    twins = (
        release.date for release in pypi.releases(wheel.name) if release.version.public == version.public
    )
    file = pypi.File(wheel.detail, "", wheel.digest, "", next(twins, None) or _today(), False, tags)
    return pypi.PypiRelease(version, (file,))


def _capped_release(requirement: Requirement) -> pypi.PypiRelease | None:
    """The newest release that a requirement allows, if it has an upper bound."""
    known = pypi.known_releases(requirement.name)
    if not any(spec.operator in ("==", "===", "~=", "<", "<=") for spec in requirement.specifier):
        return None
    allowed = set(requirement.specifier.filter(release.version for release in known))
    if not allowed:
        last = ", ".join(str(release.version) for release in known[-5:])
        raise ResolveError(
            f"No release matches {requirement}.",
            f"The last ones are {last}.{pypi.index_advice(requirement)}",
        )
    return [release for release in known if release.version in allowed][-1]


def _today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


def _fitting_date(pins: dict[str, pypi.PypiRelease], lead: _Lead | None) -> datetime.date:
    """The framework's own day, since later packages break it; otherwise that of the newest pin."""
    deciding = {lead.package: lead.release} if lead else pins
    days = []
    for name, release in deciding.items():
        if release.date:
            days.append(release.date)
        elif pypi.is_from_default(release):
            raise solver.undated_index_error(name)
    return max(days, default=_today())


def _choose_python(
    wanted: str | None,
    pins: dict[str, pypi.PypiRelease],
    lead: _Lead | None,
    as_of: datetime.date | None,
    platform: str,
) -> str:
    offers = {name: pythons_with_wheels(release, platform) for name, release in pins.items()}
    if wanted and wanted[0].isdigit():
        if lead and not Target(wanted, platform).wheel(lead.release):
            title = lead.framework.title
            rows = [row.name for row in lead.framework.series.values() if row.runs_on(wanted)]
            others = (
                f", or a {title} from {rows[0]} to {rows[-1]} with Python {minor(wanted)}" if rows else ""
            )
            raise ResolveError(
                f"{title} {lead.release.version} has no wheel for Python {wanted}.",
                f"Use Python {', '.join(offers[lead.package])} with it{others}.",
            )
        return wanted
    fitting = [
        python
        for python in _allowed_pythons(wanted)
        if all(Target(python, platform).wheel(pins[name]) for name, offer in offers.items() if offer)
    ]
    if not fitting:
        spans = "; ".join(f"{name} has {', '.join(offer)}" for name, offer in offers.items() if offer)
        raise ResolveError(
            f"No Python{wanted or ''} has wheels for all the pins: {spans}.",
            "Change a pin, or pass --python.",
        )
    if lead and lead.series and lead.series.python in fitting:
        return lead.series.python
    last_day = min((as_of or _today()) - TIME_FOR_WHEELS, PYTHONS[DEFAULT_PYTHON])
    mature = [python for python in fitting if PYTHONS.get(python, datetime.date.max) <= last_day]
    return mature[-1] if mature else fitting[0]


def _allowed_pythons(specifier: str | None) -> list[str]:
    try:
        allowed = SpecifierSet(specifier or "")
    except InvalidSpecifier:
        raise InputError(f"'{specifier}' is not a Python version.", "Write it as 3.9 or >=3.9.") from None
    series = (f"3.{number}" for number in range(6, 100))
    found = [python for python in series if any(f"{python}.{patch}" in allowed for patch in range(30))]
    if not found:
        raise InputError(f"No Python from 3.6 on is {specifier}.", "Write it as 3.9 or >=3.9.")
    return [python for python in found if python in PYTHONS] or found[:1]


def _interpreter(python: str, other_specs: list[str], platform: str) -> Lock:
    try:
        return conda_lock([*conda_specs(python), *other_specs], platform)
    except ResolveError:
        if python == minor(python):
            beside = f" beside {', '.join(other_specs)}" if other_specs else ""
            raise ResolveError(
                f"conda-forge has no Python {python} for {platform}{beside}.", "Choose another --python."
            ) from None
    lock = _interpreter(minor(python), other_specs, platform)
    progress.warn(f"conda-forge has no Python {python}; using {python_of(lock)}.")
    return lock
