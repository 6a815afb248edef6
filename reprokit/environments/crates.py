"""The Rust packages that a Cargo.lock names. They are fetched by their hashes, since a build has no network."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from reprokit.environments import indexes, network
from reprokit.threads import Pool

_CRATE = re.compile(r"([\w-]+) (\d[\w.+-]*) ([0-9a-f]{64})", re.ASCII)


def fetch(locked: Iterable[Mapping[str, object]]) -> dict[str, Path]:
    """By a name that holds the hash. One from a git repository has no hash, and its address is never contacted."""
    lines = (" ".join(str(each.get(key)) for key in ("name", "version", "checksum")) for each in locked)
    crates = [found.groups() for found in map(_CRATE.fullmatch, lines) if found]

    def download(crate: tuple[str, ...]) -> Path:
        name, version, digest = crate
        return network.download(f"{indexes.crate_files()}/{name}/{name}-{version}.crate", digest)

    with Pool(8) as pool:
        return {
            f"{crate[2]}.tar.gz": file for crate, file in zip(crates, pool.map(download, crates), strict=True)
        }
