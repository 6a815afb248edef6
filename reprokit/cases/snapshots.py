"""A source tree that is known by the hashes of its files, so that two can be compared without their contents."""

import functools
import hashlib
import os
import tarfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

PLAIN, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"


@dataclass(frozen=True)
class SourceFile:
    """One file of a source tree."""

    name: str
    content: bytes
    """For a link, its target."""
    is_program: bool = False
    is_link: bool = False


class GitFile(NamedTuple):
    """As git lists it."""

    mode: str
    hash: str


class Snapshot:
    """The files of an archive that `sources.pack` made."""

    relatives: Sequence["Snapshot"] = ()
    """Other states of the same project, of which an earlier command may have built one."""

    def __init__(self, archive: Path) -> None:
        self.archive = archive

    @functools.cached_property
    def files(self) -> dict[str, GitFile]:
        return {
            each.name: GitFile(
                LINK if each.is_link else PROGRAM if each.is_program else PLAIN, hash_of(each.content)
            )
            for each in unpack(self.archive)
        }

    def read(self, names: Collection[str]) -> dict[str, bytes]:
        return {each.name: each.content for each in unpack(self.archive) if each.name in names}

    def whole(self) -> Path:
        """The archive that a build needs."""
        return self.archive


def unpack(path: Path) -> Iterator[SourceFile]:
    """The entries of an archive that `sources.pack` made."""
    with tarfile.open(path) as archive:
        for member in archive:
            file = archive.extractfile(member) if member.isfile() else None
            content = file.read() if file else os.fsencode(member.linkname)
            yield SourceFile(
                member.name.partition("/")[2], content, bool(member.mode & 0o100), member.issym()
            )


def hash_of(content: bytes) -> str:
    """The name that git gives a file with this content."""
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
