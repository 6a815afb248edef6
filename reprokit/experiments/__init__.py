"""Commands that choose which trials to run next."""
