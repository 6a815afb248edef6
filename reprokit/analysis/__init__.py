"""Pure functions from samples to outcome, verdict and cause."""
