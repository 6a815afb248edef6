"""From a stored run to Markdown, HTML and plots."""

LOCK = "the lock"
"""How the lock is named among a report's edited or cut files."""
