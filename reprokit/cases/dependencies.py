"""The environment that a folder's own files ask for."""

import glob
import itertools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from reprokit import progress, text
from reprokit.cases import layout, sources
from reprokit.cases.files import is_within, text_in
from reprokit.cases.markers import holds_on_linux
from reprokit.cases.model import EnvironmentSpec, is_file
from reprokit.cases.pyproject import Pyproject
from reprokit.cases.requirement_files import ListedRequirements, declared_in, read_listing
from reprokit.cases.requirements import overridden
from reprokit.errors import InputError

REQUIREMENTS = "requirements.txt"
_LOCKS = ("uv.lock", "pylock.toml", "poetry.lock")
_NOT_READ = (
    "requirements*.txt",
    "requirements/*.txt",
    "pylock.*.toml",
    "environment.y*ml",
    "Pipfile",
    "pdm.lock",
)
_PINNED_PYTHON = re.compile(
    r"\s*(?:c?python[-@]?)?(3\.(?:[6-9]|[1-9]\d))(?!\d)(?:\.\w*\d)?(t|\+freethreaded)?"
)


@dataclass(frozen=True)
class Dependencies:
    spec: EnvironmentSpec = field(default_factory=EnvironmentSpec)
    installs_project: bool = False
    """A file lists the project's own folder, as `-e .` does."""
    built_extras: Sequence[str] = ()
    """The chosen extras that only the built wheel lists."""


def of_project(
    folder: Path, given: Sequence[Path] = (), extras: Sequence[str] = (), more: Sequence[Path] = ()
) -> Dependencies:
    """From `pyproject.toml`, with the `given` files or else the folder's own lock and `requirements.txt`."""
    pyproject = Pyproject.of(folder)
    files = list(given) or [*_present(folder, _LOCKS)[:1], *_present(folder, [REQUIREMENTS])]
    listings = [read_listing(path, None if given else folder, pyproject.name, extras) for path in files]
    if not given and len(listings) == 2:
        _keep_locked_versions(listings[0], listings[1], files[0].name)
    files += [path for path in more if is_within(path, folder)]
    listings += [read_listing(path, folder) for path in files[len(listings) :]]
    used = ["pyproject.toml"] * bool(pyproject.dependencies) + [_shown(path, folder) for path in files]
    if used:
        progress.say(f"Packages come from {text.listed(used)}")
    warn_of_unread(folder, files, [REQUIREMENTS] if used else _NOT_READ)

    paths = [_split(each) for listing in listings for each in listing.paths]
    own = [names for path, names in paths if path.resolve() == folder]
    of_the_build = layout.extras_of_the_build(folder) - pyproject.extras.keys()
    built = [name for name in extras if canonicalize_name(name) in of_the_build]
    extras = list(extras)
    for name in itertools.chain(*own):
        (extras if canonicalize_name(name) in pyproject.extras else built).append(name)
    declared = declared_in(pyproject, "pyproject.toml", pyproject.requirements(extras, of_the_build))
    declared.python, declared.places = _python(folder, pyproject), _uv_sources(folder, pyproject)
    if not files and (top := _workspace_above(folder)) and (top / "uv.lock").is_file():
        progress.warn(
            f"The workspace's lock is not read. To use it, give `--requirements {top / 'uv.lock'}`."
        )
    spec = _spec([declared, *listings], folder, pyproject.name, is_trusted=bool(given))
    return Dependencies(spec, bool(own), built)


def of_files(files: Sequence[Path]) -> EnvironmentSpec:
    """From the files that the user named, for a case that is no project."""
    listings = [read_listing(path, None) for path in files]
    for path, listing in zip(files, listings, strict=True):
        if listing.needs:  # such a lock says which versions, and the project beside it which packages
            listing.requirements = Pyproject.of(path.parent).dependencies
    return _spec(listings, None, "", is_trusted=True)


def are_listed_in(folder: Path) -> bool:
    return bool(_present(folder, [REQUIREMENTS, "pyproject.toml", *_LOCKS]))


def warn_of_unread(folder: Path, files: Sequence[Path], patterns: Sequence[str] = (REQUIREMENTS,)) -> None:
    others = [path for pattern in patterns for path in folder.glob(pattern)]
    if unread := [path for path in others if path.resolve() not in map(Path.resolve, files)]:
        names = text.listed(sorted(path.relative_to(folder).as_posix() for path in unread))
        progress.warn(
            f"No package was taken from {names}. To use a requirements file, give it with --requirements."
        )


