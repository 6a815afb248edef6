"""Listing a folder's files: those that git does not ignore, or all of them. Nothing in the folder is changed."""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from reprokit import paths
from reprokit.cases import git

_NEVER_NEEDED = (
    "__pycache__/", "node_modules/", ".tox/", ".nox/", ".*_cache/", ".ipynb_checkpoints/", "*.egg-info/", ".reprokit/",
)  # fmt: skip
_MARKS_OF_AN_ENVIRONMENT = ("/pyvenv.cfg", "/conda-meta/history")


@dataclass(frozen=True)
class Checkout:
    names: list[str]
    """Files and links, by relative POSIX path."""
    commit: str | None = None
    is_changed: bool = False


def read_checkout(folder: Path) -> Checkout:
    """A folder that is in no repository is read as if it were the top of a new one."""
    if not (folder / ".git").exists() and not is_in_a_repository(folder):
        with tempfile.TemporaryDirectory() as empty:
            git.output(Path(empty), "init", "--bare", "--template=")
            names = _untracked(folder, f"--git-dir={empty}", "--work-tree=.")
            return _with_submodules(folder, Checkout(names))
    tracked, untracked = _listed(folder, "ls-files", "-z", "--cached"), _untracked(folder)
    commit = git.answer(folder, "rev-parse", "--verify", "--quiet", "HEAD")
    is_changed = commit and (untracked or _has_edits(folder))
    return _with_submodules(folder, Checkout([*tracked, *untracked], commit, bool(is_changed)))


def walk(top: Path, is_left_out: Callable[[Path], object]) -> Iterator[Path]:
    """The files and links, whatever git says of them. Virtual environments are left out."""
    for parent, folders, files in os.walk(top):
        kept = [path for name in (*folders, *files) if not is_left_out(path := Path(parent, name))]
        folders[:] = [path.name for path in kept if path.is_dir() and not os.path.exists(path / "pyvenv.cfg")]
        yield from (path for path in kept if path.is_symlink() or path.is_file())


def _has_edits(folder: Path) -> bool:
    """`git status` would run the filters that the repository's own settings name, so they are turned off."""
    listed = git.answer(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or ""
    names = [name for name in listed.split("\0") if name]
    if any("=" in name for name in names):  # `-c` cannot spell it
        return True
    off = git.settings(*(f"{name}=" for name in names))
    return bool(git.output(folder, *off, "status", "--porcelain", "-uno", "--ignore-submodules=dirty", "."))


def is_in_a_repository(folder: Path) -> bool:
    """A folder that the repository around it ignores is no part of that repository."""
    is_inside = git.answer(folder, "rev-parse", "--is-inside-work-tree") == "true"
    return is_inside and not git.answer(folder, "check-ignore", "--", str(folder))


def _with_submodules(folder: Path, listed: Checkout) -> Checkout:
    """git lists a submodule as one name, and still lists a file that was deleted."""
    found, is_changed = set(), listed.is_changed
    for name in listed.names:
        path = folder / name
        if path.is_symlink() or path.is_file():
            found.add(name)
        elif (path / ".git").exists():
            submodule = read_checkout(path)
            found |= {f"{name.rstrip('/')}/{inner}" for inner in submodule.names}
            is_changed |= submodule.is_changed
    return Checkout(sorted(found), listed.commit, is_changed)


def _untracked(folder: Path, *repository: str) -> list[str]:
    """Without environments and reprokit's own runs, which people often forget to ignore."""
    excluded = [f"--exclude={pattern}" for pattern in _NEVER_NEEDED]
    names = _listed(folder, *repository, "ls-files", "-z", "--others", "--exclude-standard", *excluded)
    unneeded = [
        f"{name.removesuffix(mark)}/"
        for name in names
        for mark in _MARKS_OF_AN_ENVIRONMENT
        if name.endswith(mark)
    ]
    for own in (paths.runs().resolve(), paths.cache("")):
        unneeded += [f"{own.relative_to(folder).as_posix()}/"] if own.is_relative_to(folder) else []
    return [name for name in names if not name.startswith(tuple(unneeded))]


def _listed(folder: Path, *words: str) -> list[str]:
    return [os.fsdecode(name) for name in git.output(folder, *words).split(b"\0") if name]
