"""A Python project's releases: which index they come from, when they came out, and their files."""

import contextlib
import datetime
import functools
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from reprokit.environments import listings, network, python_indexes
from reprokit.environments.listings import File as File
from reprokit.environments.python_indexes import Index
from reprokit.errors import NetworkError, ResolveError

_turns: dict[tuple[Index, str], threading.Lock] = {}


@dataclass(frozen=True)
class PypiRelease:
    version: Version
    files: tuple[File, ...]
    presumed_date: datetime.date | None = None
    """Its day as told by other means than its own index."""

    @functools.cached_property
    def date(self) -> datetime.date | None:
        """The earliest day known for it. An index such as PyTorch's gives the time when a file was last written."""
        return min(filter(None, [self.presumed_date, *(file.uploaded for file in self.files)]), default=None)

    @property
    def yanked(self) -> bool:
        return all(file.yanked for file in self.files)


def releases(name: str) -> list[PypiRelease]:
    """A project's releases, oldest first; none if no index knows it.

    They all come from the first index that has the project. If a later index could add releases, anyone who
    can publish there could replace a private package.
    """
    return _releases(python_indexes.in_use(), canonicalize_name(name))


def forget(name: str) -> None:
    """Make the next look at a project ask its indexes, so that it sees a release of a minute ago."""
    for index in python_indexes.in_use():
        network.forget_listing(f"{index.url}/{canonicalize_name(name)}/")
    _releases.cache_clear()
    _read.cache_clear()


def known_releases(name: str) -> list[PypiRelease]:
    found = releases(name)
    if not found:
        raise ResolveError(
            f"The package index has no package named '{name}'.",
            "Check its spelling: the name to install can differ from the name to import.",
        )
    return found


def files_anywhere(name: str, version: str) -> Iterator[File]:
    """A release's files on every index. Which index serves a locked file does not matter: its hash is checked."""
    for index in _asked_for(python_indexes.in_use(), canonicalize_name(name)):
        for release in _listed(index, canonicalize_name(name)) or []:
            if str(release.version) == version:
                yield from release.files


def is_from_default(release: PypiRelease) -> bool:
    return release.files[0].index == python_indexes.in_use()[-1].url


def index_advice(requirement: Requirement) -> str:
    """What to add to an error about a requirement that another index may meet."""
    name, found = requirement.name, releases(requirement.name)
    for each in requirement.specifier:
        if "+" in each.version and not any(each.contains(release.version, True) for release in found):
            public, _, build = each.version.partition("+")
            return (
                f" A build such as +{build} is on an index of its project's own. "
                f"Give that with --index, or ask for {name}=={public}."
            )
    if not found or is_from_default(found[0]):
        return ""
    return (
        f" Only the first index that has {name} is used for it. "
        "To take just some packages from that index, write it as URL#NAME,NAME."
    )


def _asked_for(indexes: tuple[Index, ...], name: str) -> list[Index]:
    return [index for index in indexes if not index.packages or name in index.packages]


@functools.cache
def _releases(indexes: tuple[Index, ...], name: str) -> list[PypiRelease]:
    for index in _asked_for(indexes, name):
        found = _listed(index, name)
        if found is None and not index.packages:
            continue
        is_dated = all(release.date for release in found or [])
        # The names on an index with a login are private, so another index is told them only for want of dates.
        if index == indexes[-1] or not found or (is_dated and index.login):
            return found or []
        days = {}
        # An index that has dates of its own can serve where the default one is out of reach.
        with contextlib.suppress(*[NetworkError] * is_dated):
            days = {twin.version: twin.date for twin in _listed(indexes[-1], name) or []}
        return [
            PypiRelease(
                release.version,
                release.files,
                days.get(Version(release.version.public)) or _nightly_day(release.version),
            )
            for release in found
        ]
    return []


def _nightly_day(version: Version) -> datetime.date | None:
    """The day in a version such as 2.6.0.dev20241112."""
    with contextlib.suppress(ValueError):
        return datetime.date.fromisoformat(str(version.dev))
    return None


def _listed(index: Index, name: str) -> list[PypiRelease] | None:
    with _turns.setdefault((index, name), threading.Lock()):  # the solver and its look-ahead ask at once
        return _read(index, name)


@functools.cache
def _read(index: Index, name: str) -> list[PypiRelease] | None:
    files = listings.files_of(index, name)
    if files is None:
        return None
    by_version: dict[Version, list[File]] = defaultdict(list)
    for version, file in files:
        by_version[version].append(file)
    return [PypiRelease(version, tuple(own)) for version, own in sorted(by_version.items())]
