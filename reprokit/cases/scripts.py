"""A script or a notebook that is given by itself, with what it needs from the folder around it."""

import os
import re
import shlex
import sys
from pathlib import Path

from reprokit import progress, text
from reprokit.cases import dependencies, layout, tests
from reprokit.cases.case import Case
from reprokit.cases.checkout import Checkout, read_checkout
from reprokit.cases.data import is_under
from reprokit.cases.files import is_within, read_all, read_text
from reprokit.cases.model import CaseConfig, EnvironmentSpec, Reporter
from reprokit.cases.notebooks import read_notebook
from reprokit.cases.project import LoadOptions, load_project
from reprokit.cases.requirements import has_script_block, imported_modules, layered
from reprokit.errors import InputError

NOTEBOOK = ".ipynb"
_QUOTED_PATH = re.compile(r"""["'](?:\./)?(\w[\w .-]{0,99}(?:/\w[\w .-]{0,99})*)/?["']""")


def load_script(path: Path, options: LoadOptions) -> Case:
    """A script that uses a project's modules or files is that project's command. Any other stands alone.

    So does a stranger's, whatever it imports.
    """
    case = _from_notebook(path) if path.suffix.lower() == NOTEBOOK else _from_script(path)
    if case.runtime != "python":
        return case
    is_a_strangers = layout.imported_case_around(path)
    folder = path.resolve().parent if is_a_strangers else path.parent.resolve()
    top = None if is_a_strangers else layout.project_around(folder)
    provided = {*options.provided, path.stem.lower()}
    roots = [folder, *(top / each for each in layout.source_folders(top))] if top else [folder]
    imported = layout.imported_files([case.source], roots, provided)
    # A folder of examples may have requirements of its own, and import the project above it.
    if top and (outer := layout.outer_project(top)):
        roots += [outer / each for each in layout.source_folders(outer)]
        more = layout.imported_files([case.source], roots, provided)
        top, imported = (outer, more) if more != imported else (top, imported)
    if top and (imported or options.extras or _reads_files_beside(case, path, top)):
        return _in_project(case, folder, top, options)
    files = {**_files_of(imported, folder), **case.files}
    spec = layered(_asked_beside(case, folder, options), case.config.environment, "python")
    return Case(case.name, case.config, files, folder=folder).with_config(environment=spec)


def load_command(folder: Path, config: CaseConfig, options: LoadOptions) -> Case:
    """A project with its command, which may name a notebook."""
    name = (config.command or "").strip().removeprefix("python ").strip(" \"'")
    if name.endswith(NOTEBOOK):
        path = folder / name
        if not path.is_file() or not is_within(path, folder):
            raise InputError(
                f"The project has no notebook {name[:80]!r}.", "Write its path from the project's folder."
            )
        return _in_project(_from_notebook(path, config), path.parent.resolve(), folder, options)
    return load_project(folder, config, options)


def load_tests(reference: str, options: LoadOptions) -> Case:
    """Tests in a home folder or a temporary one come with only the modules that they import."""
    top, test = tests.locate_test(reference)
    file, checkout = top / test.partition("::")[0], None
    if layout.is_crowded(top):
        if file.is_dir():
            raise InputError(
                f"{top} is no project's folder.", "Name one file of tests, or give them a folder."
            )
        own = [path for path in (file, top / "conftest.py") if path.is_file()]
        imported = layout.imported_files([*map(read_text, own)], [top])
        checkout = Checkout(sorted({*(path.name for path in own), *_files_of(imported, top)}))
    case = load_project(top, CaseConfig(title=test, test=test), options, checkout)
    if file.is_file() and not case.config.script:
        raise InputError(
            f"git ignores {file}, so it is not among the project's files.", "Move it, or stop ignoring it."
        )
    return case


def _from_script(path: Path) -> Case:
    return Case(path.stem, CaseConfig(script=path.name), {path.name: read_text(path).encode()})


def _from_notebook(path: Path, config: CaseConfig | None = None) -> Case:
    notebook, config = read_notebook(path.read_bytes(), path.name), config or CaseConfig()
    script = f"{path.name}.py"  # under its stem it could hide a module that it imports
    skipped = text.listed([*dict.fromkeys(notebook.skipped)][:6])
    doubts = [f"These commands of the notebook did not run: {skipped}."] if skipped else []
    for doubt in doubts:
        progress.warn(doubt)
    spec = layered(EnvironmentSpec(requirements=notebook.requirements), config.environment, "python")
    config = config.updated(script=script, environment=spec, reporter=Reporter(doubts=doubts))
    return Case(path.stem, config, {**notebook.files, script: notebook.script.encode()})


def _in_project(case: Case, folder: Path, top: Path, options: LoadOptions) -> Case:
    """It starts where the user is, if that is its own folder, and a notebook always does, as in Jupyter."""
    place = folder.relative_to(top)
    starts_beside = (
        case.config.script.endswith(f"{NOTEBOOK}.py") or (options.cwd or Path.cwd().resolve()) == folder
    )
    script = case.config.script if starts_beside else (place / case.config.script).as_posix()
    command = shlex.join(["python", f"./{script}" if script.startswith("-") else script])
    added = {(place / name).as_posix(): content for name, content in case.files.items()}
    config = case.config.updated(command=command)
    return load_project(top, config, options, added=added, start=place.as_posix() if starts_beside else ".")


def _reads_files_beside(case: Case, path: Path, top: Path) -> bool:
    """Only in a folder that lists its dependencies. A repository alone may be a heap of unrelated scripts."""
    if top != path.parent.resolve() or not dependencies.are_listed_in(top):
        return False
    named = {name for name in _QUOTED_PATH.findall(case.source) if os.path.exists(top / name)} - {path.name}
    taken = read_checkout(top).names if named else []
    return any(is_under(file, name) for name in named for file in taken)


def _files_of(imported: dict[str, Path], folder: Path) -> dict[str, bytes]:
    """The modules and packages beside a script that is in no project."""
    found = [path for path in imported.values() if path.is_file()]
    for package in filter(Path.is_dir, imported.values()):
        found += [package / name for name in read_checkout(package).names if "/." not in f"/{name}"]
    inside = (path for path in found if path.is_file() and is_within(path, folder))
    if imported:
        progress.say(f"With the script come {text.listed(sorted(path.name for path in imported.values()))}")
    return read_all(
        {path.relative_to(folder).as_posix(): path for path in inside},
        f"What the script imports from {folder}",
        'Give that folder as a project, with --command "python SCRIPT".',
    )


def _asked_beside(case: Case, folder: Path, options: LoadOptions) -> EnvironmentSpec:
    if options.has_packages or not dependencies.are_listed_in(folder):
        return EnvironmentSpec()
    if options.requirement_files or has_script_block(case.source):
        dependencies.warn_of_unread(folder, options.files)
        return EnvironmentSpec()
    needs_none = imported_modules(case.source) <= sys.stdlib_module_names
    if needs_none and not (folder / dependencies.REQUIREMENTS).is_file():
        return EnvironmentSpec()
    return dependencies.of_project(folder).spec
