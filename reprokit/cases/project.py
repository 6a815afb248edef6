"""A project's folder as a case. It runs from its own files, as it would after `pip install -e`."""

import hashlib
import os
import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reprokit import progress, text
from reprokit.cases import commands, dependencies, file_kinds, git, layout, sources, tests
from reprokit.cases.case import Case
from reprokit.cases.checkout import Checkout, read_checkout
from reprokit.cases.data import is_given, is_under, parse_data, with_data
from reprokit.cases.model import CaseConfig, EnvironmentSpec, Project
from reprokit.cases.pyproject import Pyproject
from reprokit.cases.requirements import layered, package_name
from reprokit.errors import InputError
from reprokit.units import GIB, MIB, format_size

_MOST_FILES = 20_000
_MOST_COPIED = 64 * MIB
"""Of files that each trial gets a copy of. The largest beyond that are given read-only."""
_MOST_READ_ONLY = 2 * GIB
_FEWEST_BYTES_OF_DATA = MIB
_IN_A_SANDBOX = ("/tmp", "/dev/")
_BUILT = ("*.so", "version.py", "_version.py", "__version__.py")


@dataclass(frozen=True)
class LoadOptions:
    """The flags that decide what a folder or a script brings with it."""

    command: str | None = None
    requirement_files: Sequence[str] = ()
    extras: Sequence[str] = ()
    data: Sequence[str] = ()
    install: bool = True
    has_packages: bool = False
    """The user's own interpreter runs it, so nothing is installed."""
    provided: frozenset[str] = frozenset()
    """The modules that other flags install. A script means those, and not a folder of the same name."""
    cwd: Path | None = None
    """Where the user is, for a copy of their folder."""

    @property
    def files(self) -> list[Path]:
        return [Path(name).expanduser().absolute() for name in self.requirement_files]


def load_project(
    folder: Path,
    config: CaseConfig,
    options: LoadOptions,
    checkout: Checkout | None = None,
    added: Mapping[str, bytes] | None = None,
    start: str = ".",
) -> Case:
    """The project with `config.command` as its command.

    `checkout` names its files and commit in place of git. `added` are further files, such as a notebook's script.
    `start` is the folder within it that the command starts in.
    """
    folder = folder.resolve()
    checkout = checkout or read_checkout(folder)
    data = parse_data(options.data, folder)
    is_built = options.install and not options.has_packages
    names = checkout.names + ([] if is_built else _built_in_place(folder, checkout.names))
    files, large = _read(folder, _paths(folder, names, data))
    files |= added or {}
    config = tests.with_test(config, config.test) if config.test else config
    command = commands.parse_command(config.command or "")
    pyproject = Pyproject.of(folder)
    roots, scripts = layout.source_folders(folder), pyproject.scripts
    script = commands.entry_file(command, scripts, {*files, *data}, roots, start)
    _warn_of_absent(command.words[1:], folder / start, folder, [*files, *large, *data])
    if config.test and config.test.partition("::")[0] in files:
        script = config.test.partition("::")[0]
    for path in [folder / script, *(folder / start / word.partition("::")[0] for word in command.words)]:
        if os.path.isfile(path) and layout.imported_case_around(path) not in (None, folder, *folder.parents):
            raise InputError(
                f"{path.name} came from a stranger's report, so it does not get this project's files.",
                "Run its own folder. To make it yours, remove `imported` from the case.toml beside it.",
            )
    _warn_of_line_ends(command.words[:2], files)
    for name in filter(file_kinds.is_file_of_secrets, data):
        progress.warn(
            f"reprokit does not read {name}, which --data gives. If the job prints its secrets, a report shows them."
        )

    spec, package, archive = EnvironmentSpec(), pyproject.name or None, None
    if not options.has_packages:
        extras, more = ",".join(options.extras).replace(",", " ").split(), list[Path]()
        if config.test and not (extras or options.files):
            extras, more = tests.needed_by_tests(folder, config.test)
        beside = posixpath.join(posixpath.dirname(script), dependencies.REQUIREMENTS)
        if "/" in script and beside in files and not options.files:
            more = [*dict.fromkeys([*more, folder / beside])]
        found = dependencies.of_project(folder, options.files, extras, more)
        spec = found.spec
        if options.install and (found.installs_project or layout.is_installable(folder)):
            # It is built for the project's metadata, compiled modules and generated files.
            built = [name for name in checkout.names if name not in large and not is_given(name, data)]
            version = partial(git.version_at, folder) if checkout.commit else lambda: "0"
            archive = str(sources.pack(sources.read_entries(folder, built), folder.name, "folder", version))
            package = package_name(archive, "python")
            with_extras = [f"{package}[{','.join(found.built_extras)}]"] if found.built_extras else []
            own = EnvironmentSpec(requirements=[archive, *with_extras], project=package)
            spec = layered(spec, own, "python")
        elif found.built_extras:
            progress.warn(f"The project is not built, so it lacks the extra {found.built_extras[0]}.")
        if config.test and "pytest" not in (package_name(each, "python") for each in spec.requirements):
            spec = layered(spec, EnvironmentSpec(requirements=["pytest"]), "python")
    spec = layered(spec, config.environment, "python")

    digest = hashlib.sha256(
        repr(sorted((name, hashlib.sha256(each).digest()) for name, each in files.items())).encode()
    )
    project = Project(
        commit=checkout.commit,
        changed=checkout.is_changed,
        digest=digest.hexdigest()[:16],
        package=package,
        archive=archive and Path(archive).parent.name,
        start=start,
        paths=roots,
        scripts={name: target for name, target in scripts.items() if name == command.words[0]},
    )
    spec = spec.updated(env=spec.env | command.env)
    config = config.updated(script=script, environment=spec, project=project, files=None)
    return with_data(Case(folder.name, config, files, folder=folder), large | data)


