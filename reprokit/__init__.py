"""Reproduce a memory bug in a pinned, memory-limited container and write the reply."""

__version__ = "0.1.0"
