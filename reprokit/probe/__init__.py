"""Runs inside the environment, on Python 3.6+ and Node. Imports nothing from reprokit."""
