"""Source code that a case installs. A folder is packed into an archive once, and only that is used afterwards."""

import configparser
import contextlib
import email
import gzip
import hashlib
import io
import os
import re
import tarfile
import tempfile
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from reprokit import paths
from reprokit.cases import git
from reprokit.cases.checkout import Checkout, is_in_a_repository, read_checkout, walk
from reprokit.cases.model import is_file
from reprokit.cases.requirements import package_name
from reprokit.cases.snapshots import SourceFile
from reprokit.errors import InputError
from reprokit.units import GIB, format_size

BUILD_FILES = ("pyproject.toml", "setup.py")
"""A folder can be built if it has one of these."""
NAMING_FILES = (*BUILD_FILES, "setup.cfg", "PKG-INFO")
"""These say what a package is called and what it needs."""
VERSION_FILE = ".reprokit-version"
"""For a build that would ask git for its version. An archive has no history."""
UNDATED = 315619200
"""The time of a folder's files, so that the same files give the same archive. A wheel allows none before 1980."""

_MOST_BYTES = 2 * GIB
_ASKS_GIT = re.compile(r"""setuptools[-_]scm|hatch-vcs|flit[-_]scm|source\s*=\s*["']scm""")
_LEFT_BY_TOOLS = re.compile(
    r"(.*/)?(\.(git|hg|tox|nox|eggs|reprokit)|\.\w+_cache|__pycache__|[^/]+\.(o|cpython-[^/]+\.so))"
    r"|build/(lib|(lib|temp|bdist)\.[^/]+)"
)


def is_buildable(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in BUILD_FILES)


def with_folders_packed(requirements: list[str], locate: Callable[[str], Path | None]) -> list[str]:
    """The requirements, with an archive for each that `locate` takes for a folder. Extras may follow its name."""
    packed: list[str] = []
    for text in requirements:
        place, extras = re.findall(r"(?s)^(.*?)(\[[\w,. -]+\])?$", text)[0]
        if not is_file(text) and (folder := locate(place)):
            archive = str(pack_folder(folder))
            packed += [archive, package_name(archive, "python") + extras] if extras else [archive]
        else:
            packed.append(text)
    return packed


def is_path(text: str) -> bool:
    """Whether it cannot be a package's name, since it is written as a folder's."""
    return bool(re.match(r"[./~\\]|[A-Za-z]:\\|[\w. -]+[/\\]", text))


def pack_folder(folder: Path, name: str | None = None, time: int = UNDATED) -> Path:
    """An archive of the folder as it is now, without what git ignores. The folder is only read."""
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder.", "Give a source folder, a source archive or a wheel.")
    if not is_buildable(folder):
        raise InputError(
            f"{folder} has no pyproject.toml or setup.py, so it cannot be built.",
            "Give the folder that you would give to `pip install`.",
        )
    folder = folder.resolve()
    checkout = _files_in(folder)
    names = [name for name in checkout.names if not _is_stale(folder / name)]
    label = f"g{checkout.commit[:10]}" if checkout.commit and not checkout.is_changed else "folder"
    size = sum((folder / name).lstat().st_size for name in names)
    if size > _MOST_BYTES:
        raise InputError(
            f"{folder} has {format_size(size)} of files; a source folder may have {format_size(_MOST_BYTES)}.",
            "List its data in .gitignore, or build a wheel and give that.",
        )
    return pack(read_entries(folder, names), name or folder.name, label, lambda: git.version_at(folder), time)


def commit_of(archive: str) -> str | None:
    """Where `pack_folder` made it of a checkout with no changes, the start of that commit's hash."""
    found = re.search(r"-g([0-9a-f]{10})\.tar\.gz$", archive)
    return found[1] if found else None


