"""Choosing Python packages as of a date, with resolvelib.

pip and uv run a source package's `setup.py` to learn what it needs. That is a stranger's code,
so this reads the package's stored metadata instead, and nothing runs until the engine builds it.
"""

import contextlib
import datetime
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from resolvelib.structs import RequirementInformation

from reprokit import frameworks
from reprokit.cases.requirements import overridden
from reprokit.environments import metadata, pypi
from reprokit.environments.distributions import read_distribution, requirements_in, wheel_metadata
from reprokit.environments.lock import Kind, Package
from reprokit.environments.target import Target
from reprokit.errors import ResolveError
from reprokit.frameworks import Framework
from reprokit.threads import Pool

Key = tuple[str, frozenset[str]]

_LAST_VENV_WITH_SETUPTOOLS = Version("3.11")
_WITH_PKG_RESOURCES = Requirement("setuptools<82")
# Without a compiler these fall back to pure Python, which spares most old TensorFlows a 120 MB download.
_OPTIONAL_EXTENSIONS = {"wrapt", "markupsafe", "pyyaml", "simplejson"}


@dataclass(frozen=True)
class Candidate:
    name: str
    version: Version
    extras: frozenset[str]
    file: pypi.File | Path
    date: datetime.date | None = None


@dataclass(frozen=True)
class Solution:
    packages: list[Package]
    needs_compiler: bool
    late: list[str]
    """The packages that had to be newer than the date."""
    undated: list[str]
    """Those that were not pinned, and whose date is not known."""


def exact_pin(requirement: Requirement) -> bool:
    return any(spec.operator in ("==", "===") and "*" not in spec.version for spec in requirement.specifier)


def giving_way(need: Requirement, requirements: Sequence[Requirement]) -> Requirement:
    """A project's own need, without its versions if one of the requirements pins that package."""
    name = canonicalize_name(need.name)
    pins = (spec for each in requirements if canonicalize_name(each.name) == name for spec in each.specifier)
    loose = Requirement(str(need))
    if any(spec.operator in ("==", "===") for spec in pins):
        loose.specifier = SpecifierSet()
    return loose


def solve(
    requirements: Sequence[Requirement],
    own_wheels: Mapping[Path, Package],
    target: Target,
    as_of: datetime.date | None,
    as_venv: bool = False,
    gpu: bool = False,
    constraints: Sequence[Requirement] = (),
    overrides: Sequence[Requirement] = (),
    project: str | None = None,
    wheels_only: bool = False,
    provided: Collection[str] = (),
) -> Solution:
    """The files to install: for each package, the newest release by that day that fits.

    `as_venv` adds what a new virtual environment starts with, which up to Python 3.11 is setuptools.
    `gpu` chooses among the builds of one release, such as `2.5.1+cpu` and `2.5.1+cu121`.
    `constraints` bound a package only if something needs it. `overrides` replace what packages need.
    Those, and what `project` needs, give way to a pinned requirement. What is `provided` is installed by other means.
    """
    seeded = as_venv and Version(target.markers["python_version"]) <= _LAST_VENV_WITH_SETUPTOOLS
    provider = _Provider(target, as_of, own_wheels, wheels_only, seeded, gpu, project, provided)
    provider.constraints = [each for each in constraints if provider.applies(each, frozenset())]
    provider.pins = [each for each in requirements if provider.applies(each, frozenset())]
    provider.overrides = [giving_way(each, provider.pins) for each in overrides]
    chosen = _resolve(requirements, provider)
    requirements = [*requirements, *provider.constraints]
    pinned = {canonicalize_name(requirement.name) for requirement in requirements if exact_pin(requirement)}
    free = [candidate for candidate in chosen if candidate.name not in pinned]
    late = [c for c in free if as_of and c.date and c.date > as_of]
    undated = [
        c for c in free if as_of and not c.date and c.name not in {p.name for p in own_wheels.values()}
    ]
    if seeded and all(candidate.name != "setuptools" for candidate in chosen):
        with contextlib.suppress(ResolveError):  # nobody asked for it, so an index may lack it
            chosen += _resolve([_WITH_PKG_RESOURCES], _Provider(target, as_of, {}, wheels_only=True))
    packages, needs_compiler = [], False
    for candidate in chosen:
        if isinstance(candidate.file, Path):
            packages.append(own_wheels[candidate.file])
            continue
        packages.append(_package("wheel" if candidate.file.tags else "source", candidate))
        if not candidate.file.tags:
            source = read_distribution(candidate.file.download())
            needs_compiler |= source.has_native_code and candidate.name not in _OPTIONAL_EXTENSIONS
            tools = _resolve(source.build_requires, _Provider(target, as_of, {}, wheels_only=True))
            packages += [_package("build", tool) for tool in tools]
    return Solution(sorted(set(packages)), needs_compiler, _named(late), _named(undated))


