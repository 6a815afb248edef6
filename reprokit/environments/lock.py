"""The lock: every package of an environment, by name, version and hash.

A lock names no index, so it installs from any mirror. Its text has one package a line:

    reprokit-lock 1
    platform linux-64
    as-of 2022-11-30
    conda python 3.9.23 <sha256> linux-64/hc30ae73_0_cpython.conda
    wheel tensorflow-cpu 2.8.4 <sha256>
    model distilbert/distilgpt2 <commit>
"""

import datetime
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, cast, get_args

from reprokit.errors import InputError, NewerFormatError
from reprokit.frameworks import FRAMEWORKS

LOCK_FORMAT = 1

Kind = Literal[
    "conda",  # the interpreter and CUDA
    "native",  # conda packages for a Node addon, kept apart because they conflict with Node's
    "compiler",  # conda packages that only serve to build
    "wheel",
    "source",
    "build",  # wheels that only serve to build the source packages
    "file",  # a user's own wheel
    "npm",
]
CONDA_KINDS: tuple[Kind, ...] = ("conda", "native", "compiler")

_PACKAGE_LINE = re.compile(
    rf"({'|'.join(get_args(Kind))}) ([@\w][\w@./+-]*) (\w[\w.+!-]*) "
    r"([0-9a-f]{64}|sha(?:1|512)-[\w+/=]+)(?: ([@\w][\w@./+!-]*))?",
    re.ASCII,
)
_ENDINGS: dict[str, tuple[str, ...]] = dict.fromkeys(CONDA_KINDS, (".conda", ".tar.bz2"))
_MODEL_LINE = re.compile(r"model (\w[\w./-]*) ([0-9a-f]{40})", re.ASCII)


@dataclass(frozen=True, order=True)
class Package:
    kind: Kind
    name: str
    version: str
    digest: str
    """The SHA-256 of the one file to install; for npm, its integrity string."""
    detail: str = ""
    """conda: `subdir/build.extension`. file: the wheel's name, as for any file whose index gave no hash.
    npm: its folder, where not the usual one."""

    def line(self) -> str:
        return f"{self.kind} {self.name} {self.version} {self.digest} {self.detail}".rstrip()


@dataclass(frozen=True)
class Lock:
    platform: str
    """A conda platform: `linux-64` or `linux-aarch64`."""
    as_of: datetime.date | None
    packages: tuple[Package, ...]
    models: tuple[tuple[str, str], ...] = ()
    """The Hugging Face models that were served beside it, each with its revision. They are not installed."""

    def of_kind(self, *kinds: Kind) -> list[Package]:
        return [package for package in self.packages if package.kind in kinds]

    def conda_version(self, name: str) -> str | None:
        return next((package.version for package in self.of_kind("conda") if package.name == name), None)

    @property
    def rebuilt(self) -> list[Package]:
        """The frameworks' cores that are conda-forge's builds, and not their projects' own."""
        return [each for each in self.of_kind("conda") if any(each.name == one.core for one in FRAMEWORKS)]

    @property
    def versions(self) -> dict[str, str]:
        """The packages that the case can import, by name."""
        importable = (
            self.of_kind("wheel", "source", "file")
            + self.rebuilt
            + [p for p in self.of_kind("npm") if not p.detail]
        )
        return {package.name: package.version for package in sorted(importable, key=lambda p: p.name)}

    def lacks(self, packages: Iterable[str]) -> bool:
        """Whether it has lost its interpreter, or one of these packages, which it once had."""
        return not (self.versions or self.conda_version("python")) or bool(set(packages) - set(self.versions))

    @property
    def digest(self) -> str:
        """A hash of what gets installed. Two dates that give the same packages share it."""
        lines = [self.platform, *sorted(package.line() for package in self.packages)]
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()

    def text(self) -> str:
        head = [f"reprokit-lock {LOCK_FORMAT}", f"platform {self.platform}", f"as-of {self.as_of or 'none'}"]
        models = [f"model {name} {revision}" for name, revision in self.models]
        return "\n".join([*head, *(package.line() for package in self.packages), *models]) + "\n"


def parse_lock(text: str) -> Lock:
    """Read a lock. It may come from a stranger, so no field can hold an option or leave a folder."""
    advice = "Use the lock as reprokit wrote it."
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    first = re.fullmatch(r"reprokit-lock (\d{1,6})", lines[0]) if lines else None
    if first and int(first[1]) > LOCK_FORMAT:
        raise NewerFormatError("The lock", int(first[1]), LOCK_FORMAT)
    head = re.fullmatch(r"platform (linux-64|linux-aarch64)\nas-of (\S+)", "\n".join(lines[1:3]))
    if not first or not head:
        raise InputError("The lock does not start with its format, platform and date.", advice)
    try:
        as_of = None if head[2] == "none" else datetime.date.fromisoformat(head[2])
    except ValueError:
        raise InputError(f"The lock's date '{head[2][:20]}' is not a date.", advice) from None
    packages, models = [], []
    for line in lines[3:]:
        if model := _MODEL_LINE.fullmatch(line):
            models.append((model[1], model[2]))
            continue
        match = _PACKAGE_LINE.fullmatch(line)
        if not match or ".." in line or not line.endswith(_ENDINGS.get(match[1], "")):
            raise InputError(f"The lock has a line that is not a package: {line[:80]!r}.", advice)
        packages.append(Package(cast(Kind, match[1]), match[2], match[3], match[4], match[5] or ""))
    return Lock(head[1], as_of, tuple(packages), tuple(models))
