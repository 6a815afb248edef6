"""The parts and environments that an engine keeps. `images/store.sh` has their layout, and does the work on files.

This class is the local engine's store, in the cache folder. Docker's is the same in a volume.
"""

import contextlib
import datetime
import functools
import os
import re
import subprocess
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from reprokit import deadline, paths
from reprokit.engines import base
from reprokit.engines.base import Built
from reprokit.engines.cache import holds, trees

Execute = Callable[[list[str]], tuple[int, bytes, bytes]]
"""Runs a command in a store's folder, and gives its exit code, stdout and stderr."""

_LISTED = re.compile(r"(environments|store)/(\w+) (\d*)(?: (\d{1,10}) (\S+) (.*)|.*)")
"""The folder, its own bytes, when it was made, its parts, and its title."""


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
    name = location = "local"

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

    def on_engine(self) -> "list[Store]":
        """This cache folder's stores that its engine keeps outside the folder."""
        return []

    def name_of(self, key: str) -> str:
        """What an environment is called outside the store."""
        return key

    def use(self, identity: str) -> bool:
        """Note that the environment is used now. False if it is not built, or no longer as it was built."""
        if is_ready := self.exists() and self._is_ready(identity):
            self._stamp(identity).touch()
        return is_ready

    def add(self, identity: str) -> None:
        """Note that the environment has been built, and is used now."""
        self._stamp(identity).touch()

    def built(self) -> list[Built]:
        if not self.exists():
            return []
        with self.visit() as visit:
            return self._built(visit)

    def remove(self, *ids: str) -> list[str]:
        with self.visit() as visit, holds.removing():
            built = self._built(visit)
            gone = [each for each in built if each.id in ids and not each.in_use and self._release(each.id)]
            parts = {key for each in gone for key in each.parts}
            parts -= self._busy(parts).union(*(each.parts for each in built if each not in gone))
            folders = [f"environments/{each.id}" for each in gone] + [f"store/{key}" for key in parts]
            visit("discard", visit.drafts, *folders)
            for each in gone:
                self._stamp(each.id).unlink(missing_ok=True)
        return [each.id for each in gone]

    def _built(self, visit: Visit) -> list[Built]:
        rows = [row.groups("") for row in map(_LISTED.fullmatch, visit("list")) if row]
        sizes = {key: int(size or 0) for _, key, size, *_ in rows}
        busy, stamps, found, linked = self._busy(sizes), paths.cache("used"), [], set[str]()
        for kind, key, _, made, its_parts, title in rows:  # the environments come first
            if key in linked:
                continue
            stamp = f"{stamps}/{self.name_of(key)}"
            seconds = os.path.getmtime(stamp) if os.path.exists(stamp) else int(made or 0)
            used = datetime.datetime.fromtimestamp(seconds, datetime.UTC)
            title = title or "damaged, or of an earlier release"
            if kind == "environments":
                parts = {part: sizes[part] for part in its_parts.split(",") if part in sizes}
                found.append(Built(key, title, sizes[key] + sum(parts.values()), used, parts, key in busy))
                linked.update(parts)
            else:  # it would speed up another try of the build that left it
                title += ", from an unfinished build" if made else ""
                found.append(Built(key, title, sizes[key], used, {key: sizes[key]}, key in busy, False))
        return found

    def _is_ready(self, identity: str) -> bool:
        with self.visit() as visit:
            return not visit("missing", f"environments/{identity}")

    def _busy(self, keys: Collection[str]) -> set[str]:
        """Those of these environments and parts that are in use."""
        return holds.held().intersection(keys)

    def _stamp(self, key: str) -> Path:
        """The file whose time says when it was last used."""
        return paths.cache("used") / self.name_of(key)

    def _release(self, identity: str) -> bool:
        """False if the engine will not let go of the environment."""
        return True
