"""From lists and ranges of versions to the environments of a matrix."""

import dataclasses
import datetime
import itertools
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reprokit.axes.projects import PackageReleases, VersionRange, at_its_own_date
from reprokit.cases.case import Case
from reprokit.cases.overrides import Overrides, is_list
from reprokit.cases.requirements import package_name
from reprokit.environments.target import FREE_THREADED, PYTHONS, is_free_threaded, number
from reprokit.errors import InputError

MOST_CELLS = 200
_NUMBER = re.compile(r"v?(\d+(?:\.\d+)*)(?:\.[x*])?")


@dataclass(frozen=True)
class Cell:
    """The case in one environment. That of a plain run has no label."""

    case: Case
    label: str | None = None


@dataclass(frozen=True)
class _Value:
    """One entry of an axis."""

    wanted: str
    label: str
    is_reporters: bool = True
    """Whether the reporter's date applies to it."""


def cells_of(case: Case, overrides: Overrides) -> list[Cell]:
    """The case under the flags, once for each combination of the versions that they list."""
    if not overrides.lists:
        return [Cell(overrides.apply(case))]
    listed = {name: text for name, text in overrides.versions.items() if is_list(text)}
    cleared: dict[str, Any] = dict.fromkeys(listed)
    base = dataclasses.replace(overrides, matrix=[], **cleared).apply(case)

    single = [PackageReleases.named(name, base) for name in overrides.frameworks if name not in listed]
    named = [
        (PackageReleases.named(name, base), listed.pop(name))
        for name in overrides.frameworks
        if name in listed
    ]
    named += [_named_list(text, base) for text in overrides.matrix]
    given = [project for project, _ in named] + single
    if twice := [project for project in given if given.count(project) > 1]:
        raise InputError(f"The versions of {twice[0].title} are given twice.", "Put them in one list.")
    packages = [_releases(project, text, base, bool(overrides.as_of)) for project, text in named]
    runtimes = [_runtimes(name, text) for name, text in listed.items()]
    if (count := math.prod(map(len, packages + runtimes))) > MOST_CELLS:
        raise InputError(
            f"That matrix has {count:,} environments, and one run takes at most {MOST_CELLS}.",
            "List fewer versions, or let `reprokit bisect` choose among them.",
        )

    cells = []
    for releases, versions in itertools.product(itertools.product(*packages), itertools.product(*runtimes)):
        runtime = {name: value.wanted for name, value in zip(listed, versions, strict=True)}
        cell = base.with_environment(**runtime)
        for (project, _), value in zip(named, releases, strict=True):
            cell = project.pinned(cell if value.is_reporters else at_its_own_date(cell), value.wanted)
        cells.append(Cell(cell, ", ".join(value.label for value in releases + versions)))
    return cells


def _named_list(text: str, case: Case) -> tuple[PackageReleases, str]:
    name, _, versions = text.partition("=")
    versions = versions.lstrip("=")
    if not versions.strip(", "):
        raise InputError(
            f"--matrix {text} lists no versions.", "Write it as --matrix scipy=1.6,1.7.0,latest."
        )
    if name.lower() in ("python", "node"):
        raise InputError(
            f"--matrix is for packages, and {name} is none.", f"Write --{name.lower()} {versions}."
        )
    return PackageReleases.named(name, case), versions


def _words(text: str) -> list[str]:
    words = [word.strip() for word in text.split(",") if word.strip()]
    if not words:
        raise InputError(f"'{text}' lists no versions.", "Write them as 2.8,2.9 or 2.8..2.12.")
    return words


def _runtimes(name: str, text: str) -> list[_Value]:
    versions = []
    for word in _words(text):
        if not is_list(word):
            versions.append(word)
            continue
        ends = word.split("..")
        span = VersionRange.parse("..".join(map(number, ends)))
        if name == "node" and not (span.first and span.last):
            raise InputError(f"The range {word} is open.", "Give both ends for Node, such as 16..22.")
        # Node's odd versions are short-lived, and conda-forge lacks most of them.
        pythons = FREE_THREADED if any(map(is_free_threaded, ends)) else PYTHONS
        known = pythons if name == "python" else map(str, range(12, 100, 2))
        found = [version for version in known if number(version) in span]
        if not found:
            raise InputError(f"The range {word} holds no {name.title()} that reprokit has.", "List versions.")
        versions += found
    return [_Value(version, f"{name.title()} {version}") for version in dict.fromkeys(versions)]


def _releases(project: PackageReleases, text: str, case: Case, is_dated: bool) -> list[_Value]:
    """The reporter's entry is the case's own release or, where it has none and --as-of was given, the first."""
    words: list[str] = []
    exact: set[str] = set()  # typed, 1.0 is a series, but in a range it is the release of that name
    for word in _words(text):
        in_range = [each.name for each in project.releases(VersionRange.parse(word))] if is_list(word) else []
        words += in_range or [word]
        exact.update(in_range)
    own = project.asked_for(case) or "latest"
    within = [word for word in words if own != "latest" and (word == own or _is_within(word, own))]
    matching = [own] if own in exact else within
    reporters = matching[-1] if matching else words[0] if is_dated else None

    values: dict[str, _Value] = {}
    for word in words:
        if word.endswith(".whl"):
            value = _wheel(project, word, [other.label for other in values.values()])
        else:
            as_of = case.config.environment.as_of if word == reporters else None
            version = word if word in exact else _release(project, word, as_of)
            value = _Value(version, f"{project.title} {version}")
        values.setdefault(value.wanted, dataclasses.replace(value, is_reporters=word == reporters))
    return list(values.values())


def _release(project: PackageReleases, word: str, as_of: datetime.date | None) -> str:
    """The release that `2.8` or `latest` stands for. Any other word is left for resolving to judge."""
    known = [each for each in project.releases() if word == "latest" or _is_within(each.name, word)]
    if word in (each.name for each in known) and word.count(".") > 1:
        return word
    timely = [each for each in known if not as_of or not each.date or each.date <= as_of]
    usable = [each for each in timely if not each.yanked] or timely or known[:1]
    return usable[-1].name if usable else word


def _wheel(project: PackageReleases, word: str, taken: list[str]) -> _Value:
    path = Path(word).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"The wheel {word} does not exist.", "Give its path.")
    version = next(iter(path.name.split("-")[1:]), "")
    if not project.version_in({package_name(path.name, "python"): version}):
        raise InputError(f"{path.name} is not a wheel of {project.title}.", "Pass it with --with instead.")
    # A path would tell the report's readers about this machine.
    labels = (
        f"{project.title} {version} (local wheel{f' {n}' if n > 1 else ''})" for n in itertools.count(1)
    )
    return _Value(str(path), next(label for label in labels if label not in taken))


def _is_within(version: str, series: str) -> bool:
    """Whether 2.8.4 is within 2.8."""
    numbers = _NUMBER.fullmatch(series)
    return bool(numbers and f"{version}.".startswith(f"{numbers[1]}."))