def _shown(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name


def _present(folder: Path, names: Sequence[str]) -> list[Path]:
    return [folder / name for name in names if (folder / name).is_file() and is_within(folder / name, folder)]


def _keep_locked_versions(lock: ListedRequirements, plain: ListedRequirements, lock_name: str) -> None:
    """A requirements.txt beside a lock is often an old export of it."""
    pins: dict[str, list[str]] = {}  # a package may have a version for each Python
    for pin in map(Requirement, [*lock.requirements, *lock.constraints]):
        pins.setdefault(canonicalize_name(pin.name), []).extend(each.version for each in pin.specifier)
    differing = []
    for place, wanted in enumerate(map(Requirement, plain.requirements)):
        versions = pins.get(canonicalize_name(wanted.name))
        if versions and not any(wanted.specifier.contains(each, True) for each in versions):
            wanted.specifier = SpecifierSet()
            plain.requirements[place] = str(wanted)
            differing += [] if wanted.name in differing else [wanted.name]
    if differing:
        progress.warn(
            f"{lock_name} and {REQUIREMENTS} differ on {text.listed(differing[:6])}, and the lock is followed. "
            f"For the other, give `--requirements {REQUIREMENTS}`."
        )


def _python(folder: Path, pyproject: Pyproject) -> str | None:
    try:
        allowed = SpecifierSet(pyproject.python or "")
    except InvalidSpecifier:
        raise InputError(
            f"pyproject.toml asks for Python {pyproject.python!r:.60}.",
            'Write it as requires-python = ">=3.9".',
        ) from None
    for path in _present(folder, [".python-version"]):
        found = _PINNED_PYTHON.match(text_in(path))
        if found and f"{found[1]}.20" in allowed:
            return found[1] + "t" * bool(found[2])
    return str(allowed) or None


def _uv_sources(folder: Path, pyproject: Pyproject) -> dict[str, str]:
    places: dict[str, str] = {}
    for key, source in pyproject.get("tool.uv.sources", dict).items():
        name = canonicalize_name(key)
        match source:
            case {"path": path}:
                places[name] = os.path.join(folder, path)
            case {"git": address}:
                places[name] = str(address)
            case {"workspace": True} if member := _members(_workspace_above(folder) or folder).get(name):
                places[name] = member
    return places


def _workspace_above(folder: Path) -> Path | None:
    top = layout.project_around(folder.parent)
    return top if top and not (folder / ".git").exists() and str(folder) in _members(top).values() else None


def _members(top: Path) -> dict[str, str]:
    """By name, the folders of a uv workspace. The index may have a stranger's package of such a name."""
    patterns = [str(each) for each in Pyproject.of(top).get("tool.uv.workspace.members", list)]
    found = [top / name for pattern in patterns for name in glob.glob(pattern, root_dir=top)]
    inside = [path.resolve() for path in (top, *found) if is_within(path, top)]
    return {Pyproject.of(path).name: str(path) for path in inside}


def _spec(
    listings: list[ListedRequirements], folder: Path | None, own_name: str, is_trusted: bool
) -> EnvironmentSpec:
    places = {
        name: place for listing in listings for name, place in listing.places.items() if name != own_name
    }
    constraints = _for_linux(each for listing in listings for each in listing.constraints)
    wanted = _for_linux(each for listing in listings for each in listing.requirements)
    overrides = list(dict.fromkeys(each for listing in listings for each in listing.overrides))
    wanted = _for_linux(map(str, overridden(map(Requirement, wanted), [*map(Requirement, overrides)])))
    wanted += sorted((_needed(wanted, listings) - set(map(_name, wanted))) & places.keys())
    paths = [each for listing in listings for each in listing.paths]
    requirements: list[str] = []
    unbound = []
    for requirement in map(Requirement, wanted):
        name = canonicalize_name(requirement.name)
        place = places.get(name) or requirement.url
        if place and place.startswith("file:///") and not os.path.exists(place.removeprefix("file://")):
            unbound.append(name)  # `pip freeze` writes where conda built it
            requirements.append(name)
        elif place and not re.match(r"[\w+]+://|git@", place := re.sub(r"^file:(//)?", "", place)):
            extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
            paths.append(os.path.join(folder or Path.cwd(), place) + extras)
        elif name != own_name:
            requirements.append(
                f"{name} @ {place}" if place else _constrained(requirement, constraints + wanted)
            )
    if unbound:
        progress.warn(f"The paths of {text.listed(unbound[:6])} do not exist, so any version is taken.")
    return EnvironmentSpec(
        python=next((listing.python for listing in listings if listing.python), None),
        requirements=list(dict.fromkeys([*requirements, *_local_packages(paths, folder, is_trusted)])),
        constraints=constraints,
        overrides=overrides,
    )


def _needed(requirements: list[str], listings: list[ListedRequirements]) -> set[str]:
    """The names of these packages and of all that a lock says they depend on."""
    names = [*map(_name, requirements)]
    for name in names:
        names += [each for listing in listings for each in listing.needs.get(name, ()) if each not in names]
    return set(names)


def _constrained(requirement: Requirement, constraints: list[str]) -> str:
    """A pin among the requirements also decides the date and the Python, which a constraint does not."""
    for constraint in (Requirement(each) for each in constraints if _name(each) == _name(requirement.name)):
        if not constraint.marker:
            requirement.specifier &= constraint.specifier
    for pin in [each for each in requirement.specifier if each.operator == "==" and "*" not in each.version]:
        if requirement.specifier.contains(pin.version, True):
            requirement.specifier = SpecifierSet(str(pin))
    return str(requirement)


def _local_packages(paths: list[str], folder: Path | None, is_trusted: bool) -> list[str]:
    kept = []
    for each in paths:
        path = _split(each)[0]
        if not is_trusted and not is_within(path, folder):
            progress.warn(f"{os.path.normpath(path)} is outside the project, so only --with can install it.")
        elif path.resolve() != folder:
            kept.append(os.path.normpath(each))
    return sources.with_folders_packed(kept, lambda place: None if is_file(place) else Path(place))


def _split(place: str) -> tuple[Path, list[str]]:
    """A path and the extras after it."""
    path, extras = re.findall(r"(?s)^(.*?)(?:\[([\w,. -]+)\])?$", place)[0]
    return Path(path), extras.replace(",", " ").split()


def _name(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement)[0])


def _for_linux(requirements: Iterable[str]) -> list[str]:
    """One for another system must go now, or it could be taken for the framework that the case wants."""
    return [each for each in requirements if holds_on_linux(Requirement(each).marker)]
