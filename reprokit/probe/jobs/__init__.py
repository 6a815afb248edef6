"""Scripts of our own that run in place of a case."""
