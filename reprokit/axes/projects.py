"""The releases of a PyPI or npm package, and a case moved to one of them."""

import datetime
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reprokit import frameworks
from reprokit.axes.base import Point
from reprokit.cases.case import Case
from reprokit.cases.model import EnvironmentSpec, Runtime, is_file
from reprokit.cases.requirements import layered, package_name
from reprokit.environments import npm, pypi
from reprokit.environments.companions import core_for
from reprokit.environments.target import FREE_THREADED, PYTHONS, is_free_threaded, pythons_with_wheels
from reprokit.errors import InputError


def release(
    version: str, date: datetime.date | None = None, yanked: bool = False, pythons: tuple[str, ...] = ()
) -> Point:
    return Point(version, date, yanked, pythons, series=Version(version).release[:2])


@dataclass(frozen=True)
class VersionRange:
    """A range `A..B`. Either end may be left out, and an end such as 2.16 takes in every 2.16.x."""

    first: Version | None = None
    last: Version | None = None

    @classmethod
    def parse(cls, text: str) -> "VersionRange":
        try:
            first, last = (
                None if end.strip() in ("", "latest") else Version(end.strip().removesuffix(".x"))
                for end in text.split("..")
            )
        except ValueError:
            raise InputError(f"'{text}' is not a range.", "Write it as 2.3..2.16, 2.3.. or ..2.16.") from None
        span = cls(first, last)
        if first and str(first) not in span:
            raise InputError(f"The range {text} runs backwards.", f"Write it as {last}..{first}.")
        return span

    def __contains__(self, text: str) -> bool:
        version = Version(text)
        if self.first and version < self.first:
            return False
        last = self.last
        return not last or version <= last or version.release[: len(last.release)] == last.release


