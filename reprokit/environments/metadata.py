"""What a file on an index requires, learned as cheaply as the index allows and kept under the file's hash.

No hash covers what an index says of a wheel, so that is only a claim. It is checked against the wheel when
the wheel is fetched, which is before anything is installed.
"""

import functools
import hashlib
import threading
from pathlib import Path

from packaging.requirements import Requirement

from reprokit import paths
from reprokit.environments import distributions, intact, lock_cache, network, remote_wheels
from reprokit.environments.listings import File
from reprokit.errors import NetworkError

_turns: dict[str, threading.Lock] = {}
_refuted: set[str] = set()
"""The hashes of wheels whose claims were false, until they have been resolved with again."""
_of_source = functools.cache(distributions.read_distribution)


def requirements(file: File) -> list[Requirement]:
    """The file's requirements. It is downloaded if there is no other way."""
    _refuted.discard(file.sha256)
    found = requirements_if_cheap(file)
    if found is not None:
        return found
    path = file.download()
    return distributions.requirements_in(_own_metadata(path)) if file.tags else _of_source(path).requires


def requirements_if_cheap(file: File) -> list[Requirement] | None:
    """None where the whole file would have to be downloaded."""
    if not file.tags:
        return None
    with _turns.setdefault(file.url, threading.Lock()):
        text = _wheel_metadata(file)
    return None if text is None else distributions.requirements_in(text)


def check_claims(wheel: Path) -> None:
    """Refuse a downloaded wheel if it needs other packages than an index said, and forget its locks."""
    digest = wheel.parent.name
    for claim in list(_folder(digest).glob("claim-*")):
        real = distributions.requirements_in(_own_metadata(wheel))
        claimed = intact.recall(claim)
        if claimed is None:  # damaged or gone, so the locks that went by it cannot be checked
            lock_cache.forget_locks_with(digest)
        elif set(distributions.requirements_in(claimed)) != set(real):
            _refuted.add(digest)
            lock_cache.forget_locks_with(digest)
        claim.unlink(missing_ok=True)
    if digest in _refuted:
        raise NetworkError(
            f"{wheel.name} needs other packages than its index said, so the lock was wrong and was not installed.",
            "Run this again: it will go by the wheel itself. Tell the index's owner.",
        )


def _wheel_metadata(wheel: File) -> str | None:
    digest = wheel.digest
    if not digest:  # if it is chosen, the solver downloads it and asks again
        said: str | None = network.remembered(
            f"metadata {wheel.url}", lambda: remote_wheels.read_metadata(wheel)
        )
        return said
    if text := intact.recall(_folder(digest) / "own"):
        return text
    if path := network.cached(digest):
        return _own_metadata(path)
    claim = _folder(digest) / f"claim-{hashlib.sha256(wheel.index.encode()).hexdigest()[:16]}"
    if text := intact.recall(claim):
        return text
    if text := remote_wheels.read_metadata(wheel):
        _keep(claim, text)
    return text


def _own_metadata(wheel: Path) -> str:
    text = distributions.wheel_metadata(wheel)
    _keep(_folder(wheel.parent.name) / "own", text)
    return text


def _folder(digest: str) -> Path:
    return paths.cache("listings") / "metadata" / digest


def _keep(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    intact.keep(path, text.replace("\r\n", "\n").partition("\n\n")[0])  # the rest is its README
