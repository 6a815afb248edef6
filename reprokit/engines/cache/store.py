"""The parts and environments that an engine keeps. `images/store.sh` has their layout, and does the work on files.

This class is the local engine's store, in the cache folder. Docker's is the same in a volume.
"""

import contextlib
import datetime
import functools
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from reprokit import deadline, paths
from reprokit.engines import base
from reprokit.engines.base import Built
from reprokit.engines.cache import holds, trees

Execute = Callable[[list[str]], tuple[int, bytes, bytes]]
"""Runs a command in a store's folder, and gives its exit code, stdout and stderr."""

_LISTED = re.compile(r"(environments|store)/(\w+) (\d*)(?: (\d{1,10}) (\S+) (.*)|.*)")
"""The folder, its own bytes, when it was made, its parts or else its maker, and its title."""


@dataclass(frozen=True)
class Visit:
    execute: Execute
    drafts: str = ""
    """A folder of the store that is deleted when the visit ends.

    It is renamed first. An action that a deadline left behind then fails, and publishes no half-deleted draft.
    """

    def __call__(self, *action: str) -> list[str]:
        """The lines that an action of `store.sh` prints."""
        command = ["sh", "-c", (paths.bundled("images") / "store.sh").read_text(), "store.sh", *action]
        code, stdout, stderr = deadline.call(lambda: self.execute(command))
        if code:
            raise base.install_failure("the environment", stderr)
        return stdout.decode("utf-8", "replace").splitlines()


def execute_in(folder: Path, command: list[str]) -> tuple[int, bytes, bytes]:
    variables = {"PATH": f"/usr/bin:/bin:{os.environ.get('PATH') or '/bin'}"}  # the system's tools first
    done = subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    return done.returncode, done.stdout, done.stderr


class Store:
    name = "local"
    maker = "here"
    """Stands for this cache folder."""

    def exists(self) -> bool:
        return any(any(paths.cache(name).iterdir()) for name in ("environments", "store"))

    @contextlib.contextmanager
    def visit(self) -> Iterator[Visit]:
        with trees.scratch() as scratch:
            (drafts := scratch / "drafts").mkdir()
            try:
                yield Visit(functools.partial(execute_in, paths.cache("")), str(drafts))
            finally:
                drafts.rename(scratch / "ended")

    def use(self, identity: str) -> bool:
        """Note that the environment is used now. False if it is not built, or no longer as it was built."""
        if is_ready := self.exists() and self._is_ready(identity):
            (paths.cache("used") / identity).touch()
        return is_ready

    def claim(self, identity: str) -> None:
        """Note that this cache folder has the environment, and uses it now."""
        (paths.cache("used") / identity).touch()

    def built(self) -> list[Built]:
        if not self.exists():
            return []
        with self.visit() as visit:
            rows = [row.groups("") for row in map(_LISTED.fullmatch, visit("list")) if row]
        sizes = {key: int(size or 0) for _, key, size, *_ in rows}
        busy, found, linked = self._busy(), [], set[str]()
        for kind, key, _, made, more, title in rows:  # the environments come first
            stamp = paths.cache("used") / key
            seconds = stamp.stat().st_mtime if stamp.exists() else int(made or 0)
            used = datetime.datetime.fromtimestamp(seconds, datetime.UTC)
            title = title or "damaged, or of an earlier release"
            if kind == "environments":
                parts = {part: sizes[part] for part in more.split(",") if part in sizes}
                size = sizes[key] + sum(parts.values())
                found.append(Built(key, title, size, used, parts, key in busy))
                linked.update(parts)
            elif key not in linked:  # it would speed up another try of the build that left it
                title += ", from an unfinished build" if made else ""
                is_ours = more in ("", self.maker)
                found.append(
                    Built(key, title, sizes[key], used, {key: sizes[key]}, key in busy, is_ours, False)
                )
        return found

    def remove(self, *ids: str, only_ours: bool = False) -> list[str]:
        if not self.exists():
            return []
        with self.visit() as visit, holds.removing() as held:
            built = Store.built(self)
            chosen = [each for each in built if each.id in ids and not each.in_use]
            gone = [each for each in chosen if self._release(each.id, only_ours)]
            needed = held.union(*(each.parts for each in built if each not in gone))
            parts = {f"store/{key}" for each in gone for key in each.parts if key not in needed}
            visit("discard", visit.drafts, *(f"environments/{each.id}" for each in gone), *parts)
            for each in chosen:
                (paths.cache("used") / each.id).unlink(missing_ok=True)
        return [each.id for each in (chosen if only_ours else gone)]

    def _is_ready(self, identity: str) -> bool:
        with self.visit() as visit:
            return not visit("missing", f"environments/{identity}")

    def _busy(self) -> set[str]:
        return holds.held()

    def _release(self, identity: str, only_ours: bool) -> bool:
        """Give up an environment. False if another cache folder still has it."""
        return True
