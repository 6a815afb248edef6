"""The rules that choose a script, a bug and an environment from what a report holds."""
