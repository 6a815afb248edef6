"""The packages in the reporter's version list that their script does not import."""

from collections.abc import Callable

from packaging.requirements import Requirement

from reprokit import frameworks
from reprokit.cases.case import Case
from reprokit.cases.requirements import package_name
from reprokit.engines.source_builds import lock_for
from reprokit.environments import optional, pypi
from reprokit.environments.lock import Lock, Package
from reprokit.environments.target import Target, python_of
from reprokit.errors import InputError
from reprokit.experiments.triage.work import Work
from reprokit.importing.code.libraries import packages_behind
from reprokit.importing.rules.requirements import pin


def releases_matching(requirement: str) -> list[pypi.PypiRelease]:
    wanted = Requirement(requirement)
    return [each for each in pypi.releases(wanted.name) if wanted.specifier.contains(each.version, True)]


def with_indirect_pins(work: Work, case: Case) -> Case:
    """What comes in through other packages, at the listed versions as far as those fit together."""
    tried: set[str] = set()
    while pins := {*_indirect_pins(work, case, lock := lock_for(work.runner.engine, case)).values()} - tried:
        tried |= pins
        case = _with_those_that_fit(
            work, case, [t for t in sorted(pins) if _has_a_wheel(t, lock)], _constrained
        )
    return case


def at_other_versions(work: Work, case: Case, lock: Lock) -> dict[str, str]:
    """The listed version of each indirect package that is installed at another."""
    return {
        name: work.request.report.stated[name]
        for name, text in _indirect_pins(work, case, lock).items()
        if not Requirement(text).specifier.contains(lock.versions[name], True)
    }


def _indirect_pins(work: Work, case: Case, lock: Lock) -> dict[str, str]:
    spec, stated = case.config.environment, work.request.report.stated
    asked_for = {package_name(text, "python") for text in spec.requirements + spec.constraints}
    names = sorted(stated.keys() & lock.versions.keys() - {"setuptools", *asked_for})
    return {name: pin(name, stated[name]) for name in names if not frameworks.owner(name)}


def usable(work: Work, case: Case) -> dict[str, bool]:
    """A requirement for each listed package that the library can use and lacks, and whether it can be had."""
    lock, report = lock_for(work.runner.engine, case), work.request.report
    absent = report.stated.keys() - lock.versions.keys() - {"python", "pip", "setuptools"}
    if not absent or not (library := _library_in(lock, report.library)):
        return {}
    imported = {name for module in optional.imported_modules(library) for name in packages_behind(module)}
    names = sorted(absent & (optional.extras(library) | imported))
    pins = {name: pin(name, report.stated[name]) for name in names}
    spoken_of = f"{report.title} {case.source}".lower()
    # One that the report speaks of comes first, and is worth a build from source.
    wanted = [text for name, text in pins.items() if name in spoken_of]
    wanted += [text for text in pins.values() if text not in wanted and _has_a_wheel(text, lock)]
    fitting = _with_those_that_fit(work, case, wanted, with_packages).config.environment.requirements
    return {text: text in fitting for text in [*wanted, *pins.values()]}


def with_extras_for(work: Work, case: Case) -> Case:
    """Each unknown import that one of the library's extras is named for gets that package."""
    report, lock = work.request.report, lock_for(work.runner.engine, case)
    if not report.unknown_modules or not (library := _library_in(lock, report.library)):
        return case
    named = {name for module in report.unknown_modules for name in packages_behind(module)}
    names = sorted(named & optional.extras(library) - lock.versions.keys())
    return _with_those_that_fit(work, case, names, with_packages)


def with_packages(case: Case, requirements: list[str]) -> Case:
    return case.with_environment(requirements=[*case.config.environment.requirements, *requirements])


def _constrained(case: Case, pins: list[str]) -> Case:
    return case.with_environment(constraints=[*case.config.environment.constraints, *pins])


def _with_those_that_fit(
    work: Work, case: Case, texts: list[str], add: Callable[[Case, list[str]], Case]
) -> Case:
    """Reporters' environments often break a declared bound, so one that does not resolve is left out."""
    try:
        lock_for(work.runner.engine, more := add(case, texts))
    except InputError:
        half = len(texts) // 2
        for part in (texts[:half], texts[half:]) if half else ():
            case = _with_those_that_fit(work, case, part, add)
        return case
    return more


def _has_a_wheel(requirement: str, lock: Lock) -> bool:
    return any(map(Target(python_of(lock), lock.platform).wheel, releases_matching(requirement)))


def _library_in(lock: Lock, library: str | None) -> Package | None:
    framework = frameworks.owner(library)
    name = framework.package_in(lock.versions) if framework else library
    return next((each for each in lock.of_kind("wheel", "source", "file") if each.name == name), None)