def _built_in_place(folder: Path, names: list[str]) -> list[str]:
    """What the user's own editable install left in the packages. git ignores it, and imports need it."""
    packages = (folder / posixpath.dirname(name) for name in names if name.endswith("/__init__.py"))
    found = (path for package in packages for pattern in _BUILT for path in package.glob(pattern))
    return [path.relative_to(folder).as_posix() for path in found if path.is_file()]


def _warn_of_absent(arguments: list[str], start: Path, folder: Path, names: list[str]) -> None:
    """Data is what git most often ignores."""
    for word in (argument.rpartition("=")[2] for argument in arguments):
        path = Path(os.path.normpath(start / word))
        name = path.relative_to(folder).as_posix() if path.is_relative_to(folder) else None
        is_listed = name and any(is_under(each, name) or is_under(name, each) for each in names)
        is_there = name == "." or word.startswith(_IN_A_SANDBOX) or (is_listed and not os.path.isabs(word))
        if word and os.path.exists(path) and not is_there:
            progress.warn(
                f"The command names {word}, which the sandbox does not have. If it reads that, give it with "
                "--data PATH:NAME, and write NAME in the command."
            )


def _warn_of_line_ends(words: list[str], files: Mapping[str, bytes]) -> None:
    for word in words:
        if word.endswith(".sh") and b"\r\n" in files.get(posixpath.normpath(word), b""):
            progress.warn(f"{word} has Windows line ends, on which a shell fails. Save it with LF.")


def _paths(folder: Path, names: list[str], data: Mapping[str, Path]) -> dict[str, Path]:
    """Each file's real path. A link leads only to other files that git does not ignore."""
    plain = {
        name: folder / name for name in sorted(names) if os.path.realpath(folder / name) == str(folder / name)
    }
    found, left_out = dict(plain), []
    for link in sorted(set(names) - plain.keys()):
        target = Path(os.path.relpath(os.path.realpath(folder / link), folder)).as_posix()
        inner = {link + name[len(target) :]: folder / name for name in plain if is_under(name, target)}
        found |= inner
        left_out += [] if inner or is_given(link, data) else [link]
    if left_out:
        progress.warn(
            f"These links lead out of the project, so they are left out: {text.listed(left_out[:5])}. "
            "Give each one that it needs with --data."
        )
    return {
        name: path for name, path in sorted(found.items()) if name != "case.toml" and not is_given(name, data)
    }


def _read(folder: Path, paths: dict[str, Path]) -> tuple[dict[str, bytes], dict[str, Path]]:
    """The files that are copied, and those that are too large for that."""
    sizes = {name: path.stat().st_size for name, path in paths.items()}
    large, size = {}, sum(sizes.values())
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if size > _MOST_COPIED and sizes[name] >= _FEWEST_BYTES_OF_DATA and not name.endswith((".py", ".so")):
            large[name], size = paths[name], size - sizes[name]
    if len(paths) > _MOST_FILES or size > 4 * _MOST_COPIED or sum(sizes.values()) > _MOST_READ_ONLY:
        tops = Counter[str]()
        for name in sizes:
            tops[name.partition("/")[0]] += 1 if len(paths) > _MOST_FILES else sizes[name]
        most = max(tops, key=tops.__getitem__)
        raise InputError(
            f"{folder} has {text.counted(len(paths), 'file')} of {format_size(sum(sizes.values()))} that git "
            f"does not ignore, which is too much to copy. The largest part is {most}.",
            f"List that in .gitignore, or give it read-only with --data {folder / most}.",
        )
    if large:
        names = [*large][:3] + ([f"{len(large) - 3} more"] if len(large) > 3 else [])
        progress.say(f"Given read-only, for size: {text.listed(names)}")
    return {name: path.read_bytes() for name, path in paths.items() if name not in large}, large