def _named(candidates: list[Candidate]) -> list[str]:
    return [f"{candidate.name} {candidate.version}" for candidate in candidates]


def _package(kind: Kind, candidate: Candidate) -> Package:
    file = candidate.file
    assert isinstance(file, pypi.File)
    if file.sha256:
        return Package(kind, candidate.name, str(candidate.version), file.sha256)
    return Package(kind, candidate.name, str(candidate.version), file.download().parent.name, file.filename)


def _resolve(requirements: Sequence[Requirement], provider: "_Provider") -> list[Candidate]:
    try:
        while True:
            chosen = _search(requirements, provider)
            # A file with no hash must be downloaded to be locked. Then its own metadata has the last word.
            unhashed = [c.file for c in chosen if isinstance(c.file, pypi.File) and not c.file.digest]
            if not list(provider.pool.map(pypi.File.download, unhashed)):
                return chosen
    finally:
        provider.pool.shutdown(wait=False, cancel_futures=True)


def _search(requirements: Sequence[Requirement], provider: "_Provider") -> list[Candidate]:
    wanted = [requirement for requirement in requirements if provider.applies(requirement, frozenset())]
    provider.asked_for = {frameworks.owner(canonicalize_name(requirement.name)) for requirement in wanted}
    provider.look_ahead(wanted, ())
    failure, advice = "the search gave up", ""
    # Releases after the date come in only when nothing before it fits.
    for provider.allow_late in (False, True):
        try:
            result = resolvelib.Resolver(provider, resolvelib.BaseReporter()).resolve(wanted, max_rounds=1500)
            return [candidate for candidate in result.mapping.values() if not candidate.extras]
        except resolvelib.ResolutionImpossible as error:
            failure = "; ".join(sorted({_describe(cause) for cause in error.causes})[:4])
            names = {canonicalize_name(cause.requirement.name) for cause in error.causes}
            at_fault = [each for each in provider.constraints if canonicalize_name(each.name) in names]
            failure += "".join(f"; a constraint or lock says {each}" for each in at_fault)
            advice = max(map(pypi.index_advice, [*at_fault, *(cause.requirement for cause in error.causes)]))
        except resolvelib.ResolutionTooDeep:
            continue
    raise ResolveError(
        f"No set of packages fits on Python {provider.target.python}: {failure}.",
        f"Check those names and versions, loosen a pin, or choose another --python or --as-of.{advice}",
    )


def _describe(cause: RequirementInformation[Requirement, Candidate]) -> str:
    who = f"{cause.parent.name} {cause.parent.version} needs" if cause.parent else "you asked for"
    unknown = "" if pypi.releases(cause.requirement.name) else ", which the index does not have"
    return f"{who} {cause.requirement.name}{cause.requirement.specifier}{unknown}"


