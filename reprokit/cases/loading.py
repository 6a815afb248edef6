"""From a folder, a script or a bundled case's name to a `Case`, and back to a folder."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from reprokit import frameworks, paths, progress
from reprokit.cases import dependencies, original, sources, tests
from reprokit.cases.case import Case
from reprokit.cases.checkout import walk
from reprokit.cases.commands import Command, parse_command
from reprokit.cases.config import parse_config
from reprokit.cases.data import is_given, parse_data
from reprokit.cases.files import is_within, read_all, read_text
from reprokit.cases.loose_json import as_object
from reprokit.cases.model import CaseConfig, EnvironmentSpec
from reprokit.cases.pasted import refuse_pasted
from reprokit.cases.project import LoadOptions, load_project
from reprokit.cases.requirements import layered, with_script_environment
from reprokit.cases.scripts import NOTEBOOK, load_command, load_script, load_tests
from reprokit.errors import InputError, suggestion

SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs")
_MODULES = {*sys.stdlib_module_names, "imp", "numpy"}.union(*(each.modules for each in frameworks.FRAMEWORKS))
_NOT_NEEDED = {"__pycache__", "node_modules", "case.toml", original.FILE}


def bundled_cases() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(paths.bundled("cases").glob("*/case.toml"))}


def load_case(reference: str | Path, options: LoadOptions | None = None) -> Case:
    options = options or LoadOptions()
    if not options.command and tests.names_tests(str(reference)):
        return with_script_environment(load_tests(str(reference), options))
    path = _locate(str(reference))
    if path.is_dir() or path.suffix.lower() == ".toml":
        is_settings = not path.is_dir() and path.name != "pyproject.toml"
        folder = path if path.is_dir() else path.parent
        case = _load_folder(path if is_settings else folder / "case.toml", options)
        if (folder / original.FILE).exists():
            remembered = _inside(folder.resolve(), original.FILE, "The file").read_bytes()
            case = original.compared(case, original.parsed(remembered))
    elif path.suffix.lower() in (*SCRIPT_SUFFIXES, NOTEBOOK):
        if options.command:
            raise InputError(
                f"--command goes with a folder, and {path} is a file.",
                "Give the project's folder, or leave out --command.",
            )
        case = load_script(path, options)
    else:
        raise InputError(
            f"{path} is not a case.", "Give a case folder, a .py or .js file, or a reprokit report."
        )
    if not case.config.project:
        if options.extras:
            raise InputError("--extra is for a project.", "Give the project's folder, with --command.")
        refuse_pasted(case)
        for name in sorted(case.files.keys() & {f"{module}.py" for module in _MODULES}):
            progress.warn(f"{name} hides the module of that name, which can break imports. Rename it.")
    return with_script_environment(case)


def write_case(case: Case, folder: Path) -> None:
    """Write a case to a new or empty folder."""
    require_empty(folder)
    for name, content in original.folder_of(case).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        if case.config.project and content.startswith(b"#!"):
            (folder / name).chmod(0o755)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder.", "Name a new folder.")


def _locate(reference: str) -> Path:
    path, bundled = Path(reference), bundled_cases()
    if os.path.exists(reference):
        return path
    if (name := reference.removeprefix("cases/").rstrip("/")) in bundled:
        return bundled[name]
    if path.suffix or os.sep in name:
        raise InputError(
            f"{reference} does not exist.", "Give a case folder, a .py or .js file, or a report."
        )
    raise InputError(f"There is no folder or bundled case '{reference}'.", suggestion(name, bundled))


def _load_folder(settings: Path, options: LoadOptions) -> Case:
    folder = settings.parent.resolve()
    written = read_text(_inside(folder, settings.name, "The file")) if settings.exists() else ""
    config = parse_config(written, str(settings))
    if (text := options.command or config.command) and (node := parse_command(text)).words[0] == "node":
        config, options = _as_node_script(config, node, folder), replace(options, command=None)
    config = _with_own_packages(
        config.updated(command=options.command) if options.command else config, folder
    )
    if config.test and not options.command:
        return load_project(folder, config, options)
    if config.command:
        return load_command(folder, config.updated(test=None), options)
    if "script" not in config.model_fields_set and not (folder / config.script).exists():
        scripts = [
            p.name for p in folder.iterdir() if p.suffix.lower() in SCRIPT_SUFFIXES and p.name != config.setup
        ]
        if not settings.exists() and (dependencies.are_listed_in(folder) or sources.is_buildable(folder)):
            return _load_only_script(folder, [name for name in scripts if name != "setup.py"], options)
        if len(scripts) != 1:
            raise InputError(
                f"{settings.parent} has {len(scripts) or 'no'} scripts, and no case.toml says which to run.",
                'Give the script itself, or write script = "repro.py" in case.toml. For a project, add --command.',
            )
        config = config.updated(script=scripts[0])

    files = _other_files(folder, config.files, parse_data(options.data, folder))
    for key, name in (("script", config.script), ("setup", config.setup)):
        if name is not None:
            path, relative = _inside(folder, name, f"The {key}"), PureWindowsPath(name).as_posix()
            if path.suffix.lower() not in SCRIPT_SUFFIXES:
                raise InputError(f"The {key} '{name}' is not a .py or .js file.", "Name one in case.toml.")
            files[relative], config = read_text(path).encode(), config.updated(**{key: relative})
    case = Case(folder.name, config, files, folder=folder)
    if (
        case.runtime == "python"
        and not options.has_packages
        and (folder / dependencies.REQUIREMENTS).is_file()
    ):
        if not (settings.exists() or options.requirement_files):
            return case.with_config(
                environment=layered(dependencies.of_project(folder).spec, config.environment, "python")
            )
        dependencies.warn_of_unread(folder, options.files)
    return case


def _as_node_script(config: CaseConfig, command: Command, folder: Path) -> CaseConfig:
    """`node FILE ARGS` is that script with the folder's other files, and the dependencies in its package.json."""
    _, script, *args = command.words
    manifest = (
        read_text(_inside(folder, "package.json", "The file")) if (folder / "package.json").exists() else "{}"
    )
    try:
        listed = json.loads(manifest).get("dependencies")
    except (ValueError, AttributeError):
        raise InputError(f"The package.json in {folder} is not a JSON object.", "Mend it.") from None
    own = EnvironmentSpec(requirements=[f"{name}@{wanted}" for name, wanted in as_object(listed).items()])
    spec = layered(own, config.environment, "node")
    return config.updated(
        script=script.removeprefix("./"),
        command=None,
        environment=spec.updated(env=spec.env | command.env),
        variants=[each.updated(args=args + each.args) for each in config.variants],
    )


