"""What a wheel or a source package requires, read without running any of its code."""

import contextlib
import datetime
import email
import functools
import re
import tarfile
import tomllib
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, canonicalize_version

from reprokit.cases.requirements import imported_modules
from reprokit.cases.sources import BUILD_FILES, UNDATED
from reprokit.errors import ResolveError

_WANTED = re.compile(
    r"[^/]+/(PKG-INFO|pyproject\.toml|setup\.py|(.+/)?Cargo\.lock|([^/]+/)?[^/]+\.egg-info/requires\.txt)"
)
_NATIVE = re.compile(r"\.(c|cc|cpp|cxx|pyx)$")
_FORTRAN = re.compile(r"(?!.*/(tests?|docs?)/).*\.f(90|95)?", re.IGNORECASE)
_BUILDS_RUST = re.compile(r"maturin|setuptools.rust|meson|cargo")
_LINKED = {b"\0libgfortran.so.5\0": "libgfortran5", b"\0libopenblas.so.0\0": "libopenblas"}
_LARGEST_PROGRAM = 256 << 20
LARGEST_FILE = 8 << 20


@dataclass(frozen=True)
class Distribution:
    requires: list[Requirement]
    build_requires: list[Requirement]
    has_native_code: bool
    has_fortran: bool
    has_rust: bool
    crates: list[dict[str, object]]
    """The packages of its Cargo.lock."""
    is_buildable: bool
    backend: str
    backend_path: list[str]
    setup_imports: set[str]
    """What a setup.py imports, if nothing lists the build's requirements."""
    requires_python: str
    release: tuple[str, str] | None
    """The name and version, if it was made to be published."""
    changed: datetime.date | None
    """The day of its newest file."""


def wheel_metadata(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            return (
                archive.open(metadata_member(archive, path.name))
                .read(LARGEST_FILE)
                .decode("utf-8", "replace")
            )
    except (zipfile.BadZipFile, EOFError) as error:
        raise ResolveError(f"{path.name} cannot be read: {error}.", "Use another file or release.") from None


def linked_libraries(wheel: Path) -> list[str]:
    """The conda packages that a wheel needs because it was built with Fortran. A published wheel holds its own."""
    with (
        contextlib.suppress(zipfile.BadZipFile),
        zipfile.ZipFile(wheel) as archive,
    ):  # resolving tells of that
        members = (each for each in archive.infolist() if each.filename.endswith(".so"))
        programs = (archive.open(each).read(_LARGEST_PROGRAM) for each in members)
        return [name for program in programs for mark, name in _LINKED.items() if mark in program]
    return []


def metadata_member(wheel: zipfile.ZipFile, filename: str) -> zipfile.ZipInfo:
    """The wheel's own METADATA. It may hold those of packages that it bundles too."""
    found = [each for each in wheel.infolist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", each.filename)]
    if not found:
        raise zipfile.BadZipFile("it has no METADATA")
    own = canonicalize_name(filename.partition("-")[0])
    return max(found, key=lambda each: canonicalize_name(each.filename.partition("-")[0]) == own)


@functools.cache
def requirements_in(metadata: str) -> list[Requirement]:
    return _parsed(email.message_from_string(metadata).get_all("Requires-Dist") or [])


def describes(metadata: str, wheel_name: str) -> bool:
    """Whether the metadata names the wheel's project and version. Some leave out a local part such as +cpu."""
    fields = email.message_from_string(metadata)
    said, named = (
        (canonicalize_name(name.strip()), canonicalize_version(version.strip().partition("+")[0]))
        for name, version in ([fields.get("Name", ""), fields.get("Version", "")], wheel_name.split("-")[:2])
    )
    return said == named


def read_distribution(path: Path) -> Distribution:
    """A source package's requirements are those that its author's build wrote into it."""
    try:
        return _distribution(*_read_archive(path))
    except (zipfile.BadZipFile, tarfile.TarError, ValueError, EOFError, TypeError, AttributeError) as error:
        raise ResolveError(f"{path.name} cannot be read: {error}.", "Use another file or release.") from None


def _distribution(names: list[str], texts: dict[str, str], time: float) -> Distribution:
    settings = tomllib.loads(texts.get("pyproject.toml", ""))
    project, system = settings.get("project", {}), settings.get("build-system", {})
    metadata = email.message_from_string(texts.get("PKG-INFO", ""))
    requires = metadata.get_all("Requires-Dist") or _egg_requirements(texts.get("requires.txt", ""))
    pythons = ""
    with contextlib.suppress(InvalidSpecifier):  # pip ignores these too
        pythons = str(SpecifierSet(project.get("requires-python") or metadata.get("Requires-Python", "")))
    imports = set() if "requires" in system else imported_modules(texts.get("setup.py", ""))
    tools = " ".join(system.get("requires", [])) + texts.get("setup.py", "")
    has_rust = any(name.endswith(".rs") for name in names) and bool(_BUILDS_RUST.search(tools))
    return Distribution(
        requires=_parsed(requires if metadata else project.get("dependencies", [])),
        build_requires=_parsed([*(system.get("requires") or ["setuptools>=40.8"]), "wheel"]),
        has_native_code=any(map(_NATIVE.search, names)),
        has_fortran=any(map(_FORTRAN.fullmatch, names)),
        has_rust=has_rust,
        crates=[*map(dict, tomllib.loads(texts.get("Cargo.lock", "") * has_rust).get("package", []))],
        is_buildable=any(name in texts for name in BUILD_FILES),
        backend=system.get("build-backend", "setuptools.build_meta:__legacy__"),
        backend_path=system.get("backend-path", []),
        setup_imports={canonicalize_name(name) for name in imports},
        requires_python=pythons,
        release=(metadata["Name"], metadata["Version"]) if metadata["Name"] else None,
        changed=datetime.date.fromtimestamp(time) if UNDATED < time < 1 << 32 else None,
    )


def _read_archive(path: Path) -> tuple[list[str], dict[str, str], float]:
    """All the names in it, the text of its metadata files by base name, and the time of its newest file."""
    found: dict[str, bytes] = {}
    time = 0.0
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            for name in filter(_WANTED.fullmatch, names):
                found[name] = archive.open(name).read(LARGEST_FILE)
    else:
        with tarfile.open(path) as tar:
            names = tar.getnames()
            for member in tar:
                time = max(time, member.mtime)
                if _WANTED.fullmatch(member.name) and member.isfile() and (file := tar.extractfile(member)):
                    found[member.name] = file.read(LARGEST_FILE)
    deepest_first = sorted(found, key=lambda name: -name.count("/"))
    return names, {Path(name).name: found[name].decode("utf-8", "replace") for name in deepest_first}, time


def _egg_requirements(text: str) -> list[str]:
    """setuptools' `requires.txt`, whose `[extra:marker]` headings apply to the lines under them."""
    requirements, condition = [], ""
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line[1:-1].partition(":")
            condition = " and ".join(
                filter(None, [extra and f'extra == "{extra}"', marker and f"({marker})"])
            )
        else:
            requirements.append(f"{line}; {condition}" if condition else line)
    return requirements


def _parsed(lines: Iterable[str]) -> list[Requirement]:
    requirements = []
    for line in lines:
        try:
            requirements.append(Requirement(line))
        except InvalidRequirement:
            # Old packages have specifiers such as `>=1.0.*` that pip once let through.
            name = re.match(r"\s*([A-Za-z0-9][\w.-]*)", line)
            if name and "extra" not in line:
                requirements.append(Requirement(name[1].rstrip("._-")))
    return requirements
