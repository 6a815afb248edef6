"""Reading issues into cases, and posting replies."""
