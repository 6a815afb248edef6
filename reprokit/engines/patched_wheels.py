"""The wheel of a pure-Python project, made with no build from that of another commit.

That is done only where the real build did nothing but copy files, and the two commits differ only in the text of
those files and in files that no build reads. In any doubt the caller builds. The new wheel keeps the old one's
description and licence texts.
"""

import base64
import hashlib
import os
import re
import tomllib
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from reprokit import paths
from reprokit.cases.snapshots import SUBMODULE, GitFile, Snapshot, hash_of
from reprokit.cases.sources import VERSION_FILE
from reprokit.environments import intact, network

Contents = dict[str, bytes]

_MOST_TRIED = 4
_LAYOUTS = ("", "src/", "lib/")
_BUILD_CODE = ("setup.py", "hatch_build.py", "pdm_build.py", "build.py")
_PYPROJECT = "pyproject.toml"
_SETTINGS = (_PYPROJECT, "setup.cfg", "hatch.toml")
_NAMES_A_FILE = re.compile(r".*\b(?:files?|path)\b.*(?:\n[ \t].*)*")
_CHECKERS = {
    "black", "codespell", "coverage", "isort", "mypy", "pylint", "pyrefly", "pyright", "pytest", "ruff", "towncrier",
    "tox", "ty",
}  # fmt: skip
_NOT_SHIPPED = re.compile(
    r"(\.\w+|tests?|testing|docs?|examples?|benchmarks?|changelog[\w.]*)/.+"
    r"|[^/]+\.(md|rst|lock|ya?ml)|tox\.ini|noxfile\.py|Makefile|CHANGES|AUTHORS"
)
_SETS_THE_VERSION = re.compile(
    rb"(?im)^\w*(?:version|major|minor|micro|patch|release)\w*\s*[:=](?:.*\n[ )].*)*.*"
)


class PureWheels:
    """The pure wheels that were really built in the same `circumstances`, and the others that they give."""

    def __init__(self, circumstances: str) -> None:
        self._circumstances = circumstances
        self._built: dict[Path, Snapshot] = {}

    def add(self, wheel: Path, source: Snapshot) -> None:
        if wheel.name.endswith("-none-any.whl"):
            self._built[wheel] = source
            # A later command may have a submodule that this one lacked.
            if all(file.mode != SUBMODULE for file in source.files.values()):
                intact.keep(self._note(source), wheel.parent.name)

    def wheel_of(self, source: Snapshot) -> Path | None:
        for each in (source, *source.relatives):
            if (kept := intact.recall(self._note(each))) and (wheel := network.cached(kept)):
                self._built[wheel] = each
                if each is source:
                    return wheel
        nearest = sorted(
            [*self._built.items()], key=lambda pair: len(pair[1].files.items() ^ source.files.items())
        )
        usable = [(wheel, each) for wheel, each in nearest if wheel.exists() and each.archive.exists()]
        tries = (patched_wheel(wheel, each, source) for wheel, each in usable[:_MOST_TRIED])
        return next(filter(None, tries), None)

    def _note(self, source: Snapshot) -> Path:
        key = hashlib.sha256(repr((self._circumstances, sorted(source.files.items()))).encode()).hexdigest()
        return paths.cache("locks") / f"{key[:24]}.built"


def patched_wheel(wheel: Path, built_from: Snapshot, source: Snapshot) -> Path | None:
    """The wheel that `source` would give, if `wheel` tells that."""
    name, version, tags = wheel.name.split("-", 2)
    with zipfile.ZipFile(wheel) as built:
        members = {each.filename: built.read(each) for each in built.infolist() if not each.is_dir()}
        modes = {each.filename: each.external_attr for each in built.infolist()}
    own = [path for path in members if re.match(r"[^/]+\.dist-info/", path)]
    about = {path.partition("/")[2]: members.pop(path) for path in own}
    then, now = dict(built_from.files), dict(source.files)
    if VERSION_FILE in then and VERSION_FILE in now and then[VERSION_FILE].hash == hash_of(version.encode()):
        del then[VERSION_FILE], now[VERSION_FILE]
        version = source.read([VERSION_FILE])[VERSION_FILE].decode()
        line = f"Version: {version}".encode()
        about["METADATA"] = re.sub(rb"(?m)^Version: .*", line, about["METADATA"], count=1)
    if then.get(_PYPROJECT) != now.get(_PYPROJECT) and _PYPROJECT in then.keys() & now.keys():
        old, new = (_for_the_build(each.read([_PYPROJECT])[_PYPROJECT]) for each in (built_from, source))
        if old == new:
            then[_PYPROJECT] = now[_PYPROJECT]
    if not re.fullmatch(r"[\w.!+]+", version) or not (files := _copied(members, then, now, source, version)):
        return None
    folder = f"{name}-{version}.dist-info"
    files |= {f"{folder}/{path}": content for path, content in about.items() if path != "RECORD"}
    rows = [f'"{path}",sha256={_digest(content)},{len(content)}\n' for path, content in files.items()]
    files[f"{folder}/RECORD"] = f"{''.join(rows)}{folder}/RECORD,,\n".encode()
    with network.draft() as draft:
        with zipfile.ZipFile(draft, "w") as patched:
            for path, content in files.items():
                member = zipfile.ZipInfo(path)
                member.external_attr = modes.get(path, 0o644 << 16)
                patched.writestr(member, content)
        return network.store(draft, f"{name}-{version}-{tags}", os.replace)


