"""What `--source` names, and the commits in it from which a release or a nightly was built."""

import contextlib
import datetime
import os
import re
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from reprokit import frameworks, progress
from reprokit.axes.history import Repository
from reprokit.axes.projects import PackageReleases, same_version
from reprokit.cases import git, sources
from reprokit.cases.case import Case
from reprokit.engines.cache import trees
from reprokit.errors import InputError, NetworkError

_ADDRESS = re.compile(r"(https?|ssh|file)://|\w[\w.-]*@\w[\w.-]*:")


@dataclass(frozen=True)
class Library:
    repository: Repository
    inner: Path
    """Its folder within the repository."""

    @property
    def folder(self) -> Path:
        return self.repository.top / self.inner

    def named(self, package: str | None) -> str | None:
        """The package that it builds, as the user or its own files name it."""
        ask = self.repository.ask
        files = (*sources.BUILD_FILES, "setup.cfg")
        stated = sources.stated_name(
            {each: ask("cat-file", "blob", f"HEAD:{(self.inner / each).as_posix()}") for each in files}
        )
        if package and stated and canonicalize_name(stated) != canonicalize_name(package):
            framework = frameworks.called(package, "python")
            if not framework or not framework.owns(stated):
                raise InputError(
                    f"--source builds {stated[:80]}, and --package is {package}.",
                    "Give --source the folder that you would give to `pip install`, or leave out --package.",
                )
        return package or stated

    def asked_for_by(self, case: Case) -> str | None:
        """The name of its folder, if the case asks for such a package."""
        own = canonicalize_name(self.folder.name.removesuffix(".git"))
        return own if PackageReleases(own, "python").asked_for(case) else None

    def commit_of(self, name: str, version: str, day: datetime.date | None, is_older: bool) -> str | None:
        """The commit that the version or a tag names, or else one that is surely on the far side of its day."""
        ask = self.repository.ask
        for digits in reversed(re.findall(r"[0-9a-f]{7,40}", version.partition("+")[2])):
            if found := ask("rev-parse", "--verify", "--quiet", f"{digits}^{{commit}}"):
                return found
        if tag := self._tag_of(name, version):
            return f"refs/tags/{tag}"
        if not day:
            return None
        # A build can be cut the day before its date, and in any time zone.
        commit = self.repository.last_on(day + datetime.timedelta(days=-2 if is_older else 1))
        return commit.hash if commit else None

    def _tag_of(self, name: str, version: str) -> str | None:
        """Such as v1.2, rel_1_2 or NAME-1.2. One with another project's name before the number does not count."""
        usual = {"", "v", "r", "rel", "release", "releases", "version", name}
        tags = self.repository.ask("for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags")
        for tag in tags.splitlines():
            found = re.fullmatch(r"(.*?)[-_./@]?v?(\d+(?:[._]\d+)+.*|\d+)", tag)
            is_own = found and canonicalize_name(found[1]) in usual
            if found and is_own and same_version(found[2].replace("_", "."), version):
                return tag
        return None


@contextlib.contextmanager
def opened(source: str) -> Iterator[Library]:
    """A folder is read where it is. An address is cloned, and the clone lasts as long as the block."""
    if not _ADDRESS.match(source):
        folder = Path(os.path.expanduser(source)).resolve()
        if not folder.is_dir() or not (repository := Repository.around(folder)):
            raise InputError(f"{source} is not a git repository.", "Give --source a clone, or its address.")
        yield Library(repository, folder.relative_to(repository.top))
        return
    parts = urllib.parse.urlsplit(source)
    if parts.scheme.startswith("http") and "@" in parts.netloc:
        raise InputError(
            "The address of --source has a user name or a password, which a report would show.",
            "Leave that to git's credential helper, or clone it yourself and give the folder.",
        )
    with trees.scratch() as scratch:
        target = scratch / (re.findall(r"\w[\w.-]*", source)[-1].removesuffix(".git") or "source")
        allowed = git.settings(*(f"protocol.{name}.allow=user" for name in ("http", "https", "ssh", "file")))
        progress.say(f"Cloning {source}")
        try:
            git.output(
                scratch, *allowed, "clone", "--quiet", "--bare", "--template=", "--", source, str(target)
            )
        except git.GitError as error:
            advice = "Clone it yourself, and give --source the folder."
            raise NetworkError(f"{source} could not be cloned: {error.said}", advice) from None
        yield Library(Repository(target), Path())