@dataclass(frozen=True)
class PackageReleases:
    """A package whose release is what varies."""

    name: str
    runtime: Runtime

    @classmethod
    def named(cls, name: str, case: Case) -> "PackageReleases":
        """Any of a framework's names means that framework, as the case uses it."""
        name = name.strip()
        if not re.fullmatch(r"(@\w[\w.-]*/)?\w[\w.-]*" if case.runtime == "node" else r"\w[\w.-]*", name):
            raise InputError(f"'{name}' is not the name of a package.", "Give the name alone, such as scipy.")
        if framework := frameworks.called(name, case.runtime):
            return cls.of(framework, case)
        return cls(name if case.runtime == "node" else canonicalize_name(name), case.runtime)

    @classmethod
    def for_library(cls, name: str, case: Case) -> "PackageReleases":
        """The package of the library that a report is about."""
        framework = next((each for each in frameworks.of_runtime(case.runtime) if each.name == name), None)
        return cls.of(framework, case) if framework else cls.named(name, case)

    @classmethod
    def of(cls, framework: frameworks.Framework, case: Case) -> "PackageReleases":
        asked = (package_name(text, case.runtime) for text in case.config.environment.requirements)
        return cls((case.runtime == "node" and framework.package_in(asked)) or framework.name, case.runtime)

    @property
    def framework(self) -> frameworks.Framework | None:
        return next((each for each in frameworks.of_runtime(self.runtime) if each.owns(self.name)), None)

    @property
    def leads(self) -> bool:
        """Whether its release decides an environment's date and Python."""
        return bool(self.framework and self.framework.leads)

    @property
    def title(self) -> str:
        return frameworks.title(self.name)

    def releases(self, span: VersionRange | None = None, platform: str = "linux-64") -> list[Point]:
        """Its final releases, oldest first, yanked ones too. A range that holds none is an error."""
        known = self._from_npm() if self.runtime == "node" else self._from_pypi(platform)
        chosen = [each for each in known if not span or each.name in span]
        if not chosen:
            has = f"It has {known[0].name} to {known[-1].name}." if known else "It has only pre-releases."
            raise InputError(f"{self.title} has no release in that range.", has)
        return chosen

    def asked_for(self, case: Case) -> str | None:
        """What the case says of it: a version, a specifier, a wheel or `latest`. None if it is not named."""
        spec = case.config.environment
        if self.framework and self.framework.key and self.runtime == "python":
            return spec.wanted(self.framework)
        for text in spec.requirements:
            if package_name(text, self.runtime) == self.name:
                wanted = re.sub(r"^@?[\w./-]+(\[.*\])?\s*(@|==)?", "", text.partition(";")[0]).strip()
                return text if is_file(text) else wanted or "latest"
        return None

    def version_in(self, packages: Mapping[str, str]) -> str | None:
        if self.framework and self.runtime == "python":
            return self.framework.version_in(packages)
        return packages.get(self.name)

    def pinned(self, case: Case, wanted: str) -> Case:
        """The case with a release, `latest` or a wheel of this package. Its date stays as it is."""
        spec = case.config.environment
        # A framework's own key moves all of its packages together.
        key = self.framework.key if self.framework else None
        if key and (self.runtime == "python" or self.asked_for(case)):
            pin = EnvironmentSpec.model_validate({key: wanted})
        else:
            pin = EnvironmentSpec(requirements=[self._requirement(spec, wanted)])
        return case.with_config(environment=layered(spec, pin, self.runtime))

    def moved(self, case: Case, wanted: str) -> Case:
        """`pinned`, with its extras kept, and with nothing left that holds it or its companions in place."""
        spec, free = case.config.environment, (self.name, *(self.framework.add_ons if self.framework else ()))
        requirements = [
            unpinned(text, self.runtime) if package_name(text, self.runtime) in free else text
            for text in spec.requirements
        ]
        extras = [text for text in requirements if is_file(wanted) and text.startswith(f"{self.name}[")]
        constraints = [text for text in spec.constraints if package_name(text, self.runtime) not in free]
        case = self.pinned(case.with_environment(requirements=requirements, constraints=constraints), wanted)
        return case.with_environment(requirements=case.config.environment.requirements + extras)

    def _requirement(self, spec: EnvironmentSpec, wanted: str) -> str:
        if self.runtime == "node":
            return f"{self.name}@{wanted}"
        if is_file(wanted):
            return wanted
        own = next((text for text in spec.requirements if package_name(text, "python") == self.name), "")
        name = unpinned(own, "python") if own and not is_file(own) else self.name
        return name if wanted == "latest" else f"{name}=={wanted}"

    def _from_pypi(self, platform: str) -> list[Point]:
        framework = self.framework
        builds: dict[str, list[pypi.PypiRelease]] = {}
        for each in pypi.known_releases(self.name):
            if not each.version.is_prerelease:
                builds.setdefault(each.version.public, []).append(each)
        found = []
        for public, (first, *others) in builds.items():
            has_core = framework and framework.core and pypi.releases(framework.core)
            if runs := core_for(framework, first) if framework and has_core else first:
                # Resolving chooses among the builds of a release, such as 2.5.1+cpu and 2.5.1+cu121.
                point = release(public if others else str(first.version), first.date, first.yanked)
                usual, free = (
                    tuple(pythons_with_wheels(runs, platform, each)) for each in (PYTHONS, FREE_THREADED)
                )
                found.append(replace(point, pythons=usual, free_threaded=free))
        if not framework or not framework.leads:
            return found
        return [each for each in found if each.pythons and framework.supports(each.name)]

    def _from_npm(self) -> list[Point]:
        finals = (each for each in npm.releases(self.name) if re.fullmatch(r"\d+\.\d+\.\d+", each.version))
        return [release(each.version, each.date) for each in finals]


def at_its_own_date(case: Case) -> Case:
    """The case without the reporter's date, which fits no other release."""
    return case.with_environment(as_of=None)


def with_python(case: Case, python: str | None) -> Case:
    spec = case.config.environment
    # Only a free-threaded Python starts with PYTHON_GIL=0.
    env = {
        name: value for name, value in spec.env.items() if name != "PYTHON_GIL" or is_free_threaded(python)
    }
    return case.with_environment(python=python, env=env)


def unpinned(requirement: str, runtime: Runtime) -> str:
    """The requirement with its extras, and without its versions."""
    if is_file(requirement):
        return requirement
    try:
        extras = Requirement(requirement).extras if runtime == "python" else set()
    except InvalidRequirement:
        return requirement
    return package_name(requirement, runtime) + (f"[{','.join(sorted(extras))}]" if extras else "")


def same_version(one: str, other: str) -> bool:
    """A release that names no build is the same as any of its builds."""
    if ("+" in one) != ("+" in other):
        one, other = one.partition("+")[0], other.partition("+")[0]
    try:
        return Version(one) == Version(other)
    except InvalidVersion:
        return one == other
