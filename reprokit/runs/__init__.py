"""The records of a run, and the store that keeps them."""
