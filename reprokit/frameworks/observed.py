"""`Observed`: what a cure is made from."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from reprokit.frameworks.editing import LOOPS, Source
from reprokit.frameworks.sighting import Sighting


@dataclass(frozen=True)
class Observed:
    """A case, and what was seen in it."""

    seen: Sighting
    files: Mapping[str, bytes]
    packages: Mapping[str, str]
    step_line: str | None

    def source(self, place: str | None = None) -> Source | None:
        """A fresh copy of the file with this place, by default the sighting's line."""
        return Source.at(self.files, place or self.seen.line)

    def loop(self) -> tuple[Source, ast.For | ast.While | ast.AsyncFor] | None:
        """The loop that makes the steps, or else the innermost around the sighting's line."""
        for source in filter(None, (self.source(self.step_line), self.source())):
            if loop := next((each for each in source.around() if isinstance(each, LOOPS)), None):
                return source, loop
        return None
