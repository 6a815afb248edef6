"""A script or a notebook that is given by itself, with what it needs from the folder around it."""

import os
import re
import shlex
import sys
from pathlib import Path

from reprokit import progress, text
from reprokit.cases import dependencies, layout, sources, tests
from reprokit.cases.case import Case
from reprokit.cases.checkout import Checkout, read_checkout
from reprokit.cases.model import CaseConfig, EnvironmentSpec, Reporter
from reprokit.cases.notebooks import read_notebook
from reprokit.cases.project import LoadOptions, load_project
from reprokit.cases.requirements import has_script_block, imported_modules, layered
from reprokit.errors import InputError
from reprokit.units import MIB, format_size

NOTEBOOK = ".ipynb"
MOST_BYTES = 32 * MIB
MOST_FILES = 2000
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
    imported = layout.imported_files(case.source, roots, provided)
    # A folder of examples may have requirements of its own, and import the project above it.
    if (
        top
        and not sources.is_buildable(top)
        and not (top / ".git").exists()
        and (outer := layout.project_around(top.parent))
    ):
        more = layout.imported_files(
            case.source, roots + [outer / each for each in layout.source_folders(outer)], provided
        )
        top, imported = (outer, more) if more != imported else (top, imported)
    if top and (imported or options.extras or _reads_files_beside(case, path, top)):
        return _in_project(case, folder, top, options)
    files = {**_files_of(imported, folder), **case.files}
    spec = layered(_asked_beside(case, folder, options), case.config.environment, "python")
    return Case(case.name, case.config, files, folder=folder).with_config(environment=spec)


def load_command(folder: Path, config: CaseConfig, options: LoadOptions) -> Case:
    """A project with its command, which may name a notebook."""
    words = (config.command or "").split()
    name = (config.command or "").strip().removeprefix("python ").strip(" \"'")
    if words and name.endswith(NOTEBOOK):
        path = folder / name
        if not path.is_file() or not path.resolve().is_relative_to(folder):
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
        imported = {
            name: path for each in own for name, path in layout.imported_files(read_text(each), [top]).items()
        }
        checkout = Checkout(sorted({*(path.name for path in own), *_files_of(imported, top)}))
    case = load_project(top, CaseConfig(title=test, test=test), options, checkout)
    if file.is_file() and not case.config.script:
        raise InputError(
            f"git ignores {file}, so it is not among the project's files.", "Move it, or stop ignoring it."
        )
    return case


def read_text(path: Path) -> str:
    try:
        return text.decode(path.read_bytes())
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start}).", "Save it as UTF-8.") from None


def _from_script(path: Path) -> Case:
    return Case(path.stem, CaseConfig(script=path.name), {path.name: read_text(path).encode()})


def _from_notebook(path: Path, config: CaseConfig | None = None) -> Case:
    notebook, config = read_notebook(path.read_bytes(), path.name), config or CaseConfig()
    script = f"{path.name}.py"  # under its stem it could hide a module that it imports
    doubts = []
    if notebook.skipped:
        doubts = [
            f"These commands of the notebook did not run: {text.listed([*dict.fromkeys(notebook.skipped)][:6])}."
        ]
        progress.warn(doubts[0])
    spec = layered(EnvironmentSpec(requirements=notebook.requirements), config.environment, "python")
    changes = {"script": script, "environment": spec, "reporter": Reporter(doubts=doubts)}
    return Case(
        path.stem, config.model_copy(update=changes), {**notebook.files, script: notebook.script.encode()}
    )


def _in_project(case: Case, folder: Path, top: Path, options: LoadOptions) -> Case:
    """It starts where the user is, if that is its own folder, and a notebook always does, as in Jupyter."""
    place = folder.relative_to(top)
    starts_beside = (
        case.config.script.endswith(f"{NOTEBOOK}.py") or (options.cwd or Path.cwd().resolve()) == folder
    )
    script = case.config.script if starts_beside else (place / case.config.script).as_posix()
    command = shlex.join(["python", f"./{script}" if script.startswith("-") else script])
    added = {(place / name).as_posix(): content for name, content in case.files.items()}
    config = case.config.model_copy(update={"command": command})
    return load_project(top, config, options, added=added, start=place.as_posix() if starts_beside else ".")


def _reads_files_beside(case: Case, path: Path, top: Path) -> bool:
    """Only in a folder that lists its dependencies. A repository alone may be a heap of unrelated scripts."""
    if top != path.parent.resolve() or not dependencies.are_listed_in(top):
        return False
    named = {name for name in _QUOTED_PATH.findall(case.source) if os.path.exists(top / name)} - {path.name}
    taken = read_checkout(top).names if named else []
    return any(f"{file}/".startswith(f"{name}/") for name in named for file in taken)


def _files_of(imported: dict[str, Path], folder: Path) -> dict[str, bytes]:
    """The modules and packages beside a script that is in no project."""
    paths = {name: path for name, path in imported.items() if path.is_file()}
    found = list(paths.values())
    for package in (path for path in imported.values() if path.is_dir()):
        inner = (name for name in read_checkout(package).names if "/." not in f"/{name}")
        found += [package / name for name in inner]
    found = [path for path in found if path.is_file() and path.resolve().is_relative_to(folder)]
    size = sum(path.stat().st_size for path in found)
    if size > MOST_BYTES or len(found) > MOST_FILES:
        raise InputError(
            f"What the script imports from {folder} has {text.counted(len(found), 'file')} of {format_size(size)}.",
            'Give that folder as a project, with --command "python SCRIPT".',
        )
    if imported:
        progress.say(f"With the script come {text.listed(sorted(path.name for path in imported.values()))}")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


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
