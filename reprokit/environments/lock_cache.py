"""Resolutions that were made before: the shipped locks, and the user's cache of their own."""

import hashlib
import os
import re
import time
from collections.abc import Callable

from reprokit import paths
from reprokit.environments import indexes, intact, python_indexes
from reprokit.environments.lock import Kind, Lock, parse_lock

_DAY = 86400
_RULES = "6"
"""Raise it when the same request should resolve to other packages than before."""


def cached_lock(
    words: list[str],
    platform: str,
    resolve: Callable[[], Lock],
    settled: bool = True,
    any_index: bool = False,
) -> Lock:
    """The lock for a request, resolved once. One that is not `settled`, such as "latest", keeps for a day.

    With REPROKIT_REFRESH_LOCKS set, as by `make locks`, it is written to the shipped locks instead.
    """
    request = " ".join([*words, platform])
    slug = re.sub(r"[^\w.]+", "-", request)[:60].strip("-")
    shipped = paths.bundled("images") / "locks" / f"{slug}-{_short_hash(request)}.lock"
    # The default index is taken for a mirror of the public one. An index before it is there to differ.
    if shipped.exists() and (any_index or len(python_indexes.in_use()) == 1):
        return parse_lock(shipped.read_text())
    own = (
        paths.cache("locks") / f"{slug}-{_short_hash(request + ('' if any_index else _surroundings()))}.lock"
    )
    refresh = os.environ.get("REPROKIT_REFRESH_LOCKS")
    text = None if refresh else intact.recall(own)
    if text and (settled or time.time() - own.stat().st_mtime < _DAY):
        return parse_lock(text)
    lock = resolve()
    if refresh and settled:
        paths.write_atomically(shipped, lock.text())
    else:
        intact.keep(own, lock.text())
    return lock


def _surroundings() -> str:
    """What a lock depends on besides the request. Conda's packages are the same on every mirror and base."""
    from reprokit.environments import network, target

    sources = [*map(str, python_indexes.in_use()), network.shown(indexes.npm_registry())]
    return f" {_RULES} glibc {target.base_glibc()} {' '.join(sources)}"


def forget_locks_with(digest: str) -> None:
    for path in paths.cache("locks").glob("*.lock"):
        if digest in (intact.recall(path) or ""):
            path.unlink(missing_ok=True)


def conda_lock(specs: list[str], platform: str, kind: Kind = "conda") -> Lock:
    """The conda packages for these specs. Environments that ask for the same ones share a part."""

    def resolve() -> Lock:
        from reprokit.environments import conda

        return Lock(platform, None, tuple(conda.solve(specs, platform, kind)))

    return cached_lock(specs, platform, resolve, any_index=True)


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
