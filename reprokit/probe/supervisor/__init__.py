"""The first process of every job. It starts the case, measures it and ends it."""
