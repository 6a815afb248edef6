"""Reading pip's requirements files, `uv.lock`, `poetry.lock` and `pylock.toml`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from reprokit import progress, text
from reprokit.cases.conflicting_extras import versions_in_use
from reprokit.cases.files import is_within
from reprokit.cases.model import is_file
from reprokit.cases.pyproject import Pyproject, read_toml
from reprokit.cases.sources import is_buildable, is_path
from reprokit.errors import InputError

_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links")


@dataclass
class ListedRequirements:
    """What files ask for."""

    requirements: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    """Folders and wheels, each absolute and with its extras."""
    python: str | None = None
    places: dict[str, str] = field(default_factory=dict)
    """By name, the path or address of each locked package that is on no index."""
    needs: dict[str, set[str]] = field(default_factory=dict)
    """By name, the packages that a locked one depends on."""


def read_listing(
    path: Path, within: Path | None, project: str = "", extras: Sequence[str] = ()
) -> ListedRequirements:
    """A stranger may have written the file, so it names nothing outside `within`. None is for the user's own.

    A lock is read for these extras of the project, which is by default the one beside it.
    """
    if not path.exists() or path.is_dir():
        raise InputError(f"{path} is not a file.", "Give --requirements a requirements.txt or a lock file.")
    if path.suffix not in (".toml", ".lock"):
        listed = ListedRequirements()
        _read_pip(path, within, listed, False, [])
        return listed
    table = read_toml(path)
    if "project" in table or "tool" in table:
        declared = Pyproject(table)
        return declared_in(declared, path.name, declared.dependencies)
    try:
        return _pylock(table, path) if "lock-version" in table else _lock(table, path, project, extras)
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(
            f"{path} is not a lock that reprokit can read.",
            "Lock it again, or export it as a requirements.txt and give that with --requirements.",
        ) from None


def declared_in(pyproject: Pyproject, origin: str, requirements: list[str]) -> ListedRequirements:
    of_uv = (pyproject.get(f"tool.uv.{kind}-dependencies", list) for kind in ("constraint", "override"))
    wanted, constraints, overrides = (
        [str(checked(each, origin)) for each in listed] for listed in (requirements, *of_uv)
    )
    return ListedRequirements(wanted, constraints, overrides, python=pyproject.python)


def checked(requirement: object, origin: str) -> Requirement:
    try:
        return Requirement(str(requirement))
    except InvalidRequirement:
        raise InputError(
            f"{origin}: {str(requirement)[:80]!r} is not a requirement.", "Write it as scipy or scipy==1.7.0."
        ) from None


def _read_pip(
    path: Path, within: Path | None, listed: ListedRequirements, constrains: bool, above: list[Path]
) -> None:
    if path.resolve() in above:
        return
    # pip reads a path from where it is run, which is the project's folder.
    top = within or next(filter(is_buildable, path.resolve().parents[:2]), path.parent)
    for number, line in _logical_lines(path):
        origin, option = f"{path.name}, line {number}", _OPTION.fullmatch(line)
        flag, value = (option[1], option[2].strip("\"'")) if option else (None, line)
        if flag in ("-r", "--requirement", "-c", "--constraint"):
            other = path.parent / value
            if "://" in value or not is_within(other, within) or not os.path.isfile(other):
                raise InputError(
                    f"{origin} names {value[:80]!r}, which is not a file of the project.",
                    "Put that file in the project, or give this one with --requirements.",
                )
            is_constraint = constrains or flag in ("-c", "--constraint")
            _read_pip(other, within, listed, is_constraint, [*above, path.resolve()])
        elif flag in _INDEX_OPTIONS:
            progress.warn(
                f"{origin} names a place to find packages. Only one that you give with --index is used."
            )
        elif flag in (None, "-e", "--editable"):
            _add(re.split(r"\s+--\w", value)[0], origin, top, listed, constrains)


def _add(value: str, origin: str, top: Path, listed: ListedRequirements, constrains: bool) -> None:
    if re.match(r"[\w+]+://", value) and not value.startswith("file:"):
        if not (egg := re.search(r"[#&]egg=([\w.-]+)", value)):
            progress.warn(
                f"{origin} is an address, so it is left out. Download it, and give its folder or wheel with --with."
            )
            return
        value = f"{egg[1]} @ {value}"
    value = re.sub(r"^file:(?://)?", "", value)
    if "@" not in value and (is_path(value) or is_file(value)):
        listed.paths += [] if constrains else [os.path.join(top, value.partition(";")[0].strip())]
    else:
        (listed.constraints if constrains else listed.requirements).append(str(checked(value, origin)))


def _logical_lines(path: Path) -> list[tuple[int, str]]:
    lines: list[tuple[int, str]] = []
    for number, raw in enumerate(text.decode(path.read_bytes(), "replace").split("\n"), 1):
        line = re.sub(r"(^|\s)#.*", "", raw).strip()
        if lines and lines[-1][1].endswith("\\"):
            lines[-1] = lines[-1][0], f"{lines[-1][1][:-1]} {line}"
        elif line:
            lines.append((number, line))
    return [(number, line.rstrip("\\ ")) for number, line in lines]


def _pylock(table: dict[str, Any], path: Path) -> ListedRequirements:
    """It lists all that is to be installed."""
    listed = ListedRequirements(python=table.get("requires-python"))
    for package in table["packages"]:
        name = package["name"]
        marker = _without_groups(package.get("marker", ""), table.get("default-groups", []))
        place = package.get("directory") or package.get("vcs") or package.get("archive") or {}
        if "path" in place:
            listed.paths.append(os.path.join(path.parent, place["path"]))
        else:
            wanted = f"{name} @ {place['url']} " if place else f"{name}=={package['version']}"
            listed.requirements.append(_written(wanted, marker, path))
    return listed


def _without_groups(marker: str, default_groups: list[str]) -> str:
    """The marker with its questions about extras and groups answered, as a default installation would."""

    def answer(found: re.Match[str]) -> str:
        is_in = found[3] == "dependency_groups" and found[1] in default_groups
        return f"os_name {'==' if is_in != bool(found[2]) else '!='} 'posix'"

    return re.sub(r"""["']([\w.-]+)["']\s+(not\s+)?in\s+(extras|dependency_groups)\b""", answer, marker)


def _lock(table: dict[str, Any], path: Path, project: str, extras: Sequence[str]) -> ListedRequirements:
    """uv's and Poetry's hold every extra and group, so they only say which version a package has."""
    listed = ListedRequirements(python=table.get("requires-python"))
    packages = table["package"]
    names = [canonicalize_name(package["name"]) for package in packages]
    for each in table.get("manifest", {}).get("overrides", []):
        wanted = f"{each['name']}[{','.join(each.get('extras', []))}]{each.get('specifier', '')}"
        listed.overrides.append(_written(wanted, each.get("marker", ""), path))
    in_use = {}
    if table.get("conflicts"):
        own = project or Pyproject.of(path.parent).name
        in_use = versions_in_use(table, own, [*map(canonicalize_name, extras)])
    for name, package in zip(names, packages, strict=True):
        source = package.get("source", {})
        needs = (each["name"] if isinstance(each, dict) else each for each in package.get("dependencies", ()))
        listed.needs.setdefault(name, set()).update(map(canonicalize_name, needs))
        if folder := source.get("editable") or source.get("directory") or source.get("path"):
            listed.places[name] = os.path.join(path.parent, folder)
        elif "type" not in source and (address := source.get("git") or source.get("url")):
            listed.places[name] = address
        elif "virtual" not in source and source.get("type") in (None, "legacy"):
            marker: str | None = ""
            if in_use:
                marker = in_use.get(name, {}).pop(package["version"], None)
            elif names.count(name) > 1:
                marker = _marker_of(package) or None
            if marker is not None:
                listed.constraints.append(_written(f"{name}=={package['version']}", marker, path))
    # Poetry's ends with its metadata, and may leave out a package on purpose. uv's leaves out none.
    if "metadata" not in table and (lost := set().union(*listed.needs.values()) - set(names)):
        raise InputError(f"{path} is cut: it needs {min(lost)}, and has no entry for it.", "Lock it again.")
    return listed


def _written(wanted: str, marker: str, origin: Path) -> str:
    return str(checked(f"{wanted}; {marker}" if marker else wanted, origin.name))


def _marker_of(package: dict[str, Any]) -> str:
    """Where one of a package's several versions applies."""
    poetry = package.get("markers", {})
    markers = package.get("resolution-markers") or ([poetry] if isinstance(poetry, str) else poetry.values())
    return " or ".join(f"({marker})" for marker in markers)
