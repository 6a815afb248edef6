"""What each experiment adds to a run."""
