"""The engine that needs no Docker: a cache folder, bubblewrap and a cgroup."""