def pack(
    entries: Iterable[SourceFile],
    name: str,
    label: str,
    version: Callable[[], str] = lambda: "0",
    time: int = UNDATED,
) -> Path:
    """The archive NAME-LABEL.tar.gz in the cache. `name` serves where the files do not state one."""
    texts: dict[str, str] = {}
    with tempfile.TemporaryDirectory(dir=paths.cache("downloads"), prefix=".") as scratch:
        draft = Path(scratch) / "part"
        with (
            gzip.GzipFile(draft, "wb", compresslevel=1, mtime=0) as packed,
            tarfile.open(fileobj=packed, mode="w") as archive,
        ):
            for entry in entries:
                _add(archive, entry, time)
                if entry.name in NAMING_FILES:
                    texts[entry.name] = entry.content.decode("utf-8", "replace")
            if "PKG-INFO" not in texts and _ASKS_GIT.search("".join(texts.values())):
                _add(archive, SourceFile(VERSION_FILE, version().encode()), time)
        with draft.open("rb") as file:
            home = paths.cache("downloads") / hashlib.file_digest(file, "sha256").hexdigest()
        home.mkdir(exist_ok=True)
        stem = re.sub(r"[^A-Za-z0-9]+", "_", stated_name(texts) or name).strip("_") or "source"
        return draft.replace(home / f"{stem}-{label}.tar.gz")


def is_packed(path: Path) -> bool:
    """Whether `pack` made it. Any other archive may hold what `unpack` does not show."""
    return path.name.endswith(".tar.gz") and path.is_relative_to(paths.cache("downloads"))


def _add(archive: tarfile.TarFile, entry: SourceFile, time: int) -> None:
    member = tarfile.TarInfo(f"source/{entry.name}")
    member.mtime, member.mode = max(time, UNDATED), 0o755 if entry.is_program else 0o644
    if entry.is_link:
        member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(entry.content)
    else:
        member.size = len(entry.content)
    archive.addfile(member, io.BytesIO(entry.content))


def stated_name(texts: dict[str, str]) -> str | None:
    """The package's name, going by the texts of its build files."""
    name = email.message_from_string(texts.get("PKG-INFO", "")).get("Name")
    with contextlib.suppress(tomllib.TOMLDecodeError, KeyError, TypeError):
        table = tomllib.loads(texts.get("pyproject.toml", ""))
        name = name or str((table.get("project") or table["tool"]["poetry"])["name"])
    with contextlib.suppress(configparser.Error):
        settings = configparser.RawConfigParser()
        settings.read_string(texts.get("setup.cfg", ""))
        name = name or settings.get("metadata", "name")
    called = re.search(r"""\bsetup\(\s*name\s*=\s*["']([\w.-]+)["']""", texts.get("setup.py", ""))
    return name or (called[1] if called else None)


def read_entries(folder: Path, names: Iterable[str]) -> Iterator[SourceFile]:
    """A link stays a link, and nothing is read through one, so it brings nothing from outside the folder."""
    for name in names:
        path = folder / name
        if os.path.realpath(path.parent) != str(path.parent):
            continue
        if path.is_symlink():
            yield SourceFile(name, os.fsencode(os.readlink(path)), is_link=True)
        else:
            yield SourceFile(name, path.read_bytes(), is_program=bool(path.stat().st_mode & 0o100))


def _files_in(folder: Path) -> Checkout:
    # An unpacked source archive needs its generated files, which its own .gitignore may list.
    asks_git = is_in_a_repository(folder) and not (folder / "PKG-INFO").exists()
    if asks_git and (checkout := read_checkout(folder)).names:
        return checkout
    found = walk(folder, lambda path: _LEFT_BY_TOOLS.fullmatch(path.relative_to(folder).as_posix()))
    return Checkout(sorted(path.relative_to(folder).as_posix() for path in found))


def _is_stale(path: Path) -> bool:
    """Cython's output for a file that was edited since. In the archive, no file is newer than another."""
    source = path.with_suffix(".pyx") if path.suffix in (".c", ".cpp") else None
    return bool(source and source.is_file() and source.stat().st_mtime > path.lstat().st_mtime + 1)
