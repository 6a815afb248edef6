"""The local engine's folders, which a case has written to and so cannot be trusted."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from reprokit import paths
from reprokit.engines import ownership
from reprokit.environments.recipe import Files


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    folder = paths.cache("jobs") / ownership.new_name()
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        remove(folder)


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


def remove(folder: Path) -> bool:
    """Neither command follows a symlink, and unlike `shutil.rmtree` they cope with any depth."""
    for command in (["rm", "-rf"], ["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
        if os.path.lexists(folder):
            subprocess.run([*command, "--", folder], capture_output=True)
    return not os.path.lexists(folder)


def size(folder: Path) -> int:
    files = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(os.lstat(path).st_size for path in files)
