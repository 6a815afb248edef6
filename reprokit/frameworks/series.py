"""A release table, such as `images/releases.toml`: what each minor release of a framework needs."""

import datetime
import functools
import tomllib
from dataclasses import dataclass
from typing import Any

from packaging.version import Version

from reprokit import paths


@dataclass(frozen=True)
class Series:
    """One minor release. The head of `images/releases.toml` explains the fields."""

    name: str
    date: datetime.date
    pythons: list[str]
    python: str
    cpu: str
    gpu: str
    cuda: str
    cudnn: str
    newest_card: float
    last: str | None = None
    s3: str | None = None

    def runs_on(self, python: str) -> bool:
        oldest, newest = (Version(bound).release for bound in self.pythons)
        return not python.endswith("t") and oldest <= Version(python).release[:2] <= newest


@functools.cache
def read_table(file: str) -> dict[str, Any]:
    return tomllib.loads((paths.bundled("images") / file).read_text())
