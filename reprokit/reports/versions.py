"""For the environment block."""

from reprokit.bugs.versions import libraries

__all__ = ["libraries"]
