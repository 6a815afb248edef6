"""The commits of a range, and copies of them. The repository itself is only read."""

import datetime
import functools
import io
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reprokit import progress
from reprokit.axes.base import Point
from reprokit.cases import git
from reprokit.cases.snapshots import SUBMODULE, GitFile
from reprokit.errors import InputError

_MOST_COMMITS = 50_000
_SHORTEST_NAME = 10
_FORMAT = [f"--abbrev={_SHORTEST_NAME}", "--format=%m%H %h %ct %P%n%s"]
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:([0-9a-f]{64})\s")
_LARGEST_POINTER = 1024


@dataclass(frozen=True, kw_only=True)
class Commit(Point):
    """Its name is the start of its hash."""

    hash: str
    time: int
    subject: str
    parents: tuple[str, ...]
    is_outside: bool
    """The range starts after it."""


@dataclass(frozen=True)
class Range:
    commits: list[Commit]
    """Those outside first, and each after its parents. The last is the range's end."""
    start: Commit
    """The first end that was named. It need not be an ancestor of the other."""


@dataclass(frozen=True)
class Repository:
    top: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        """The checkout or the bare repository that a folder is in."""
        git.output(Path.cwd(), "--version")  # it says so if git is missing
        is_bare = git.answer(folder, "rev-parse", "--is-bare-repository") == "true"
        top = git.answer(folder, "rev-parse", "--absolute-git-dir" if is_bare else "--show-toplevel")
        return cls(Path(top).resolve()) if top else None

    def ask(self, *words: str) -> str:
        return git.answer(self.top, *words) or ""

    def range(self, text: str) -> Range:
        """`GOOD..BAD` as git means it: what BAD has and GOOD has not. With no BAD, up to HEAD."""
        first, dots, last = text.strip().partition("..")
        if not (first and dots) or last.startswith(".") or ".." in last:
            raise InputError(
                f"'{text[:100]}' is not a range of commits.", "Write it as GOOD..BAD, such as v1.2..HEAD."
            )
        start, end = self._hash_of(first), self._hash_of(last or "HEAD")
        count = int(self.ask("rev-list", "--count", f"{start}..{end}", "--") or 0)
        if start == end:
            raise InputError(f"Both ends of {text} are the same commit.", "Start from an earlier one.")
        if not count:
            raise InputError(f"The range {text} runs backwards.", f"Write it as {last or 'HEAD'}..{first}.")
        if count > _MOST_COMMITS:
            raise InputError(
                f"{text} has {count:,} commits; a range may have {_MOST_COMMITS:,}.",
                "Bisect the releases first, or start from a later commit.",
            )
        records = self._log("--boundary", "--topo-order", "--reverse", f"{start}..{end}")
        outside = [record for record in records if record.startswith("-")]
        if not outside:
            raise InputError(f"The ends of {text} share no history.", self._advice_on_missing_history())
        if not any(record.startswith(f"-{start}") for record in outside):
            outside.append("-" + self._log("--max-count=1", start)[0][1:])
        commits = _commits([*outside, *(record for record in records if not record.startswith("-"))])
        return Range(commits, next(commit for commit in commits if commit.hash == start))

    def find(self, name: str) -> Commit | None:
        try:
            return _commits(self._log("--max-count=1", self._hash_of(name)))[0]
        except InputError:
            return None

    def last_on(self, day: datetime.date) -> Commit | None:
        found = self._log("--max-count=1", "--first-parent", f"--before={day}T23:59:59Z", "HEAD")
        return next(iter(_commits(found)), None)

    def files_changed_by(self, commit: Commit) -> list[str]:
        """For a merge, what it brought into its first parent. Settings, whose names start with a dot, come last."""
        names = self.ask("diff-tree", "-r", "-z", "--name-only", *commit.parents[:1], commit.hash, "--")
        found = filter(None, os.fsencode(names).decode(errors="replace").split("\0"))
        return sorted(found, key=lambda name: name.startswith("."))

    def files_at(self, commit: str, folder: Path = Path()) -> dict[str, GitFile]:
        """By their paths within the folder."""
        listed = self.ask("ls-tree", "-r", "-z", f"{commit}:{'/'.join(folder.parts)}")
        found = re.findall(r"(?s)(\d+) \w+ (\w+)\t(.+?)\0", listed)
        return {name: GitFile(mode, digest) for mode, digest, name in found}

    def contents(self, files: Sequence[GitFile]) -> list[bytes]:
        asked = "".join(f"{file.hash}\n" for file in files).encode()
        said, contents = io.BytesIO(git.output(self.top, "cat-file", "--batch", given=asked)), []
        for _ in files:
            if not (size := said.readline().split()[-1]).isdigit():
                raise InputError(
                    f"{self.top} lacks a file of that commit.", self._advice_on_missing_history()
                )
            contents.append(said.read(int(size) + 1)[:-1])
        return contents

    @functools.cached_property
    def large_files(self) -> Path | None:
        """The store of Git LFS, if there is one."""
        store = self.top / self.ask("rev-parse", "--git-common-dir") / "lfs/objects"
        return store if store.is_dir() else None

    def copy(self, commit: str, target: Path) -> None:
        """Check a commit out in a new clone, with the submodules and large files that this repository has."""
        target.parent.mkdir(parents=True, exist_ok=True)
        clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--"]
        git.output(target.parent, "-c", "protocol.file.allow=always", *clone, str(self.top), str(target))
        # The user's settings could name hooks and filters, which run programs and reach the network.
        git.output(target, "checkout", "--quiet", "--detach", commit, "--", plain=True)
        if status := git.output(target, "ls-files", "--deleted", plain=True):
            name = status.decode(errors="replace").partition("\n")[0]
            raise InputError(f"{self.top} lacks {name} of that commit.", self._advice_on_missing_history())
        for name, file in self.files_at(commit).items():
            if file.mode == SUBMODULE:
                self._copy_submodule(name, file.hash, target)
            elif self.large_files:
                _fill_in(target / name, self.large_files)

    def _copy_submodule(self, name: str, commit: str, target: Path) -> None:
        inner = Repository(self.top / name)
        if (inner.top / ".git").exists() and inner.ask("cat-file", "-t", commit):
            inner.copy(commit, target / name)
        else:
            progress.warn(
                f"The submodule {name} is left out, since {self.top} does not have its commit "
                f"{commit[:_SHORTEST_NAME]}. `git submodule update --init --recursive` fetches it."
            )

    def _hash_of(self, name: str) -> str:
        found = "\0" not in name and self.ask(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
        )
        if not found or not found.isalnum():
            raise InputError(f"{self.top} has no commit '{name[:100]}'.", self._advice_on_missing_history())
        return found

    def _advice_on_missing_history(self) -> str:
        if self.ask("rev-parse", "--is-shallow-repository") == "true":
            return "This clone is shallow. Get the rest with `git fetch --unshallow --tags`."
        return "Check the names with `git log`, and use a whole clone with its tags."

    def _log(self, *words: str) -> list[str]:
        said = git.output(self.top, "log", "-z", "--no-notes", "--encoding=UTF-8", *_FORMAT, *words, "--")
        return [record for record in said.decode(errors="replace").split("\0") if record]


def _fill_in(path: Path, store: Path) -> None:
    """Put a large file in the place of its pointer."""
    is_small = not path.is_symlink() and path.is_file() and path.stat().st_size < _LARGEST_POINTER
    if is_small and (pointer := _LFS_POINTER.match(path.read_bytes())):
        digest = pointer[1].decode()
        if (content := store / digest[:2] / digest[2:4] / digest).is_file():
            shutil.copyfile(content, path)


def _commits(records: list[str]) -> list[Commit]:
    commits = []
    for record in records:
        head, _, subject = record.partition("\n")
        full, name, time, *parents = head[1:].split()
        day = datetime.datetime.fromtimestamp(min(int(time), 1 << 32), datetime.UTC).date()
        commits.append(
            Commit(
                name,
                day,
                hash=full,
                time=int(time),
                subject=subject[:200],
                parents=tuple(parents),
                is_outside=head[0] == "-",
            )
        )
    return commits