def _copied(
    members: Contents, then: dict[str, GitFile], now: dict[str, GitFile], source: Snapshot, version: str
) -> Contents | None:
    """What a build of `now` would copy, where that of `then` copied `members`."""
    if (root := _copied_from(members, then)) is None:
        return None
    tops = {(root + path).partition("/")[0] for path in members}
    changed = {name for name in {*then, *now} if then.get(name) != now.get(name)}
    edited = {name for name in changed if name in then and name in now and then[name].mode == now[name].mode}
    shipped = edited & {root + path for path in members}
    others = {name for name in changed - shipped if not _NOT_SHIPPED.fullmatch(name)}
    # Any other folder is left aside only if the real build did so, and its build files do not name it.
    aside = {name.partition("/")[0] for name in then if "/" in name} - tops
    folders = {name.partition("/")[0] for name in others}
    if not folders <= aside or any(name.partition("/")[0] in tops for name in changed - shipped):
        return None
    if any(name.endswith("/__init__.py") for name in changed - edited):
        return None
    if not _with_modules(others) <= _with_modules(then):  # a first module may make it a namespace package
        return None
    read = source.read(shipped | now.keys() & {*_BUILD_CODE, *_SETTINGS})
    if _may_read_any(read, changed, folders):
        return None
    new = {name.removeprefix(root): read[name] for name in shipped}
    if any(_changes_the_version(members[path], new[path], version) for path in new):
        return None
    return members | new


def _with_modules(names: Iterable[str]) -> set[str]:
    return {name.partition("/")[0] for name in names if name.endswith(".py")}


def _changes_the_version(old: bytes, new: bytes, version: str) -> bool:
    is_gone = f"'{version}'".encode() in old.replace(b'"', b"'") and version.encode() not in new
    return is_gone or _SETS_THE_VERSION.findall(old) != _SETS_THE_VERSION.findall(new)


def _copied_from(members: Contents, files: dict[str, GitFile]) -> str | None:
    """The folder that has each of the wheel's files, byte for byte."""
    there = {(name, file.hash) for name, file in files.items()}
    hashes = {path: hash_of(content) for path, content in members.items()}
    return next(
        (root for root in _LAYOUTS if {(root + path, hashes[path]) for path in hashes} <= there), None
    )


def _for_the_build(pyproject: bytes) -> str:
    """Its settings, without those of the tools that only check the code."""
    try:
        table = tomllib.loads(pyproject.decode())
        tools = {name: each for name, each in table.get("tool", {}).items() if name not in _CHECKERS}
    except (ValueError, AttributeError):  # such as the text of a link
        return repr(pyproject)
    return repr((table.get("build-system"), table.get("project"), tools))


def _may_read_any(build_files: Contents, names: set[str], folders: set[str]) -> bool:
    """Whether the build may take its version, its requirements or its own code from these files and folders."""
    code, settings = (
        b"\n".join(build_files.get(name, b"") for name in each).decode(errors="replace")
        for each in (_BUILD_CODE, _SETTINGS)
    )
    others = b"\n".join(build_files.get(name, b"") for name in _SETTINGS[1:]).decode(errors="replace")
    everything = "\n".join([code, others, _for_the_build(build_files.get(_PYPROJECT, b""))])
    inputs = "\n".join([code, *_NAMES_A_FILE.findall(settings)])
    searches = [(re.escape(folder), everything) for folder in folders]
    for path in map(PurePosixPath, names):
        if path.name == "__init__.py":
            searches.append((rf"__init__\.py|(import|from) +{re.escape(path.parent.name)}", code))
        elif path.suffix == ".py":
            searches.append((re.escape(path.stem), code))
        elif path.stem.upper() != "README":
            searches.append((re.escape(path.name), inputs))
    return any(re.search(rf"(?<!\w)({pattern})(?!\w)", text) for pattern, text in searches)


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
