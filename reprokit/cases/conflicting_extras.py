"""Which version of a package a `uv.lock` means, where extras or groups that conflict each have their own."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from packaging.markers import Marker

from reprokit.cases.markers import holds_on_linux

Entry = dict[str, Any]
"""The lock, one of its packages, or one's dependency on another."""

_TABLES = ("optional-dependencies", "dev-dependencies")
# uv's name for the extra `cpu` of the project `app` is `extra-3-app-cpu`.
_QUESTION = re.compile(r"extra (==|!=) '(?:extra|group|project)-(\d+)-([\w.-]+)'")


def versions_in_use(lock: Entry, project: str, extras: Collection[str]) -> dict[str, dict[str, str]]:
    """By name, the versions that go with these extras of the project on Linux, each with where it applies."""
    chosen = {(project, extra) for extra in ("", *extras)}
    rivals = (each for conflict in lock["conflicts"] for each in conflict)
    left_out = {(each["package"], each.get("extra") or each.get("group", "")) for each in rivals} - chosen
    named: dict[str, list[Entry]] = {}
    for package in lock["package"]:
        named.setdefault(package["name"], []).append(package)
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    reached = [
        (package, extra)
        for package in named.get(project, [])
        for extra in ("", *(name for key in _TABLES for name in package.get(key, {})))
        if (project, extra) not in left_out
    ]
    for package, extra in reached:
        for need in _needs(package, extra):
            for other in named[need["name"]]:
                if any(need.get(key, other.get(key)) != other.get(key) for key in ("version", "source")):
                    continue
                marker = f"({_any_of([need.get('marker', '')])}) and ({_any_of(other.get('resolution-markers', []))})"
                marker = _answered(marker, chosen)
                if holds_on_linux(Marker(marker)):
                    found[other["name"]][other.get("version", "")].append(marker)
                    more = ((other, each) for each in ("", *need.get("extra", [])))
                    reached += [each for each in more if each not in reached]
    return {
        name: {
            version: _any_of(markers) if len(versions) > 1 else "" for version, markers in versions.items()
        }
        for name, versions in found.items()
    }


def _needs(package: Entry, extra: str) -> list[Entry]:
    if not extra:
        return list(package.get("dependencies", []))
    return [need for key in _TABLES for need in package.get(key, {}).get(extra, [])]


def _any_of(markers: Iterable[str]) -> str:
    return " or ".join(f"({marker})" for marker in dict.fromkeys(markers) if marker) or "os_name == 'posix'"


def _answered(marker: str, chosen: set[tuple[str, str]]) -> str:
    def answer(found: re.Match[str]) -> str:
        length, words = int(found[2]), found[3]
        is_chosen = (words[:length], words[length + 1 :]) in chosen
        return f"os_name {'==' if is_chosen == (found[1] == '==') else '!='} 'posix'"

    return _QUESTION.sub(answer, marker)
