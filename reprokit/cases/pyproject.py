"""What a project's `pyproject.toml` says of it."""

import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from reprokit.cases.files import read_text
from reprokit.errors import InputError, suggestion

_TABLES_OF_EXTRAS = ("tool.pdm.dev-dependencies", "dependency-groups", "project.optional-dependencies")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.", "Mend that line.") from None


@dataclass(frozen=True)
class Pyproject:
    table: Mapping[str, Any]

    @classmethod
    def of(cls, folder: Path) -> "Pyproject":
        """Empty where the folder has none."""
        path = folder / "pyproject.toml"
        return cls(read_toml(path) if path.is_file() else {})

    def get(self, key: str, kind: type[Any]) -> Any:
        """The value of a dotted key, or an empty one of its kind."""
        value: Any = self.table
        for part in key.split("."):
            value = value.get(part) if isinstance(value, Mapping) else None
        return value if isinstance(value, kind) else kind()

    @property
    def name(self) -> str:
        return canonicalize_name(self.get("project.name", str) or self.get("tool.poetry.name", str))

    @property
    def python(self) -> str | None:
        poetry = self.get("tool.poetry.dependencies.python", str)
        return self.get("project.requires-python", str).strip() or _poetry_specifier(poetry) or None

    @property
    def scripts(self) -> dict[str, str]:
        declared = self.get("tool.poetry.scripts", dict) | self.get("project.scripts", dict)
        return {name: target for name, target in declared.items() if isinstance(target, str)}

    @property
    def source_folders(self) -> list[str]:
        """The folders that the build back end is told to find packages in."""
        found = [
            self.get("tool.setuptools.package-dir", dict).get(""),
            *self.get("tool.setuptools.packages.find.where", list),
            *map(posixpath.dirname, map(str, self.get("tool.hatch.build.targets.wheel.packages", list))),
            *(each.get("from") for each in self.get("tool.poetry.packages", list) if isinstance(each, dict)),
            self.get("tool.pdm.build.package-dir", str),
            self.get("tool.maturin.python-source", str),
            self.get("tool.uv.build-backend.module-root", str),
        ]
        return [each for each in found if isinstance(each, str)]

    @property
    def dependencies(self) -> list[str]:
        listed = _as_list(self.get("project", dict).get("dependencies", []), "dependencies")
        return listed or [*_poetry(self.get("tool.poetry.dependencies", dict))]

    @property
    def extras(self) -> dict[str, list[Any]]:
        """The extras and the dependency groups, by normalized name."""
        declared = self.get("tool.poetry.dependencies", dict)
        found: dict[str, Any] = {
            name: [*_poetry(group.get("dependencies", {}))]
            for name, group in self.get("tool.poetry.group", dict).items()
        }
        for name, packages in self.get("tool.poetry.extras", dict).items():
            wanted = set(map(canonicalize_name, packages))
            chosen = {key: value for key, value in declared.items() if canonicalize_name(key) in wanted}
            found[name] = [*_poetry(chosen, optional=True)]
        older = [
            *self.get("tool.uv.dev-dependencies", list),
            *_poetry(self.get("tool.poetry.dev-dependencies", dict)),
        ]
        tables = [found, {"dev": older} if older else {}]
        tables += [self.get(key, dict) for key in _TABLES_OF_EXTRAS]
        merged: dict[str, list[Any]] = {}  # an extra and a group may share a name
        for name, value in (item for table in tables for item in table.items()):
            merged.setdefault(canonicalize_name(name), []).extend(_as_list(value, name))
        return merged

    def requirements(self, extras: Sequence[str] = (), elsewhere: Iterable[str] = ()) -> list[str]:
        """The dependencies with those of the extras or groups, which may name one another.

        `elsewhere` are the extras that another file lists.
        """
        known: dict[str, list[Any]] = {name: [] for name in sorted(elsewhere)} | self.extras
        found = list(self.dependencies)
        pending = list(dict.fromkeys(map(canonicalize_name, extras)))
        for name in pending:
            if name not in known:
                raise InputError(
                    f"The project has no extra or group '{name}'.",
                    suggestion(name, known) if known else "Leave out --extra.",
                )
            for entry in known[name]:
                own = re.match(r"([\w.-]+)\s*\[(.*?)\]", entry) if isinstance(entry, str) else None
                if isinstance(entry, dict):
                    named = [entry.get("include-group", "")]
                elif own and canonicalize_name(own[1]) == self.name:
                    named = own[2].replace(" ", "").split(",")
                else:
                    named, found = [], [*found, entry]
                pending += [each for each in map(canonicalize_name, named) if each not in pending]
        return found


def _as_list(value: Any, key: str) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(
            f"In pyproject.toml, {key[:60]!r} is not a list.", 'Write it as ["scipy", "numpy==1.26.4"].'
        )
    return value


def _poetry(dependencies: Mapping[str, Any], optional: bool = False) -> Iterator[str]:
    """Poetry's own table of dependencies, as requirements."""
    for name, wanted in dependencies.items():
        for choice in wanted if isinstance(wanted, list) else [wanted]:
            entry = choice if isinstance(choice, dict) else {"version": choice}
            if name == "python" or (entry.get("optional") and not optional):
                continue
            extras = f"[{','.join(entry['extras'])}]" if entry.get("extras") else ""
            if place := entry.get("path") or entry.get("git") or entry.get("url"):
                yield f"{name}{extras} @ {place}"
                continue
            pythons = re.findall(r"([<>=!~]+)([^,]+)", _poetry_specifier(entry.get("python", "")))
            markers = [f"python_full_version {sign} '{version}'" for sign, version in pythons]
            markers += [f"sys_platform == '{entry['platform']}'"] if "platform" in entry else []
            markers += [f"({entry['markers']})"] if "markers" in entry else []
            marker = f"; {' and '.join(markers)}" if markers else ""
            yield f"{name}{extras}{_poetry_specifier(str(entry.get('version', '')))}{marker}"


def _poetry_specifier(wanted: str) -> str:
    """`^1.2` as `>=1.2,<2`. Of alternatives, which a specifier cannot say, the last is taken."""
    parts = []
    for sign, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*+!]*)", wanted.rpartition("|")[2]):
        if sign not in ("^", "~"):
            parts.append(f"{sign if sign.strip('=') else '=='}{version}")
            continue
        numbers = [int(number) for number in re.findall(r"(?:^|\.)(\d+)", version)]
        first_not_zero = next((place for place, number in enumerate(numbers) if number), len(numbers) - 1)
        place = first_not_zero if sign == "^" else min(1, len(numbers) - 1)
        parts += [f">={version}", f"<{'.'.join(map(str, [*numbers[:place], numbers[place] + 1]))}"]
    return ",".join(parts)
