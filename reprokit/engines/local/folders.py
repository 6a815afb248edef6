"""The folders that the local engine gives a job."""

import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from reprokit.cases.data import files_of
from reprokit.engines.base import Given
from reprokit.environments.recipe import Files

_MOST_MOUNTS = 100


def make(folder: Path, owner: int | None = None, files: Files | None = None) -> Path:
    """A folder with copies of these files, never links: the cache must not change with them."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (files or {}).items():
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, target)
        else:
            target.write_bytes(content)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
        if owner is not None:
            os.chown(path, owner, owner)
    return folder


def given(folder: Path, data: Mapping[str, Path], can_mount: bool, user: int | None) -> Given:
    """The user's paths are mounted where that is enough, and otherwise copied. `user` is who will read them."""
    mountable = [name for name, path in data.items() if can_mount and _is_plain(path, user)]
    in_place = {name: data[name] for name in mountable[:_MOST_MOUNTS]}
    files: dict[str, bytes | Path] = {name: b"" for name, path in in_place.items() if path.is_file()}
    for name, path in data.items():
        if path.is_dir():
            (folder / name).mkdir(parents=True, exist_ok=True)
        if name not in in_place:
            files.update(files_of(name, path))
    make(folder, files=files)
    for name in files:
        (folder / name).chmod(0o555)
    return Given(str(folder), in_place)


def _is_plain(top: Path, user: int | None) -> bool:
    """In a mount, a link would lead nowhere, a socket would lead to the host, and a private file stay closed."""
    for path in (top, *top.rglob("*")):
        mode = path.lstat().st_mode
        needed = 0 if user is None else 0o005 if stat.S_ISDIR(mode) else 0o004
        if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)) or mode & needed != needed:
            return False
    return True
