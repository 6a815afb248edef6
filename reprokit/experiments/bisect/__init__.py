"""`reprokit bisect`: the release that brought a bug, and the one that fixed it."""

from reprokit.experiments.bisect.bisector import bisect
from reprokit.experiments.bisect.starting import starting_case

__all__ = ["bisect", "starting_case"]
