"""The usual cures for a mechanism, as changes to the case's code. Each is only a proposal until it has been run."""
