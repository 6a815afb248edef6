"""Resolutions that were made before: the shipped locks, and the user's cache of their own."""

import hashlib
import os
import re
import time
from collections.abc import Callable

from reprokit import paths
from reprokit.environments.lock import Kind, Lock, parse_lock

_DAY = 86400


def remembered(words: list[str], platform: str, resolve: Callable[[], Lock], settled: bool = True) -> Lock:
    """The lock for a request, resolved once. One that is not `settled`, such as "latest", keeps for a day.

    With REPROKIT_REFRESH_LOCKS set, as by `make locks`, it is written to the shipped locks instead.
    """
    request = " ".join([*words, platform])
    slug = re.sub(r"[^\w.]+", "-", request)[:60].strip("-")
    name = f"{slug}-{hashlib.sha256(request.encode()).hexdigest()[:8]}.lock"
    shipped, own = paths.bundled("images") / "locks" / name, paths.cache("locks") / name
    refresh = os.environ.get("REPROKIT_REFRESH_LOCKS")
    if shipped.exists():
        return parse_lock(shipped.read_text())
    if not refresh and own.exists() and (settled or time.time() - own.stat().st_mtime < _DAY):
        return parse_lock(own.read_text())
    lock = resolve()
    paths.write_atomically(shipped if refresh and settled else own, lock.text())
    return lock


def conda_lock(specs: list[str], platform: str, kind: Kind = "conda") -> Lock:
    """The conda packages for these specs. Environments that ask for the same ones share a layer."""

    def resolve() -> Lock:
        from reprokit.environments import conda

        return Lock(platform, None, tuple(conda.solve(specs, platform, kind)))

    return remembered(specs, platform, resolve)
