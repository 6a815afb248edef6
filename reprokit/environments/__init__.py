"""From what a user asks for to a lock, and from a lock to install steps."""
