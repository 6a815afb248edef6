"""The Python and platform that packages are chosen for, which need not be the host's."""

import datetime
import functools
import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet

if TYPE_CHECKING:
    from reprokit.environments.lock import Lock
    from reprokit.environments.pypi import File, PypiRelease

PYTHONS = {
    "3.6": datetime.date(2016, 12, 23),
    "3.7": datetime.date(2018, 6, 27),
    "3.8": datetime.date(2019, 10, 14),
    "3.9": datetime.date(2020, 10, 5),
    "3.10": datetime.date(2021, 10, 4),
    "3.11": datetime.date(2022, 10, 24),
    "3.12": datetime.date(2023, 10, 2),
    "3.13": datetime.date(2024, 10, 7),
    "3.14": datetime.date(2025, 10, 7),
    "3.15": datetime.date(2026, 10, 1),
}
"""The Pythons that reprokit chooses among, with their release dates. A user may name a later one."""
FREE_THREADED = {f"{python}t": day for python, day in PYTHONS.items() if day >= PYTHONS["3.13"]}
"""The builds with no GIL, which are used only when asked for. The `t` ends a full version too: `3.13.5t`."""

GLIBC_MINOR = 28
"""The oldest glibc of a base, that of Debian 10 and RHEL 8. Conda packages and shipped locks are chosen for it."""
DEFAULT_BASE_GLIBC = "glibc 2.36"
"""That of Debian 12."""

_glibc: ContextVar[Callable[[], str]] = ContextVar("glibc", default=str)


def use_glibc(find: Callable[[], str]) -> None:
    """Choose wheels for this glibc in the current `contextvars` context. It is asked for only when needed."""
    _glibc.set(functools.cache(find))


def base_glibc() -> int:
    """36 for `glibc 2.36`. For a base that does not say, the oldest that reprokit supports."""
    version = re.search(r"glibc 2\.(\d{1,3})\b", _glibc.get()())
    return int(version[1]) if version else GLIBC_MINOR


def minor(version: str) -> str:
    """`3.9` for `3.9.23`, and `3.13t` for `3.13.5t`."""
    return ".".join(number(version).split(".")[:2]) + "t" * is_free_threaded(version)


def number(python: str) -> str:
    return python.removesuffix("t")


def is_free_threaded(python: str | None) -> bool:
    return (python or "").endswith("t")


def python_of(lock: "Lock") -> str:
    found = (package for package in lock.of_kind("conda") if package.name == "python")
    return next((each.version + "t" * bool(re.search(r"_cp\d+t\.", each.detail)) for each in found), "")


def conda_specs(python: str) -> list[str]:
    return [f"python={number(python)}", *(['python[build="*t"]'] if is_free_threaded(python) else [])]


@dataclass(frozen=True)
class Target:
    python: str
    platform: str
    glibc: int = field(default_factory=base_glibc)

    @property
    def machine(self) -> str:
        return "aarch64" if self.platform == "linux-aarch64" else "x86_64"

    @functools.cached_property
    def markers(self) -> dict[str, str]:
        full = number(self.python) + ("" if self.python.count(".") > 1 else ".99")
        return {
            "implementation_name": "cpython",
            "implementation_version": full,
            "os_name": "posix",
            "platform_machine": self.machine,
            "platform_python_implementation": "CPython",
            "platform_release": "5.4",
            "platform_system": "Linux",
            "platform_version": "",
            "python_full_version": full,
            "python_version": minor(full),
            "sys_platform": "linux",
        }

    @functools.cached_property
    def tag_ranks(self) -> dict[tags.Tag, int]:
        """The wheel tags that install here; the lower the rank, the better the fit."""
        version = tuple(int(part) for part in number(self.python).split(".")[:2])
        names = [f"manylinux_2_{glibc}" for glibc in range(self.glibc, 4, -1)]
        names += ["manylinux2014", "manylinux2010", "manylinux1", "linux"]
        platforms = [f"{name}_{self.machine}" for name in names]
        interpreter = f"cp{version[0]}{version[1]}"
        abi = interpreter + ("m" if version < (3, 8) else "t" * is_free_threaded(self.python))
        ordered = [
            *tags.cpython_tags(version, [abi], platforms),
            *tags.compatible_tags(version, interpreter, platforms),
        ]
        return {tag: rank for rank, tag in enumerate(ordered)}

    def wheel(self, release: "PypiRelease") -> "File | None":
        """The release's best wheel for this target."""
        ranked = [
            (self.tag_ranks[tag], file.filename, file)
            for file in release.files
            for tag in file.tags
            if tag in self.tag_ranks and self._accepts(file)
        ]
        return min(ranked, key=lambda entry: entry[:2])[2] if ranked else None

    def source(self, release: "PypiRelease") -> "File | None":
        return next((file for file in release.files if not file.tags and self._accepts(file)), None)

    def _accepts(self, file: "File") -> bool:
        return _allows(file.requires_python, self.markers["python_full_version"])


@functools.cache
def _allows(requires_python: str, python: str) -> bool:
    try:
        return SpecifierSet(requires_python).contains(python)
    except InvalidSpecifier:  # pip ignores these too
        return True


def pythons_with_wheels(release: "PypiRelease", platform: str, among: Iterable[str] = PYTHONS) -> list[str]:
    """The Pythons, oldest first, that the release has a wheel for."""
    return [python for python in among if _target(python, platform, base_glibc()).wheel(release)]


_target = functools.cache(Target)
