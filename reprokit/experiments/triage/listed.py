"""The packages in the reporter's version list that their script does not import."""

from collections.abc import Callable, Mapping

from packaging.requirements import Requirement

from reprokit import frameworks
from reprokit.cases.case import Case
from reprokit.cases.requirements import package_name
from reprokit.engines.source_builds import lock_for
from reprokit.environments import optional, pypi
from reprokit.environments.lock import Lock, Package
from reprokit.environments.target import Target, python_of
from reprokit.errors import InputError
from reprokit.experiments.triage.request import Request
from reprokit.importing.code.libraries import packages_behind
from reprokit.importing.rules.requirements import pin
from reprokit.trials.lab import Lab


def releases_matching(requirement: str) -> list[pypi.PypiRelease]:
    wanted = Requirement(requirement)
    return [each for each in pypi.releases(wanted.name) if wanted.specifier.contains(each.version, True)]


def with_indirect_pins(lab: Lab, case: Case, request: Request) -> Case:
    """What comes in through other packages, at the listed versions as far as those fit together."""
    stated, seen = request.report.stated, {"setuptools", *_asked_for(case)}
    while names := sorted((lock := lock_for(lab.engine, case)).versions.keys() & stated.keys() - seen):
        seen.update(names)
        pins = [pin(name, stated[name]) for name in names if not frameworks.owner(name)]
        case = _with_those_that_fit(
            lab, case, [text for text in pins if _has_a_wheel(text, lock)], _constrained
        )
    return case


def at_other_versions(case: Case, request: Request, installed: Mapping[str, str]) -> dict[str, str]:
    """The listed version of each indirect package that is installed at another."""
    stated = request.report.stated
    names = sorted(stated.keys() & installed.keys() - {"setuptools", *_asked_for(case)})
    wanted = {
        name: Requirement(pin(name, stated[name])).specifier for name in names if not frameworks.owner(name)
    }
    return {name: stated[name] for name in wanted if not wanted[name].contains(installed[name], True)}


def usable(lab: Lab, case: Case, request: Request) -> dict[str, bool]:
    """A requirement for each listed package that the library can use and lacks, and whether it can be had."""
    lock, report = lock_for(lab.engine, case), request.report
    absent = report.stated.keys() - lock.versions.keys() - {"python", "pip", "setuptools"}
    if not absent or not (library := _library_in(lock, report.library)):
        return {}
    imported = {name for module in optional.imported_modules(library) for name in packages_behind(module)}
    names = sorted(absent & (optional.extras(library) | imported))
    spoken_of, pins = (
        f"{report.title} {case.source}".lower(),
        {name: pin(name, report.stated[name]) for name in names},
    )
    # One that the report speaks of comes first, and is worth a build from source.
    wanted = [text for name, text in pins.items() if name in spoken_of]
    wanted += [text for text in pins.values() if text not in wanted and _has_a_wheel(text, lock)]
    fitting = _with_those_that_fit(lab, case, wanted, with_packages).config.environment.requirements
    return {text: text in fitting for text in [*wanted, *pins.values()]}


def with_extras_for(lab: Lab, case: Case, request: Request) -> Case:
    """Each unknown import that one of the library's extras is named for gets that package."""
    report, lock = request.report, lock_for(lab.engine, case)
    if not report.unknown_modules or not (library := _library_in(lock, report.library)):
        return case
    named = {name for module in report.unknown_modules for name in packages_behind(module)}
    names = sorted(named & optional.extras(library) - lock.versions.keys())
    return _with_those_that_fit(lab, case, names, with_packages)


def with_packages(case: Case, requirements: list[str]) -> Case:
    return case.with_environment(requirements=[*case.config.environment.requirements, *requirements])


def _constrained(case: Case, pins: list[str]) -> Case:
    return case.with_environment(constraints=[*case.config.environment.constraints, *pins])


def _with_those_that_fit(
    lab: Lab, case: Case, texts: list[str], add: Callable[[Case, list[str]], Case]
) -> Case:
    """Reporters' environments often break a declared bound, so one that does not resolve is left out."""
    try:
        lock_for(lab.engine, more := add(case, texts))
    except InputError:
        half = len(texts) // 2
        for part in (texts[:half], texts[half:]) if half else ():
            case = _with_those_that_fit(lab, case, part, add)
        return case
    return more


def _has_a_wheel(requirement: str, lock: Lock) -> bool:
    return any(map(Target(python_of(lock), lock.platform).wheel, releases_matching(requirement)))


def _asked_for(case: Case) -> set[str]:
    spec = case.config.environment
    return {package_name(text, "python") for text in spec.requirements + spec.constraints}


def _library_in(lock: Lock, library: str | None) -> Package | None:
    framework = frameworks.owner(library)
    name = framework.package_in(lock.versions) if framework else library
    return next((each for each in lock.of_kind("wheel", "source", "file") if each.name == name), None)