@dataclass
class _Provider(resolvelib.AbstractProvider[Requirement, Candidate, Key]):
    target: Target
    as_of: datetime.date | None
    own_wheels: Mapping[Path, Package]
    wheels_only: bool = False
    keeps_pkg_resources: bool = False
    gpu: bool = False
    project: str | None = None
    provided: Collection[str] = ()
    pins: Sequence[Requirement] = ()
    constraints: Sequence[Requirement] = ()
    overrides: Sequence[Requirement] = ()
    allow_late: bool = False
    asked_for: set[Framework | None] = field(default_factory=set)
    pool: Pool = field(default_factory=lambda: Pool(8))
    known: dict[str, list[Requirement]] = field(default_factory=dict)
    """What the search last required of each package."""
    looked_at: set[Key] = field(default_factory=set)

    def identify(self, requirement_or_candidate: Requirement | Candidate) -> Key:
        return canonicalize_name(requirement_or_candidate.name), frozenset(requirement_or_candidate.extras)

    def get_preference(
        self,
        identifier: Key,
        resolutions: Mapping[Key, Candidate],
        candidates: Mapping[Key, Iterator[Candidate]],
        information: Mapping[Key, Iterator[RequirementInformation[Requirement, Candidate]]],
        backtrack_causes: Sequence[RequirementInformation[Requirement, Candidate]],
    ) -> tuple[bool, bool, bool, str]:
        needs = [entry.requirement for entry in information[identifier]]
        troubled = any(self.identify(cause.requirement) == identifier for cause in backtrack_causes)
        capped = any(spec.operator in ("<", "<=", "~=", "==") for need in needs for spec in need.specifier)
        return not any(map(exact_pin, needs)), not troubled, not capped, identifier[0]

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Requirement]],
        incompatibilities: Mapping[Key, Iterator[Candidate]],
    ) -> list[Candidate]:
        name, extras = identifier
        needs = [*requirements[identifier], *(requirements.get((name, frozenset()), ()) if extras else ())]
        self.known[name] = needs
        refused = {candidate.version for candidate in incompatibilities[identifier]}
        return [found for found in self._candidates(name, extras, needs) if found.version not in refused]

    def is_satisfied_by(self, requirement: Requirement, candidate: Candidate) -> bool:
        return isinstance(candidate.file, Path) or requirement.specifier.contains(candidate.version, True)

    def get_dependencies(self, candidate: Candidate) -> list[Requirement]:
        file = candidate.file
        listed = (
            requirements_in(wheel_metadata(file)) if isinstance(file, Path) else metadata.requirements(file)
        )
        needs = self._applying(listed, candidate.extras)
        if candidate.name == self.project:
            needs = [giving_way(need, self.pins) for need in needs]
        self.look_ahead(needs, ())
        itself = [Requirement(f"{candidate.name}=={candidate.version}")] if candidate.extras else []
        return itself + needs

    def look_ahead(self, needs: Sequence[Requirement], above: Sequence[Requirement]) -> None:
        """Fetch the listings and metadata that the search is likely to want. It never fetches a whole file."""
        for key in map(self.identify, needs):
            if key not in self.looked_at:
                self.looked_at.add(key)
                self.pool.submit(self._look_at, *key, [*above, *needs])

    def _look_at(self, name: str, extras: frozenset[str], around: Sequence[Requirement]) -> None:
        needs = [
            *self.known.get(name, ()),
            *(need for need in around if canonicalize_name(need.name) == name),
        ]
        for best in self._candidates(name, extras, needs)[:1]:
            if isinstance(best.file, pypi.File):
                self.look_ahead(
                    self._applying(metadata.requirements_if_cheap(best.file) or [], extras), around
                )

    def _applying(self, needs: Iterable[Requirement], extras: frozenset[str]) -> list[Requirement]:
        needs = overridden((need for need in needs if self.applies(need, extras)), self.overrides)
        return [need for need in needs if self.applies(need, extras) and not self._is_second_copy(need)]

    def applies(self, requirement: Requirement, extras: frozenset[str]) -> bool:
        marker = requirement.marker
        return not marker or any(marker.evaluate(self.target.markers | {"extra": e}) for e in extras or [""])

    def _is_second_copy(self, requirement: Requirement) -> bool:
        # An add-on that asks for `tensorflow` must not install it over `tensorflow-cpu`.
        framework = frameworks.owner(canonicalize_name(requirement.name))
        is_asked_for = bool(framework and framework.packages) and framework in self.asked_for
        return is_asked_for or requirement.name in self.provided

    def _candidates(self, name: str, extras: frozenset[str], needs: Iterable[Requirement]) -> list[Candidate]:
        """The releases that fit, best first."""
        for path, own in self.own_wheels.items():
            if own.name == name:
                return [Candidate(name, Version(own.version), extras, path)]
        needs = [*needs, *(each for each in self.constraints if canonicalize_name(each.name) == name)]
        specifier = SpecifierSet(",".join(str(need.specifier) for need in needs))
        pinned = any(map(exact_pin, needs))
        ranked, positions = [], dict[str, int]()
        for order, release in enumerate(pypi.releases(name)):
            if not specifier.contains(release.version, True) or (release.yanked and not pinned):
                continue
            if self.as_of and not release.date and pypi.is_from_default(release):
                raise undated_index_error(name)
            late = bool(self.as_of and release.date and release.date > self.as_of)
            if late and not (pinned or self.allow_late):
                continue
            file = self.target.wheel(release) or (None if self.wheels_only else self.target.source(release))
            if not file:
                continue
            # Wheels for other Pythons but not ours: it most likely does not build on ours.
            unfit = not file.tags and any("linux" in other.filename for other in release.files)
            early = release.version.is_prerelease and not specifier.prereleases
            # pip would have left the setuptools of a new virtual environment in place.
            replaced = (
                self.keeps_pkg_resources
                and name == _WITH_PKG_RESOURCES.name
                and not _WITH_PKG_RESOURCES.specifier.contains(release.version, True)
            )
            undated = bool(self.as_of and not release.date)
            position = positions.setdefault(release.version.public, order)
            build = _build_rank(release.version, self.gpu), -order
            rank = (unfit, early, late, replaced, undated, position if late else -position, build)
            ranked.append((rank, Candidate(name, release.version, extras, file, release.date)))
        return [candidate for _, candidate in sorted(ranked, key=lambda entry: entry[0])]


def _build_rank(version: Version, gpu: bool) -> int:
    """The lower, the better a build suits the device. Its local version names the device that it is for."""
    label = version.local or ""
    if label.startswith("cu"):
        return 0 if gpu else 3
    if label.startswith("cpu"):
        return 3 if gpu else int(label != "cpu")
    return 4 if label.startswith(("rocm", "xpu")) else 2


def undated_index_error(name: str) -> ResolveError:
    return ResolveError(
        f"The package index gives no upload times for {name}, so packages cannot be chosen by date.",
        "Set PIP_INDEX_URL to an index that has them (PEP 700), or pass `--as-of none` and pin "
        "what must stay old with --with.",
    )
