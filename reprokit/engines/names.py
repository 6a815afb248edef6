"""What Docker calls the default base and the platforms. It imports nothing, so every command can."""

DEFAULT_BASE = "debian:bookworm-slim"
DOCKER_PLATFORMS = {"linux/amd64": "linux-64", "linux/arm64": "linux-aarch64"}
"""Docker's name for each platform, and that of a lock."""
