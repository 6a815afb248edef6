"""A fix that is another copy of the case's own folder, such as a second checkout of a project."""

import os
from dataclasses import replace
from pathlib import Path

from reprokit.cases import layout, sources, tests
from reprokit.cases.case import Case
from reprokit.cases.data import is_under, parse_data
from reprokit.cases.loading import SCRIPT_SUFFIXES
from reprokit.cases.model import CaseConfig
from reprokit.cases.overrides import Overrides
from reprokit.cases.project import load_project
from reprokit.cases.pyproject import Pyproject
from reprokit.cases.requirements import package_name, with_script_environment
from reprokit.experiments.replay.source import open_case

_IN_ANY_PROJECT = ("setup.py", "conftest.py", "tests/conftest.py", "tests/__init__.py", "docs/conf.py")


def is_copy_of(case: Case, folder: Path) -> bool:
    """Any other folder is a package, to be built and installed beside the case."""
    project = case.config.project
    if not case.folder or not os.path.isdir(folder) or (not project and sources.is_buildable(folder)):
        return False
    own, other = Pyproject.of(case.folder).name, Pyproject.of(folder).name
    if own and other:
        return own == other
    code = [name for name in case.files if name.endswith(SCRIPT_SUFFIXES) and name not in _IN_ANY_PROJECT]
    return not code or 2 * sum((folder / name).is_file() for name in code) > len(code)


def open_copy(case: Case, reference: str, folder: Path, overrides: Overrides) -> Case:
    """The case as the other folder has it, run in the same way and judged by the same signature."""
    assert case.folder
    data = [f"{path}:{name}" for name, path in parse_data(overrides.project.data, case.folder).items()]
    overrides = replace(overrides, project=replace(overrides.project, data=data))
    config = case.config
    if case.has_another_project:  # `--with` gave the project as it was before the fix
        overrides = replace(
            overrides, requirements=[each for each in overrides.requirements if not _is_own(case, each)]
        )
    place, colons, name = reference.partition("::")
    inner = os.path.relpath(os.path.realpath(place), case.folder) if os.path.exists(place) or name else "."
    copy = open_case(f"{folder / inner}{colons}{name}", overrides)
    changed = changed_files(case, copy)
    if (of_tests := [name for name in changed if is_of_the_tests(case, name)]) != changed:
        copy = with_files_of(case, copy, of_tests)  # so that both sides run the same tests
    project = copy.config.project
    if project and config.project:
        project = project.model_copy(update={"start": config.project.start})
        copy = copy.with_config(project=project, command=config.command)
    return copy.with_config(signature=config.signature, variants=config.variants, limits=config.limits)


def is_of_the_tests(case: Case, name: str) -> bool:
    """Whether a file is the one that the case's test is in, or a file of tests in the case's folder of them."""
    place = (case.config.test or "").partition("::")[0]
    is_inside = place and (place == "." or is_under(name, place))
    return bool(is_inside and (name == place or tests.is_named_as_tests(name)))


def with_files_of(case: Case, copy: Case, names: list[str]) -> Case:
    """The copy with these files as the case has them. One that only the copy has stays out."""
    others = {name: content for name, content in copy.files.items() if name not in names}
    return replace(copy, files=others | {name: case.files[name] for name in names if name in case.files})


def open_with_new_test(reference: str, folders: list[Path], overrides: Overrides) -> Case | None:
    """The project before the fix, with the file of a test that only the fix has."""
    place, _, name = reference.partition("::")
    path = Path(place).resolve()
    top = tests.top_of(path.parent)
    if not name or layout.is_crowded(top) or tests.is_in(path, name):
        return None
    file = path.relative_to(top).as_posix()
    fixed = next((folder / file for folder in folders if tests.is_in(folder / file, name)), None)
    if not fixed:
        return None
    config, added = CaseConfig(test=f"{file}::{name}"), {file: fixed.read_bytes()}
    return overrides.apply(
        with_script_environment(load_project(top, config, overrides.load_options, added=added))
    )


def _is_own(case: Case, requirement: str) -> bool:
    project = case.config.project
    is_named = project and project.package == package_name(requirement, "python")
    return bool(is_named) or is_copy_of(case, Path(os.path.expanduser(requirement)))


def changed_files(case: Case, copy: Case) -> list[str]:
    return sorted(name for name in {*case.files, *copy.files} if case.files.get(name) != copy.files.get(name))