def _load_only_script(folder: Path, scripts: list[str], options: LoadOptions) -> Case:
    if len(scripts) != 1:
        raise InputError(
            f"{folder} is a project, and nothing says what to run in it.",
            'Add its command, as in --command "python -m pkg.train --epochs 3".',
        )
    if not scripts[0].lower().endswith(".py"):
        return load_script(folder / scripts[0], options)
    return load_command(folder, CaseConfig(command=shlex.join(["python", f"./{scripts[0]}"])), options)


def _with_own_packages(config: CaseConfig, folder: Path) -> CaseConfig:
    """The settings with the folder's wheels and sources located. Only a run says what a `project` is."""
    spec = config.environment.with_wheels(lambda name: str(_inside(folder, name, "The wheel")))
    if config.command or config.script.lower().endswith(".py"):
        packed = sources.with_folders_packed(spec.requirements, lambda name: _source_folder(folder, name))
        spec = spec.updated(requirements=packed)
    return config.updated(environment=spec, project=None)


def _inside(folder: Path, name: str, what: str) -> Path:
    """A file of the case. A stranger wrote the name, so it may not lead to any other of the host's."""
    relative = PurePosixPath(PureWindowsPath(name).as_posix())
    if relative.is_absolute() or ".." in relative.parts or not is_within(folder / relative, folder):
        raise _outside(what, name)
    path = Path(os.path.realpath(folder / relative))
    if not path.is_file():
        raise InputError(f"{what} '{name}' is not a file in {folder}.", suggestion(name, os.listdir(folder)))
    return path


def _source_folder(folder: Path, name: str) -> Path | None:
    if not sources.is_path(name):
        return None
    if not is_within(folder / name, folder):
        raise _outside("The folder", name)
    return folder / name


def _outside(what: str, name: str) -> InputError:
    return InputError(
        f"{what} '{name}' is outside the case's folder.", "Copy it into the folder and name it there."
    )


def _other_files(folder: Path, patterns: list[str] | None, data: Mapping[str, Path]) -> dict[str, bytes]:
    for pattern in patterns or ():
        if not pattern.strip("./") or pattern.startswith("/") or ".." in PurePosixPath(pattern).parts:
            raise _outside("The pattern", pattern)
    chosen = [folder] if patterns is None else [path for each in patterns for path in _matching(folder, each)]
    found = {file for path in chosen for file in (walk(path, _is_left_out) if path.is_dir() else [path])}
    found.discard(folder / "case.toml")
    names = [path.relative_to(folder).as_posix() for path in sorted(found)]
    real = {name: _inside(folder, name, "The file") for name in names if not is_given(name, data)}
    return read_all(
        real, str(folder), "List the needed ones under `files` in case.toml, and give large data with --data."
    )


def _matching(folder: Path, pattern: str) -> list[Path]:
    try:
        found = list(folder.glob(pattern))
    except ValueError:
        found = []
    if not found:
        raise InputError(
            f"Nothing in {folder} matches '{pattern}'.",
            "Write `files` as names, folders or patterns such as **/*.py.",
        )
    return found


def _is_left_out(path: Path) -> bool:
    is_linked_folder = path.is_symlink() and path.is_dir()
    return (
        is_linked_folder
        or path.name.startswith(".")
        or path.name in _NOT_NEEDED
        or path.suffix in (".md", ".whl")
    )
