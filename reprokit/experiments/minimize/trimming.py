"""Dropping what a smaller script no longer needs: requirements, the set-up and other files."""

from collections.abc import Iterator
from dataclasses import replace

from reprokit import frameworks
from reprokit.cases.case import Case
from reprokit.cases.model import EnvironmentSpec
from reprokit.cases.requirements import imported_modules, package_name
from reprokit.engines.base import Engine
from reprokit.engines.source_builds import lock_for
from reprokit.environments.lock import Lock
from reprokit.environments.target import minor, python_of
from reprokit.importing.code.libraries import PACKAGE_OF_MODULE, canonical


def requirements_of(case: Case) -> list[str]:
    """The case's requirements, and by name the frameworks that it asks for under their own keys."""
    spec = case.config.environment
    return [framework.name for framework in spec.frameworks] + spec.requirements


def unimported(case: Case) -> list[str]:
    """The requirements that no file imports. They may still be needed: only a trial can tell."""
    scripts = (text.decode("utf-8", "replace") for name, text in case.files.items() if name.endswith(".py"))
    modules = {module for script in scripts for module in imported_modules(script)}
    imported = {PACKAGE_OF_MODULE.get(module) or canonical(module) for module in modules}
    for each in frameworks.of_runtime("python"):
        reads_s3 = case.config.services.s3 and each.s3_package
        if reads_s3 or any(each.owns(name) or name.startswith(each.needed_by) for name in imported):
            imported.add(each.name)
    return [text for text in requirements_of(case) if canonical(package_name(text, "python")) not in imported]


def without(engine: Engine, case: Case, dropped: list[str], lock: Lock) -> tuple[Case, Lock] | None:
    """The case without these requirements, and its lock, in which every package left is as it was.

    A package that would move once the dropped one no longer holds it back is pinned. None if nothing is gained.
    """
    before = case.config.environment
    spec: EnvironmentSpec = before.model_copy(
        update={
            **{each.key or "": None for each in before.frameworks if each.name in dropped},
            "requirements": [text for text in before.requirements if text not in dropped],
            # Both were chosen to fit the requirements, the dropped ones included.
            "python": minor(python_of(lock)),
            "as_of": lock.as_of,
        }
    )
    if before.python and before.python[0].isdigit():
        spec = spec.model_copy(update={"python": before.python})
    for _ in range(2):
        smaller = case.with_config(environment=spec)
        found = lock_for(engine, smaller)
        moved = {name for name, version in found.versions.items() if lock.versions.get(name) != version}
        if not moved and python_of(found) == python_of(lock):
            return smaller, found
        if not moved <= lock.versions.keys() or moved & {package_name(text, "python") for text in dropped}:
            return None
        pins = [f"{name}=={lock.versions[name]}" for name in sorted(moved)]
        spec = spec.model_copy(update={"requirements": [*spec.requirements, *pins]})
    return None


def with_fewer_files(case: Case) -> Iterator[Case]:
    """The case with its script alone, and then with its set-up as well."""
    config = case.config
    if config.services.s3:
        return
    for setup in dict.fromkeys([None, config.setup]):
        files = {name: case.files[name] for name in (config.script, setup) if name}
        if len(files) < len(case.files):
            yield replace(case, files=files, locked=None).with_config(setup=setup, files=None)
